// Orders events as the capture has them, and numbers each warp's passes through each region.
#pragma once

#include "host/decode/decoded.hpp"
#include "host/decode/timing.hpp"
#include "host/model/columns.hpp"

namespace cutictoc::detail {

/// What the host found out about a site.
struct site_facts {
  std::uint16_t site;
  std::uint16_t region;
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
    const double end = times.time_ns(events[e].visit, events[e].end.clock) - times.now_ns;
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
  bool in_one_visit;
  bool cut;  ///< Earlier passes may be lost.

  CUTICTOC_SHARED pass_run operator+(const pass_run& next) const {
    return {first, count + next.count, visit, in_one_visit && next.in_one_visit && visit == next.visit,
            cut || next.cut};
  }
};

/// The regions of the sites that the tallies of cut visits name.
struct tallied_regions {
  array<std::uint64_t> sites;
  array<std::uint16_t> regions;

  /// How often the warp of a visit ran a region; -1 if its tallies do not say.
  [[nodiscard]] CUTICTOC_SHARED i64 passes(array<slot> slots, const visit& v, std::uint16_t region) const {
    i64 sum = -1;
    for (u32 at = v.first_tally; at < v.end_tally; ++at) {
      const tally_record tally = tally_record::unpack(slots[at]);
      if (regions[position_of(sites, address_near(v.near, tally.site))] == region)
        sum = greater(sum, i64{0}) + tally.passes;
    }
    return sum;
  }
};

template <class Backend>
tallied_regions look_up_tallies(Backend& backend, array<slot> slots, array<visit> visits, site_directory& directory) {
  const auto starts = allocate<u32>(backend, visits.size + 1);
  scan_into(
      backend, starts,
      [=] CUTICTOC_SHARED(std::size_t v) -> u32 {
        return v == 0 || visits[v - 1].whole ? 0 : visits[v - 1].end_tally - visits[v - 1].first_tally;
      },
      add{});
  const auto named = allocate<u64>(backend, backend.read(&starts[visits.size]));
  for_each_in_runs(backend, starts, named.size, [=] CUTICTOC_SHARED(u32 v, std::size_t i) {
    named[i] = address_near(visits[v].near, tally_record::unpack(slots[visits[v].first_tally + (i - starts[v])]).site);
  });
  const auto sites = distinct(backend, named.size, [=] CUTICTOC_SHARED(std::size_t i) { return named[i]; });
  std::vector<std::uint16_t> regions;
  for (const u64 address : backend.download(sites))
    regions.push_back(directory.names().add_region(directory.at(address), false));
  return {sites, backend.upload(regions)};
}

/// Which rings of a warp have lost earlier records of it.
struct warp_cuts {
  bool cursor, shared;
};

/// Adds to `iteration` the passes that were lost, at the positions `suspect`, which are all those of some warps.
template <class Backend>
void add_lost_passes(Backend& backend, array<slot> slots, array<visit> visits, array<event> events, array<u32> warp,
                     array<u32> order, array<site_facts> sites, array<u32> site_of, array<warp_cuts> cuts,
                     const tallied_regions tallies, array<u32> suspect, array<i64> iteration) {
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
        return {static_cast<u32>(i), 1, v, true, visits[v].shared ? cuts[warp[v]].shared : cuts[warp[v]].cursor};
      },
      add{});

  const auto lost = tabulate<i64>(backend, runs.size, [=] CUTICTOC_SHARED(std::size_t r) -> i64 {
    const pass_run run = runs[r];
    if (!run.cut) return 0;
    if (!run.in_one_visit || visits[run.visit].whole) return -1;
    return tallies.passes(slots, visits[run.visit], sites[site_of[by_region[run.first]]].region) - run.count;
  });
  backend.for_each(suspect.size, [=] CUTICTOC_SHARED(std::size_t i) {
    const i64 before = lost[run_of[i]];
    iteration[suspect[i]] = before < 0 ? unknown_iteration : before + iteration[suspect[i]];
  });
}

/// The iteration of the event at each position of `order`, which is that of `order_events`.
template <class Backend>
array<i64> number_passes(Backend& backend, const raw_rings& raw, const visit_list& list, array<event> events,
                         const membership& members, array<u32> order, array<site_facts> sites, array<u32> site_of,
                         site_directory& directory) {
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

  const auto visits = list.all;
  const auto cuts =
      tabulate<warp_cuts>(backend, members.warps, [] CUTICTOC_SHARED(std::size_t) { return warp_cuts{}; });
  backend.for_each(visits.size, [=] CUTICTOC_SHARED(std::size_t v) {
    if (!visits[v].whole) (visits[v].shared ? cuts[warp[v]].shared : cuts[warp[v]].cursor) = true;
  });
  const auto suspect = select(backend, order.size, [=] CUTICTOC_SHARED(std::size_t i) {
    return cuts[warp_at[i]].cursor || cuts[warp_at[i]].shared;
  });
  if (suspect.size != 0) {
    add_lost_passes(backend, raw.slots, visits, events, warp, order, sites, site_of, cuts,
                    look_up_tallies(backend, raw.slots, visits, directory), suspect, iteration);
  }
  return iteration;
}

}  // namespace cutictoc::detail
