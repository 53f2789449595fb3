#include "host/stats/running_durations.hpp"

#include <cmath>

#include "host/stats/summary_data.hpp"

namespace cutictoc::detail {

void running_durations::centre(double next_ns) {
  next_centring_ = 2 * count_ + 1;
  if (count_ == 0) {
    centre_ = next_ns;
    return;
  }
  const auto count = static_cast<double>(count_);
  const double mean = centre_ + offsets_ / count;
  const double step = mean - centre_;
  squares_ += step * (count * step - 2 * offsets_);
  offsets_ -= count * step;
  centre_ = mean;
}

void running_durations::count_outside(std::uint32_t index) {
  if (index < to_ordered(1.0) >> histogram_shift) {
    ++low_bins_[index];
    return;
  }
  constexpr std::uint32_t octave = 1U << histogram_bits;
  const std::uint32_t first = index / octave * octave;
  if (bins_.empty()) first_bin_ = first;
  if (first < first_bin_) {
    bins_.insert(bins_.begin(), first_bin_ - first, 0);
    first_bin_ = first;
  } else {
    bins_.resize(first + octave - first_bin_);
  }
  ++bins_[index - first_bin_];
}

void running_durations::describe(reduced_row& into) const {
  for (const auto& [index, count] : low_bins_) into.histogram.push_back({index, count});
  for (std::uint32_t i = 0; i < bins_.size(); ++i) {
    if (bins_[i] != 0) into.histogram.push_back({first_bin_ + i, bins_[i]});
  }
  statistics& s = into.duration;
  const auto count = static_cast<double>(count_);
  s.count = count_;
  s.sum_ns = sum_.value();
  s.min_ns = min_;
  s.max_ns = max_;
  s.mean_ns = std::clamp(s.sum_ns / count, min_, max_);
  s.stddev_ns = count_ > 1 ? std::sqrt(std::max(0.0, squares_ - offsets_ * offsets_ / count) / (count - 1)) : 0;
  estimate_percentiles(s, into.histogram);
}

}  // namespace cutictoc::detail
