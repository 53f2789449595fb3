// Every macro, in kernels that do real work. Each stands on a line of its own: the tests delete those lines to get
// the uninstrumented kernels, and rewrite them to the long names.
#include <cutictoc/cutictoc.cuh>

struct stage {
  float scale;
  cutictoc::cursor cursor;

  __device__ float operator()(float x) const {
    TICTOC_USE(cursor);
    TICTOC_SCOPE(scale);
    if (x < 0) return 0;
    return x * scale;
  }
};

template <class T>
__device__ T bare_square(T x) {
  TIC(square, cutictoc::tie(x));
  x *= x;
  TOC(square, cutictoc::tie(x), cutictoc::value(sizeof(T)));
  return x;
}

extern "C" __global__ void tiled(const float* __restrict__ a, const float* __restrict__ b, float* c, int n) {
  TICTOC_KERNEL();
  __shared__ float tile[64];
  float sum = 0;
  for (int k = 0; k < n; k += 64) {
    TIC(load);
    tile[threadIdx.x] = a[k + threadIdx.x];
    __syncthreads();
    TOC(load, cutictoc::value(k));
    TIC(math, cutictoc::tie(sum));
    for (int i = 0; i < 64; ++i) sum += tile[i] * b[k + i];
    TOC(math, cutictoc::tie(sum));
    __syncthreads();
    TICTOC_LAP(step, cutictoc::value(k));
  }
  c[threadIdx.x] = sum;
}

extern "C" __global__ void roles(float* data, int n) {
  if (threadIdx.x < 32) {
    TICTOC_KERNEL("producer");
    cutictoc::token copy;
    for (int i = 0; i < n; ++i) {
      TICTOC_END(copy);
      copy = TICTOC_START(copy, cutictoc::value(i));
      data[i] = data[i + n];
    }
    TICTOC_END(copy);
  } else {
    TICTOC_KERNEL_IF(blockIdx.x == 0, "consumer");
    const stage twice{
        2,
        TICTOC_CURSOR(),
    };
    TICTOC_MARK(ready);
    data[threadIdx.x] = twice(data[threadIdx.x]);
    TICTOC_MARK(done, cutictoc::value(n));
  }
}

extern "C" __global__ void bare(double* data) {
  TICTOC_KERNEL_IF(threadIdx.x < 64);
  const auto square = [](double x) {
    TICTOC_BARE();
    TICTOC_SCOPE(lambda);
    return bare_square(x);
  };
  data[threadIdx.x] = square(data[threadIdx.x]);
}
