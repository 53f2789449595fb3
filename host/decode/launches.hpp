// The decoder's third stage: sorts visits into launches, warps and clock tracks.
#pragma once

#include "host/decode/events.hpp"
#include "host/decode/launch_split.hpp"

namespace cutictoc::detail {

/// Where each visit belongs. All three count from zero.
struct membership {
  array<u32> launch;
  array<u32> warp;         ///< One for each (launch, block, warp), in that order.
  array<u32> track;        ///< One for each (launch, SM).
  array<u32> by_warp;      ///< The visits, ordered by `warp`.
  array<u64> track_clock;  ///< Where each track's cycles count from: the exit of one of its visits.
  u32 warps = 0;
  u32 tracks = 0;
  std::vector<std::optional<u32>> measures;  ///< For each launch.
  std::vector<launch_origin> origins;
  unlabelled without_label;
};

struct join_islands {
  CUTICTOC_SHARED island operator()(const island& a, const island& b) const {
    return {a.grid, greater(a.repeats, b.repeats), lesser(a.start_ns, b.start_ns), greater(a.end_ns, b.end_ns),
            lower_of(a.lowest, b.lowest)};
  }
};

CUTICTOC_SHARED inline u64 warp_key(const visit& v) { return u64{v.block} << 5 | v.warp; }
inline constexpr int warp_key_bits = 37;

CUTICTOC_SHARED inline sighting sighting_of(const visit& v) {
  return {warp_key(v), v.shared ? 0 : v.cursor, v.claim.clock, v.exit.clock, v.hardware_slot, v.whole};
}

template <class Backend>
void find_launches(Backend& backend, const raw_rings& raw, double step, array<visit> visits, const event_list& events,
                   membership& result) {
  const std::size_t n = visits.size;
  const auto launch = result.launch;
  const double nominal_hz = raw.facts.nominal_hz;
  const auto scope = backend.scope();
  const auto begin = tabulate<i64>(backend, n, [=] CUTICTOC_SHARED(std::size_t v) -> i64 {
    if ((visits[v].whole && !visits[v].shared) || events.first[v] == events.first[v + 1]) return visits[v].claim.ns;
    const event& oldest = events.all[events.first[v]];
    return lesser(visits[v].claim.ns,
                  oldest.end.ns - static_cast<i64>(static_cast<double>(oldest.cycles) * 1e9 / nominal_hz));
  });
  const auto order = indices(backend, n);
  sort_by(backend, order, clock_bits, [=] CUTICTOC_SHARED(u32 v) {
    return low_bits(static_cast<u64>(begin[v]) + (u64{1} << (clock_bits - 1)), clock_bits);
  });
  sort_by(backend, order, 32, [=] CUTICTOC_SHARED(u32 v) { return visits[v].grid; });

  const auto reach = tabulate<grouped_time>(backend, n, [=] CUTICTOC_SHARED(std::size_t i) {
    const visit& own = visits[order[i]];
    return grouped_time{own.grid, own.running ? greater(own.exit.ns, i64{0}) : own.exit.ns};
  });
  backend.scan(reach, latest_in_group{});
  const auto island_at = number_changes(backend, n, [=] CUTICTOC_SHARED(std::size_t i) {
    const auto gap = static_cast<double>(begin[order[i]] - reach[i - 1].ns);
    return reach[i].group != reach[i - 1].group || is_replay_gap(gap, step);
  });

  // Positions, ordered so that one warp's visits to one cursor are neighbours. Only a grid with several islands
  // needs them.
  const bool any_again = any_of(backend, n - 1, [=] CUTICTOC_SHARED(std::size_t i) {
    return island_at[i] != island_at[i + 1] && reach[i].group == reach[i + 1].group;
  });
  const auto again = indices(backend, any_again ? n : 0);
  sort_by(backend, again, warp_key_bits + 16, [=] CUTICTOC_SHARED(u32 i) {
    const visit& v = visits[order[i]];
    return warp_key(v) << 16 | (v.shared ? 0 : 1 | low_bits(v.cursor >> 7, 16));
  });
  const auto repeats = tabulate<u32>(backend, n, [] CUTICTOC_SHARED(std::size_t) { return 0U; });
  backend.for_each(again.size, [=] CUTICTOC_SHARED(std::size_t i) {
    if (i == 0 || island_at[again[i - 1]] == island_at[again[i]]) return;
    const visit& now = visits[order[again[i]]];
    const visit& before = visits[order[again[i - 1]]];
    if (now.grid == before.grid && warp_key(now) == warp_key(before) && again[i - 1] < again[i] &&
        shows_replay(sighting_of(before), sighting_of(now), nominal_hz)) {
      repeats[again[i]] = island_at[again[i - 1]] + 1;
    }
  });
  const auto islands = backend.download(backend.template reduce_runs<island>(
      n, [=] CUTICTOC_SHARED(std::size_t i) -> std::uint64_t { return island_at[i]; },
      [=] CUTICTOC_SHARED(std::size_t i) -> island {
        const visit& own = visits[order[i]];
        return {own.grid, repeats[i], begin[order[i]], own.exit.ns, sighting_of(own)};
      },
      join_islands{}));

  launch_split split = split_launches(islands, raw, step);
  const auto launch_of = backend.upload(split.launch_of);
  backend.for_each(n, [=] CUTICTOC_SHARED(std::size_t i) { launch[order[i]] = launch_of[island_at[i]]; });
  result.measures = std::move(split.measures);
  result.origins = std::move(split.origins);
  result.without_label = split.without_label;
}

/// Numbers the distinct (launch, key) of the visits into `number`, leaves `order` sorted so, and returns how many.
template <class Backend, class Key>
u32 number_within_launch(Backend& backend, const membership& known, array<u32> order, array<u32> number, int bits,
                         Key key) {
  const auto scope = backend.scope();
  const auto launch = known.launch;
  sort_by(backend, order, bits + bit_width(known.measures.size()),
          [=] CUTICTOC_SHARED(u32 v) { return u64{launch[v]} << bits | key(v); });
  const auto run = number_changes(backend, order.size, [=] CUTICTOC_SHARED(std::size_t i) {
    return launch[order[i]] != launch[order[i - 1]] || key(order[i]) != key(order[i - 1]);
  });
  backend.for_each(order.size, [=] CUTICTOC_SHARED(std::size_t i) { number[order[i]] = run[i]; });
  return backend.read(&run[run.size - 1]) + 1;
}

template <class Backend>
membership sort_visits(Backend& backend, const raw_rings& raw, double step_ns, array<visit> visits,
                       const event_list& events) {
  membership result;
  result.launch = allocate<u32>(backend, visits.size);
  result.warp = allocate<u32>(backend, visits.size);
  result.track = allocate<u32>(backend, visits.size);
  result.by_warp = indices(backend, visits.size);
  find_launches(backend, raw, step_ns, visits, events, result);
  result.tracks = number_within_launch(backend, result, result.by_warp, result.track, sm_bits,
                                       [=] CUTICTOC_SHARED(u32 v) { return u64{visits[v].sm}; });
  const auto order = result.by_warp;
  const auto track = result.track;
  // The visit that lies last in the buffer, so that the choice depends on nothing else.
  const auto chosen = backend.template reduce_runs<u64>(
      visits.size, [=] CUTICTOC_SHARED(std::size_t i) -> std::uint64_t { return track[order[i]]; },
      [=] CUTICTOC_SHARED(std::size_t i) -> u64 {
        const visit& v = visits[order[i]];
        return join_halves(order[i], v.last);
      },
      take_greater{});
  backend.for_each(chosen.size,
                   [=] CUTICTOC_SHARED(std::size_t t) { chosen[t] = visits[low_bits(chosen[t], 32)].exit.clock; });
  result.track_clock = chosen;
  result.warps = number_within_launch(backend, result, result.by_warp, result.warp, warp_key_bits,
                                      [=] CUTICTOC_SHARED(u32 v) { return warp_key(visits[v]); });
  return result;
}

}  // namespace cutictoc::detail
