// The kernels of workloads.cuh with and without the probe, for measuring what an option costs.
#pragma once

#include <cutictoc/cutictoc.cuh>
#include <cutictoc/cutictoc.hpp>

#include "tools/bench/rig.cuh"

#define PROBE_ARGUMENT int

namespace plain {
#define PROBE_BEGIN() (void)0
#define PROBE_TIC(name) (void)0
#define PROBE_TOC(name) (void)0
#include "tools/bench/workloads.cuh"
}  // namespace plain

namespace probed {
#define PROBE_BEGIN() TICTOC_KERNEL()
#define PROBE_TIC TIC
#define PROBE_TOC TOC
#include "tools/bench/workloads.cuh"
}  // namespace probed

namespace rig {

class slowdown {
 public:
  static constexpr int short_block_count = 1 << 18;

  /// One row of a table, under the live profiler.
  void print_row(const char* option, int repeats) const {
    const auto chain = [&](unsigned blocks, unsigned threads) {
      return percent(repeats, plain::chain, probed::chain, blocks, threads, c_.get(), cycles_.get(), 1000, 0.5F);
    };
    std::printf("| %s | %.1f%% | %.1f%% | %.1f%% | %.1f%% | %.1f%% |\n", option, chain(1, 32), chain(1056, 256),
                percent(repeats, plain::sgemm, probed::sgemm, 1024, 256, a_.get(), b_.get(), c_.get(), 4096),
                percent(repeats, plain::triad, probed::triad, 1056, 256, wide(a_), wide(b_), wide(c_), 1 << 26),
                short_blocks(repeats));
  }

  static void print_heading() {
    std::printf("| Option | Lone warp | Full chip | SGEMM | Triad | Short blocks |\n|---|---|---|---|---|---|\n");
  }

  [[nodiscard]] double short_blocks(int repeats) const {
    return percent(repeats, plain::short_blocks, probed::short_blocks, short_block_count, 256, wide(a_), wide(c_));
  }

  [[nodiscard]] float4* input() const { return wide(a_); }
  [[nodiscard]] float4* output() const { return wide(c_); }

 private:
  using floats = cutictoc::detail::device_memory<float>;

  static float4* wide(const floats& values) { return reinterpret_cast<float4*>(values.get()); }

  template <class Kernel, class... Arguments>
  double percent(int repeats, Kernel without, Kernel with, unsigned blocks, unsigned threads,
                 Arguments... arguments) const {
    std::vector<double> times[2];
    for (int i = 0; i < 2 * repeats; ++i) {  // In turn, so that a drifting clock treats both alike.
      plain::chain<<<1, 32>>>(c_.get(), cycles_.get(), 500, 0.5F, 0);  // Keeps the launch's delay out of the events.
      CUTICTOC_CHECK(cudaEventRecord(start_.get()));
      (i % 2 == 0 ? without : with)<<<blocks, threads>>>(arguments..., 0);
      CUTICTOC_CHECK(cudaEventRecord(stop_.get()));
      CUTICTOC_CHECK(cudaDeviceSynchronize());
      float milliseconds = 0;
      CUTICTOC_CHECK(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()));
      times[i % 2].push_back(milliseconds);
    }
    return (median(times[1]) / median(times[0]) - 1) * 100;
  }

  floats a_ = random_values<float>(1 << 28), b_ = random_values<float>(1 << 28), c_ = random_values<float>(1 << 28);
  cutictoc::detail::device_memory<long long> cycles_ = cutictoc::detail::allocate_device<long long>(1, "for cycles");
  cutictoc::detail::owned_event start_ = cutictoc::detail::make_event(), stop_ = cutictoc::detail::make_event();
};

}  // namespace rig
