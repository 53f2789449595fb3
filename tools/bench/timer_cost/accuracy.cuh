// The part of timer_cost.cu that holds the stream clock against cudaEvents, idle and throttled.
#pragma once

#include <cmath>
#include <cutictoc/timers.hpp>

#include "tools/bench/throttler.cuh"
#include "tools/bench/timer_cost/rig.cuh"

namespace {

__device__ double sm_mhz;

__global__ void read_sm_rate() {
  const long long cycles = clock64();
  const std::uint64_t start = global_ns();
  wait_ns(20000);
  sm_mhz = 1e3 * static_cast<double>(clock64() - cycles) / static_cast<double>(global_ns() - start);
}

/// The two windows are staggered, so that each holds the work and one mark of the other.
double worst_difference(const char* load, int count, const action& work) {
  cutictoc::stream_clock frames(count, stream);
  cutictoc::event_timer timer(stream);
  read_sm_rate<<<1, 1, 0, stream>>>();
  for (int i = 0; i < 4; ++i) work();
  for (int i = 0; i < count; ++i) {
    timer.start();
    frames.tic();
    work();
    timer.stop();
    frames.toc();
  }
  work();
  read_sm_rate<<<1, 1, 0, stream>>>();
  drain();

  const cutictoc::frame_history ours = frames.fetch();
  spread percent;
  for (const cutictoc::sample& event : timer.to_capture("events").samples()) {
    percent.add(100 * std::abs(ours.frames.at(event.iteration).duration.count() * 1e9 / event.duration_ns - 1));
  }
  double mhz = 0;
  CUTICTOC_CHECK(cudaMemcpyFromSymbol(&mhz, sm_mhz, sizeof(mhz)));
  std::printf("| %s | %.0f | %.2f | %d |", load, mhz, timer.total().count() * 1e3 / count, count);
  percent.print(4);
  std::puts("");
  return percent.values.back();
}

#if CUTICTOC_HAVE_CUBLAS
void throttled_accuracy() {
  const rig::throttler gemms(stream);
  gemms.queue(1500);
  double worst = 0;
  for (const int each : {1, 8, 64}) {
    worst = std::max(worst, worst_difference("bf16 GEMMs", 512 / each, [&] { gemms.queue(each); }));
  }
  targets.push_back({"`stream_clock` against cudaEvents, throttled, worst frame", worst, 1, "%"});
}
#else
void throttled_accuracy() { std::puts("| throttled: not measured, since this build has no cuBLAS | | | | |"); }
#endif

void accuracy() {
  std::puts(
      "\n`stream_clock` against cudaEvents.\n\n"
      "| Load | SM clock, MHz | Interval, ms | Frames | Difference, % |\n|---|---|---|---|---|");
  double worst = 0;
  for (const int ms : {1, 10, 100}) {
    const auto work = [ms] { spin<<<1, 1, 0, stream>>>(ms * std::uint64_t{1000000}); };
    worst = std::max(worst, worst_difference("idle", 500 / ms, work));
  }
  targets.push_back({"`stream_clock` against cudaEvents, idle, worst frame", worst, 1, "%"});
  throttled_accuracy();
}

}  // namespace
