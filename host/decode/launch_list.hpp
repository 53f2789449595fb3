// Decides which events of each launch the capture keeps, and lists the launches with the time of their roles.
#pragma once

#include "host/decode/decoded.hpp"
#include "host/decode/timing.hpp"

namespace cutictoc::detail {

/// For each launch, the highest level of its draw. The first warps of a launch recorded before the odds were set.
/// Draws are nested, so leaving out the warps that would have lost at that level gives all others one weight.
template <class Backend>
std::vector<u32> settle_draws(Backend& backend, const raw_rings& raw, array<visit> visits, const membership& members) {
  const auto scope = backend.scope();
  const auto launch = members.launch;
  const auto order = members.by_warp;
  std::vector<u32> levels = backend.download(backend.template reduce_runs<u32>(
      visits.size, [=] CUTICTOC_SHARED(std::size_t i) -> std::uint64_t { return launch[order[i]]; },
      [=] CUTICTOC_SHARED(std::size_t i) -> u32 { return visits[order[i]].level; }, take_greater{}));
  // A launch that is still running may have set its odds, and have no drawn warp in this read yet.
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const auto set = raw.levels.find(draw_key(members.origins[i].grid));
    if (set != raw.levels.end()) levels[i] = greater(levels[i], set->second);
  }
  return levels;
}

/// The events of each visit that the capture keeps.
struct kept_events {
  array<u32> first_of_visit;
  array<visit> visits;
  array<u32> launch;
  array<u32> level_of_launch;
  u32 limit;
  bool keeps_first;

  [[nodiscard]] CUTICTOC_SHARED bool is_drawn(u32 v) const { return visits[v].luck >= level_of_launch[launch[v]]; }
  [[nodiscard]] CUTICTOC_SHARED u32 count(u32 v) const { return first_of_visit[v + 1] - first_of_visit[v]; }
  [[nodiscard]] CUTICTOC_SHARED u32 begin(u32 v) const {
    return keeps_first || count(v) <= limit ? first_of_visit[v] : first_of_visit[v + 1] - limit;
  }
  [[nodiscard]] CUTICTOC_SHARED u32 end(u32 v) const { return begin(v) + (is_drawn(v) ? lesser(limit, count(v)) : 0); }
};

/// The visits of one role in one launch.
struct role_extent {
  u32 launch;
  u32 role;
  u64 site;  ///< Names the kernel.
  bool site_is_cursor;
  double start_ns, end_ns;
  double lifetime_ns = 0;
  u64 warps = 0;
  u64 resumed = 0;  ///< Those of `warps` that an earlier read has counted.
  u64 longest = 0, undrawn = 0, capped = 0, moved = 0;

  CUTICTOC_SHARED role_extent operator+(const role_extent& b) const {
    return {launch,
            role,
            site_is_cursor || !b.site_is_cursor ? site : b.site,
            site_is_cursor || b.site_is_cursor,
            lesser(start_ns, b.start_ns),
            greater(end_ns, b.end_ns),
            lifetime_ns + b.lifetime_ns,
            warps + b.warps,
            resumed + b.resumed,
            greater(longest, b.longest),
            undrawn + b.undrawn,
            capped + b.capped,
            moved + b.moved};
  }
};

template <class Backend>
array<u32> find_roles(Backend& backend, array<visit> visits, site_directory& sites) {
  const auto cursors = distinct(backend, visits.size, [=] CUTICTOC_SHARED(std::size_t v) { return visits[v].cursor; });
  std::vector<u32> ids;
  for (const u64 address : backend.download(cursors))
    ids.push_back(address == 0 ? 0 : sites.names().add_role(sites.at(address)));
  const auto role_of = backend.upload(ids);
  return tabulate<u32>(backend, visits.size,
                       [=] CUTICTOC_SHARED(std::size_t v) { return role_of[position_of(cursors, visits[v].cursor)]; });
}

template <class Backend>
std::vector<role_extent> find_role_extents(Backend& backend, array<slot> slots, array<event> events,
                                           const membership& members, array<u32> role, const timeline& times,
                                           const kept_events kept) {
  const auto scope = backend.scope();
  const auto visits = times.visits;
  const auto launch = members.launch;
  const auto order = indices(backend, visits.size);
  sort_by(backend, order, 16 + bit_width(members.measures.size()),
          [=] CUTICTOC_SHARED(u32 v) { return u64{launch[v]} << 16 | role[v]; });
  const auto each = ready_to_read<role_extent>(backend, visits.size, [=] CUTICTOC_SHARED(std::size_t i) {
    const u32 v = order[i];
    const visit& own = visits[v];
    const u32 first = kept.begin(v), end = kept.end(v), held = kept.count(v);
    const double exit = times.time_ns(v, own.exit.clock), claim = times.time_ns(v, own.claim.clock);
    // A share of the samples is of the time that the kept regions could have filled.
    const bool lacks_start = !own.whole || first != kept.first_of_visit[v];
    const double oldest =
        held != 0 && (own.shared || lacks_start) ? times.time_ns(v, events[first].start_clock()) : exit;
    role_extent extent{launch[v],
                       role[v],
                       own.cursor != 0 || held == 0 ? own.cursor : address_of(events[first].site),
                       own.cursor != 0,
                       own.shared ? oldest : claim,
                       exit};
    extent.moved = own.moved ? 1 : 0;
    (kept.is_drawn(v) ? extent.capped : extent.undrawn) = held - (end - first);
    if (own.shared || !kept.is_drawn(v)) return extent;
    extent.warps = 1;
    extent.resumed = own.resumed ? 1 : 0;
    extent.longest = greater<u64>(held, tallied_passes(slots, own));
    const double until = end != kept.first_of_visit[v + 1] ? times.time_ns(v, events[end - 1].end.clock) : exit;
    extent.lifetime_ns = greater(until - (lacks_start ? oldest : claim), 0.0);
    return extent;
  });
  return backend.download(backend.template reduce_runs<role_extent>(
      order.size,
      [=] CUTICTOC_SHARED(std::size_t i) -> std::uint64_t { return u64{launch[order[i]]} << 16 | role[order[i]]; },
      each, add{}));
}

inline void list_launches(const std::vector<role_extent>& extents, const membership& members,
                          const std::vector<u32>& levels, const raw_rings& raw, site_directory& sites, decoded& found) {
  const raw_facts& facts = raw.facts;
  found.origins = members.origins;
  found.without_label = members.without_label;
  bool named_by_cursor = false;
  for (const role_extent& extent : extents) {
    if (found.launches.size() == extent.launch) {
      found.launches.push_back({facts.first_launch + extent.launch,
                                facts.device,
                                "",
                                members.measures[extent.launch],
                                extent.start_ns,
                                extent.end_ns,
                                {},
                                1U << levels[extent.launch]});
      named_by_cursor = false;
      const launch_shape shape = raw.shape_of(members.origins[extent.launch].grid);
      for (int axis = 0; axis < 3; ++axis) {
        found.launches.back().grid.at(axis) = shape.blocks_in(axis);
        found.launches.back().block.at(axis) = shape.threads_in(axis);
      }
    }
    launch_info& launch = found.launches.back();
    if (!named_by_cursor) launch.kernel = sites.names().kernel_name(sites.at(extent.site));
    named_by_cursor = named_by_cursor || extent.site_is_cursor;
    launch.start_ns = lesser(launch.start_ns, extent.start_ns);
    launch.end_ns = greater(launch.end_ns, extent.end_ns);
    if (extent.warps != 0)
      launch.roles.push_back(
          {static_cast<std::uint16_t>(extent.role), extent.warps - extent.resumed, extent.lifetime_ns});
    found.longest_visit = greater(found.longest_visit, extent.longest);
    found.undrawn += extent.undrawn;
    found.capped += extent.capped;
    found.moved_warps += extent.moved;
  }
}

}  // namespace cutictoc::detail
