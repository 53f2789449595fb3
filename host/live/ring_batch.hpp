// What one read takes from rings that kernels may still be writing.
#pragma once

#include <optional>
#include <vector>

#include "host/decode/census.hpp"

namespace cutictoc::detail {

struct warp_name {
  u32 grid = 0;
  u32 block = 0;
  u32 warp = 0;
};

/// A `running_warp`, before its launch and sites have ids.
struct warp_place {
  warp_name name;
  u32 sm = 0;
  u64 kernel = 0;
  u64 site = 0;  ///< Zero for none.
  bool inside = false;
  bool has_value = false;
  u64 since_timer = 0;
};

struct ring_batch {
  /// The decoder's input. Its arrays are set from `slots` and `bare` only when it is decoded.
  raw_rings raw;
  std::vector<slot> slots;
  std::vector<bare_record> bare;
  std::vector<shard> counters;

  u64 ran = 0;       ///< The regions that this batch accounts for, kept or not.
  loss_info losses;  ///< Less `overflowed`, which is `ran` less what the decoder keeps.
  bool bare_gap = false;
  bool damaged = false;  ///< A state or a counter holds what no probe can have written.
  /// Warps whose iterations do not go on from earlier batches, since entries between them are lost.
  std::vector<warp_name> recounted;
  std::vector<u32> running_grids;
  std::vector<warp_place> running;  ///< Only of a read that takes everything.

  /// The greatest part of its ring that any running warp filled in a nanosecond. Empty if none was followed.
  std::optional<double> fill_per_ns;

  device_info device;
  std::vector<measure_info> measures;
  std::vector<note> notes;

  [[nodiscard]] bool says_nothing() const {
    return slots.empty() && ran == 0 && losses.no_ring == 0 && losses.exact && !damaged && measures.empty() &&
           notes.empty();
  }

  /// Makes the slots from `first` on one extent.
  void end_extent(std::size_t first, extent_edges edges) {
    const auto count = static_cast<u32>(slots.size() - first);
    raw.rings.push_back({static_cast<u32>(first), count, u64{count} << 1});
    raw.edges.push_back(edges);
  }
};

/// How much of a running warp's entries a read takes.
enum class reach : std::uint8_t {
  /// Those that end before its latest reading of both clocks, so that no time is extrapolated. The rest comes later.
  settled,
  everything,
};

}  // namespace cutictoc::detail
