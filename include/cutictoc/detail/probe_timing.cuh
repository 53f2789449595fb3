// The kernels with which a profiler measures what the probe costs. The library has them, and so has each translation
// unit that is built with -G, where the probe is hundreds of times slower.
#pragma once

#include <cutictoc/detail/macros.hpp>

namespace cutictoc::detail {

enum class timed_path { none, cursor, bare };

__device__ __forceinline__ float dependent_work(float x) {
#pragma unroll
  for (int k = 0; k < 32; ++k) asm volatile("fma.rn.f32 %0, %0, %0, %0;" : "+f"(x));
  return x;
}

/// Returns the cycles of one pass.
template <timed_path Path>
static __device__ __forceinline__ u64 time_passes(cursor held, float& x) {
  constexpr int passes = 32;
  CUTICTOC_USE(Path == timed_path::cursor ? held : cursor());
  const long long begin = clock64();
#pragma unroll 1
  for (int i = 0; i < passes; ++i) {
    if constexpr (Path == timed_path::none) {
      x = dependent_work(x);
    } else {
      CUTICTOC_TIC(cutictoc_work);
      x = dependent_work(x);
      CUTICTOC_TOC(cutictoc_work);
    }
  }
  return (clock64() - begin) / passes;
}

static __global__ void probe_timing_kernel(u64* cycles, float x) {
  CUTICTOC_KERNEL();
#pragma unroll 1
  for (int round = 0; round < 2; ++round) {  // The first warms the caches.
    cycles[0] = time_passes<timed_path::none>(CUTICTOC_CURSOR(), x);
    cycles[1] = time_passes<timed_path::cursor>(CUTICTOC_CURSOR(), x);
    cycles[2] = time_passes<timed_path::bare>(CUTICTOC_CURSOR(), x);
  }
  cycles[3] = __float_as_uint(x);
#pragma unroll 1
  for (int i = 0; i < 64; ++i) {
    CUTICTOC_TIC(cutictoc_empty);
    CUTICTOC_TOC(cutictoc_empty);
  }
}

static int launch_probe_timing(void* stream, u64* cycles) {
  float x = 0;
  void* arguments[] = {static_cast<void*>(&cycles), &x};
  return cudaLaunchKernel(probe_timing_kernel, 1, 32, arguments, 0, static_cast<cudaStream_t>(stream));
}

}  // namespace cutictoc::detail
