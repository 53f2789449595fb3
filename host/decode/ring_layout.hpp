// How the profiler's options divide the device buffer.
#pragma once

#include "host/decode/raw.hpp"
#include "host/model/options.hpp"

namespace cutictoc::detail {

inline constexpr u64 default_bytes = u64{255} << 20;  // With the collector's own scratch, 256 MiB.

/// The buffer holds, in this order: padding to a ring's size, the rings, the bare records, the shards, the states.
struct ring_layout {
  u32 ring_shift = 0;
  u32 ring_count = 0;
  u32 bare_shift = 0;

  [[nodiscard]] u64 ring_bytes() const { return u64{1} << ring_shift; }
  [[nodiscard]] u64 ring_slots() const { return ring_bytes() / slot_bytes; }
  [[nodiscard]] u64 bare_bytes() const { return (u64{shards} << bare_shift) * sizeof(bare_record); }
  [[nodiscard]] u64 bytes() const;
  /// From the first ring.
  [[nodiscard]] u64 bare_offset() const { return ring_count * ring_bytes(); }
  [[nodiscard]] u64 shard_offset() const { return bare_offset() + bare_bytes(); }
  [[nodiscard]] u64 state_offset() const { return shard_offset() + shards * sizeof(shard); }

  /// The settings for a buffer of `bytes()` at `buffer`, with recording off.
  [[nodiscard]] config place(char* buffer, u32 warps_per_sm, keep policy) const;
};

/// `warp_slots` is how many warps the device can hold at once.
ring_layout plan_layout(const profiler_options& options, u32 warp_slots);

/// The smallest ring that holds this many regions of one warp, each with a value.
u32 ring_shift_for(u64 regions);

/// A `bytes` for which `plan_layout` gives at least these rings and bare records.
u64 bytes_for(const ring_layout& wanted);

}  // namespace cutictoc::detail
