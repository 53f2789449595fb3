// A kernel for a chain of programmatic dependent launches, which need sm_90.
#pragma once

#include "tests/gpu/clock_kernels.cuh"

[[maybe_unused]] static __global__ void link_of_chain([[maybe_unused]] int i,
                                                      [[maybe_unused]] unsigned long long* stamps) {
#if __CUDA_ARCH__ >= 900
  TICTOC_KERNEL();
  stamps[2 * i] = clock_kernels::timer_ns();
  cudaGridDependencySynchronize();
  stamps[16 + i] = i == 0 || stamps[2 * i - 1] != 0 ? 1 : 0;
  cudaTriggerProgrammaticLaunchCompletion();
  TIC(work);
  clock_kernels::spin_until(clock_kernels::timer_ns() + 200'000);
  TOC(work, cutictoc::value(i));
  stamps[2 * i + 1] = clock_kernels::timer_ns();
#endif
}
