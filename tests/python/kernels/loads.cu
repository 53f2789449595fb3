// Kernels for test_load_waits.py, which differ in where the wait for a load falls. They are compiled and never run.
#include <cutictoc/cutictoc.cuh>

using cutictoc::tie;

namespace demo {

template <int Bins>
__global__ void histogram(const unsigned* in, unsigned* bins, int n) {
  TICTOC_KERNEL();
  for (int i = static_cast<int>(threadIdx.x); i < n; i += 256) {
    TIC(load);
    const unsigned value = in[i];  // The load that is waited for.
    TOC(load);
    TIC(atomics);
    atomicAdd(&bins[value % Bins], 1U);
    TOC(atomics);
  }
}
template __global__ void histogram<64>(const unsigned*, unsigned*, int);
template __global__ void histogram<256>(const unsigned*, unsigned*, int);

}  // namespace demo

__global__ void tied(const unsigned* in, unsigned* bins) {
  TICTOC_KERNEL();
  TIC(load);
  unsigned value = in[threadIdx.x];
  TOC(load, tie(value));
  TIC(atomics);
  atomicAdd(&bins[value % 64], 1U);
  TOC(atomics);
}

__global__ void prefetching(const unsigned* in, unsigned* bins, float x) {
  TICTOC_KERNEL();
  TIC(load);
  const unsigned value = __ldcv(in + threadIdx.x);
  TOC(load, tie(x));
#pragma unroll
  for (int i = 0; i < 200; ++i) x = fmaf(x, x, 0.25F);
  TIC(atomics, tie(x));
  atomicAdd(&bins[value % 64], __float_as_uint(x));
  TOC(atomics);
}
