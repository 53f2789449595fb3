// Statistics of durations, and the ways to group them.
#pragma once

#include <cstdint>
#include <vector>

namespace cutictoc {

/// A column that samples can be grouped by.
enum class key : std::uint8_t { region, site, role, launch, device, sm, block, warp, iteration, value, kernel, label };

/// With a count of zero every other field is zero; nothing is ever NaN.
struct statistics {
  std::uint64_t count = 0;
  double sum_ns = 0;
  double min_ns = 0;
  double max_ns = 0;
  double mean_ns = 0;
  double stddev_ns = 0;  ///< Of the sample (n - 1); zero for one sample.
  /// Nearest rank: the smallest duration that this share of the samples does not exceed. A sample of a launch that
  /// drew blocks counts `one_block_in` times.
  double p10_ns = 0;
  double p50_ns = 0;
  double p90_ns = 0;
  double p99_ns = 0;
  double p999_ns = 0;
};

/// The samples that agree in every key of a grouping.
struct group {
  /// The values of the keys, in the order asked for. Regions, sites and roles are indices into `capture_info`. A
  /// kernel or a label is the id of the first launch that has it. An unknown iteration, an absent value and an absent
  /// label are -1.
  std::vector<std::int64_t> keys;
  statistics duration;
};

}  // namespace cutictoc
