// The pieces of a cursor that records in batches. They need the reductions over a warp that came with sm_80.
#pragma once

#include "kernels/pasted/batch_writer.cuh"
#include "kernels/pasted/pasted_probe.cuh"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800

namespace cutictoc::detail {

__device__ __forceinline__ lane_pass get_lane_pass() {
  lane_pass own{};
  GET(own.end, "own_end");
  GET(own.cycles, "own_cycles");
  GET(own.timer, "own_timer");
  GET(own.highs, "own_highs");
  GET(own.turn, "turn");
  return own;
}

__device__ __forceinline__ void keep(const lane_pass& own) {
  PUT("own_end", own.end);
  PUT("own_cycles", own.cycles);
  PUT("own_timer", own.timer);
  PUT("own_highs", own.highs);
  PUT("turn", own.turn);
}

__device__ __forceinline__ batch_writer get_batch_writer() {
  batch_writer writer{};
  GET(writer.cells, "cells");
  GET(writer.passes, "passes");
  GET(writer.regions, "count");
  return writer;
}

__device__ __forceinline__ void keep(const batch_writer& writer) {
  PUT("cells", writer.cells);
  PUT("passes", writer.passes);
}

/// The site of a region by its number, or else the cursor's site.
template <u32 Index = 0>
__device__ __forceinline__ const site* site_of(u32 number, u32 regions) {
  const site* own = nullptr;
  if constexpr (Index == batch_writer::most_regions) {
    GET_WIDE(own, "kernel");
    return own;
  } else {
    asm volatile("mov.b64 %0, cutictoc_site%1;" : "=l"(own) : "n"(Index));
    const site* const other = site_of<Index + 1>(number, regions);
    return ((Index < regions) & (number == Index + 1)) ? own : other;
  }
}

__device__ __forceinline__ u64 address_of(const site* where) { return reinterpret_cast<u64>(where); }

/// Finds the rows for a launch that is not drawn, before the warp's life counts, since making a row takes microseconds.
/// Meanwhile one load by all lanes brings into L1 what the cursor's beginning reads in three.
__device__ __forceinline__ void look_ahead() {
  u32 row = 0;
  if (is_recording()) {
    const u32& of_state = element(reinterpret_cast<const u32*>(&state_of(hardware_slot())), lane_id());
    const u32 fetched = load(lane_id() == 0 ? draw_word(low(grid_id())) : of_state);
    const u32 regions = get_batch_writer().regions;
    row = find_row(key_of(address_of(site_of(lane_id(), regions)), low(address_of(site_of(0, regions)))));
    wait_for(fetched);
  }
  PUT("cells", row);
}

/// `cells` has what `look_ahead` found, or else all ones.
__device__ __forceinline__ void begin_batches() {
  batch_writer writer = get_batch_writer();
  reading start;
  __syncwarp();  // So that lane 0 is the one that takes the hardware slot.
  const pasted_probe begun(site_of(0, writer.regions), start);
  if (!begun.writer.is_drawn_warp()) return;
  u32 row = writer.cells;
  if (row == ~0U || begun.level() != 0) row = begun.row_of(address_of(site_of(lane_id(), writer.regions)));
  writer.begin(begun.head(), row, start);
  keep(writer);
  PUT_WIDE("clock", read_clock());
}

/// Adds the pass from `start` to the last reading.
__device__ __forceinline__ void add_to_batch() {
  lane_pass own = get_lane_pass();
  u32 index = 0;
  u64 start = 0;
  GET(index, "index");
  GET_WIDE(start, "start");
  own.offer(index + 1, start, last_reading());
  keep(own);
}

/// Whether `count` more passes fit.
__device__ __forceinline__ void check_room() {
  u32 count = 0;
  GET(count, "count");
  const int has_room = __any_sync(all_lanes, get_lane_pass().turn == count - 1);
  asm volatile("setp.ne.s32 cutictoc_has_room, %0, 0;" : : "r"(has_room));
}

__device__ __forceinline__ void record_batch() {
  batch_writer writer = get_batch_writer();
  const lane_pass own = get_lane_pass();
  writer.record(own, site_of(own.region(), writer.regions));
  keep(writer);
}

__device__ __forceinline__ void end_batches() {
  batch_writer writer = get_batch_writer();
  const lane_pass own = get_lane_pass();
  writer.end(own, site_of(own.region(), writer.regions), low(address_of(site_of(lane_id(), writer.regions))));
}

PIECE(piece_look_ahead, look_ahead())
PIECE(piece_begin_batches, begin_batches())
PIECE(piece_new_batch, keep(lane_pass{0, 0, 0, 0, lane_id()}))
PIECE(piece_add_to_batch, add_to_batch())
PIECE(piece_check_room, check_room())
PIECE(piece_record_batch, record_batch())
PIECE(piece_last_batch, end_batches())

}  // namespace cutictoc::detail

#endif
