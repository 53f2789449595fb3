// Puts visits and events on the capture's timeline, under either clock model.
#pragma once

#include <algorithm>
#include <set>

#include "host/decode/clock_fit.hpp"
#include "host/decode/launches.hpp"

namespace cutictoc::detail {

struct placed_event {
  double start_ns, duration_ns;
  double doubt_ns;  ///< How far its start may be off, beyond the timer's step. Its end has a pair of its own.
};

struct timeline {
  clock_fit fit;
  array<visit> visits;
  array<u32> track;
  array<u64> track_clock;  ///< Where each track's cycles count from.
  double now_ns;
  double nominal;  ///< Nanoseconds a cycle under the nominal model, or zero under the measured one.

  [[nodiscard]] CUTICTOC_SHARED i64 cycles(u32 v, u64 clock) const {
    return wrapped(clock - track_clock[track[v]], clock_bits);
  }

  [[nodiscard]] CUTICTOC_SHARED double time_ns(u32 v, u64 clock) const {
    const i64 at = cycles(v, clock);
    return time_at(track[v], fit.knot_before(track[v], at), at);
  }

  [[nodiscard]] CUTICTOC_SHARED placed_event place(const event& e) const {
    const u32 own = track[e.visit];
    const i64 end = cycles(e.visit, e.end.clock), start = end - e.cycles;
    const knot& from = fit.knot_before(own, start);
    const knot& to = fit.knot_before(own, end);
    return {time_at(own, from, start),
            nominal != 0 ? static_cast<double>(e.cycles) * nominal : clock_fit::duration_ns(from, to, start, e.cycles),
            fit.doubt_ns(own, &from, start) + std::fabs(time_at(own, to, end) - now_ns - clock_fit::time_ns(to, end))};
  }

 private:
  /// The nominal model counts from the track's first pair, which keeps SMs and launches in their places.
  [[nodiscard]] CUTICTOC_SHARED double time_at(u32 own, const knot& before, i64 at) const {
    if (nominal == 0) return now_ns + clock_fit::time_ns(before, at);
    const knot& first = fit.knots[fit.first[own]];
    return now_ns + first.ns + static_cast<double>(at - first.cycles) * nominal;
  }
};

/// The timer's step. NVIDIA's tools refine the timer while they run, so it may have become coarser than it was
/// measured.
template <class Backend>
double find_timer_step(Backend& backend, const raw_facts& facts, array<visit> visits, array<event> events) {
  constexpr u32 fewest_ticks = 8;
  constexpr i64 slack = i64{1} << timer_shift;
  const auto ns_at = [=] CUTICTOC_SHARED(std::size_t i) -> i64 {
    if (i >= 2 * visits.size) return events[i - 2 * visits.size].end.ns;
    return i % 2 == 0 ? visits[i / 2].claim.ns : visits[i / 2].exit.ns;
  };
  const std::size_t n = lesser<std::size_t>(2 * visits.size + events.size, 4096);
  const auto scope = backend.scope();
  const std::vector<i64> times = backend.download(tabulate<i64>(backend, n, ns_at));
  for (const i64 step : {1024, 1000}) {
    std::set<i64> ticks;
    const bool fits = std::all_of(times.begin(), times.end(), [&](i64 ns) {
      const i64 since = std::abs(ns - times[0]) + slack - 1;
      ticks.insert(since / step);
      return since % step < 2 * slack - 1;
    });
    if (fits && ticks.size() >= fewest_ticks) return greater(facts.step_ns, static_cast<double>(step));
  }
  return facts.step_ns;
}

template <class Backend>
timeline make_timeline(Backend& backend, const raw_facts& facts, double step_ns, array<visit> visits,
                       array<event> events, const membership& members) {
  const auto track = members.track;
  const timeline unfitted{{}, visits, track, members.track_clock, facts.now_ns, 0};

  // Each visit's claim and exit. A pass in a shared ring has no exit but its own end, and often no claim either.
  const auto edges = select(backend, 2 * visits.size, [=] CUTICTOC_SHARED(std::size_t i) {
    const visit& v = visits[i / 2];
    return !v.shared || (i % 2 == 0 && v.claim.clock != v.exit.clock);
  });
  const auto pairs = tabulate<track_pair>(backend, events.size + edges.size, [=] CUTICTOC_SHARED(std::size_t i) {
    const bool of_event = i < events.size;
    const u32 v = of_event ? events[i].visit : edges[i - events.size] / 2;
    const bool of_claim = !of_event && edges[i - events.size] % 2 == 0;
    const clock_pair pair = of_event ? events[i].end : of_claim ? visits[v].claim : visits[v].exit;
    return track_pair{track[v], of_claim && visits[v].shared, unfitted.cycles(v, pair.clock), pair.ns};
  });
  timeline fitted = unfitted;
  fitted.fit = fit_clocks(backend, pairs, members.tracks, members.measures.size(), step_ns, facts.nominal_hz);
  if (facts.model == clock_model::nominal || fitted.fit.measured_hz == 0) fitted.nominal = 1e9 / facts.nominal_hz;
  return fitted;
}

}  // namespace cutictoc::detail
