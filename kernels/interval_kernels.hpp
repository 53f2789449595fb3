// The ring of intervals that a stream clock keeps in device memory, and the two kernels that write it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace cutictoc::detail {

/// Written with one store, so that a copy never sees the count of one interval with the total of another.
struct alignas(16) ring_totals {
  std::uint64_t count;
  std::int64_t total_ns;
};

/// Followed by `capacity` durations in seconds, then as many starts.
struct ring_header {
  ring_totals totals;
  std::int64_t open_ns;
};

__host__ __device__ inline double* seconds_of(ring_header* ring) { return reinterpret_cast<double*>(ring + 1); }

__host__ __device__ inline std::int64_t* starts_of(ring_header* ring, std::size_t capacity) {
  return reinterpret_cast<std::int64_t*>(seconds_of(ring) + capacity);
}

/// Each launches a kernel of one thread, and does not wait.
void begin_interval(cudaStream_t stream, ring_header* ring);
void end_interval(cudaStream_t stream, ring_header* ring, std::size_t capacity);

}  // namespace cutictoc::detail
