"""Profiles a kernel that is written in CuTe DSL. Needs nvidia-cutlass-dsl and CuPy."""

import cupy
import cutlass
from cutlass import cute
from cutlass.cute.runtime import from_dlpack

import cutictoc
from cutictoc.cute import tic, toc

BLOCKS, THREADS, STEPS = 64, 128, 100


@cute.kernel
def relax(values: cute.Tensor, steps: cutlass.Int32):
    i = cute.arch.block_idx()[0] * THREADS + cute.arch.thread_idx()[0]
    for _ in cutlass.range(steps):
        tic("update")
        values[i] = values[i] * 0.5 + 1.0
        toc("update")
        tic("barrier")
        cute.arch.barrier()
        toc("barrier")


@cute.jit
def launch(values: cute.Tensor, steps: cutlass.Int32):
    relax(values, steps).launch(grid=(BLOCKS, 1, 1), block=(THREADS, 1, 1))


def main() -> None:
    values = cupy.zeros(BLOCKS * THREADS, cupy.float32)
    compiled = cute.compile(launch, from_dlpack(values), cutlass.Int32(STEPS))
    with cutictoc.Profiler() as profiler:
        compiled(from_dlpack(values), cutlass.Int32(STEPS))
    print(profiler.collect().summary())


if __name__ == "__main__":
    main()
