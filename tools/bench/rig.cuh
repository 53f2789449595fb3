// What the profiler's benchmarks share.
#pragma once

#include <algorithm>
#include <cstdio>
#include <vector>

#include "host/cuda/resources.hpp"

namespace rig {

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// Values in [-1, 1). Zeros would run faster, and cooler, than real data.
template <class T>
__global__ void fill_kernel(T* values, std::size_t n) {
  for (std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < n;
       i += std::size_t{gridDim.x} * blockDim.x) {
    auto bits = static_cast<unsigned>(i) * 2654435761U;
    bits = (bits ^ bits >> 15) * 2246822519U;
    values[i] = static_cast<T>(static_cast<float>((bits ^ bits >> 13) & 0xFFFF) / 32768 - 1);
  }
}

template <class T>
cutictoc::detail::device_memory<T> random_values(std::size_t n) {
  auto values = cutictoc::detail::allocate_device<T>(n, "for a benchmark");
  fill_kernel<<<1024, 256>>>(values.get(), n);
  CUTICTOC_CHECK(cudaDeviceSynchronize());
  return values;
}

inline void print_device() {
  cudaDeviceProp device{};
  CUTICTOC_CHECK(cudaGetDeviceProperties(&device, 0));
  std::printf("%s, %d SMs, CUDA %d.%d\n\n", device.name, device.multiProcessorCount, CUDART_VERSION / 1000,
              CUDART_VERSION % 1000 / 10);
}

inline void print_figure(const char* what, double figure, const char* unit, double most) {
  std::printf("| %s | %.4g %s | %g | %s |\n", what, figure, unit, most, figure <= most ? "met" : "MISSED");
}

inline void print_heading() { std::printf("| What | Measured | At most | |\n|---|---|---|---|\n"); }

template <class Run>
int run_benchmark(Run run) try {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  print_device();
  run();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

}  // namespace rig
