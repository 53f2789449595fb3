#include <cutictoc/cutictoc.cuh>

#include "kernels/launch.cuh"
#include "kernels/ring_control.hpp"

namespace cutictoc::detail {
namespace {

constexpr u32 block_size = 256;

__constant__ marker_log current_log;

__global__ void lock_kernel(config rings, u64* words, shard* counters) {
  const u32 i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < shards) counters[i] = rings.counters[i];
  if (i < rings.ring_count && (words[i] & 1) != 0) words[i] = atomicOr(&rings.states[i].word, 1ULL);
}

__global__ void unlock_kernel(config rings, const u64* words, const shard* counters, bool empty) {
  const u32 i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rings.ring_count) {
    if (empty) rings.states[i].claim = {};
    __threadfence();
    rings.states[i].word = empty ? 0 : words[i];
  }
  if (i >= shards || !empty) return;
  // Kernels that other threads have launched meanwhile go on counting.
  shard& live = rings.counters[i];
  const u64 missed = atomicExch(&live.bare_tickets, 0ULL) - counters[i].bare_tickets;
  atomicAdd(&live.no_ring, missed - counters[i].no_ring);
  atomicAdd(&live.first_run, 0 - counters[i].first_run);
  live.unshared = live.orphaned = 0;
  live.framed = 0;
}

__global__ void copy_kernel(const ring_copy* copies) {
  const ring_copy own = copies[blockIdx.x];
  for (u32 i = threadIdx.x; i < own.count; i += blockDim.x) {
    slot& held = own.ring[(own.first + i) % own.size];
    if (own.to != nullptr) {
      own.to[i] = held;
    } else {
      held = {};
    }
  }
}

__global__ void marker_kernel(u32 profiler, u32 measure, u32 ending) {
#ifdef __CUDA_ARCH__
  if (current_log.profiler != profiler) return;
  const u64 index = atomicAdd(current_log.count, 1ULL);
  const auto address = reinterpret_cast<u64>(current_log.entries + index % current_log.capacity);
  const u64 timer = read_timer();
  store_if(true, address, {low(timer), high(timer), low(grid_id()), low(index + 1)});
  store_if(true, address + slot_bytes, {measure, ending, unit_config.recording & 1, low(index + 1)});
#endif
}

u32 blocks_for(const config& rings) { return (greater(rings.ring_count, shards) + block_size - 1) / block_size; }

}  // namespace

void lock_rings(cudaStream_t stream, const config& rings, u64* words, shard* counters) {
  launch(lock_kernel, blocks_for(rings), block_size, stream, rings, words, counters);
}

void unlock_rings(cudaStream_t stream, const config& rings, const u64* words, const shard* counters, bool empty) {
  launch(unlock_kernel, blocks_for(rings), block_size, stream, rings, words, counters, empty);
}

void copy_rings(cudaStream_t stream, array<ring_copy> copies) {
  if (copies.size != 0) launch(copy_kernel, static_cast<u32>(copies.size), block_size, stream, copies.data);
}

void set_marker_log(const marker_log& log) {
  cudaFuncAttributes attributes{};  // Loads the kernel now: a first launch waits for every running kernel.
  CUTICTOC_CHECK(cudaFuncGetAttributes(&attributes, marker_kernel));
  CUTICTOC_CHECK(cudaMemcpyToSymbol(current_log, &log, sizeof log));
  CUTICTOC_CHECK(cudaDeviceSynchronize());
}

void write_marker(cudaStream_t stream, u32 profiler, u32 measure, bool ending) {
  launch(marker_kernel, 1, 1, stream, profiler, measure, ending ? 1U : 0U);
}

}  // namespace cutictoc::detail
