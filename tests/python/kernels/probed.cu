// Kernels for test_check.py, each with one thing for `cutictoc check` to see. They are compiled and never run.
#include <cuda_pipeline_primitives.h>

#include <cutictoc/cutictoc.cuh>

using cutictoc::tie;

__device__ __forceinline__ float chain(float x) {
#pragma unroll
  for (int i = 0; i < 32; ++i) x = fmaf(x, x, 0.25F);
  return x;
}

extern "C" __global__ void tied(const float* in, float* out, int n) {
  TICTOC_KERNEL();
  float sum = 0;
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    const float* from = in + i * 32 + threadIdx.x;
    TIC(load, tie(from));
    float x = *from;
    TOC(load, tie(x));
    TIC(math, tie(x));
    x = chain(x);
    TOC(math, tie(x), cutictoc::value(i));
    sum += x;
  }
  out[threadIdx.x] = sum;
}

extern "C" __global__ void sunk(const float* in, float* out, float x) {
  TICTOC_KERNEL();
  TIC(math);
  x = chain(x);
  TOC(math);
  if (in[threadIdx.x] > 0) out[threadIdx.x] = x;
}

/// The compiler reuses the result from before the loop.
extern "C" __global__ void hoisted(float* out, float seed, int n) {
  TICTOC_KERNEL();
  out[n] = chain(seed);
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    TIC(math);
    const float x = chain(seed);
    TOC(math, tie(x));
    out[i] = x;
  }
}

extern "C" __global__ void untied_load(const float* in, float* out) {
  TICTOC_KERNEL();
  TIC(load);
  const float x = in[threadIdx.x];
  TOC(load);
  out[threadIdx.x] = x + 1;
}

extern "C" __global__ void bare(const float* in, float* out) {
  float x = in[threadIdx.x];
  TIC(math, tie(x));
  x = chain(x);
  TOC(math, tie(x));
  TIC(nothing);
  TOC(nothing);
  out[threadIdx.x] = x;
}

extern "C" __global__ void shapes(const float* in, float* out, int n) {
  TICTOC_KERNEL("worker");
  TICTOC_SCOPE(whole);
  float x = in[threadIdx.x];
  [[maybe_unused]] cutictoc::token flight;
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    TICTOC_END(flight, tie(x));
    TICTOC_MARK(turn);
    flight = TICTOC_START(across, tie(x));
    TIC(math, tie(x));
    x = chain(x);
    TOC(math, tie(x));
  }
  out[threadIdx.x] = x;
}

extern "C" __global__ void unrolled(float* out, float x) {
  TICTOC_KERNEL();
#pragma unroll
  for (int i = 0; i < 3; ++i) {
    TIC(math, tie(x));
    x = chain(x);
    TOC(math, tie(x));
  }
  out[threadIdx.x] = x;
}

extern "C" __global__ void integers(unsigned* data) {
  TICTOC_KERNEL();
  unsigned x = data[threadIdx.x];
  TIC(hash, tie(x));
#pragma unroll
  for (int i = 0; i < 3; ++i) x = (x ^ x >> 15) * 0x85EBCA6BU;
  TOC(hash, tie(x), cutictoc::value(x));
  data[threadIdx.x] = x;
}

extern "C" __global__ void copies(const float4* in, float4* out) {
  TICTOC_KERNEL();
  __shared__ float4 tile[64];
  TIC(issued);
  __pipeline_memcpy_async(tile + threadIdx.x, in + threadIdx.x, sizeof(float4));
  __pipeline_commit();
  TOC(issued);
  TIC(awaited);
  __pipeline_memcpy_async(tile + 32 + threadIdx.x, in + 32 + threadIdx.x, sizeof(float4));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  TOC(awaited);
  out[threadIdx.x] = tile[2 * threadIdx.x];
}

extern "C" __global__ void barriers(float* out) {
  TICTOC_KERNEL();
  __shared__ float tile[64];
  tile[threadIdx.x] = out[threadIdx.x];
  TIC(waiting);
  __syncthreads();
  TOC(waiting);
  tile[threadIdx.x ^ 32] += 1;
  __syncthreads();
  TIC(after);
  const float x = tile[threadIdx.x];
  TOC(after, tie(x));
  out[threadIdx.x] = x;
}

/// Needs nearly all of its 32 registers with no probe.
extern "C" __global__ void __maxnreg__(32) crowded(const float* in, float* out, int n) {
  TICTOC_KERNEL();
  constexpr int width = 22;
  float sums[width] = {};
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    TIC(step);
    const float x = in[i];
#pragma unroll
    for (int j = 0; j < width; ++j) sums[j] = fmaf(sums[j], x, static_cast<float>(j));
    TOC(step, tie(sums));
  }
#pragma unroll
  for (int j = 0; j < width; ++j) out[j * 1024 + threadIdx.x] = sums[j];
}

extern "C" __global__ void laps(const float* in, float* out, int n) {
  TICTOC_KERNEL();
  float x = in[threadIdx.x];
  TICTOC_LAP(load, tie(x));
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    out[i] = x;
    TICTOC_LAP(store);
    x = chain(x + in[i]);
    TICTOC_LAP(math, tie(x));
  }
}

extern "C" __global__ void nested(float* out, float x) {
  TICTOC_KERNEL();
  TIC(outer, tie(x));
  TICTOC_MARK(begun);
  TIC(inner, tie(x));
  x = chain(x);
  TOC(inner, tie(x));
  TOC(outer, tie(x));
  out[threadIdx.x] = x;
}

extern "C" __global__ void plain(float* out) { out[threadIdx.x] = 1; }
