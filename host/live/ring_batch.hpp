// What one read takes from rings that kernels may still be writing.
#pragma once

#include <optional>
#include <vector>

#include "host/decode/census.hpp"
#include "host/decode/ring_layout.hpp"
#include "host/live/warp_place.hpp"

namespace cutictoc::detail {

struct ring_batch {
  /// The decoder's input. Its `slots` are set from the vector below only when it is decoded.
  raw_rings raw;
  std::vector<slot> slots;
  census counted;

  bool put_off = false;     ///< Records that were there before the read are left for the next.
  bool new_epoch = false;   ///< A running warp is among those, since its clock's high half changed during the read.
  bool shared_gap = false;  ///< A shared ring has lost records since the last read.
  /// Warps whose iterations do not go on from earlier batches, since records between them are lost.
  std::vector<warp_name> recounted;
  std::vector<u32> running_grids;
  std::vector<warp_place> running;  ///< Only of a read that takes everything.

  /// The greatest part of its ring that any running warp filled in a nanosecond. Empty if none was followed.
  std::optional<double> fill_per_ns;

  device_info device;
  std::vector<measure_info> measures;
  std::vector<note> notes;

  /// Leaves the passes to be counted as overwritten.
  void drop_records() {
    slots.clear();
    raw.runs.clear();
    counted.needed_bytes = std::max(counted.needed_bytes, default_bytes);
  }

  [[nodiscard]] bool says_nothing() const {
    return slots.empty() && counted.totals.empty() && counted.ran == 0 && counted.exact && !counted.damaged &&
           measures.empty() && notes.empty();
  }
};

/// How much a read takes.
enum class reach : std::uint8_t {
  /// What ended before the read began. The rings are not copied at one moment, and batches must not overlap in time.
  settled,
  current,     ///< All that it finds, except the records of warps that have only just begun.
  everything,  ///< Those too, and where each running warp is.
};

}  // namespace cutictoc::detail
