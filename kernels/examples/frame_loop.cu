// A persistent kernel that runs a control loop at 10 kHz. In each block a sensor warp hands every frame to a filter
// warp, and each 16th frame is a heavy one. Usage: frame_loop [CAPTURE.arrows]
#include <cuda/std/chrono>
#include <cutictoc/cutictoc.cuh>

#include "example.cuh"

constexpr int blocks = 8;
constexpr int frames = 200;

__host__ __device__ unsigned stir(unsigned state, int rounds) {
  for (int i = 0; i < rounds; ++i) state = (state ^ state >> 13) * 0x5BD1E995U + 1;
  return state;
}

__host__ __device__ bool is_heavy(int frame) { return frame % 16 == 15; }
__host__ __device__ unsigned sense(int frame, unsigned lane) { return stir(frame * 32 + lane, 1000); }
__host__ __device__ unsigned filter(unsigned state, int frame) { return stir(state, is_heavy(frame) ? 8000 : 3000); }

__global__ void frame_loop(unsigned* states) {
  using clock = cuda::std::chrono::system_clock;
  __shared__ unsigned readings[2][32];
  const unsigned lane = threadIdx.x % 32;

  if (threadIdx.x < 32) {
    TICTOC_KERNEL("sensor");
    auto due = clock::now();
    for (int frame = 0; frame < frames; ++frame) {
      TIC(idle);
      for (due += cuda::std::chrono::microseconds(100); clock::now() < due;) {
      }
      TOC(idle);
      TIC(sense);
      readings[frame % 2][lane] = sense(frame, lane);
      TOC(sense);
      asm volatile("bar.sync 1, 64;" : : : "memory");
    }
  } else {
    TICTOC_KERNEL("filter");
    unsigned state = 0;
    for (int frame = 0; frame < frames; ++frame) {
      TIC(wait);
      asm volatile("bar.sync 1, 64;" : : : "memory");
      TOC(wait);
      TIC(filter, cutictoc::tie(state));
      state = filter(state ^ readings[frame % 2][lane], frame);
      TOC(filter, cutictoc::tie(state), cutictoc::value(is_heavy(frame)));
    }
    states[blockIdx.x * 32 + lane] = state;
  }
}

int main(int argc, char** argv) {
  return run_example(argc, argv, [](cutictoc::profiler& profiler) {
    const device_array<unsigned> states(std::vector<unsigned>(std::size_t{blocks} * 32));
    profiler.name_value("filter", 0, "light");
    profiler.name_value("filter", 1, "heavy");
    profiler.measure("frames", [&] { frame_loop<<<blocks, 64>>>(states.data()); });
    cutictoc::capture capture = profiler.collect();

    unsigned expected = 0;
    for (int frame = 0; frame < frames; ++frame) expected = filter(expected ^ sense(frame, 31), frame);
    require(states.to_host().back() == expected, "the filter's state");
    require(capture.samples("filter").size() == std::size_t{blocks} * frames, "one sample a block a frame");
    for (const cutictoc::sample& s : capture.samples("filter")) {
      require(s.value == (is_heavy(static_cast<int>(s.iteration)) ? 1U : 0U), "each frame's value");
    }
    return capture;
  });
}
