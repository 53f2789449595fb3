// What sampling saves and how true its estimates are, and what rings in host memory cost.
#include <numeric>

#include "tools/bench/slowdown.cuh"

namespace {

constexpr unsigned one_in = 16;
constexpr std::size_t warps = std::size_t{rig::slowdown::short_block_count} * 8;

/// Short blocks whose work has the sampling's period. Every warp also times itself, recorded or not.
__global__ void __launch_bounds__(256) self_timed(const float4* a, float4* c, unsigned* cycles) {
  TICTOC_KERNEL();
  const int i = blockIdx.x * 256 + threadIdx.x;
  TIC(load);
  const long long begin = clock64();
  float4 x = a[i];
  for (int k = 0; k < (blockIdx.x % one_in == 0 ? 500 : 1); ++k) x.x = x.x * x.y + x.z;
  c[i] = x;
  const long long end = clock64();
  TOC(load);
  if (threadIdx.x % 32 == 0) cycles[i / 32] = static_cast<unsigned>(end - begin);
}

struct totals {
  double recorded = 0;  ///< The samples' cycles, scaled up.
  double own = 0;       ///< Every warp's own readings.
  std::vector<unsigned> each = std::vector<unsigned>(warps);
  std::vector<std::size_t> drawn;
};

totals run_self_timed(cutictoc::profiler* profiler, const rig::slowdown& on) {
  const auto timed = cutictoc::detail::allocate_device<unsigned>(warps, "for cycles");
  totals found;
  self_timed<<<rig::slowdown::short_block_count, 256>>>(on.input(), on.output(), timed.get());
  CUTICTOC_CHECK(cudaMemcpy(found.each.data(), timed.get(), warps * sizeof(unsigned), cudaMemcpyDeviceToHost));
  found.own = std::accumulate(found.each.begin(), found.each.end(), 0.0);
  if (profiler == nullptr) return found;
  const cutictoc::capture capture = profiler->collect();
  for (const cutictoc::sample& s : capture.samples()) {
    found.recorded += static_cast<double>(s.cycles) * capture.info().sampling.weight();
    found.drawn.push_back(s.block * 8 + s.warp);
  }
  return found;
}

/// The draw's own error shows on the readings of a run that nothing disturbed. The rest is the probe's: a warp that
/// records does not run quite as the others do.
void print_estimates(cutictoc::profiler& profiler, const rig::slowdown& on, const totals& unrecorded,
                     const totals& all) {
  double count = 0, draw = 0, same_run = 0, same_clock = 0, all_recorded = 0;
  const auto keep_worst = [](double& worst, double ratio) {
    if (std::fabs(ratio - 1) * 100 > std::fabs(worst)) worst = (ratio - 1) * 100;
  };
  for (int run = 0; run < 10; ++run) {
    const totals sampled = run_self_timed(&profiler, on);
    double drawn = 0, drawn_now = 0;
    for (const std::size_t warp : sampled.drawn) {
      drawn += unrecorded.each[warp];
      drawn_now += sampled.each[warp];
    }
    keep_worst(same_clock, drawn_now * one_in / sampled.own);
    keep_worst(count, static_cast<double>(sampled.drawn.size()) * one_in / warps);
    keep_worst(draw, drawn * one_in / unrecorded.own);
    keep_worst(same_run, sampled.recorded / sampled.own);
    keep_worst(all_recorded, sampled.recorded / all.recorded);
  }
  rig::print_figure("Estimated count, worst of 10", std::fabs(count), "%", 2);
  rig::print_figure("Total of the drawn warps in a run with no recording", std::fabs(draw), "%", 2);
  rig::print_figure("Total of the drawn warps in the sampled run", std::fabs(same_clock), "%", 2);
  rig::print_figure("Estimated total against every warp's own readings", std::fabs(same_run),
                    same_run > 0 ? "% over" : "% under", 2);
  std::printf(
      "\nAgainst a run that records every warp, the estimate is off by %+.1f%%, and that run's own total by %+.1f%% "
      "against no recording.\n",
      all_recorded, (all.recorded / unrecorded.own - 1) * 100);
}

void run() {
  const rig::slowdown kernels;
  cutictoc::profiler_options every_warp, sampled, in_host;
  every_warp.sampling.one_block_in = 1;
  sampled.sampling.one_block_in = one_in;
  in_host.memory = cutictoc::ring_memory::host;
  rig::slowdown::print_heading();
  run_self_timed(nullptr, kernels);
  const totals unrecorded = run_self_timed(nullptr, kernels);
  totals all;
  {
    cutictoc::profiler profiler(every_warp);
    all = run_self_timed(&profiler, kernels);
  }
  {
    const cutictoc::profiler profiler;
    kernels.print_row("Defaults", 11);
  }
  {
    const cutictoc::profiler profiler(in_host);
    kernels.print_row("Rings in host memory", 1);
  }
  cutictoc::profiler profiler(sampled);
  kernels.print_row("One block in 16", 11);
  std::printf("\n");
  rig::print_heading();
  rig::print_figure("Short blocks, one in 16", kernels.short_blocks(101), "% slower", 2);
  (void)profiler.collect();
  print_estimates(profiler, kernels, unrecorded, all);
}

}  // namespace

int main() { return rig::run_benchmark(run); }
