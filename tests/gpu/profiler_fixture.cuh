// What the profiler's GPU tests share.
#pragma once

#include <gmock/gmock.h>

#include <cutictoc/cutictoc.cuh>
#include <cutictoc/cutictoc.hpp>

#include "host/cuda/resources.hpp"
#include "host/profiler/profiler_hooks.hpp"
#include "tests/gpu/gpu_test.hpp"
#include "tests/support/checks.hpp"

/// Runs a test twice: with the rings decoded on the GPU, and on the host.
class both_decoders : public gpu_test, public testing::WithParamInterface<bool> {
 protected:
  [[nodiscard]] cutictoc::detail::profiler_hooks hooks() const {
    cutictoc::detail::profiler_hooks given;
    given.collect.most_slots_on_host = GetParam() ? 0 : std::size_t{1} << 20;
    return given;
  }
};

#define ON_BOTH_DECODERS(suite)                             \
  INSTANTIATE_TEST_SUITE_P(decoded, suite, testing::Bool(), \
                           [](const auto& run) { return run.param ? "on_gpu" : "on_host"; })

inline cutictoc::profiler_options room_for(std::size_t regions, cutictoc::keep policy = cutictoc::keep::latest) {
  cutictoc::profiler_options options;
  options.regions_per_warp = regions;
  options.keep = policy;
  return options;
}

/// Turns off the draw of blocks that a large grid of short warps gets by default.
inline cutictoc::profiler_options every_warp(cutictoc::profiler_options options = {}) {
  options.sampling.one_block_in = 1;
  return options;
}

/// The slots that the rings can grow by under `small_rings`. A pass takes one, or two if it has a value.
inline constexpr int small_pool_slots = 1 << 16;

/// Each ring starts at its smallest, and wraps once the small pool is empty.
inline cutictoc::profiler_options small_rings(cutictoc::profiler_options options = {}) {
  options.bytes = small_pool_slots * sizeof(cutictoc::detail::slot);
  return options;
}

/// The settings that the living profiler has given to the kernels of this file.
[[maybe_unused]] static cutictoc::detail::config device_settings() {
  cutictoc::detail::config settings{};
  CUTICTOC_CHECK(cudaMemcpyFromSymbol(&settings, cutictoc::detail::unit_config, sizeof settings));
  return settings;
}

/// The passes that ran, whether or not their samples were kept.
inline std::uint64_t count_in(const cutictoc::summary& summary) {
  std::uint64_t count = 0;
  for (const cutictoc::summary_row& row : summary.rows()) count += row.duration.count;
  return count;
}

/// The passes whose samples were kept.
inline std::uint64_t kept_in(const cutictoc::summary& summary) {
  std::uint64_t count = 0;
  for (const cutictoc::summary_row& row : summary.rows()) count += row.samples;
  return count;
}

/// Each warp runs `regions` regions. Their values name the warp and the pass, as `stamp_of` does.
[[maybe_unused]] static __global__ void stamped(int regions) {
  TICTOC_KERNEL();
  for (int i = 0; i < regions; ++i) {
    TIC(stamped);
    TOC(stamped, cutictoc::value((blockIdx.x * 32 + threadIdx.x / 32) * 4099 + i));
  }
}

inline std::uint32_t stamp_of(const cutictoc::sample& s) {
  return (s.block * 32 + s.warp) * 4099 + static_cast<std::uint32_t>(s.iteration);
}

/// The samples whose value contradicts their block, warp and iteration.
inline std::size_t wrongly_stamped(const cutictoc::capture& capture) {
  std::size_t wrong = 0;
  for (const cutictoc::sample& s : capture.samples("stamped"))
    wrong += s.iteration >= 0 && s.value != stamp_of(s) ? 1 : 0;
  return wrong;
}

/// What `f` puts in a stream, as a graph.
class graph {
 public:
  template <class F>
  graph(cudaStream_t stream, F f) : stream_(stream) {
    cudaGraph_t captured = nullptr;
    CUTICTOC_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    f();
    CUTICTOC_CHECK(cudaStreamEndCapture(stream, &captured));
    CUTICTOC_CHECK(cudaGraphInstantiate(&runnable_, captured));
    CUTICTOC_CHECK(cudaGraphDestroy(captured));
  }
  graph(const graph&) = delete;
  graph& operator=(const graph&) = delete;
  ~graph() { cudaGraphExecDestroy(runnable_); }

  void replay() const { CUTICTOC_CHECK(cudaGraphLaunch(runnable_, stream_)); }

 private:
  cudaStream_t stream_;
  cudaGraphExec_t runnable_ = nullptr;
};
