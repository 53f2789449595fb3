// The small kernels that the collector runs on the rings and in the user's streams. None of these calls waits.
#pragma once

#include <cuda_runtime_api.h>

#include "host/decode/ring_layout.hpp"

namespace cutictoc::detail {

/// While the rings are frozen, warps that start leave them alone.
void freeze_rings(cudaStream_t stream, const ring_layout& layout, const config& buffer, bool frozen);

/// Makes every ring empty, and gives all extents back to the pool.
void reset_rings(cudaStream_t stream, const ring_layout& layout, const config& buffer, bool frozen);

/// Carries out the copies, or clears what they would read if `to` is null.
void copy_slots(cudaStream_t stream, char* buffer, array<const slot_copy> copies, slot* to);

/// Takes sums off the totals. Kernels that other threads have launched meanwhile go on adding to them.
void subtract_totals(cudaStream_t stream, const config& buffer, array<const row_sums> rows);

/// One end of a `measure`, as the stream passed it.
/// Each half is one store and has the marker's number, counted from one, so the host can tell when it is all there.
struct alignas(32) marker {
  u64 timer;
  u32 grid;
  u32 number;
  u32 measure;
  u32 ending;
  u32 recording;
  u32 number_again;
};

/// Written round and round. `count` is in device memory.
struct marker_log {
  marker* entries;
  u64* count;
  u32 capacity;
  u32 profiler;  ///< Tells this profiler's markers from those in a graph that an earlier one left behind.
};

/// Waits for `stream`. A log of zeros silences every marker. Returns whether a marker may be written with `overlaps`.
bool set_marker_log(cudaStream_t stream, const marker_log& log);

/// With `overlaps`, kernels on both sides of the marker that use programmatic dependent launch still overlap.
void write_marker(cudaStream_t stream, u32 profiler, u32 measure, bool ending, bool overlaps);

/// The bytes that switch recording on and off, one for each piece of attached code. A null ends the list.
using recording_switches = unsigned char* const*;

/// Sets every switch, as a node of a graph. The graph may outlive the profiler or some of the code, so the kernel reads
/// the list only when it runs, and only if the marker log is still that `profiler`'s.
void set_switches(cudaStream_t stream, u32 profiler, recording_switches switches, bool on);

}  // namespace cutictoc::detail
