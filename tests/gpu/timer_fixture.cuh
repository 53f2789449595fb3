// Two streams, and work of a known length to put in them.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <vector>

#include "tests/gpu/gpu_test.hpp"
#include "tests/support/timer_matchers.hpp"

__device__ inline void timer_test_wait(std::uint64_t ns) {
  std::uint64_t start = 0;
  std::uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {  // NOLINT(bugprone-infinite-loop): the asm writes `now`.
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < ns);
}

template <class = void>
__global__ void timer_test_spin(std::uint64_t ns) {
  timer_test_wait(ns);
}

class timer_fixture : public gpu_test {
 protected:
  void SetUp() override {
    gpu_test::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    ASSERT_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    ASSERT_CUDA(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    for (cudaStream_t each : {stream, other}) spin(each, {});
    ASSERT_CUDA(cudaDeviceSynchronize());
  }

  void TearDown() override {
    if (other == nullptr) return;
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    for (cudaGraphExec_t graph : graphs_) cudaGraphExecDestroy(graph);
    cudaStreamDestroy(stream);
    cudaStreamDestroy(other);
  }

  static void spin(cudaStream_t where, cutictoc::seconds length) {
    timer_test_spin<><<<1, 1, 0, where>>>(static_cast<std::uint64_t>(length.count() * 1e9));
  }

  /// Keeps the stream busy while the host enqueues, so that no stall of the host gets into an interval.
  static void hold(cudaStream_t where) { spin(where, std::chrono::milliseconds(30)); }

  /// Matches the seconds that a timer reads around spins of this length, with their launches.
  static auto about(cutictoc::seconds length) {
    return in_range(0.999 * length.count() - 2e-6, 1.001 * length.count() + 100e-6);
  }

  /// What `f` puts in `stream`.
  template <class F>
  cudaGraphExec_t capture_graph(F f) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t runnable = nullptr;
    EXPECT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    EXPECT_NO_THROW(f());
    EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    EXPECT_EQ(cudaGraphInstantiate(&runnable, graph), cudaSuccess);
    cudaGraphDestroy(graph);
    return graphs_.emplace_back(runnable);
  }

  cudaStream_t stream = nullptr;
  cudaStream_t other = nullptr;

 private:
  std::vector<cudaGraphExec_t> graphs_;
};
