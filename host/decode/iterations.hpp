// Orders events as the capture has them, and numbers each warp's passes through each region.
#pragma once

#include "host/decode/timing.hpp"
#include "host/model/columns.hpp"

namespace cutictoc::detail {

/// What the host found out about a site.
struct site_facts {
  std::uint16_t site;
  std::uint16_t region;
  u32 key;
  bool token;
  bool mark;
};

/// The events, by launch, block, warp and end.
template <class Backend>
array<u32> order_events(Backend& backend, const event_list& listed, const membership& members, const timeline& times) {
  const auto events = listed.all;
  const auto order = allocate<u32>(backend, events.size);
  const auto scope = backend.scope();
  const auto first = listed.first;
  const auto by_warp = members.by_warp;
  if (members.warps == by_warp.size) {  // Each warp has one visit, whose events are in order already.
    const auto starts = allocate<u32>(backend, first.size);
    scan_into(
        backend, starts,
        [=] CUTICTOC_SHARED(std::size_t i) -> u32 {
          return i == 0 ? 0 : first[by_warp[i - 1] + 1] - first[by_warp[i - 1]];
        },
        add{});
    for_each_in_runs(backend, starts, order.size, [=] CUTICTOC_SHARED(u32 r, std::size_t i) {
      order[i] = first[by_warp[r]] + static_cast<u32>(i - starts[r]);
    });
    return order;
  }
  const auto warp = members.warp;
  backend.for_each(order.size, [=] CUTICTOC_SHARED(std::size_t i) { order[i] = static_cast<u32>(i); });
  sort_by(backend, order, clock_bits, [=] CUTICTOC_SHARED(u32 e) {
    const double end = times.time_ns(events[e].visit, events[e].start.clock + events[e].cycles) - times.now_ns;
    const double middle = static_cast<double>(u64{1} << (clock_bits - 1));
    return static_cast<u64>(lesser(greater(end + middle, 0.0), 2 * middle - 1));
  });
  sort_by(backend, order, bit_width(members.warps - 1), [=] CUTICTOC_SHARED(u32 e) { return warp[events[e].visit]; });
  return order;
}

/// One warp's kept passes through one region.
struct pass_run {
  u32 first;  ///< Its first position.
  u32 count;
  u32 visit;
  bool countable;  ///< All in one visit, and on counters that no other region is known to share.
  bool cut;        ///< Earlier passes may be lost.

  CUTICTOC_SHARED pass_run operator+(const pass_run& next) const {
    return {first, count + next.count, visit, countable && next.countable && visit == next.visit, cut || next.cut};
  }
};

/// Whether each visit may have lost earlier entries of its warp.
template <class Backend>
array<bool> find_cut_visits(Backend& backend, const raw_rings& raw, const visit_list& list, const membership& members) {
  const auto visits = list.all;
  const auto launch = members.launch;
  const std::size_t cursors = list.cursors;
  const auto bare_rings = backend.upload(raw.bare_rings);
  const bool keeps_first = raw.facts.keep == keep::first;
  const auto by_warp = members.by_warp;
  const auto spans_ns = backend.template reduce_runs<cycle_range>(
      cursors == visits.size ? 0 : visits.size,
      [=] CUTICTOC_SHARED(std::size_t i) -> std::uint64_t { return launch[by_warp[i]]; },
      [=] CUTICTOC_SHARED(std::size_t i) -> cycle_range {
        return {visits[by_warp[i]].claim.ns, visits[by_warp[i]].exit.ns};
      },
      join_cycle_ranges{});
  return tabulate<bool>(backend, visits.size, [=] CUTICTOC_SHARED(std::size_t v) {
    if (keeps_first) return false;
    if (!visits[v].bare) return !visits[v].whole;
    const u32 ring = visits[v].ring;
    if (bare_rings[ring].first_ticket == 0) return false;
    // A shard that wrapped is still whole for a launch that began after its oldest record's had ended.
    const std::size_t oldest =
        partition_point(cursors, visits.size, [&](std::size_t i) { return visits[i].ring < ring; });
    return launch[oldest] >= launch[v] || spans_ns[launch[oldest]].high > spans_ns[launch[v]].low;
  });
}

/// For each visit with a cursor and each counter: whether its kept entries show that two regions added to it.
template <class Backend>
array<bool> find_shared_counters(Backend& backend, array<slot> slots, const visit_list& list, array<event> events,
                                 array<site_facts> sites, array<u32> site_of) {
  const auto visits = list.all;
  const auto shared = tabulate<bool>(backend, list.cursors * 32, [] CUTICTOC_SHARED(std::size_t) { return false; });
  backend.for_each(events.size, [=] CUTICTOC_SHARED(std::size_t e) {
    const std::size_t v = events[e].visit;
    const u32 key = sites[site_of[e]].key;
    if (visits[v].whole || visits[v].tally == 0) return;
    if (key_of_counter(slots, visits[v], key % 32) != key) shared[v * 32 + key % 32] = true;
  });
  return shared;
}

/// Adds to `iteration` the passes that were lost, at the positions `suspect`, which are all those of some warps.
template <class Backend>
void add_lost_passes(Backend& backend, array<slot> slots, const visit_list& list, array<event> events, array<u32> warp,
                     array<u32> order, array<site_facts> sites, array<u32> site_of, array<bool> cut, array<u32> suspect,
                     array<i64> iteration) {
  const auto visits = list.all;
  const auto shared = find_shared_counters(backend, slots, list, events, sites, site_of);
  sort_by(backend, suspect, 16, [=] CUTICTOC_SHARED(u32 i) { return sites[site_of[order[i]]].region; });
  const auto by_region =
      tabulate<u32>(backend, suspect.size, [=] CUTICTOC_SHARED(std::size_t i) { return order[suspect[i]]; });
  const auto run_of = number_changes(backend, suspect.size, [=] CUTICTOC_SHARED(std::size_t i) {
    const u32 a = by_region[i - 1];
    const u32 b = by_region[i];
    return sites[site_of[a]].region != sites[site_of[b]].region || warp[events[a].visit] != warp[events[b].visit];
  });
  const auto runs = backend.template reduce_runs<pass_run>(
      suspect.size, [=] CUTICTOC_SHARED(std::size_t i) -> std::uint64_t { return run_of[i]; },
      [=] CUTICTOC_SHARED(std::size_t i) -> pass_run {
        const u32 v = events[by_region[i]].visit;
        const std::size_t counter = std::size_t{v} * 32 + sites[site_of[by_region[i]]].key % 32;
        return {static_cast<u32>(i), 1, v, visits[v].bare || !shared[counter], cut[v]};
      },
      add{});

  const auto lost = tabulate<i64>(backend, runs.size, [=] CUTICTOC_SHARED(std::size_t r) -> i64 {
    const pass_run run = runs[r];
    if (!run.cut) return 0;
    const visit& owner = visits[run.visit];
    const site_facts where = sites[site_of[by_region[run.first]]];
    if (!run.countable || owner.tally == 0 || (where.token && slots[owner.tally].c != 0)) return -1;
    return passes_of(slots, owner, where.key) - run.count;
  });
  backend.for_each(suspect.size, [=] CUTICTOC_SHARED(std::size_t i) {
    const i64 before = lost[run_of[i]];
    iteration[suspect[i]] = before < 0 ? unknown_iteration : before + iteration[suspect[i]];
  });
}

/// The iteration of the event at each position of `order`, which is that of `order_events`.
template <class Backend>
array<i64> number_passes(Backend& backend, const raw_rings& raw, const visit_list& list, array<event> events,
                         const membership& members, array<u32> order, array<site_facts> sites, array<u32> site_of) {
  const auto iteration = allocate<i64>(backend, events.size);
  const auto scope = backend.scope();
  const auto warp = members.warp;
  const auto warp_at =
      tabulate<u32>(backend, order.size, [=] CUTICTOC_SHARED(std::size_t i) { return warp[events[order[i]].visit]; });
  const auto earlier = allocate<u32>(backend, order.size);
  count_earlier(
      backend, earlier, [=] CUTICTOC_SHARED(u32 i) { return warp_at[i]; },
      [=] CUTICTOC_SHARED(u32 i) { return sites[site_of[order[i]]].region; });
  backend.for_each(order.size, [=] CUTICTOC_SHARED(std::size_t i) { iteration[i] = earlier[i]; });

  const auto cut = find_cut_visits(backend, raw, list, members);
  const auto warp_cut = tabulate<bool>(backend, members.warps, [] CUTICTOC_SHARED(std::size_t) { return false; });
  backend.for_each(cut.size, [=] CUTICTOC_SHARED(std::size_t v) {
    if (cut[v]) warp_cut[warp[v]] = true;
  });
  const auto suspect = select(backend, order.size, [=] CUTICTOC_SHARED(std::size_t i) { return warp_cut[warp_at[i]]; });
  if (suspect.size != 0)
    add_lost_passes(backend, raw.slots, list, events, warp, order, sites, site_of, cut, suspect, iteration);
  return iteration;
}

}  // namespace cutictoc::detail
