// The warp-specialised GEMM of the tutorial at 4096^3: its speed beside cuBLAS, and what its probes cost.
// Every warp records, with two regions a k-step in both roles. With 3 and 4 stages the target is probes that
// cost at most 3%. With fewer, the warps are the bottleneck, so their probes hold the kernel up.
#include <chrono>
#include <cutictoc/timers.hpp>
#include <numeric>
#include <thread>

#include "hopper_gemm/build.cuh"
#include "kernels/examples/hopper_gemm/reference.cuh"
#include "rig.cuh"

namespace {

constexpr int size = 4096;

struct contender {
  std::function<void()> launch;
  std::vector<double> us = {};  // A launch, in each round.
};

/// Times the contenders in short turns and in changing order, so that all meet the same clock rate and temperature.
void race(std::vector<contender>& contenders, int rounds, std::chrono::milliseconds rest) {
  constexpr int launches = 5;
  cutictoc::event_timer timer;
  std::vector<contender*> order(contenders.size());
  std::iota(order.begin(), order.end(), contenders.data());
  for (int round = 0; round < rounds; ++round) {
    for (contender* each : order) {
      std::this_thread::sleep_for(rest);
      each->launch();  // The timed launches queue up behind this one.
      timer.start();
      for (int i = 0; i < launches; ++i) each->launch();
      timer.stop();
      each->us.push_back(std::chrono::duration<double, std::micro>(timer.last()).count() / launches);
    }
    std::next_permutation(order.begin(), order.end());
  }
}

double median_ratio(const contender& over, const contender& under) {
  std::vector<double> ratios(over.us.size());
  std::transform(over.us.begin(), over.us.end(), under.us.begin(), ratios.begin(), std::divides<>());
  return rig::median(ratios);
}

void compare(const hopper::reference& square, int stages, int rounds, std::chrono::milliseconds rest) {
  std::vector<contender> contenders{{[&] { square.launch_cublas(); }},
                                    {build_without_probes(square.operands(), stages).launch},
                                    {this_build(square.operands(), stages).launch}};
  race(contenders, rounds, rest);
  const contender& cublas = contenders[0];
  const contender& plain = contenders[1];
  const contender& probed = contenders[2];
  std::printf("| %d | %s | %.1f µs | %.1f µs | %.0f | %.1f%% | %.1f µs | %+.2f%% |\n", stages,
              rest.count() > 0 ? "In bursts" : "Without rest", rig::median(cublas.us), rig::median(plain.us),
              2e-6 * size * size * size / rig::median(plain.us), 100 * median_ratio(cublas, plain),
              rig::median(probed.us), 100 * (median_ratio(probed, plain) - 1));
}

}  // namespace

int main() {
  if (!hopper::is_present()) {
    std::fprintf(stderr, "This benchmark needs a GPU of compute capability 9.0, such as an H100.\n");
    return 77;
  }
  return rig::run_benchmark([] {
    cutictoc::profiler profiler;
    const hopper::reference square(size, size, size);
    const gemm_build plain = build_without_probes(square.operands(), hopper::most_stages);
    const gemm_build probed = this_build(square.operands(), hopper::most_stages);
    square.verify(plain.launch);
    square.verify(probed.launch);
    const cutictoc::capture one = profiler.collect();
    std::printf("One launch records %zu regions, and its summary states a slowdown of %.1f%%.\n", one.samples().size(),
                100 * one.summary().kernels().at(0).probe_effect.value_or(0));
    std::printf("Registers at launch: %d without probes, %d with. Bytes of local memory: %zu and %zu.\n\n",
                plain.attributes.numRegs, probed.attributes.numRegs, plain.attributes.localSizeBytes,
                probed.attributes.localSizeBytes);

    std::printf("| Stages | Run | cuBLAS | Ours | TFLOP/s | Of cuBLAS's speed | With probes | Slower by |\n");
    std::printf("|---|---|---|---|---|---|---|---|\n");
    for (const int stages : {4, 3, 2}) compare(square, stages, 30, std::chrono::milliseconds(4));
    compare(square, 4, 300, {});
  });
}
