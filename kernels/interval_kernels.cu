#include "kernels/interval_kernels.hpp"
#include "kernels/launch.cuh"

namespace cutictoc::detail {
namespace {

/// Unlike `clock64`, %globaltimer is the same on every SM and keeps its rate when the chip throttles.
__device__ std::int64_t global_ns() {
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  // A read that straddles a carry into the high word is 2^32 ns off.
  do {  // NOLINT(bugprone-infinite-loop): the asm writes both.
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(first));
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(second));
  } while ((second - first) >> 31 != 0);
  return static_cast<std::int64_t>(second);
}

__global__ void stream_clock_tic(ring_header* ring) { ring->open_ns = global_ns(); }

__global__ void stream_clock_toc(ring_header* ring, std::size_t capacity) {
  const std::int64_t now_ns = global_ns();
  const ring_header before = *ring;
  const std::int64_t duration_ns = now_ns - before.open_ns;
  const std::size_t slot = before.totals.count % capacity;
  seconds_of(ring)[slot] = static_cast<double>(duration_ns) / 1e9;
  starts_of(ring, capacity)[slot] = before.open_ns;
  __threadfence();
  *reinterpret_cast<ulonglong2*>(&ring->totals) =
      make_ulonglong2(before.totals.count + 1, before.totals.total_ns + duration_ns);
}

}  // namespace

void begin_interval(cudaStream_t stream, ring_header* ring) { launch(stream_clock_tic, 1, 1, stream, ring); }

void end_interval(cudaStream_t stream, ring_header* ring, std::size_t capacity) {
  launch(stream_clock_toc, 1, 1, stream, ring, capacity);
}

}  // namespace cutictoc::detail
