#include <algorithm>
#include <cutictoc/detail/probe_timing.cuh>

#include "kernels/calibration.hpp"
#include "kernels/launch.cuh"

namespace cutictoc::detail {
namespace {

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
  u64 grid = 0;
  asm("mov.u64 %0, %%gridid;" : "=l"(grid));
  mailbox[3] = grid;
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
  u32 sm_ids = 0, warp_ids = 0;
  asm("mov.u32 %0, %%nsmid; mov.u32 %1, %%nwarpid;" : "=r"(sm_ids), "=r"(warp_ids));
  found[2] = join_halves(sm_ids, warp_ids);
#if __CUDA_ARCH__ >= 800
  asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(found[1]));
#endif
}

}  // namespace

device_constants read_device_constants(cudaStream_t stream, u64* mailbox) {
  cudaFuncAttributes own{};  // A debug build has a frame of its own.
  CUTICTOC_CHECK(cudaFuncGetAttributes(&own, constants_kernel));
  launch(constants_kernel, 1, 1, stream, mailbox);
  CUTICTOC_CHECK(cudaStreamSynchronize(stream));
  return {low(mailbox[2]), high(mailbox[2]), static_cast<u32>(mailbox[0] + own.localSizeBytes), mailbox[1]};
}

double measure_timer_step(cudaStream_t stream, u64* mailbox) {
  launch(step_kernel, 1, 1, stream, mailbox);
  CUTICTOC_CHECK(cudaStreamSynchronize(stream));
  return static_cast<double>(greater<u64>(mailbox[0], 1 << timer_shift));  // A record holds no finer time.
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
  return {first, first + static_cast<u64>(most), static_cast<double>(most - least) + step_ns, low(shared[3])};
}

void measure_probe(const unit& timed, cudaStream_t stream, u64* mailbox, device_info& device) {
  const unit::timer start = timed.time_probe != nullptr ? timed.time_probe : launch_probe_timing;
  check(static_cast<cudaError_t>(start(stream, mailbox)), "measuring what the probe costs");
  CUTICTOC_CHECK(cudaStreamSynchronize(stream));
  const auto added = [&](int i) { return static_cast<double>(std::max(mailbox[i], mailbox[0]) - mailbox[0]); };
  device.probe_cycles = added(1);
  device.bare_probe_cycles = added(2);
}

const unit& calibration_unit() { return this_unit; }

}  // namespace cutictoc::detail
