// Heats the chip until it lowers its clock.
#pragma once

#if CUTICTOC_HAVE_CUBLAS
#include <cublas_v2.h>
#include <cuda_bf16.h>

#include <stdexcept>

#include "tools/bench/rig.cuh"

namespace rig {

/// Runs bf16 GEMMs of 8192^3 on random data.
class throttler {
 public:
  explicit throttler(cudaStream_t stream) {
    require(cublasCreate(&handle_));
    require(cublasSetStream(handle_, stream));
  }
  throttler(const throttler&) = delete;
  throttler& operator=(const throttler&) = delete;
  ~throttler() { cublasDestroy(handle_); }

  /// Does not wait.
  void queue(int count) const {
    const float one = 1;
    const float zero = 0;
    __nv_bfloat16* const a = matrices_.get();
    for (int i = 0; i < count; ++i) {
      require(cublasGemmEx(handle_, CUBLAS_OP_T, CUBLAS_OP_N, n, n, n, &one, a, CUDA_R_16BF, n, a + size, CUDA_R_16BF,
                           n, &zero, a + 2 * size, CUDA_R_16BF, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    }
  }

 private:
  static constexpr int n = 8192;
  static constexpr std::size_t size = std::size_t{n} * n;

  static void require(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
  }

  cutictoc::detail::device_memory<__nv_bfloat16> matrices_ = random_values<__nv_bfloat16>(3 * size);
  cublasHandle_t handle_ = nullptr;
};

}  // namespace rig
#endif
