// Appends records to a ring. One lane calls these for its warp. Only one warp at a time is in a hardware slot, so
// they need no lock.
#pragma once

#include <cutictoc/detail/draw.cuh>
#include <cutictoc/detail/handles.hpp>

#ifdef __CUDA_ARCH__

namespace cutictoc::detail {

__device__ __forceinline__ u32 hardware_slot() { return sm_id() * unit_config.warps_per_sm + warp_slot(); }

__device__ __forceinline__ slot_state& state_of(u32 hardware_slot) {
  return element(unit_config.states, hardware_slot);
}

/// Appends if `on`.
CUTICTOC_DETAIL_LONG void append(bool on, ring_head& head, slot record) {
  record.tag += head.limit & slot::lap_mask;
  store_if(on, slot_at(unit_config.slots, head.next), record, unit_config.store_policy);
  asm("{.reg .pred p; setp.ne.u32 p, %1, 0; @p add.u32 %0, %0, 1;}" : "+r"(head.next) : "r"(static_cast<u32>(on)));
}

/// One pass, when its end has been read.
struct closed_pass {
  region_id region;
  u32 end, timer;  ///< As in `pass_record`.
  u64 cycles;
  payload value;
  bool is_opening;

  __device__ __forceinline__ static closed_pass of(region_id region, u64 start, reading end, payload value,
                                                   bool is_opening = false) {
    return {region, low(end.clock), low(end.timer >> timer_shift), end.clock - start, value, is_opening};
  }

  [[nodiscard]] __device__ __forceinline__ u64 site_address() const {
    return from_here_on(reinterpret_cast<u64>(region.where));
  }

  /// A warp that resumes on another SM can find the counter there behind its own start.
  [[nodiscard]] __device__ __forceinline__ closed_pass never_negative() const {
    return {region, end, timer, static_cast<int>(high(cycles)) < 0 ? 0 : cycles, value, is_opening};
  }

  /// Only rare paths need the high halves, so this reads the clocks again instead of keeping those in registers.
  [[nodiscard]] __device__ __forceinline__ reading whole_end() const {
    const u64 clock = read_clock(), now = read_timer() >> timer_shift;
    return {clock - (low(clock) - end), (now - (low(now) - timer)) << timer_shift};
  }

  /// Appends its records if `on`.
  CUTICTOC_DETAIL_LONG void append_to(bool on, ring_head& head, u32 cycles_high, bool bare = false,
                                      u32 start_timer = 0) const {
    const bool detailed = value.given || (cycles_high | start_timer) != 0;
    if (detailed) append(on, head, detail_record{value.bits, cycles_high, start_timer, value.given}.pack());
    const record_kind kind = is_opening ? record_kind::opening
                             : detailed ? record_kind::detailed_pass
                                        : record_kind::pass;
    append(on, head, pass_record{kind, end, low(cycles), timer, low(reinterpret_cast<u64>(region.where)), bare}.pack());
  }
};

/// Ends a cursor ring's epoch, and begins the one in which `pass` has ended. Returns the clock's new high half.
template <class Pass>
CUTICTOC_DETAIL_LONG u32 begin_epoch(slot_state& state, ring_head& head, const Pass& pass) {
  append(head.next != 0, head, load(state.epoch));
  const reading end = pass.whole_end();
  if (head.next != 0) store(state.epoch, clock_record{record_kind::epoch, end, sm_id()}.pack());
  return high(end.clock);
}

/// Pads the rest of the extent, and moves `head` to the next: a new one from the pool, or else the ring's oldest.
CUTICTOC_DETAIL_LONG void move_to_next_extent(u32 own_slot, ring_kind kind, ring_head& head) {
#pragma unroll 1
  while (head.next < (head.limit & ~slot::lap_mask) + spare_slots)
    append(true, head, {0, 0, 0, tag_of(record_kind::padding)});
  const u32 first = kind == cursor_ring ? unit_config.first_cursor_extent : unit_config.first_shared_extent;
  const u32 table = (own_slot * ring_kinds + kind) * most_extents;
  ring_state& ring = element(state_of(own_slot).rings, kind);
  ring_growth growth = load(ring.growth);
  if (++growth.step == growth.extents) {  // Only in the first lap.
    const u64 taken = fetch_add(*unit_config.pool, first << (growth.step - 1));
    if (taken + (first << (growth.step - 1)) <= unit_config.slot_count)
      store(element(unit_config.extents, table + growth.extents++), low(taken));
  }
  if (growth.extent() == growth.extents) growth.step = (growth.laps() + 1) * ring_growth::lap_step;
  head.next = load(element(unit_config.extents, table + growth.extent()));
  head.limit = head.next + extent_slots(first, growth.extent()) - spare_slots + (growth.laps() & slot::lap_mask);
  if (growth.laps() * unit_config.keep_first != 0) head.next = 0;
  store(ring, {head, growth});
}

CUTICTOC_DETAIL_LONG warp_name own_name() { return {low(grid_id()), block_id(), warp_id(), luck_of(block_hash())}; }

/// Tells the host the launch's shape, and whether the kernel uses local memory, since the probes may have made it
/// spill. Block 0 does that. Under the user's rules of sampling it may not record, so there the first warp in each
/// hardware slot does.
__device__ __forceinline__ void describe_launch(const slot_state& state, const warp_name& who, u64 site) {
  if (who.block != 0 && (!has_rules() || load(state.latest.grid) == who.grid)) return;
  store(element(unit_config.shapes, who.grid % shape_entries),
        launch_shape::of<dim3>(who.grid, gridDim, blockDim, dynamic_shared_bytes()));
  const u32 stack = stack_pointer();
  if (stack >= unit_config.stack_top) return;
  store(element(unit_config.frames, low(site >> 9) % frame_words),
        site >> 8 << frame_bits | (unit_config.stack_top - stack) / 8);
}

}  // namespace cutictoc::detail

#endif
