// A tiled GEMM, with the load and the arithmetic of each k-step timed. Usage: gemm [CAPTURE.arrows]
#include <cutictoc/cutictoc.cuh>

#include "example.cuh"

constexpr int tile = 64;  // Each of a block's 256 threads computes 4 x 4 results.
constexpr int depth = 16;

__global__ void __launch_bounds__(256) gemm(const float* a, const float* b, float* c, int n) {
  __shared__ float a_tile[depth][tile + 1];
  __shared__ float b_tile[depth][tile];
  TICTOC_KERNEL();
  const int thread = static_cast<int>(threadIdx.x);
  const int row = static_cast<int>(blockIdx.y) * tile;
  const int column = static_cast<int>(blockIdx.x) * tile;
  float sum[16] = {};

  for (int step = 0; step < n; step += depth) {
    TIC(load);
    for (int i = thread; i < tile * depth; i += 256) {
      a_tile[i % depth][i / depth] = a[(row + i / depth) * n + step + i % depth];
      b_tile[i / tile][i % tile] = b[(step + i / tile) * n + column + i % tile];
    }
    __syncthreads();
    TOC(load);

    TIC(math);
    for (int k = 0; k < depth; ++k) {
      for (int i = 0; i < 16; ++i) sum[i] += a_tile[k][thread / 16 + i / 4 * 16] * b_tile[k][thread % 16 + i % 4 * 16];
    }
    __syncthreads();
    TOC(math);
  }

  TICTOC_SCOPE(store);
  for (int i = 0; i < 16; ++i) c[(row + thread / 16 + i / 4 * 16) * n + column + thread % 16 + i % 4 * 16] = sum[i];
}

int main(int argc, char** argv) {
  return run_example(argc, argv, [](cutictoc::profiler& profiler) {
    constexpr int n = 2048;
    constexpr std::size_t size = std::size_t{n} * n;
    std::vector<float> left(size);
    std::vector<float> right(size);
    for (std::size_t i = 0; i < size; ++i) {  // Small integers, so that every sum is exact.
      left[i] = static_cast<float>(i * 7 % 11) - 5;
      right[i] = static_cast<float>(i * 5 % 13) - 6;
    }
    const device_array<float> a(left);
    const device_array<float> b(right);
    const device_array<float> c{std::vector<float>(size)};
    const auto launch = [&] { gemm<<<dim3(n / tile, n / tile), 256>>>(a.data(), b.data(), c.data(), n); };

    profiler.pause();
    launch();  // A warm-up.
    profiler.resume();
    profiler.measure("gemm", launch);
    cutictoc::capture capture = profiler.collect();

    const std::vector<float> product = c.to_host();
    for (std::size_t i = 0; i < size; i += 997) {
      float expected = 0;
      for (std::size_t k = 0; k < n; ++k) expected += left[i / n * n + k] * right[k * n + i % n];
      require(product[i] == expected, "the product");
    }
    require(capture.samples("load").size() == size / tile / tile * 8 * (n / depth), "one load a warp a k-step");
    return capture;
  });
}
