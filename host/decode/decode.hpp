// From the rings' contents to samples, on either back end.
#pragma once

#include <functional>

#include "host/decode/damage.hpp"
#include "host/decode/decoded.hpp"
#include "host/decode/iterations.hpp"

namespace cutictoc::detail {

/// The events of each visit that the capture keeps.
struct kept_events {
  array<u32> first_of_visit;
  u32 limit;
  bool keeps_first;

  [[nodiscard]] CUTICTOC_SHARED u32 begin(u32 v) const {
    const u32 count = first_of_visit[v + 1] - first_of_visit[v];
    return keeps_first || count <= limit ? first_of_visit[v] : first_of_visit[v + 1] - limit;
  }
  [[nodiscard]] CUTICTOC_SHARED u32 end(u32 v) const {
    return begin(v) + lesser(limit, first_of_visit[v + 1] - first_of_visit[v]);
  }
};

/// The visits of one role in one launch.
struct role_extent {
  u32 launch;
  u32 role;
  u64 site;  ///< Names the kernel.
  u64 warps;
  u64 longest;
  double start_ns, end_ns, lifetime_ns;
  u64 resumed;  ///< Those of `warps` that an earlier read has counted.
  launch_origin origin;

  CUTICTOC_SHARED role_extent operator+(const role_extent& b) const {
    return {launch,
            role,
            warps == 0 && b.warps != 0 ? b.site : site,
            warps + b.warps,
            greater(longest, b.longest),
            lesser(start_ns, b.start_ns),
            greater(end_ns, b.end_ns),
            lifetime_ns + b.lifetime_ns,
            resumed + b.resumed,
            {origin.grid, lesser(origin.first_warp, b.origin.first_warp)}};
  }
};

CUTICTOC_SHARED constexpr u64 address_of(u64 flagged_site) { return flagged_site & ~(site_has_value | site_is_bare); }

/// Each visit's role. A bare record takes that of a cursor that its warp held, if there is one.
template <class Backend>
array<u32> find_roles(Backend& backend, const visit_list& list, const membership& members, site_directory& sites) {
  const auto visits = list.all;
  const auto warp = members.warp;
  const auto by_warp = members.by_warp;
  const auto kernels = distinct(backend, list.cursors, [=] CUTICTOC_SHARED(std::size_t v) { return visits[v].kernel; });
  std::vector<u32> ids;
  for (const u64 address : backend.download(kernels)) ids.push_back(sites.names().add_role(sites.at(address)));
  const auto role_of = backend.upload(ids);
  const auto role = tabulate<u32>(backend, visits.size, [=] CUTICTOC_SHARED(std::size_t v) {
    return visits[v].bare ? 0 : role_of[position_of(kernels, visits[v].kernel)];
  });
  if (list.cursors == visits.size) return role;
  const auto of_warp = backend.template reduce_runs<u32>(
      visits.size, [=] CUTICTOC_SHARED(std::size_t i) -> std::uint64_t { return warp[by_warp[i]]; },
      [=] CUTICTOC_SHARED(std::size_t i) -> u32 { return role[by_warp[i]]; }, take_greater{});
  backend.for_each(visits.size, [=] CUTICTOC_SHARED(std::size_t v) {
    if (visits[v].bare) role[v] = of_warp[warp[v]];
  });
  return role;
}

template <class Backend>
std::vector<role_extent> find_role_extents(Backend& backend, array<event> events, const membership& members,
                                           array<u32> role, const timeline& times, const kept_events kept) {
  const auto scope = backend.scope();
  const auto visits = times.visits;
  const auto launch = members.launch;
  const auto order = indices(backend, visits.size);
  sort_by(backend, order, 16 + bit_width(members.measures.size()),
          [=] CUTICTOC_SHARED(u32 v) { return u64{launch[v]} << 16 | role[v]; });
  const auto each = tabulate<role_extent>(backend, visits.size, [=] CUTICTOC_SHARED(std::size_t i) {
    const u32 v = order[i];
    const visit& own = visits[v];
    const u32 first = kept.begin(v);
    const u32 end = kept.end(v);
    const u64 ran = own.tally != 0 ? own.regions : kept.first_of_visit[v + 1] - kept.first_of_visit[v];
    const double exit = times.time_ns(v, own.exit.clock);
    const double oldest = first < end ? times.time_ns(v, events[first].start.clock) : exit;
    const double claim =
        own.has_claim || own.lived != 0 ? times.time_ns(v, own.claim.clock - (u64{own.lived} << lived_shift)) : oldest;
    if (own.bare)
      return role_extent{launch[v],          role[v], address_of(events[first].site), 0, 0, claim, exit, 0, 0,
                         {own.grid, ~u64{0}}};
    // A share is of the time that the kept regions could have filled.
    double lifetime = exit - claim;
    if (ran > end - first && first < end) {
      const event& last = events[end - 1];
      lifetime = kept.keeps_first ? times.time_ns(v, last.start.clock + last.cycles) - claim : exit - oldest;
    }
    return role_extent{launch[v],
                       role[v],
                       own.kernel,
                       1,
                       ran,
                       claim,
                       exit,
                       greater(lifetime, 0.0),
                       own.edges.resumed ? 1U : 0U,
                       {own.grid, warp_key(own)}};
  });
  return backend.download(backend.template reduce_runs<role_extent>(
      each.size,
      [=] CUTICTOC_SHARED(std::size_t i) -> std::uint64_t { return u64{each[i].launch} << 16 | each[i].role; },
      [=] CUTICTOC_SHARED(std::size_t i) -> role_extent { return each[i]; }, add{}));
}

inline void list_launches(const std::vector<role_extent>& extents, const membership& members, const raw_facts& facts,
                          site_directory& sites, decoded& found) {
  for (const role_extent& extent : extents) {
    if (found.launches.size() == extent.launch) {
      found.launches.push_back({facts.first_launch + extent.launch,
                                facts.device,
                                "",
                                members.measures[extent.launch],
                                extent.start_ns,
                                extent.end_ns,
                                {}});
      found.origins.push_back(extent.origin);
    }
    launch_info& launch = found.launches.back();
    found.origins.back().first_warp = lesser(found.origins.back().first_warp, extent.origin.first_warp);
    if (launch.roles.empty()) launch.kernel = text_of(sites.at(extent.site).function);
    launch.start_ns = lesser(launch.start_ns, extent.start_ns);
    launch.end_ns = greater(launch.end_ns, extent.end_ns);
    if (extent.warps != 0)
      launch.roles.push_back(
          {static_cast<std::uint16_t>(extent.role), extent.warps - extent.resumed, extent.lifetime_ns});
    found.longest_visit = greater(found.longest_visit, extent.longest);
  }
}

template <class Backend>
array<site_facts> look_up_sites(Backend& backend, array<std::uint64_t> flagged, site_directory& sites) {
  std::vector<site_facts> all;
  for (const u64 each : backend.download(flagged)) {
    const site& where = sites.at(address_of(each));
    const catalog::ids ids = sites.names().add_site(where, (each & site_has_value) != 0, (each & site_is_bare) != 0);
    all.push_back({ids.site, ids.region, where.key, where.kind == use::token, where.kind == use::mark});
  }
  return backend.upload(all);
}

/// `make_rows` gives room for the samples, on the back end's side. They are ordered by launch, block, warp and end.
template <class Backend>
decoded decode(Backend& backend, const raw_rings& raw, site_directory& sites,
               const std::function<columns(std::size_t)>& make_rows) {
  const raw_facts facts = raw.facts;
  decoded found;
  found.model = facts.model;
  const visit_list list = find_visits(backend, raw);
  const auto visits = list.all;
  const event_list listed = find_events(backend, raw, list);
  found.damaged = find_damage(backend, raw, list, listed);
  if (visits.size == 0) return found;
  const auto events = listed.all;
  const membership members = sort_visits(backend, raw, visits, listed);
  const timeline times = make_timeline(backend, facts, visits, events, members);
  found.model = times.nominal == 0 ? clock_model::measured : clock_model::nominal;
  found.measured_hz = times.fit.measured_hz;
  found.fit_error_ns = facts.step_ns;
  found.pauses = times.fit.pauses;

  const auto role = find_roles(backend, list, members, sites);
  const kept_events kept{listed.first, facts.regions_per_warp == 0 ? ~0U : facts.regions_per_warp,
                         facts.keep == keep::first};
  list_launches(find_role_extents(backend, events, members, role, times, kept), members, facts, sites, found);
  if (events.size == 0) return found;

  const auto flagged = distinct(backend, events.size, [=] CUTICTOC_SHARED(std::size_t e) { return events[e].site; });
  const auto known = look_up_sites(backend, flagged, sites);
  const auto site_of = tabulate<u32>(
      backend, events.size, [=] CUTICTOC_SHARED(std::size_t e) { return position_of(flagged, events[e].site); });
  const auto order = order_events(backend, listed, members, times);
  const auto iteration = number_passes(backend, raw, list, events, members, order, known, site_of);
  const auto chosen = select(backend, order.size, [=] CUTICTOC_SHARED(std::size_t i) {
    const u32 e = order[i];
    if (facts.regions_per_warp == 0) return true;
    return e >= kept.begin(events[e].visit) && e < kept.end(events[e].visit);
  });

  const auto launch = members.launch;
  const columns rows = make_rows(chosen.size);
  const auto fill_row = [=] CUTICTOC_SHARED(std::size_t i) -> double {
    const u32 e = order[chosen[i]];
    event own = events[e];
    const site_facts where = known[site_of[e]];
    if (where.mark) own.cycles = 0;
    const placed_event placed = times.place(own);
    const visit owner = visits[own.visit];
    rows.region[i] = where.region;
    rows.site[i] = where.site;
    rows.role[i] = static_cast<std::uint16_t>(role[own.visit]);
    rows.launch[i] = facts.first_launch + launch[own.visit];
    rows.device[i] = static_cast<std::int8_t>(facts.device);
    rows.sm[i] = owner.sm;
    rows.block[i] = owner.block;
    rows.warp[i] = owner.warp;
    rows.iteration[i] = iteration[chosen[i]];
    rows.start_ns[i] = placed.start_ns;
    rows.duration_ns[i] = placed.duration_ns;
    rows.cycles[i] = own.cycles;
    rows.value[i] = own.value;
    return placed.doubt_ns;
  };
  found.fit_error_ns += backend.reduce(rows.size, fill_row, 0.0, take_greater{});
  return found;
}

}  // namespace cutictoc::detail
