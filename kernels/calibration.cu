#include <algorithm>
#include <cutictoc/cutictoc.cuh>

#include "kernels/calibration.hpp"
#include "kernels/launch.cuh"

namespace cutictoc::detail {
namespace {

constexpr int passes = 64;

__device__ u64 timer_now() {
  u64 now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void step_kernel(u64* smallest) {
  u64 step = ~0ULL;
  u64 last = timer_now();
  for (int ticks = 0; ticks < 32;) {
    const u64 now = timer_now();
    if (now == last) continue;
    step = min(step, now - last);
    last = now;
    ++ticks;
  }
  *smallest = step;
}

/// Keeps telling the host the time, for long enough that it sees one reading fresh.
__global__ void beacon_kernel(volatile u64* mailbox) {
  const u64 first = timer_now();
  mailbox[0] = first;
  for (u64 now = first; now - first < 10'000; now = timer_now()) {
    mailbox[1] = now;
    __threadfence_system();
  }
  mailbox[2] = 1;
}

__global__ void constants_kernel(u64* found) {
  u32 stack = 0;
  asm volatile("stacksave.u32 %0;" : "=r"(stack));
  found[0] = stack;
  found[1] = 0;
#if __CUDA_ARCH__ >= 800
  asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(found[1]));
#endif
}

enum class path { none, fast, bare };

__device__ __forceinline__ float dependent_work(float x) {
#pragma unroll
  for (int k = 0; k < 32; ++k) asm volatile("fma.rn.f32 %0, %0, %0, %0;" : "+f"(x));
  return x;
}

template <path Path>
__device__ __forceinline__ u64 time_passes(cursor held, float& x) {
  CUTICTOC_USE(Path == path::fast ? held : cursor());
  const long long begin = clock64();
#pragma unroll 1
  for (int i = 0; i < passes; ++i) {
    if constexpr (Path == path::none) {
      x = dependent_work(x);
    } else {
      CUTICTOC_TIC(work);
      x = dependent_work(x);
      CUTICTOC_TOC(work);
    }
  }
  return clock64() - begin;
}

__global__ void probe_kernel(u64* cycles, float x) {
  CUTICTOC_KERNEL();
#pragma unroll 1
  for (int round = 0; round < 2; ++round) {  // The first warms the caches.
    cycles[0] = time_passes<path::none>(CUTICTOC_CURSOR(), x);
    cycles[1] = time_passes<path::fast>(CUTICTOC_CURSOR(), x);
    cycles[2] = time_passes<path::bare>(CUTICTOC_CURSOR(), x);
  }
  cycles[3] = __float_as_uint(x);
}

__global__ void empty_kernel() {
  CUTICTOC_KERNEL();
#pragma unroll 1
  for (int i = 0; i < 9; ++i) {
    CUTICTOC_TIC(empty);
    CUTICTOC_TOC(empty);
  }
}

}  // namespace

void read_device_constants(cudaStream_t stream, u64* mailbox, config& settings) {
  cudaFuncAttributes own{};  // A debug build has a frame of its own.
  CUTICTOC_CHECK(cudaFuncGetAttributes(&own, constants_kernel));
  launch(constants_kernel, 1, 1, stream, mailbox);
  CUTICTOC_CHECK(cudaStreamSynchronize(stream));
  settings.stack_top = static_cast<u32>(mailbox[0] + own.localSizeBytes);
  settings.entry_policy = settings.trailer_policy = mailbox[1];
}

double measure_timer_step(cudaStream_t stream, u64* mailbox) {
  launch(step_kernel, 1, 1, stream, mailbox);
  CUTICTOC_CHECK(cudaStreamSynchronize(stream));
  return static_cast<double>(greater<u64>(mailbox[0], 1 << timer_shift));  // An entry holds no finer time.
}

clock_meeting meet_clocks(cudaStream_t stream, u64* mailbox, double step_ns) {
  volatile u64* const shared = mailbox;
  shared[1] = shared[2] = 0;
  const u64 launched = steady_ns();
  launch(beacon_kernel, 1, 1, stream, shared);
  // The steady clock less the timer is at most what any reading shows when it arrives, and at least this at launch.
  i64 most = INT64_MAX;
  const auto listen = [&] {
    const u64 timer = shared[1];
    if (timer != 0) most = lesser(most, static_cast<i64>(steady_ns() - timer));
  };
  while (shared[2] == 0 && steady_ns() - launched < 5'000'000) listen();
  CUTICTOC_CHECK(cudaStreamSynchronize(stream));
  listen();
  const u64 first = shared[0];
  const auto least = static_cast<i64>(launched - first);
  return {first, first + static_cast<u64>(most), static_cast<double>(most - least) + step_ns};
}

void measure_probe(cudaStream_t stream, u64* mailbox, device_info& device) {
  launch(probe_kernel, 1, 32, stream, mailbox, 0.0F);
  launch(empty_kernel, 1, 32, stream);
  CUTICTOC_CHECK(cudaStreamSynchronize(stream));
  const auto added = [&](int i) {
    return std::max(0.0, static_cast<double>(static_cast<i64>(mailbox[i] - mailbox[0])) / passes);
  };
  device.probe_cycles = added(1);
  device.bare_probe_cycles = added(2);
}

const unit& calibration_unit() { return this_unit; }

}  // namespace cutictoc::detail
