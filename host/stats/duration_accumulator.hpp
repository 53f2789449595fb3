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

/// Carries each addition's rounding error along (Knuth's two-sum), so that it does not drift however long it runs.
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
  void add(double ns) {
    if (moments_.count == next_centring_) recentre(ns);
    moments_.add(ns);
    sum_.add(ns);
    min_ = std::min(min_, ns);
    max_ = std::max(max_, ns);
    const auto index = static_cast<std::uint32_t>(to_ordered(ns) >> histogram_shift);
    if (index - first_bin_ < bins_.size()) {
      ++bins_[index - first_bin_];
    } else {
      count_outside(index);
    }
  }

  /// Percentiles are within `histogram_error`. There must be a duration.
  void describe(reduced_row& into) const;

 private:
  /// Moves the centre to the mean, from time to time, so that the deviation comes from small offsets.
  void recentre(double next_ns);
  void count_outside(std::uint32_t index);

  moments moments_;
  std::uint64_t next_centring_ = 0;
  compensated_sum sum_;
  double min_ = std::numeric_limits<double>::infinity();
  double max_ = -std::numeric_limits<double>::infinity();
  std::uint32_t first_bin_ = 0;
  std::vector<std::uint64_t> bins_;                  ///< Of the octaves that durations of 1 ns and more have spanned.
  std::map<std::uint32_t, std::uint64_t> low_bins_;  ///< Those of the rest, such as zero.
};

}  // namespace cutictoc::detail
