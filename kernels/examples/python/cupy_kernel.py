"""A histogram as a CuPy RawKernel, which NVRTC compiles at run time.

Usage: python cupy_kernel.py [CAPTURE.arrows]
"""

import sys

import cupy

import cutictoc

SOURCE = r"""
#include <cutictoc/cutictoc.cuh>

extern "C" __global__ void histogram(const unsigned char* bytes, int size, unsigned* totals) {
  __shared__ unsigned counts[256];
  TICTOC_KERNEL();
  counts[threadIdx.x] = 0;
  __syncthreads();

  TIC(count);
  for (int i = blockIdx.x * 256 + threadIdx.x; i < size; i += gridDim.x * 256) atomicAdd(&counts[bytes[i]], 1U);
  __syncthreads();
  TOC(count);

  TIC(publish);
  atomicAdd(&totals[threadIdx.x], counts[threadIdx.x]);
  TOC(publish);
}
"""
BLOCKS = 128


def record() -> cutictoc.Capture:
    histogram = cupy.RawKernel(SOURCE, "histogram", options=("-std=c++17", f"-I{cutictoc.get_include()}"))
    data = (cupy.arange(1 << 22) % 256).astype(cupy.uint8)
    totals = cupy.zeros(256, cupy.uint32)

    histogram.compile()
    with cutictoc.Profiler() as profiler, profiler.measure("histogram"):
        histogram((BLOCKS,), (256,), (data, cupy.int32(data.size), totals))

    assert totals.tolist() == [data.size // 256] * 256
    return profiler.collect()


if __name__ == "__main__":
    capture = record()
    print(capture.summary())
    if len(sys.argv) > 1:
        capture.save(sys.argv[1])
