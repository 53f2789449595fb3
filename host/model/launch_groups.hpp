// Groups a capture's launches by device, kernel and label. Figures are kept apart by these groups.
#pragma once

#include <cutictoc/capture_info.hpp>
#include <string_view>
#include <vector>

namespace cutictoc::detail {

/// A kernel with more labels than this has one for each launch, not one for each kind of work. It forms one group, with
/// no label.
inline constexpr std::size_t max_labels_of_a_kernel = 64;

/// The strings belong to the `capture_info`.
struct launch_group {
  int device = cpu_device;
  std::string_view kernel;
  std::string_view label;
};

struct launch_groups {
  std::vector<launch_group> groups;      ///< In the order of their first launches.
  std::vector<std::uint32_t> of_launch;  ///< An index into `groups` for each of `capture_info::launches`.
};

/// Returns the label of the launch's measure, or an empty string.
std::string_view label_of(const capture_info& info, const launch_info& launch);

/// Zero if the launch's shape is not known.
inline std::uint32_t warps_a_block(const launch_info& launch) {
  return (launch.block[0] * launch.block[1] * launch.block[2] + 31) / 32;
}

launch_groups group_launches(const capture_info& info);

}  // namespace cutictoc::detail
