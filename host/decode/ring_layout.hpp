// How the profiler's options divide the device buffer.
#pragma once

#include "host/decode/raw.hpp"
#include "host/model/options.hpp"

namespace cutictoc::detail {

inline constexpr u64 default_bytes = u64{255} << 20;  // With the collector's own scratch, 256 MiB.

/// The buffer holds the tables of `config`, in the order of the offsets below, and then the slots. The slots are the
/// first extents of all cursor rings, those of all shared rings, and the pool.
struct ring_layout {
  static constexpr u32 rows = overflow_row + 1;
  static constexpr u32 unused_slots = 8;

  u32 sm_count = 0;
  u32 warps_per_sm = 0;
  u32 first_cursor_extent = 0;
  u32 first_shared_extent = 0;
  u32 pool_slots = 0;

  [[nodiscard]] CUTICTOC_SHARED u32 hardware_slots() const { return sm_count * warps_per_sm; }
  [[nodiscard]] CUTICTOC_SHARED u32 first_extent(ring_kind kind) const {
    return kind == cursor_ring ? first_cursor_extent : first_shared_extent;
  }
  /// Where a ring's first extent lies.
  [[nodiscard]] CUTICTOC_SHARED u32 first_slot(u32 hardware_slot, ring_kind kind) const {
    return unused_slots + (kind == cursor_ring ? 0 : hardware_slots() * first_cursor_extent) +
           hardware_slot * first_extent(kind);
  }
  [[nodiscard]] CUTICTOC_SHARED u32 pool_start() const { return first_slot(hardware_slots(), shared_ring); }
  [[nodiscard]] CUTICTOC_SHARED u32 slot_count() const { return pool_start() + pool_slots; }

  /// A hardware slot's state while its rings are empty.
  [[nodiscard]] CUTICTOC_SHARED slot_state empty_state(u32 hardware_slot) const {
    slot_state state{};
    for (const ring_kind kind : {cursor_ring, shared_ring}) {
      const u32 first = first_slot(hardware_slot, kind);
      state.rings[kind] = {{first, first + first_extent(kind) - spare_slots}, {0, 1}};
    }
    return state;
  }

  [[nodiscard]] static constexpr u64 cells_offset() { return 0; }
  [[nodiscard]] static constexpr u64 states_offset() { return u64{rows} * cells_a_row * sizeof(total_cell); }
  [[nodiscard]] u64 keys_offset() const { return states_offset() + hardware_slots() * sizeof(slot_state); }
  [[nodiscard]] u64 frames_offset() const { return keys_offset() + rows * sizeof(u64); }
  [[nodiscard]] u64 draws_offset() const { return frames_offset() + frame_words * sizeof(u64); }
  [[nodiscard]] u64 extents_offset() const { return draws_offset() + draw_words * sizeof(u32); }
  [[nodiscard]] u64 passes_offset() const { return extents_offset() + extent_entries() * sizeof(u32); }
  [[nodiscard]] u64 bare_offset() const;
  [[nodiscard]] u64 shapes_offset() const {
    return bare_offset() + u64{hardware_slots()} * bare_counters * sizeof(bare_counter);
  }
  [[nodiscard]] u64 pool_offset() const { return shapes_offset() + shape_entries * sizeof(launch_shape); }
  [[nodiscard]] u64 slots_offset() const { return pool_offset() + 128; }
  [[nodiscard]] u64 bytes() const { return slots_offset() + slot_count() * sizeof(slot); }
  [[nodiscard]] u64 extent_entries() const { return u64{hardware_slots()} * ring_kinds * most_extents; }

  /// The settings for a buffer of `bytes()` at `buffer`, with recording and the default draw off.
  [[nodiscard]] config place(char* buffer, keep policy) const;
};

/// Empties one hardware slot's rings, and with slot 0 also what all slots share. The records and the table of totals
/// stay.
CUTICTOC_SHARED inline void reset_slot(const ring_layout& layout, const config& buffer, u32 hardware_slot, u32 frozen) {
  if (buffer.states[hardware_slot].claim.counts_bare != 0) {
    for (u32 i = 0; i < bare_counters; ++i) buffer.bare[hardware_slot * bare_counters + i] = {};
  }
  slot_state state = layout.empty_state(hardware_slot);
  state.claim.frozen = frozen;
  buffer.states[hardware_slot] = state;
  for (const ring_kind kind : {cursor_ring, shared_ring})
    buffer.extents[(hardware_slot * ring_kinds + kind) * most_extents] = state.rings[kind].head.next;
  for (u32 i = 0; i < counter_count; ++i) buffer.passes[hardware_slot * counter_count + i] = 0;
  if (hardware_slot != 0) return;
  *buffer.pool = layout.pool_start();
  for (u32 i = 0; i < draw_words; ++i) buffer.draws[i] = ~0U;
  for (u32 i = 0; i < frame_words; ++i) buffer.frames[i] = 0;
}

/// `count` slots at `offset` bytes into the buffer, which go to `raw_rings::slots` from index `to` on.
struct slot_copy {
  u64 offset;
  u32 to;
  u32 count;
};

/// One row of the totals, summed over its cells.
struct row_sums {
  row_key of;
  total_cell sums;
};

ring_layout plan_layout(const profiler_options& options, u32 sm_count, u32 warps_per_sm);

/// A `bytes` whose pool has room for this many records, however they are spread over the rings.
u64 bytes_for(const ring_layout& layout, u64 slots);

}  // namespace cutictoc::detail
