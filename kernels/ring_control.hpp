// The small kernels that the collector runs on the rings and in the user's streams. None of these calls waits.
#pragma once

#include <cuda_runtime_api.h>

#include "host/decode/raw.hpp"

namespace cutictoc::detail {

/// Takes each ring whose entry in `words` is odd, as a warp would, and sets that entry to the state that it found. The
/// entry stays odd if the ring was busy. Copies the shards too.
void lock_rings(cudaStream_t stream, const config& rings, u64* words, shard* counters);

/// Frees the rings again: as they were, or empty and with `counters` taken off the shards.
void unlock_rings(cudaStream_t stream, const config& rings, const u64* words, const shard* counters, bool empty);

/// `count` slots from `first` on, round a ring of `size` slots at `ring`, go to `to`. If that is null, they are
/// cleared.
struct ring_copy {
  slot* ring;
  slot* to;
  u32 size, first, count;
};

void copy_rings(cudaStream_t stream, array<ring_copy> copies);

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

/// Waits. A log of zeros silences every marker.
void set_marker_log(const marker_log& log);

void write_marker(cudaStream_t stream, u32 profiler, u32 measure, bool ending);

}  // namespace cutictoc::detail
