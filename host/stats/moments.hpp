// The mean and the standard deviation of durations, for the reduction, for streams and for merged summaries.
#pragma once

#include <cmath>
#include <cstdint>
#include <cutictoc/statistics.hpp>

#include "host/arrays/backend.hpp"

namespace cutictoc::detail {

/// Sums over values of their offset from one centre, and of that offset's square. Sums with the same centre add up.
struct offset_sums {
  double offsets = 0;
  double squares = 0;

  CUTICTOC_SHARED static offset_sums of(double value, double centre) {
    const double offset = value - centre;
    return {offset, offset * offset};
  }

  CUTICTOC_SHARED offset_sums operator+(const offset_sums& other) const {
    return {offsets + other.offsets, squares + other.squares};
  }
};

/// The mean and the deviation of a set of values. Any centre gives the same result in exact arithmetic. In floating
/// point the centre must lie within a few deviations of the mean, or the variance loses digits to cancellation.
struct moments {
  std::uint64_t count = 0;
  double centre = 0;
  offset_sums sums;

  /// Returns the moments that have the count, mean and deviation of `known`.
  CUTICTOC_SHARED static moments of(const statistics& known) {
    const double squares = known.stddev_ns * known.stddev_ns * (static_cast<double>(known.count) - 1);
    return {known.count, known.mean_ns, {0, squares}};
  }

  /// Adds one value, and leaves the centre where it is.
  CUTICTOC_SHARED void add(double value) {
    ++count;
    sums = sums + offset_sums::of(value, centre);
  }

  /// Returns the moments of the same values about another centre.
  [[nodiscard]] CUTICTOC_SHARED moments centred_at(double new_centre) const {
    const double step = new_centre - centre;
    const double shift = static_cast<double>(count) * step;
    return {count, new_centre, {sums.offsets - shift, sums.squares + step * (shift - 2 * sums.offsets)}};
  }

  /// Merges two sets of values, whatever their centres. The result is centred at its mean.
  CUTICTOC_SHARED moments operator+(const moments& other) const {
    if (count == 0) return other.centred_at(other.mean());
    const std::uint64_t total = count + other.count;
    const double share = static_cast<double>(other.count) / static_cast<double>(total);
    const double joint_mean = mean() + (other.mean() - mean()) * share;
    return {total, joint_mean, centred_at(joint_mean).sums + other.centred_at(joint_mean).sums};
  }

  /// Returns zero for no values.
  [[nodiscard]] CUTICTOC_SHARED double mean() const {
    return count == 0 ? 0 : centre + sums.offsets / static_cast<double>(count);
  }

  /// Returns the sample's deviation (n - 1), or zero for fewer than two values.
  [[nodiscard]] CUTICTOC_SHARED double stddev() const {
    const auto n = static_cast<double>(count);
    return count > 1 ? sqrt(greater(0.0, sums.squares - sums.offsets * sums.offsets / n) / (n - 1)) : 0;
  }

  /// Sets the count, the mean and the deviation of `result`.
  CUTICTOC_SHARED void describe(statistics& result) const {
    result.count = count;
    result.mean_ns = mean();
    result.stddev_ns = stddev();
  }
};

}  // namespace cutictoc::detail
