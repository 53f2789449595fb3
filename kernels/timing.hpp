// Puts visits and events on the capture's timeline, under either clock model.
#pragma once

#include "kernels/clock_fit.hpp"
#include "kernels/launches.hpp"

namespace cutictoc::detail {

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

  /// The nominal model counts from the track's first pair, which keeps SMs and launches in their places.
  [[nodiscard]] CUTICTOC_SHARED double time_ns(u32 v, u64 clock) const {
    if (nominal == 0) return now_ns + fit.time_ns(track[v], cycles(v, clock));
    const knot& first = fit.knots[fit.first[track[v]]];
    return now_ns + first.ns + static_cast<double>(cycles(v, clock) - first.cycles) * nominal;
  }

  /// How far the event's end may be off, beyond the timer's step. Its start has a pair of its own.
  [[nodiscard]] CUTICTOC_SHARED double doubt_ns(const event& e) const {
    const u64 end = e.start.clock + e.cycles;
    const i64 at = cycles(e.visit, end);
    return fit.doubt_ns(track[e.visit], at) +
           std::fabs(time_ns(e.visit, end) - now_ns - fit.time_ns(track[e.visit], at));
  }

  [[nodiscard]] CUTICTOC_SHARED double duration_ns(const event& e) const {
    if (nominal != 0) return static_cast<double>(e.cycles) * nominal;
    return fit.duration_ns(track[e.visit], cycles(e.visit, e.start.clock), e.cycles);
  }
};

template <class Backend>
timeline make_timeline(Backend& backend, const raw_facts& facts, array<visit> visits, array<event> events,
                       const membership& members) {
  const auto track = members.track;
  const auto track_clock = allocate<u64>(backend, members.tracks);
  // Any visit of a track will do, so it does not matter which of these stores lands.
  backend.for_each(visits.size, [=] CUTICTOC_SHARED(std::size_t v) { track_clock[track[v]] = visits[v].exit.clock; });
  const timeline unfitted{{}, visits, track, track_clock, facts.now_ns, 0};

  const auto pairs = tabulate<track_pair>(backend, events.size + 2 * visits.size, [=] CUTICTOC_SHARED(std::size_t i) {
    const bool of_event = i < events.size;
    const auto v = of_event ? events[i].visit : static_cast<u32>((i - events.size) / 2);
    const bool of_claim = (i - events.size) % 2 == 0 || visits[v].edges.open;
    const clock_pair pair = of_event ? events[i].start : of_claim ? visits[v].claim : visits[v].exit;
    return track_pair{track[v], unfitted.cycles(v, pair.clock), pair.ns};
  });
  timeline fitted = unfitted;
  fitted.fit = fit_clocks(backend, pairs, members.tracks, members.measures.size(), facts.step_ns, facts.nominal_hz);
  if (facts.model == clock_model::nominal || fitted.fit.measured_hz == 0) fitted.nominal = 1e9 / facts.nominal_hz;
  return fitted;
}

}  // namespace cutictoc::detail
