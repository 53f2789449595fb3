// Turns a CUDA status into an exception.
#pragma once

#include <cuda_runtime_api.h>

#include <cutictoc/errors.hpp>
#include <string>
#include <string_view>

namespace cutictoc::detail {

/// Throws `cuda_error` unless `status` is success. `doing` completes "cutictoc: ... failed".
inline void check(cudaError_t status, std::string_view doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Reported here, so it must not surface again in the caller's own next check.
  throw cuda_error(status, "cutictoc: " + std::string(doing) + " failed: " + cudaGetErrorString(status) + " (" +
                               cudaGetErrorName(status) + ")");
}

}  // namespace cutictoc::detail

#define CUTICTOC_CHECK(call) ::cutictoc::detail::check(call, #call)
