// From the rings' contents to samples, on either back end.
#pragma once

#include <functional>

#include "host/decode/damage.hpp"
#include "host/decode/iterations.hpp"
#include "host/decode/launch_list.hpp"

namespace cutictoc::detail {

template <class Backend>
array<site_facts> look_up_sites(Backend& backend, array<std::uint64_t> flagged, site_directory& sites) {
  std::vector<site_facts> all;
  for (const u64 each : backend.download(flagged)) {
    const site& where = sites.at(address_of(each));
    const catalog::ids ids = sites.names().add_site(where, (each & site_has_value) != 0, (each & site_is_bare) != 0);
    all.push_back({ids.site, ids.region, where.kind == use::mark});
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
  found.step_ns = facts.step_ns;
  const visit_list list = find_visits(backend, raw);
  const auto visits = list.all;
  const event_list listed = find_events(backend, raw, list);
  found.damaged = find_damage(backend, raw, list, listed.all);
  if (visits.size == 0) return found;
  const auto events = listed.all;
  found.step_ns = find_timer_step(backend, facts, visits, events);
  const membership members = sort_visits(backend, raw, found.step_ns, visits, listed);
  const timeline times = make_timeline(backend, facts, found.step_ns, visits, events, members);
  found.model = times.nominal == 0 ? clock_model::measured : clock_model::nominal;
  found.measured_hz = times.fit.measured_hz;
  found.fit_error_ns = found.step_ns;
  found.pauses = times.fit.pauses;

  const auto role = find_roles(backend, visits, sites);
  const std::vector<u32> levels = settle_draws(backend, raw, visits, members);
  const kept_events kept{listed.first,
                         visits,
                         members.launch,
                         backend.upload(levels),
                         facts.regions_per_warp == 0 ? ~0U : facts.regions_per_warp,
                         facts.keep == keep::first};
  list_launches(find_role_extents(backend, raw.slots, events, members, role, times, kept), members, levels, raw, sites,
                found);
  if (events.size == 0) return found;

  found.longest_pass = backend.reduce(
      events.size, [=] CUTICTOC_SHARED(std::size_t e) -> u64 { return events[e].cycles; }, u64{0}, take_greater{});
  const auto flagged = distinct(backend, events.size, [=] CUTICTOC_SHARED(std::size_t e) { return events[e].site; });
  const auto known = look_up_sites(backend, flagged, sites);
  const auto site_of = tabulate<u32>(
      backend, events.size, [=] CUTICTOC_SHARED(std::size_t e) { return position_of(flagged, events[e].site); });
  const auto order = order_events(backend, listed, members, times);
  const auto iteration = number_passes(backend, raw, list, events, members, order, known, site_of, sites);
  const bool keeps_all = found.undrawn + found.capped == 0;
  const auto chosen = select(backend, order.size, [=] CUTICTOC_SHARED(std::size_t i) {
    const u32 e = order[i];
    if (keeps_all) return true;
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
