// Finds how much of each region's time lies inside other regions, in memory that does not grow with the samples.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "host/model/columns.hpp"

namespace cutictoc::detail {

/// Follows the first `max_warps` warps of each kernel. The result is exact for a region that always or never lies
/// inside another. Of two regions that overlap, the one that ends first is the inner one.
class nesting_estimate {
 public:
  static constexpr std::size_t max_warps = 256;

  /// Adds rows that follow the earlier ones in time. `kernel_of` gives a number for the kernel of a launch.
  void add(const columns& rows, const std::function<std::uint32_t(std::uint32_t)>& kernel_of);

  /// Returns the fraction of the region's time that other regions cover, or nothing if no followed warp ran it.
  [[nodiscard]] std::optional<double> inner_fraction(std::uint32_t kernel, std::uint16_t role,
                                                     std::uint16_t region) const;

 private:
  struct region_time {
    double all_ns = 0;
    double inner_ns = 0;
  };

  /// Passes of one region that nothing covers so far. They fill `ns` of the time from `start_ns` to `end_ns`.
  struct stretch {
    region_time* region;
    double start_ns, end_ns, ns;
  };

  struct warp_state {
    std::vector<stretch> uncovered;  ///< By rising end.
    std::vector<stretch> added;
  };

  struct kernel_state {
    std::size_t warps = 0;
    std::unordered_map<std::uint32_t, region_time> regions;  ///< By role and region.
  };

  static void take_added(warp_state& warp);
  static void join_by_region(std::vector<stretch>& stretches);

  std::map<std::uint32_t, kernel_state> kernels_;
  std::unordered_map<std::uint32_t, std::unordered_map<std::uint64_t, warp_state>> launches_;
};

}  // namespace cutictoc::detail
