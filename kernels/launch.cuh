// Launches one of the library's kernels.
#pragma once

#include <cuda_runtime.h>

#include "kernels/check.hpp"

namespace cutictoc::detail {

/// Unlike <<<>>> with cudaGetLastError, it neither blames nor clears an error that the user has yet to read.
template <class... Parameters, class... Arguments>
void launch(const cudaLaunchConfig_t& shape, void (*kernel)(Parameters...), Arguments... arguments) {
  check(cudaLaunchKernelEx(&shape, kernel, arguments...), "launching one of the library's kernels");
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 blocks, unsigned threads, cudaStream_t stream, Arguments... arguments) {
  launch({blocks, threads, 0, stream, nullptr, 0}, kernel, arguments...);
}

}  // namespace cutictoc::detail
