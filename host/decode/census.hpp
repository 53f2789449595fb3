// What the rings' states and counters say was recorded, and so what was lost.
#pragma once

#include "host/decode/decoded.hpp"
#include "host/decode/ring_layout.hpp"

namespace cutictoc::detail {

/// The parts of the buffer that hold anything.
struct census {
  std::vector<ring_extent> rings;
  std::vector<u32> ring_index;  ///< Where each of `rings` lies in the buffer.
  std::vector<bare_extent> bare_rings;
  std::vector<u32> bare_index;
  std::vector<shard> counters;
  u32 slots = 0;
  u32 bare_records = 0;
  /// Rings whose warp left without its trailer. It may have overwritten anything in them, so they are not read.
  std::vector<ring_extent> abandoned;
  bool damaged = false;  ///< A state or a counter holds what no probe can have written.
};

/// Whether probes alone can have brought a shard to these counts.
bool is_possible(keep policy, const shard& counters);

/// `words` has each ring's state, and `counters` each shard, from a moment when no warp held a ring.
census take_census(const ring_layout& layout, keep policy, const u64* words, const shard* counters);

/// `kept` is the number of samples.
loss_info count_losses(const ring_layout& layout, const raw_facts& facts, u32 warp_slots, const census& counted,
                       const decoded& found, u64 kept);

/// What the reader must know about this collect.
std::vector<note> write_notes(const raw_facts& facts, const census& counted, const decoded& found,
                              const loss_info& losses, site_directory& sites);

}  // namespace cutictoc::detail
