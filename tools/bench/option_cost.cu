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

void print_estimates(cutictoc::profiler& profiler, const rig::slowdown& on) {
  const auto timed = cutictoc::detail::allocate_device<unsigned>(warps, "for cycles");
  std::vector<unsigned> truth(warps);
  double worst_count = 0, worst_total = 0, worst_draw = 0;
  for (int run = 0; run < 10; ++run) {
    self_timed<<<rig::slowdown::short_block_count, 256>>>(on.input(), on.output(), timed.get());
    const cutictoc::capture capture = profiler.collect();
    CUTICTOC_CHECK(cudaMemcpy(truth.data(), timed.get(), warps * sizeof(unsigned), cudaMemcpyDeviceToHost));
    const double weight = capture.info().sampling.weight();
    const double all = std::accumulate(truth.begin(), truth.end(), 0.0);
    double total = 0, drawn = 0;
    for (const cutictoc::sample& s : capture.samples()) {
      total += static_cast<double>(s.cycles) * weight;
      drawn += truth[s.block * 8 + s.warp] * weight;
    }
    worst_draw = std::max(worst_draw, std::fabs(drawn / all - 1));
    worst_count = std::max(worst_count, std::fabs(static_cast<double>(capture.samples().size()) * weight / warps - 1));
    worst_total = std::max(worst_total, std::fabs(total / all - 1));
  }
  rig::print_figure("Estimated count, worst of 10", worst_count * 100, "%", 2);
  rig::print_figure("Estimated total, worst of 10", worst_total * 100, "%", 2);
  rig::print_figure("The same from the drawn warps' own readings", worst_draw * 100, "%", 2);
}

void run() {
  const rig::slowdown kernels;
  cutictoc::profiler_options sampled, in_host;
  sampled.sampling.one_block_in = one_in;
  in_host.memory = cutictoc::ring_memory::host;
  rig::slowdown::print_heading();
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
  print_estimates(profiler, kernels);
}

}  // namespace

int main() { return rig::run_benchmark(run); }
