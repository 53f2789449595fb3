// Statistics of durations that are seen once each and not kept.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cutictoc/statistics.hpp>
#include <limits>
#include <map>
#include <vector>

#include "host/model/summary_rows.hpp"
#include "host/stats/moments.hpp"
#include "host/stats/reduce.hpp"

namespace cutictoc::detail {

/// A sum that carries each addition's rounding error along (Knuth's two-sum), so that it does not drift.
class compensated_sum {
 public:
  void add(double x) noexcept {
    const double sum = sum_ + x;
    const double taken = sum - sum_;
    error_ += (sum_ - (sum - taken)) + (x - taken);
    sum_ = sum;
  }

  [[nodiscard]] double value() const noexcept { return sum_ + error_; }

 private:
  double sum_ = 0;
  double error_ = 0;
};

class duration_accumulator {
 public:
  /// For the percentiles, the duration stands for `weight` passes.
  void add(double ns, std::uint32_t weight = 1) {
    if (moments_.count == next_centring_) recentre(ns);
    moments_.add(ns);
    sum_.add(ns);
    min_ = std::min(min_, ns);
    max_ = std::max(max_, ns);
    bin(static_cast<std::uint32_t>(to_ordered(ns) >> histogram_shift)) += weight;
  }

  /// Adds all durations of `other`.
  void add(const duration_accumulator& other);

  /// Sets the statistics and the histogram of `into`. Percentiles are within `histogram_error`. At least one duration
  /// must have been added.
  void describe(reduced_row& into) const;

 private:
  /// Moves the centre of the moments to the mean so far, or at first to `next_ns`, and schedules the next move.
  void recentre(double next_ns);
  std::uint64_t& bin(std::uint32_t index) {
    return index - first_bin_ < bins_.size() ? bins_[index - first_bin_] : bin_outside(index);
  }
  /// Returns a bin that is not yet in `bins_`, which grows by whole octaves.
  std::uint64_t& bin_outside(std::uint32_t index);

  moments moments_;
  std::uint64_t next_centring_ = 0;
  compensated_sum sum_;
  double min_ = std::numeric_limits<double>::infinity();
  double max_ = -std::numeric_limits<double>::infinity();
  std::uint32_t first_bin_ = 0;
  std::vector<std::uint64_t> bins_;  ///< The bins of all octaves that durations of 1 ns and more have spanned.
  std::map<std::uint32_t, std::uint64_t> low_bins_;  ///< The bins under 1 ns.
};

}  // namespace cutictoc::detail
