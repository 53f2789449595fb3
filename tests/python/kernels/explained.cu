// Kernels with faults that only hardware counters show, and healthy ones. Usage: explained [KERNEL]
// The files in tests/data/explained/ come from this program, by tools/bench/record_explained.
#include <cstring>
#include <cutictoc/cutictoc.cuh>

constexpr int side = 4096;
constexpr int elements = side * side;
constexpr int tile_side = 32;
constexpr int tile_rows = 8;

__global__ void scatter(const float* from, float* to) {
  TICTOC_KERNEL();
  const unsigned x = blockIdx.x * tile_side + threadIdx.x;
  const unsigned y = blockIdx.y * tile_rows + threadIdx.y;
  TIC(load);
  float value = from[y * side + x];
  TOC(load, cutictoc::tie(value));
  TIC(store);
  to[x * side + y] = value;  // Each lane writes to a sector of its own.
  TOC(store);
}

template <int Padding>
__global__ void tiled(const float* from, float* to) {
  __shared__ float tile[tile_side][tile_side + Padding];
  TICTOC_KERNEL();
  const unsigned x = blockIdx.x * tile_side;
  const unsigned y = blockIdx.y * tile_side;
  TIC(load);
#pragma unroll
  for (unsigned step = 0; step < tile_side; step += tile_rows) {
    const unsigned row = threadIdx.y + step;
    tile[row][threadIdx.x] = from[(y + row) * side + x + threadIdx.x];
  }
  __syncthreads();
  TOC(load);
  TIC(store);
#pragma unroll
  for (unsigned step = 0; step < tile_side; step += tile_rows) {
    const unsigned row = threadIdx.y + step;
    to[(x + row) * side + y + threadIdx.x] = tile[threadIdx.x][row];  // With no padding, a column is one bank.
  }
  TOC(store);
}

__global__ void histogram(const unsigned* from, unsigned* counts) {
  __shared__ unsigned bins[256];
  bins[threadIdx.x] = 0;
  __syncthreads();
  TICTOC_KERNEL();
#pragma unroll 1
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < elements / 32; i += gridDim.x * blockDim.x) {
    TIC(load);
    const unsigned value = from[i];  // The wait for this load falls in the next region.
    TOC(load);
    TIC(atomics);
    atomicAdd(&bins[(value + i) % 256], 1);
    TOC(atomics);
  }
  __syncthreads();
  counts[blockIdx.x * blockDim.x + threadIdx.x] = bins[threadIdx.x];
}

__device__ float churn(float x, int fmas) {
#pragma unroll 16
  for (int i = 0; i < fmas; ++i) x = fmaf(x, 0.999F, 0.5F);
  return x;
}

__global__ void uneven(float* to, int fmas) {
  TICTOC_KERNEL();
  auto x = static_cast<float>(threadIdx.x);
  TIC(common, cutictoc::tie(x));
  x = churn(x, fmas);
  TOC(common, cutictoc::tie(x));
  TIC(rare, cutictoc::tie(x));
  if (threadIdx.x % 8 == 0) x = churn(x, 4 * fmas);  // Four lanes of each warp run this.
  TOC(rare, cutictoc::tie(x));
  to[blockIdx.x * blockDim.x + threadIdx.x] = x;
}

__global__ void tree(float* to) {
  __shared__ float partial[256];
  TICTOC_KERNEL();
  partial[threadIdx.x] = static_cast<float>(threadIdx.x);
  TIC(halve);
  for (unsigned width = blockDim.x / 2; width > 0; width /= 2) {
    __syncthreads();  // Ever fewer threads have work after this barrier.
    if (threadIdx.x < width) partial[threadIdx.x] += partial[threadIdx.x + width];
  }
  TOC(halve);
  if (threadIdx.x == 0) to[blockIdx.x] = partial[0];
}

constexpr int order = 1024;

/// Squares a matrix. A thread makes `Reuse` by `Reuse` results, and so uses each loaded value `Reuse` times.
template <int Reuse>
__global__ void square(const float* from, float* to) {
  TICTOC_KERNEL();
  const unsigned column = blockIdx.x * tile_side * Reuse + threadIdx.x;
  const unsigned row = (blockIdx.y * tile_rows + threadIdx.y) * Reuse;
  const float* left = from + row * order;
  const float* right = from + column;
  float sums[Reuse][Reuse] = {};
  TIC(products);
#pragma unroll 8
  for (int k = 0; k < order; ++k) {
    for (int i = 0; i < Reuse; ++i) {
      for (int j = 0; j < Reuse; ++j) sums[i][j] += left[i * order + k] * right[k * order + j * tile_side];
    }
  }
  TOC(products, cutictoc::tie(sums));
  for (int i = 0; i < Reuse; ++i) {
    for (int j = 0; j < Reuse; ++j) to[(row + i) * order + column + j * tile_side] = sums[i][j];
  }
}

int main(int argc, char** argv) {
  float* from = nullptr;
  float* to = nullptr;
  if (cudaMalloc(&from, sizeof(float) * elements) != cudaSuccess) return 1;
  if (cudaMalloc(&to, sizeof(float) * elements) != cudaSuccess) return 1;
  cudaMemset(from, 0, sizeof(float) * elements);
  const auto chosen = [&](const char* name) { return argc < 2 || std::strcmp(argv[1], name) == 0; };
  const dim3 block(tile_side, tile_rows);
  const dim3 tiles(side / tile_side, side / tile_side);
  if (chosen("scatter")) scatter<<<dim3(side / tile_side, side / tile_rows), block>>>(from, to);
  if (chosen("tiled")) tiled<0><<<tiles, block>>>(from, to);
  if (chosen("tiled")) tiled<1><<<tiles, block>>>(from, to);
  if (chosen("histogram")) histogram<<<132, 256>>>(reinterpret_cast<unsigned*>(from), reinterpret_cast<unsigned*>(to));
  if (chosen("uneven")) uneven<<<1056, 256>>>(to, 1024);
  if (chosen("tree")) tree<<<32768, 256>>>(to);
  if (chosen("square")) square<1><<<dim3(order / tile_side, order / tile_rows), block>>>(from, to);
  if (chosen("square")) square<2><<<dim3(order / tile_side / 2, order / tile_rows / 2), block>>>(from, to);
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
