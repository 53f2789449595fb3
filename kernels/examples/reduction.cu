// A sum in three stages, with ties that keep each stage's work inside its region. Usage: reduction [CAPTURE.arrows]
#include <cutictoc/cutictoc.cuh>
#include <numeric>

#include "example.cuh"

constexpr int blocks = 128;
constexpr int threads = 256;
constexpr int rounds = 8;

/// It has no cursor of its own, so it borrows its caller's.
__device__ int warp_sum(int x, cutictoc::cursor cursor) {
  TICTOC_USE(cursor);
  TIC(shuffle, cutictoc::tie(x));
  for (int distance = 16; distance > 0; distance /= 2) x += __shfl_down_sync(~0U, x, distance);
  TOC(shuffle, cutictoc::tie(x));
  return x;
}

__global__ void reduce(const int* values, int n, int* total) {
  __shared__ int partial[threads / 32];
  TICTOC_KERNEL();
  int sum = 0;
  for (auto i = static_cast<int>(blockIdx.x * threads + threadIdx.x); i < n; i += blocks * threads) {
    const int* from = values + i;
    TIC(load, cutictoc::tie(from));
    const int x = *from;
    TOC(load, cutictoc::tie(x));  // Without the tie, only the load's issue would be timed.
    sum += x;
  }
  sum = warp_sum(sum, TICTOC_CURSOR());
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = sum;

  TIC(barrier);
  __syncthreads();
  TOC(barrier);
  if (threadIdx.x >= 32) return;
  sum = warp_sum(threadIdx.x < threads / 32 ? partial[threadIdx.x] : 0, TICTOC_CURSOR());
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

int main(int argc, char** argv) {
  return run_example(argc, argv, [](cutictoc::profiler& profiler) {
    constexpr int n = blocks * threads * rounds;
    std::vector<int> numbers(n);
    for (int i = 0; i < n; ++i) numbers[i] = i % 1001 - 499;
    const device_array<int> values(numbers);
    const device_array<int> total(std::vector<int>(1));

    profiler.measure("reduce", [&] { reduce<<<blocks, threads>>>(values.data(), n, total.data()); });
    cutictoc::capture capture = profiler.collect();

    require(total.to_host()[0] == std::accumulate(numbers.begin(), numbers.end(), 0), "the sum");
    require(capture.samples("load").size() == n / 32, "one load a warp a round");
    return capture;
  });
}
