// The rows that the reduction produces, and that a summary is made from.
#pragma once

#include <cstdint>
#include <cutictoc/statistics.hpp>
#include <utility>
#include <vector>

namespace cutictoc::detail {

/// Counts the durations that agree in sign, exponent and the first `histogram_bits` bits of the mantissa.
struct histogram_bin {
  std::uint32_t index = 0;  ///< Rises with the duration.
  std::uint64_t count = 0;  ///< A sample counts as many times as its launch's `one_block_in`.
};

inline constexpr int histogram_bits = 6;

/// Bounds the relative distance of a duration from the middle of its bin.
inline constexpr double histogram_error = 1.0 / (2 << histogram_bits);

/// The sums that a row needs besides its durations.
struct row_totals {
  std::uint64_t bare = 0;
  std::uint64_t marks = 0;
  std::uint64_t unknown_iterations = 0;
  /// These two count each launch `launch_info::one_block_in` times.
  double lifetime_ns = 0;  ///< The summed lifetime of the role's warps, in the launches that ran the region.
  double covered_ns = 0;   ///< The region's time in the launches whose lifetime is known.
  /// The estimated passes and time of the blocks that those launches did not draw.
  double undrawn_count = 0;
  double undrawn_ns = 0;
};

/// The figures of one region, as the warps of one role ran it in one group of launches.
struct reduced_row {
  int device = 0;
  std::int64_t group = 0;  ///< Index into `launch_groups::groups`, or -1 if the launch is not listed.
  std::uint16_t role = 0;
  std::uint16_t region = 0;
  statistics duration;
  row_totals totals;
  std::vector<histogram_bin> histogram;  ///< The bins that are not empty, by rising index.
};

struct summary_rows {
  std::vector<reduced_row> rows;  ///< By device, group, role and region.
  /// Each launch's id and group, as they were known to the reduction. A launch can get its label later.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> groups;
};

}  // namespace cutictoc::detail
