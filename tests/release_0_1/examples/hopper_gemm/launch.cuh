// The GEMM's host side.
#pragma once

#include <algorithm>
#include <functional>

#include "../example.cuh"
#include "kernel.cuh"

namespace hopper {

/// In device memory: A is m x k, B is n x k and C is m x n. Both n and k must be multiples of 8.
struct matrices {
  const bf16* a;
  const bf16* b;
  bf16* c;
  int m, n, k;
};

/// Whether there is a GPU, and the current one runs sm_90a code.
inline bool is_present() {
  int device = 0;
  cudaDeviceProp properties{};
  return cudaGetDevice(&device) == cudaSuccess && cudaGetDeviceProperties(&properties, device) == cudaSuccess &&
         properties.major == 9 && properties.minor == 0;
}

inline int sm_count() {
  int device = 0;
  int sms = 0;
  check(cudaGetDevice(&device));
  check(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, device));
  return sms;
}

namespace {

/// Returns a function that launches the GEMM in the default stream.
std::function<void()> prepare_gemm(const matrices& on, int stages) {
  if (stages < 2 || stages > most_stages) throw std::invalid_argument("the ring can have 2, 3 or 4 stages");
  const auto pieces = [](int size, int piece) { return (size + piece - 1) / piece; };
  const problem job{tensor_map(on.a, on.m, on.k, block_rows / 2),
                    tensor_map(on.b, on.n, on.k, block_columns),
                    tensor_map(on.c, on.m, on.n, 16),
                    pieces(on.m, block_rows),
                    pieces(on.n, block_columns),
                    pieces(on.k, tile_columns),
                    stages};
  check(cudaFuncSetAttribute(gemm, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(shared_memory)));
  return [job, blocks = std::min(sm_count(), job.tiles())] {
    gemm<<<blocks, block_threads, sizeof(shared_memory)>>>(job);
    check(cudaGetLastError());
  };
}

}  // namespace
}  // namespace hopper
