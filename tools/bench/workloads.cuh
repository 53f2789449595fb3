// The kernels on which a probe's cost is measured. They are written once, and
// compiled with no probe, with ours and with a peer's. Define these, then include this file inside a namespace:
//   PROBE_BEGIN(), PROBE_TIC(name), PROBE_TOC(name), and PROBE_ARGUMENT, the type of each kernel's last parameter.

/// A loop of 32 dependent FMAs. The first thread reports the cycles that it took.
__global__ void __launch_bounds__(256)
    chain(float* out, long long* cycles, int iterations, float factor, [[maybe_unused]] PROBE_ARGUMENT probe) {
  PROBE_BEGIN();
  auto x = static_cast<float>(threadIdx.x);
  const long long begin = clock64();
#pragma unroll 1
  for (int i = 0; i < iterations; ++i) {
    PROBE_TIC(math);
#pragma unroll
    for (int k = 0; k < 32; ++k) asm volatile("fma.rn.f32 %0, %0, %1, %1;" : "+f"(x) : "f"(factor));
    PROBE_TOC(math);
  }
  const long long end = clock64();
  out[blockIdx.x * blockDim.x + threadIdx.x] = x;
  if (threadIdx.x == 0 && blockIdx.x == 0) *cycles = end - begin;
}

/// C = A B with 128 x 128 x 16 tiles and 8 x 8 results a thread; two regions a k-step.
__global__ void __launch_bounds__(256) sgemm(const float* __restrict__ a, const float* __restrict__ b, float* c, int n,
                                             [[maybe_unused]] PROBE_ARGUMENT probe) {
  __shared__ float a_tile[16][132];
  __shared__ float b_tile[16][128];
  PROBE_BEGIN();
  const int column = blockIdx.x % (n / 128) * 128;
  const int row = blockIdx.x / (n / 128) * 128;
  const int tx = threadIdx.x % 16 * 4;
  const int ty = threadIdx.x / 16 * 4;
  float sum[8][8] = {};
  for (int step = 0; step < n; step += 16) {
    PROBE_TIC(load);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int i = threadIdx.x + half * 256;
      const float4 v = *reinterpret_cast<const float4*>(&a[(row + i / 4) * n + step + i % 4 * 4]);
      a_tile[i % 4 * 4][i / 4] = v.x;
      a_tile[i % 4 * 4 + 1][i / 4] = v.y;
      a_tile[i % 4 * 4 + 2][i / 4] = v.z;
      a_tile[i % 4 * 4 + 3][i / 4] = v.w;
      *reinterpret_cast<float4*>(&b_tile[i / 32][i % 32 * 4]) =
          *reinterpret_cast<const float4*>(&b[(step + i / 32) * n + column + i % 32 * 4]);
    }
    __syncthreads();
    PROBE_TOC(load);
    PROBE_TIC(math);
#pragma unroll
    for (int k = 0; k < 16; ++k) {
      alignas(16) float left[8];
      alignas(16) float right[8];
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        reinterpret_cast<float4*>(left)[half] = *reinterpret_cast<float4*>(&a_tile[k][half * 64 + ty]);
        reinterpret_cast<float4*>(right)[half] = *reinterpret_cast<float4*>(&b_tile[k][half * 64 + tx]);
      }
#pragma unroll
      for (int i = 0; i < 64; ++i) sum[i / 8][i % 8] += left[i / 8] * right[i % 8];
    }
    __syncthreads();
    PROBE_TOC(math);
  }
#pragma unroll
  for (int i = 0; i < 8; ++i) {
#pragma unroll
    for (int j = 0; j < 8; ++j) c[(row + i / 4 * 64 + ty + i % 4) * n + column + j / 4 * 64 + tx + j % 4] = sum[i][j];
  }
}

/// c = a + 2 b over a grid-stride loop; one region an element.
__global__ void __launch_bounds__(256) triad(const float4* __restrict__ a, const float4* __restrict__ b, float4* c,
                                             int n, [[maybe_unused]] PROBE_ARGUMENT probe) {
  PROBE_BEGIN();
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) {
    PROBE_TIC(load);
    const float4 x = a[i];
    const float4 y = b[i];
    c[i] = make_float4(x.x + 2 * y.x, x.y + 2 * y.y, x.z + 2 * y.z, x.w + 2 * y.w);
    PROBE_TOC(load);
  }
}

/// Each warp doubles 512 bytes in one region, and exits.
__global__ void __launch_bounds__(256)
    short_blocks(const float4* __restrict__ a, float4* c, [[maybe_unused]] PROBE_ARGUMENT probe) {
  PROBE_BEGIN();
  PROBE_TIC(load);
  const int i = blockIdx.x * 256 + threadIdx.x;
  const float4 x = a[i];
  c[i] = make_float4(2 * x.x, 2 * x.y, 2 * x.z, 2 * x.w);
  PROBE_TOC(load);
}

// The warps of the next three live for a microsecond or so, have two regions, and are bound by instruction issue.

/// Transposes a 4096 x 4096 matrix in tiles of 32 x 32. A block has 32 x 16 threads.
__global__ void transpose(const float* from, float* to, [[maybe_unused]] PROBE_ARGUMENT probe) {
  constexpr unsigned side = 4096;
  __shared__ float tile[32][33];
  PROBE_BEGIN();
  const unsigned x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
  PROBE_TIC(load);
  for (unsigned half = 0; half < 32; half += 16)
    tile[threadIdx.y + half][x] = from[(top + threadIdx.y + half) * side + left + x];
  __syncthreads();
  PROBE_TOC(load);
  PROBE_TIC(math);
  for (unsigned half = 0; half < 32; half += 16)
    to[(left + threadIdx.y + half) * side + top + x] = tile[x][threadIdx.y + half];
  PROBE_TOC(math);
}

/// Each block adds up 256 numbers, in halving steps through shared memory.
__global__ void tree_sum(const float* from, float* sums, [[maybe_unused]] PROBE_ARGUMENT probe) {
  __shared__ float partial[256];
  PROBE_BEGIN();
  PROBE_TIC(load);
  partial[threadIdx.x] = from[blockIdx.x * 256 + threadIdx.x];
  __syncthreads();
  PROBE_TOC(load);
  PROBE_TIC(math);
  for (unsigned width = blockDim.x / 2; width > 0; width /= 2) {
    if (threadIdx.x < width) partial[threadIdx.x] += partial[threadIdx.x + width];
    __syncthreads();
  }
  PROBE_TOC(math);
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

/// A matrix of 512 columns times its own first row. Each of a block's four warps takes one row.
__global__ void row_dot(const float* matrix, float* products, [[maybe_unused]] PROBE_ARGUMENT probe) {
  PROBE_BEGIN();
  const int row = blockIdx.x * 4 + threadIdx.x / 32;
  const auto* const vector = reinterpret_cast<const float4*>(matrix);
  const float4* const mine = vector + row * 128;
  float sum = 0;
  PROBE_TIC(load);
  for (int i = threadIdx.x % 32; i < 128; i += 32) {
    const float4 a = mine[i], b = vector[i];
    sum += a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
  }
  PROBE_TOC(load);
  PROBE_TIC(math);
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
  PROBE_TOC(math);
  if (threadIdx.x % 32 == 0) products[row] = sum;
}

#undef PROBE_BEGIN
#undef PROBE_TIC
#undef PROBE_TOC
