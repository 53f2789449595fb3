// Times 20,000 frames of a replayed graph on the device, and lets the loop itself count its missed deadlines.
// Draw the result with: tools/plot.py frames.arrows -o frames.png
#include <cuda_runtime.h>

#include <cstdio>
#include <cutictoc/timers.hpp>

constexpr int frames = 20000;
constexpr int kept = 8192;
constexpr int slow_every = 1000;
constexpr double deadline_seconds = 200e-6;

__device__ int missed;

__global__ void control_step(cutictoc::stream_clock_view times) {
  const long long cycles = *times.count % slow_every == 0 ? 1000000 : 20000;
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

__global__ void check_deadline(cutictoc::stream_clock_view times) {
  if (times.seconds[(*times.count - 1) % times.capacity] > deadline_seconds) ++missed;
}

int main() {
  cudaStream_t stream = nullptr;
  if (cudaStreamCreate(&stream) != cudaSuccess) {
    std::puts("no GPU");
    return 77;
  }
  cutictoc::stream_clock frame_clock(kept, stream);

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t frame = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  frame_clock.tic();
  control_step<<<1, 1, 0, stream>>>(frame_clock.view());
  frame_clock.toc();
  check_deadline<<<1, 1, 0, stream>>>(frame_clock.view());
  if (cudaStreamEndCapture(stream, &graph) != cudaSuccess || cudaGraphInstantiate(&frame, graph) != cudaSuccess)
    return 1;
  for (int i = 0; i < frames; ++i) cudaGraphLaunch(frame, stream);

  const cutictoc::frame_history history = frame_clock.fetch();
  const cutictoc::capture capture = frame_clock.to_capture();
  capture.save("frames.arrows");
  int late = 0;
  cudaMemcpyFromSymbol(&late, missed, sizeof(late));
  const cutictoc::statistics all = capture.statistics({}).at(0).duration;
  std::printf("the last %d frames: p50 %.1f µs, p99.9 %.1f µs, max %.1f µs\n", kept, all.p50_ns / 1e3,
              all.p999_ns / 1e3, all.max_ns / 1e3);
  std::printf("%d of %d frames missed their deadline\n", late, frames);

  cudaGraphExecDestroy(frame);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(stream);
  const bool whole = history.overwritten == frames - kept && history.frames.back().iteration == frames - 1;
  return whole && late >= frames / slow_every ? 0 : 1;
}
