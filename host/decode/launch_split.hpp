// Tells launches apart, and gives each the `measure` that launched it.
#pragma once

#include <optional>
#include <vector>

#include "host/decode/raw.hpp"

namespace cutictoc::detail {

/// A stretch of time in which one grid id always had a warp alive. Two replays of a graph never share one.
struct island {
  u32 grid;
  u32 repeats;  ///< One more than the latest earlier island in which one of its warps ran too; zero for none.
  i64 start_ns;
  i64 end_ns;
  u64 first_warp;  ///< The least `warp_key` of its cursors, where the rings may hold only part of a launch.
};

struct launch_split {
  std::vector<u32> launch_of;                ///< For each island. Launches count from zero, by start.
  std::vector<std::optional<u32>> measures;  ///< For each launch.
};

/// `islands` are ordered by grid id and then by time, `windows` by start.
launch_split split_launches(const std::vector<island>& islands, const std::vector<window>& windows, double step_ns);

}  // namespace cutictoc::detail
