// Tells launches apart, and gives each the `measure` that launched it.
#pragma once

#include <optional>
#include <vector>

#include "host/decode/labels.hpp"

namespace cutictoc::detail {

/// One kernel ends at least this long before the next replay of it starts; a warp takes a cursor again much sooner.
inline constexpr double replay_gap_ns = 500;

/// Where and when one warp recorded.
struct sighting {
  u64 warp;    ///< Its block and its number in the block.
  u64 cursor;  ///< The site of the cursor whose ring it wrote to; zero for a shared ring.
  u64 first_clock, last_clock;
  u32 hardware_slot;
  bool from_start;  ///< False if a wrap has taken its first records, so that it may have begun far earlier.
};

/// The lower warp of two sightings, of which `a` is the earlier.
CUTICTOC_SHARED inline sighting lower_of(const sighting& a, const sighting& b) {
  if (a.warp != b.warp) return a.warp < b.warp ? a : b;
  if (a.cursor == 0 && b.cursor != 0) return b;
  return {a.warp,          a.cursor,    a.first_clock, a.cursor == b.cursor ? b.last_clock : a.last_clock,
          a.hardware_slot, a.from_start};
}

/// Whether a time in which no warp of a grid id recorded is long enough to lie between two replays of a graph.
CUTICTOC_SHARED inline bool is_replay_gap(double gap_ns, double step_ns) {
  return gap_ns >= 0 && gap_ns + step_ns >= replay_gap_ns;
}

/// Whether two sightings of one grid id, with such a gap between them, belong to different replays. A warp keeps its
/// hardware slot for life, takes its cursor once, and starts after the warps of lower blocks.
CUTICTOC_SHARED inline bool shows_replay(const sighting& earlier, const sighting& later, double nominal_hz) {
  const bool same_cursor = later.cursor != 0 && later.cursor == earlier.cursor;
  if (later.warp != earlier.warp) return same_cursor && later.from_start && later.warp < earlier.warp;
  const auto cycles = static_cast<double>(wrapped(later.first_clock - earlier.last_clock, clock_bits));
  return later.hardware_slot != earlier.hardware_slot || (same_cursor && cycles >= replay_gap_ns * nominal_hz / 1e9);
}

/// A stretch of time in which one grid id always had a warp alive. Two replays of a graph never share one.
struct island {
  u32 grid;
  u32 repeats;  ///< One more than the latest earlier island that one of its warps shows to be another replay; or zero.
  i64 start_ns;
  i64 end_ns;
  sighting lowest;
};

/// What tells a launch that goes on in a later read from the next replay of its graph.
struct launch_origin {
  u32 grid;
  sighting lowest;
};

struct launch_split {
  std::vector<u32> launch_of;                ///< For each island. Launches count from zero, by start.
  std::vector<std::optional<u32>> measures;  ///< For each launch.
  std::vector<launch_origin> origins;        ///< For each launch.
  unlabelled without_label;
};

/// `islands` are ordered by grid id and then by time.
launch_split split_launches(const std::vector<island>& islands, const raw_rings& raw, double step_ns);

}  // namespace cutictoc::detail
