// One use of each macro, in a loop. The barriers show test_sass.py where that use begins and ends.
#include <cutictoc/cutictoc.cuh>

#define HOT_KERNEL(name, ...)                                   \
  extern "C" __global__ void name(unsigned* data, int passes) { \
    TICTOC_KERNEL();                                            \
    unsigned x = threadIdx.x;                                   \
    _Pragma("unroll 1") for (int i = 0; i < passes; ++i) {      \
      __syncthreads();                                          \
      {__VA_ARGS__};                                            \
      __syncthreads();                                          \
      x = x * x + 1;                                            \
    }                                                           \
    data[threadIdx.x] = x;                                      \
  }

static __device__ __forceinline__ void use(cutictoc::cursor cursor) {
  TICTOC_USE(cursor);
  TIC(a);
  TOC(a);
}

HOT_KERNEL(region, TIC(a); TOC(a);)
HOT_KERNEL(with_value, TIC(a); TOC(a, cutictoc::value(i));)
HOT_KERNEL(tied, TIC(a, cutictoc::tie(x)); x *= x; TOC(a, cutictoc::tie(x));)
HOT_KERNEL(scope, TICTOC_SCOPE(a);)
HOT_KERNEL(mark, TICTOC_MARK(a);)
HOT_KERNEL(token, cutictoc::token t = TICTOC_START(a); TICTOC_END(t);)
HOT_KERNEL(through_cursor, use(TICTOC_CURSOR());)
HOT_KERNEL(lap, TICTOC_LAP(a);)
HOT_KERNEL(around_a_barrier, TIC(a); __syncthreads(); TOC(a);)
HOT_KERNEL(bare_around_a_barrier, TICTOC_BARE(); TIC(a); __syncthreads(); TOC(a);)
