#include "host/stats/duration_accumulator.hpp"

#include "host/stats/sections.hpp"

namespace cutictoc::detail {

void duration_accumulator::recentre(double next_ns) {
  // The gap is bounded, so that the sum of offsets stays small and the mean does not drift however long the run is.
  constexpr std::uint64_t longest_gap = 1024;
  next_centring_ = moments_.count + std::min(moments_.count + 1, longest_gap);
  moments_ = moments_.centred_at(moments_.count == 0 ? next_ns : moments_.mean());
}

void duration_accumulator::add(const duration_accumulator& other) {
  moments_ = moments_ + other.moments_;
  next_centring_ = moments_.count;
  sum_.add(other.sum_.value());
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
  for (const auto& [index, count] : other.low_bins_) low_bins_[index] += count;
  for (std::uint32_t i = 0; i < other.bins_.size(); ++i) {
    if (other.bins_[i] != 0) bin(other.first_bin_ + i) += other.bins_[i];
  }
}

std::uint64_t& duration_accumulator::bin_outside(std::uint32_t index) {
  if (index < to_ordered(1.0) >> histogram_shift) return low_bins_[index];
  constexpr std::uint32_t octave = 1U << histogram_bits;
  const std::uint32_t first = index / octave * octave;
  if (bins_.empty()) first_bin_ = first;
  if (first < first_bin_) {
    bins_.insert(bins_.begin(), first_bin_ - first, 0);
    first_bin_ = first;
  } else {
    bins_.resize(first + octave - first_bin_);
  }
  return bins_[index - first_bin_];
}

void duration_accumulator::describe(reduced_row& into) const {
  for (const auto& [index, count] : low_bins_) into.histogram.push_back({index, count});
  for (std::uint32_t i = 0; i < bins_.size(); ++i) {
    if (bins_[i] != 0) into.histogram.push_back({first_bin_ + i, bins_[i]});
  }
  statistics& s = into.duration;
  moments_.describe(s);
  s.sum_ns = sum_.value();
  s.min_ns = min_;
  s.max_ns = max_;
  estimate_percentiles(s, into.histogram);
}

}  // namespace cutictoc::detail
