// What the macros do on a GPU: read the clocks, and hand the pass to the cursor's writer or to the shared one.
// Each pass goes into the totals, and as a sample into a ring.
#pragma once

#include <cutictoc/detail/cursor_writer.cuh>
#include <cutictoc/detail/ties.cuh>

#ifdef __CUDA_ARCH__

namespace cutictoc::detail {

/// No instruction may wait for the timer before the clock is read. On a busy SM the warp would lose its turn there,
/// for microseconds, and the two readings would not be of one moment.
__device__ __forceinline__ start_time read_start(const warp_writer* writer) {
  wait_for_barrier();
  const u64 timer = writer == nullptr && CUTICTOC_DETAIL_SAMPLED ? read_timer() : 0;
  return {read_clock(), timer};
}

__device__ __forceinline__ reading read_end() {
  return CUTICTOC_DETAIL_SAMPLED ? read_clocks() : reading{read_clock(), 0};
}

/// Ends a pass that began at `start`, or with `IsMark` records an instant.
template <u32 Counter, bool IsMark>
__device__ __forceinline__ void close_pass(warp_writer* writer, region_id region, start_time start, payload value) {
  if (writer == nullptr) {
    wait_for_barrier();
    const reading end = read_end();  // Before the draw, whose load would count towards the region.
    if (!is_recording()) return;
    const u32 odds = launch_odds();
    if (!is_drawn(odds)) return;
    record_bare<Counter>(closed_pass::of(region, IsMark ? end.clock - 1 : start.clock, end, value), end.clock, odds,
                         low(start.timer >> timer_shift));
  } else if (writer->is_drawn_warp()) {
    const reading end = read_end();
    writer->record<Counter>(closed_pass::of(region, IsMark ? end.clock - 1 : start.clock, end, value),
                            high(IsMark ? end.clock : start.clock), high(end.clock));
  }
}

template <u32 Counter>
__device__ __forceinline__ void close_lap(warp_writer* writer, region_id region, payload value) {
  if (writer == nullptr || !writer->is_drawn_warp()) return;
  const reading end = read_end();
  const u64 start = writer->next_lap(end.clock);
  writer->record<Counter>(closed_pass::of(region, start, end, value), high(start), high(end.clock));
}

__device__ __forceinline__ void note_opening(warp_writer* writer, region_id region) {
  if (!CUTICTOC_DETAIL_SAMPLED || writer == nullptr || !writer->is_drawn_warp()) return;
  const reading now = read_clocks();
  writer->record<0>(closed_pass::of(region, now.clock, now, {}, true), high(now.clock), high(now.clock));
}

}  // namespace cutictoc::detail

#endif

#undef unit_config
