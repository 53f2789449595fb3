// Puts visits and events on the capture's timeline, under either clock model.
#pragma once

#include "host/decode/clock_fit.hpp"
#include "host/decode/launches.hpp"

namespace cutictoc::detail {

struct placed_event {
  double start_ns, duration_ns;
  double doubt_ns;  ///< How far its end may be off, beyond the timer's step. Its start has a pair of its own.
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
    const i64 start = cycles(e.visit, e.start.clock), end = start + e.cycles;
    const knot& from = fit.knot_before(own, start);
    const knot& to = fit.knot_before(own, end, from);
    return {time_at(own, from, start),
            nominal != 0 ? static_cast<double>(e.cycles) * nominal : clock_fit::duration_ns(from, to, start, e.cycles),
            fit.doubt_ns(own, &to, end) + std::fabs(time_at(own, to, end) - now_ns - clock_fit::time_ns(to, end))};
  }

 private:
  /// The nominal model counts from the track's first pair, which keeps SMs and launches in their places.
  [[nodiscard]] CUTICTOC_SHARED double time_at(u32 own, const knot& before, i64 at) const {
    if (nominal == 0) return now_ns + clock_fit::time_ns(before, at);
    const knot& first = fit.knots[fit.first[own]];
    return now_ns + first.ns + static_cast<double>(at - first.cycles) * nominal;
  }
};

template <class Backend>
timeline make_timeline(Backend& backend, const raw_facts& facts, array<visit> visits, array<event> events,
                       const membership& members) {
  const auto track = members.track;
  const timeline unfitted{{}, visits, track, members.track_clock, facts.now_ns, 0};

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
