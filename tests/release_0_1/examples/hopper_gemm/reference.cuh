// Random operands for the GEMM, and cuBLAS to hold its result against.
#pragma once

#include <cublas_v2.h>

#include <cmath>
#include <memory>
#include <random>

#include "launch.cuh"

namespace hopper {

class reference {
 public:
  reference(int m, int n, int k)
      : a_(random_values(m, k, 1)),
        b_(random_values(n, k, 2)),
        c_(std::vector<bf16>(static_cast<std::size_t>(m) * n)),
        on_{a_.data(), b_.data(), c_.data(), m, n, k} {
    cublasHandle_t handle = nullptr;
    check_cublas(cublasCreate(&handle));
    cublas_.reset(handle);
    // Partial sums stay in fp32, as ours do.
    check_cublas(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    launch_cublas();
    expected_ = c_.to_host();
  }

  [[nodiscard]] const matrices& operands() const { return on_; }

  void launch_cublas() const {
    const float one = 1;
    const float zero = 0;
    // cuBLAS is column-major, so it is asked for the transpose of C.
    check_cublas(cublasGemmEx(cublas_.get(), CUBLAS_OP_T, CUBLAS_OP_N, on_.n, on_.m, on_.k, &one, on_.b, CUDA_R_16BF,
                              on_.k, on_.a, CUDA_R_16BF, on_.k, &zero, on_.c, CUDA_R_16BF, on_.n, CUBLAS_COMPUTE_32F,
                              CUBLAS_GEMM_DEFAULT));
  }

  /// Throws unless `launch` writes all of C, and each value is cuBLAS's but for rounding.
  void verify(const std::function<void()>& launch) const {
    check(cudaMemset(on_.c, 0xFF, expected_.size() * sizeof(bf16)));  // NaNs.
    launch();
    const auto close = [](float ours, float theirs) {
      return std::abs(ours - theirs) <= std::abs(theirs) / 128 + 0.01F;
    };
    require(std::equal(expected_.begin(), expected_.end(), c_.to_host().begin(), close), "C differs from cuBLAS's");
  }

 private:
  static void check_cublas(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
  }

  /// Normally distributed. Zeros or small integers would draw less power, and so run at a higher clock.
  static std::vector<bf16> random_values(int rows, int columns, unsigned seed) {
    std::mt19937 engine(seed);
    std::normal_distribution<float> normal;
    std::vector<bf16> values(static_cast<std::size_t>(rows) * columns);
    constexpr std::size_t period = 1'000'003;  // Drawing them all would take seconds. A prime, so no two rows agree.
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = i < period ? bf16(normal(engine)) : values[i - period];
    return values;
  }

  device_array<bf16> a_, b_, c_;
  matrices on_;
  std::unique_ptr<cublasContext, decltype(&cublasDestroy)> cublas_{nullptr, cublasDestroy};
  std::vector<bf16> expected_;
};

}  // namespace hopper
