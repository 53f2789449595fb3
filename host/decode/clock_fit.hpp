// Fits `clock64` against `%globaltimer`, piecewise, for each track: one SM during one launch.
// docs/accuracy.md describes the method and its limits.
#pragma once

#include <cmath>

#include "host/arrays/algorithms.hpp"
#include "host/decode/raw.hpp"

namespace cutictoc::detail {

/// A reading of both clocks. Its cycles count from any moment, the same for its whole track.
struct track_pair {
  u32 track;
  bool timer_first;  ///< If the warp was held up between its reads, the time is too early. Otherwise it is too late.
  i64 cycles;
  i64 ns;
};

struct knot {
  i64 cycles;
  double ns;
  double ahead;   ///< Nanoseconds a cycle from here to the next knot.
  double behind;  ///< The same before a track's first knot, and after a pause.
  bool paused;    ///< The counter missed some time before the next knot. That time is placed half way there.
};

/// Divides a track's cycles evenly into cells, `cells_a_knot` for each of its knots.
struct track_cells {
  static constexpr u32 cells_a_knot = 2;

  i64 first_cycles, span;
  double cells_a_cycle;
  std::size_t first_cell;

  [[nodiscard]] CUTICTOC_SHARED std::size_t cell_of(i64 cycles) const {
    const i64 past = greater(i64{0}, lesser(cycles - first_cycles, span));
    return first_cell + static_cast<i64>(static_cast<double>(past) * cells_a_cycle);
  }
};

struct clock_fit {
  array<knot> knots;
  array<u32> first;  ///< Each track's first knot, and then the number of knots.
  array<track_cells> cells;
  array<u32> before_cell;  ///< The track's last knot in an earlier cell, or else its first.
  double measured_hz = 0;  ///< Zero if the pairs are too few or too coarse.
  u64 pauses = 0;          ///< Stretches of time that the cycle counter missed.

  /// The track's last knot at or before `cycles`, or else its first, or the next if a pause lies between.
  [[nodiscard]] CUTICTOC_SHARED const knot& knot_before(u32 track, i64 cycles) const {
    const std::size_t cell = cells[track].cell_of(cycles), last = before_cell[cell + 1];
    std::size_t at = before_cell[cell];
    // Most cells have few knots, and these steps need no branch, which a CPU would often predict wrongly.
    for (int i = 0; i < 2; ++i) {
      const std::size_t next = lesser(at + 1, last);
      at += (next - at) & (0 - static_cast<std::size_t>(knots[next].cycles <= cycles));
    }
    if (last - before_cell[cell] > 2)
      at = partition_point(at + 1, last + 1, [&](std::size_t k) { return knots[k].cycles <= cycles; }) - 1;
    const knot* const found = &knots[at];
    return found->paused && cycles - found->cycles >= found[1].cycles - cycles ? found[1] : *found;
  }

  /// Relative to `base`, so that a short interval keeps its precision however far it is from time zero.
  [[nodiscard]] CUTICTOC_SHARED static double ns_after(const knot& base, const knot& k, i64 cycles) {
    const auto past = static_cast<double>(cycles - k.cycles);
    return (k.ns - base.ns) + past * (past < 0 ? k.behind : k.ahead);
  }

  // In these, each knot is the `knot_before` its cycles.

  [[nodiscard]] CUTICTOC_SHARED static double time_ns(const knot& k, i64 cycles) {
    return k.ns + ns_after(k, k, cycles);
  }

  /// How far a time would move if the rate up to it, from the nearer knot, were that of a neighbouring stretch.
  [[nodiscard]] CUTICTOC_SHARED double doubt_ns(u32 track, const knot* k, i64 cycles) const {
    const bool last = k + 1 == knots.data + first[track + 1];
    double change = std::fabs(k->behind - k->ahead);
    if (k != &knots[first[track]]) change = greater(change, std::fabs(k[-1].ahead - k->ahead));
    if (!last) change = greater(change, std::fabs(k[1].ahead - k->ahead));
    const i64 past = cycles - k->cycles;
    return change * std::fabs(static_cast<double>(last ? past : lesser(past, k[1].cycles - cycles)));
  }

  [[nodiscard]] CUTICTOC_SHARED static double duration_ns(const knot& from, const knot& to, i64 start, i64 cycles) {
    if (&from == &to && start >= from.cycles) return static_cast<double>(cycles) * from.ahead;
    return greater(0.0, ns_after(from, to, start + cycles) - ns_after(from, from, start));
  }
};

/// The scales of a fit, which all follow from the timer's step.
struct fit_scales {
  double step_ns;
  double nominal;  ///< Nanoseconds a cycle.
  i64 spacing;     ///< Cycles between knots, where pairs are dense: about 64 steps.

  /// Whether far more time than cycles passed from `a` to `b`, by `factor` against `usual` nanoseconds a cycle.
  [[nodiscard]] CUTICTOC_SHARED bool jumps(const track_pair& a, const track_pair& b, double usual,
                                           double factor) const {
    return static_cast<double>(b.ns - a.ns) > static_cast<double>(b.cycles - a.cycles) * usual * factor + 64 * step_ns;
  }
};

/// A read of the timer that was torn where its low half wraps, or any other that is later than those after it.
CUTICTOC_SHARED inline bool is_outlier(array<track_pair> pairs, std::size_t i, const fit_scales& scales) {
  const track_pair own = pairs[i];
  const auto in_track = [&](std::size_t j) { return j < pairs.size && pairs[j].track == own.track; };
  const auto torn = [&](const track_pair& a, const track_pair& b) {
    const double expected = static_cast<double>(b.cycles - a.cycles) * scales.nominal;
    const double off = std::fabs(static_cast<double>(b.ns - a.ns) - expected);
    return expected < 1e7 && std::fabs(off - 4294967296.0) < 1e7;
  };
  if (!in_track(i - 1)) {
    // The next two must agree, so that one of them stays, and with it a pair for each track.
    return in_track(i + 2) && torn(own, pairs[i + 1]) && torn(own, pairs[i + 2]) &&
           std::fabs(static_cast<double>(pairs[i + 2].ns - pairs[i + 1].ns)) < 1e9;
  }
  if (!in_track(i + 1)) return in_track(i - 2) && torn(pairs[i - 1], own) && torn(pairs[i - 2], own);
  if (pairs[i - 1].ns - own.ns > i64{1} << 31 && pairs[i - 1].ns <= pairs[i + 1].ns) return true;
  const auto slack = static_cast<i64>(64 * scales.step_ns);
  return own.ns > pairs[i + 1].ns + slack && pairs[i - 1].ns <= pairs[i + 1].ns + slack;
}

struct cycle_range {
  i64 low, high;
};

struct join_cycle_ranges {
  CUTICTOC_SHARED cycle_range operator()(const cycle_range& a, const cycle_range& b) const {
    return {lesser(a.low, b.low), greater(a.high, b.high)};
  }
};

/// For a running maximum of the time that starts afresh with each track.
struct latest_in_track {
  CUTICTOC_SHARED track_pair operator()(const track_pair& a, const track_pair& b) const {
    return {b.track, b.timer_first, b.cycles, a.track == b.track ? greater(a.ns, b.ns) : b.ns};
  }
};

/// For a running minimum, from a track's end backwards, of the pairs' times less the least time that their cycles take.
struct earliest_origin {
  u32 track;
  double ns;

  CUTICTOC_SHARED earliest_origin operator+(const earliest_origin& b) const {
    return {b.track, track == b.track ? lesser(ns, b.ns) : b.ns};
  }
};

/// Drops from `kept` the pairs whose time is so late that no chip could have run the cycles up to a later pair.
/// The timer's read waits if it takes a register of a store that is still queued, which can last microseconds.
template <class Backend>
array<u32> without_late_pairs(Backend& backend, array<track_pair> pairs, array<u32> kept, const fit_scales scales) {
  const double fastest = scales.nominal / 1.4;  // GeForce cards boost well past their nominal rate.
  const double slack = 4 * scales.step_ns;
  const auto origin = [=] CUTICTOC_SHARED(std::size_t k) -> double {
    return static_cast<double>(pairs[kept[k]].ns) - static_cast<double>(pairs[kept[k]].cycles) * fastest;
  };
  const std::size_t last = kept.size - 1;
  const bool any = any_of(backend, last, [=] CUTICTOC_SHARED(std::size_t k) {
    return pairs[kept[k]].track == pairs[kept[k + 1]].track && origin(k) > origin(k + 1) + slack;
  });
  if (!any) return kept;
  const auto earliest = allocate<earliest_origin>(backend, kept.size);
  scan_into(
      backend, earliest,
      [=] CUTICTOC_SHARED(std::size_t back) -> earliest_origin {
        const track_pair own = pairs[kept[last - back]];
        return {own.track, own.timer_first ? HUGE_VAL : origin(last - back)};
      },
      add{});
  const auto timely = select(backend, kept.size,
                             [=] CUTICTOC_SHARED(std::size_t k) { return origin(k) <= earliest[last - k].ns + slack; });
  return tabulate<u32>(backend, timely.size, [=] CUTICTOC_SHARED(std::size_t k) { return kept[timely[k]]; });
}

/// Sorts the pairs by track and cycles, in place, and drops the outliers.
template <class Backend>
array<track_pair> clean_pairs(Backend& backend, array<track_pair> given, u32 tracks, const cycle_range range,
                              const fit_scales scales) {
  const auto scope = backend.scope();
  const int cycle_bits = bit_width(static_cast<u64>(range.high - range.low));
  const int track_bits = bit_width(tracks - 1);
  const bool one_key = cycle_bits + track_bits <= 64;
  const auto order = indices(backend, given.size);
  sort_by(backend, order, cycle_bits + (one_key ? track_bits : 0), [=] CUTICTOC_SHARED(u32 i) {
    return (one_key ? u64{given[i].track} << cycle_bits : 0) | static_cast<u64>(given[i].cycles - range.low);
  });
  if (!one_key) sort_by(backend, order, track_bits, [=] CUTICTOC_SHARED(u32 i) { return given[i].track; });
  const auto sorted =
      tabulate<track_pair>(backend, given.size, [=] CUTICTOC_SHARED(std::size_t i) { return given[order[i]]; });

  const auto whole =
      select(backend, sorted.size, [=] CUTICTOC_SHARED(std::size_t i) { return !is_outlier(sorted, i, scales); });
  const auto good = without_late_pairs(backend, sorted, whole, scales);
  // The running maximum cures the times that are too early.
  const array<track_pair> clean{given.data, good.size};
  scan_into(backend, clean, [=] CUTICTOC_SHARED(std::size_t i) { return sorted[good[i]]; }, latest_in_track{});
  return clean;
}

/// A pair can lie anywhere in a step of the timer, which spoils the rate of a short track. So where pairs are dense,
/// a track begins and ends with pairs that have just seen the timer step. Returns the pair to use for `kept[k]`.
CUTICTOC_SHARED inline std::size_t move_to_step(array<track_pair> pairs, array<u32> kept, std::size_t k,
                                                const fit_scales& scales) {
  const track_pair own = pairs[kept[k]];
  const bool first = k == 0 || pairs[kept[k - 1]].track != own.track;
  const bool last = k + 1 == kept.size || pairs[kept[k + 1]].track != own.track;
  if (first == last) return kept[k];
  const std::size_t from = kept[first ? k : k - 1], to = kept[first ? k + 1 : k];
  const i64 step_ns = own.ns + static_cast<i64>(scales.step_ns) / (first ? 2 : -2);
  const std::size_t at = partition_point(from, to, [&](std::size_t i) { return pairs[i].ns < step_ns; });
  if (at == from || pairs[at].ns < step_ns) return kept[k];
  const bool dense = static_cast<double>(pairs[at].cycles - pairs[at - 1].cycles) * scales.nominal < scales.step_ns / 2;
  return dense ? at : kept[k];
}

/// Cleans the pairs, and keeps about one in each `spacing`, a track's last, and those around a jump.
template <class Backend>
array<track_pair> thin_pairs(Backend& backend, array<track_pair> given, u32 tracks, const fit_scales scales) {
  const cycle_range range = backend.reduce(
      given.size, [=] CUTICTOC_SHARED(std::size_t i) -> cycle_range { return {given[i].cycles, given[i].cycles}; },
      cycle_range{INT64_MAX, INT64_MIN}, join_cycle_ranges{});
  const auto clean = clean_pairs(backend, given, tracks, range, scales);
  const auto kept = select(backend, clean.size, [=] CUTICTOC_SHARED(std::size_t i) {
    const track_pair own = clean[i];
    if (i == 0 || i + 1 == clean.size || clean[i - 1].track != own.track || clean[i + 1].track != own.track)
      return true;
    const track_pair before = clean[i - 1];
    const track_pair after = clean[i + 1];
    return (own.cycles - range.low) / scales.spacing != (before.cycles - range.low) / scales.spacing ||
           after.cycles - own.cycles > 4 * scales.spacing || scales.jumps(before, own, scales.nominal, 3) ||
           scales.jumps(own, after, scales.nominal, 3);
  });
  return tabulate<track_pair>(
      backend, kept.size, [=] CUTICTOC_SHARED(std::size_t k) { return clean[move_to_step(clean, kept, k, scales)]; });
}

struct elapsed {
  double cycles, ns;

  CUTICTOC_SHARED elapsed operator+(const elapsed& other) const { return {cycles + other.cycles, ns + other.ns}; }
};

/// What passed on all tracks, less the stretches that ran `factor` times slower than `usual`.
template <class Backend>
elapsed total_elapsed(Backend& backend, array<track_pair> pairs, const fit_scales scales, double usual, double factor) {
  return backend.reduce(
      pairs.size - 1,
      [=] CUTICTOC_SHARED(std::size_t i) -> elapsed {
        const track_pair a = pairs[i];
        const track_pair b = pairs[i + 1];
        if (a.track != b.track || scales.jumps(a, b, usual, factor)) return {0, 0};
        return {static_cast<double>(b.cycles - a.cycles), static_cast<double>(b.ns - a.ns)};
      },
      elapsed{0, 0}, add{});
}

/// A line through the pairs near pair `i`, which averages out the timer's steps. Over a baseline too short to show a
/// slope, it leans on the `usual` one.
CUTICTOC_SHARED inline knot smooth(array<track_pair> pairs, std::size_t i, const fit_scales& scales, double usual) {
  const track_pair own = pairs[i];
  double n = 0, x_sum = 0, y_sum = 0, xx_sum = 0, xy_sum = 0;
  const auto near = [&](std::size_t j) {
    const double x = static_cast<double>(pairs[j].cycles - own.cycles) * usual;
    return pairs[j].track == own.track && std::fabs(x) <= 4 * static_cast<double>(scales.spacing) * usual;
  };
  std::size_t j = i;
  while (j > 0 && j + 8 > i && near(j - 1)) --j;
  for (; j < lesser(i + 9, pairs.size) && near(j); ++j) {
    const double x = static_cast<double>(pairs[j].cycles - own.cycles) * usual;
    const double y = static_cast<double>(pairs[j].ns - own.ns) - x;
    if (std::fabs(y) > std::fabs(x) + 2 * scales.step_ns) continue;
    n += 1, x_sum += x, y_sum += y, xx_sum += x * x, xy_sum += x * y;
  }
  const double ridge = 1024 * scales.step_ns * scales.step_ns;
  const double tilt = (xy_sum - x_sum * y_sum / n) / greater(xx_sum - x_sum * x_sum / n, ridge);
  const double shift = lesser(greater((y_sum - tilt * x_sum) / n, -scales.step_ns), scales.step_ns);
  const double slope = usual * (1 + tilt);
  return {own.cycles, static_cast<double>(own.ns) + scales.step_ns / 2 + shift, slope, slope, false};
}

/// A stretch where the counter ran at under half its usual rate, and did not in the stretches beside it.
CUTICTOC_SHARED inline bool is_pause(array<track_pair> pairs, std::size_t i, const fit_scales& scales, double usual) {
  const auto slow = [&](std::size_t j) {
    return j < pairs.size - 1 && pairs[j].track == pairs[i].track && pairs[j + 1].track == pairs[i].track &&
           scales.jumps(pairs[j], pairs[j + 1], usual, 2);
  };
  if (!slow(i)) return false;
  return scales.jumps(pairs[i], pairs[i + 1], scales.nominal, 8) || (!slow(i - 1) && !slow(i + 1));
}

/// Sets the `cells` and `before_cell` of a fit. `pairs` has the track of each knot.
template <class Backend>
void index_knots(Backend& backend, array<track_pair> pairs, clock_fit& fit) {
  const auto first = fit.first;
  const auto cells = fit.cells = tabulate<track_cells>(backend, first.size - 1, [=] CUTICTOC_SHARED(std::size_t t) {
    const i64 span = pairs[first[t + 1] - 1].cycles - pairs[first[t]].cycles;
    // The track's last cell only ends the one before it.
    const double count = double{track_cells::cells_a_knot} * (first[t + 1] - first[t]) - 1.5;
    return track_cells{pairs[first[t]].cycles, span, count / static_cast<double>(span + 1),
                       std::size_t{track_cells::cells_a_knot} * first[t]};
  });
  const auto before = fit.before_cell =
      tabulate<u32>(backend, track_cells::cells_a_knot * pairs.size, [] CUTICTOC_SHARED(std::size_t) { return 0U; });
  backend.for_each(pairs.size, [=] CUTICTOC_SHARED(std::size_t k) {
    const u32 track = pairs[k].track;
    const std::size_t cell = cells[track].cell_of(pairs[k].cycles);
    if (k == first[track]) before[cell] = static_cast<u32>(k);
    if (k + 1 == first[track + 1] || cells[track].cell_of(pairs[k + 1].cycles) != cell)
      before[cell + 1] = static_cast<u32>(k);
  });
  backend.scan(before, take_greater{});
}

/// Each of the `tracks` needs a pair. `given` is used as scratch.
template <class Backend>
clock_fit fit_clocks(Backend& backend, array<track_pair> given, u32 tracks, std::size_t launches, double step_ns,
                     double nominal_hz) {
  const fit_scales scales{step_ns, 1e9 / nominal_hz,
                          greater(i64{1}, static_cast<i64>(64 * step_ns * nominal_hz / 1e9))};
  const auto thinned = thin_pairs(backend, given, tracks, scales);

  clock_fit fit;
  elapsed total = total_elapsed(backend, thinned, scales, scales.nominal, 8);
  if (total.cycles > 0) total = total_elapsed(backend, thinned, scales, total.ns / total.cycles, 2);
  // The SMs of one launch see the same steps, so only further launches average those out.
  // A shorter time still serves if it shows that the nominal rate is wrong by more than the steps explain.
  const double steps = total.ns / tracks * std::sqrt(launches) / step_ns;
  const bool enough =
      total.cycles > 0 && (steps >= 50 || (steps >= 10 && steps * (1 - total.cycles * scales.nominal / total.ns) > 3));
  const double usual = enough ? total.ns / total.cycles : scales.nominal;
  fit.measured_hz = enough ? 1e9 / usual : 0;

  // Between knots that nearly touch, the least noise would be a wild slope.
  const auto apart = select(backend, thinned.size, [=] CUTICTOC_SHARED(std::size_t i) {
    const track_pair own = thinned[i];
    if (i == 0 || thinned[i - 1].track != own.track || scales.jumps(thinned[i - 1], own, usual, 2)) return true;
    return own.cycles - thinned[i - 1].cycles >= scales.spacing / 2;
  });
  const auto pairs =
      tabulate<track_pair>(backend, apart.size, [=] CUTICTOC_SHARED(std::size_t k) { return thinned[apart[k]]; });
  const auto knots = tabulate<knot>(
      backend, apart.size, [=] CUTICTOC_SHARED(std::size_t k) { return smooth(thinned, apart[k], scales, usual); });
  backend.for_each(knots.size - 1, [=] CUTICTOC_SHARED(std::size_t k) {
    const i64 cycles = knots[k + 1].cycles - knots[k].cycles;
    if (pairs[k].track != pairs[k + 1].track || cycles == 0) return;
    knots[k].paused = is_pause(pairs, k, scales, usual);
    if (knots[k].paused) return;
    knots[k].ahead = greater(0.0, knots[k + 1].ns - knots[k].ns) / static_cast<double>(cycles);
  });
  fit.knots = knots;
  fit.first = tabulate<u32>(backend, std::size_t{tracks} + 1, [=] CUTICTOC_SHARED(std::size_t t) {
    return static_cast<u32>(partition_point(0, pairs.size, [&](std::size_t k) { return pairs[k].track < t; }));
  });
  index_knots(backend, pairs, fit);
  fit.pauses = backend.reduce(
      knots.size, [=] CUTICTOC_SHARED(std::size_t k) -> u64 { return is_pause(pairs, k, scales, usual) ? 1 : 0; },
      u64{0}, add{});
  return fit;
}

}  // namespace cutictoc::detail
