// Times ten launches with an event timer, without stalling the loop that launches them.
#include <cuda_runtime.h>

#include <cstdio>
#include <cutictoc/timers.hpp>

__global__ void add_one(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

int main() {
  constexpr int size = 1 << 24;
  constexpr int launches = 10;
  cudaStream_t stream = nullptr;
  if (cudaStreamCreate(&stream) != cudaSuccess) {
    std::puts("no GPU");
    return 77;
  }
  float* values = nullptr;
  if (cudaMalloc(&values, size * sizeof(float)) != cudaSuccess) return 1;
  cudaMemsetAsync(values, 0, size * sizeof(float), stream);
  add_one<<<size / 256, 256, 0, stream>>>(values);  // A kernel's first launch loads it.

  cutictoc::event_timer timer(stream);
  for (int i = 0; i < launches; ++i) {
    const auto timed = timer.scope();
    add_one<<<size / 256, 256, 0, stream>>>(values);
  }
  const double last = timer.last().count();
  const double total = timer.total().count();
  std::printf("last launch %.1f µs, all %d launches %.1f µs\n", last * 1e6, launches, total * 1e6);

  float first = 0;
  cudaMemcpy(&first, values, sizeof(first), cudaMemcpyDeviceToHost);
  cudaFree(values);
  cudaStreamDestroy(stream);
  return first == launches + 1 && timer.count() == launches && 0 < last && last < total ? 0 : 1;
}
