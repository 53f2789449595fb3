// Launches one of the library's kernels.
#pragma once

#include <cuda_runtime.h>

#include "kernels/check.hpp"

namespace cutictoc::detail {

/// Unlike <<<>>> with cudaGetLastError, it neither blames nor clears an error that the user has yet to read.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 blocks, unsigned threads, cudaStream_t stream, Arguments... arguments) {
  cudaLaunchConfig_t shape{};
  shape.gridDim = blocks;
  shape.blockDim = dim3(threads);
  shape.stream = stream;
  check(cudaLaunchKernelEx(&shape, kernel, arguments...), "launching one of the library's kernels");
}

}  // namespace cutictoc::detail
