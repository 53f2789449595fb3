// A producer and a consumer in each block, with a planted deadlock. The snapshot shows who waits for whom, and the
// watchdog saves the same to the file that the command line names. Every wait gives up after two seconds.
#define CUTICTOC_OPEN_REGIONS
#include <chrono>
#include <cutictoc/cutictoc.cuh>
#include <thread>

#include "example.cuh"

namespace {

constexpr int steps = 4;
constexpr long long patience_cycles = 4'000'000'000;

/// False if it gave up.
__device__ bool wait_until(const volatile int* counter, int wanted, long long deadline) {
  while (*counter < wanted) {
    if (clock64() > deadline) return false;
  }
  return true;
}

/// A step is consumed once every block has loaded its part.
__global__ void pipeline(int* loaded, int* consumed, int faulty_block) {
  const int blocks = static_cast<int>(gridDim.x);
  const long long deadline = clock64() + patience_cycles;
  const bool leader = threadIdx.x % 32 == 0;
  if (threadIdx.x < 32) {
    TICTOC_KERNEL("producer");
    for (int step = 0; step < steps; ++step) {
      TIC(load);
      // The fault: for its last load, one producer waits for this step to be consumed, not the one before.
      const bool faulty = static_cast<int>(blockIdx.x) == faulty_block && step == steps - 1;
      if (!wait_until(consumed, (faulty ? step + 1 : step) * blocks, deadline)) return;
      if (leader) atomicAdd(loaded, 1);
      TOC(load);
    }
  } else {
    TICTOC_KERNEL("consumer");
    for (int step = 0; step < steps; ++step) {
      TIC(full);
      if (!wait_until(loaded, (step + 1) * blocks, deadline)) return;
      TOC(full);
      if (leader) atomicAdd(consumed, 1);
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  using namespace std::chrono_literals;
  cutictoc::profiler_options options;
  if (argc > 1) options.watchdog = {250ms, argv[1]};
  return run_example(options, [](cutictoc::profiler& profiler) {
    int blocks = 0;
    check(cudaDeviceGetAttribute(&blocks, cudaDevAttrMultiProcessorCount, 0));
    const device_array<int> counters({0, 0});
    profiler.measure("pipeline", [&] { pipeline<<<blocks, 64>>>(counters.data(), counters.data() + 1, 17 % blocks); });
    std::this_thread::sleep_for(500ms);
    const cutictoc::capture stuck = profiler.snapshot();
    std::cout << stuck.summary() << std::flush;
    require(stuck.info().running.size() == blocks + std::size_t{1}, "every consumer and one producer are stuck");
    require(counters.to_host()[0] == steps * blocks - 1, "one load is missing");
  });
}
