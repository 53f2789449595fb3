"""Profiles a kernel that is written in Numba. Needs numba-cuda."""

import numpy as np
from numba import cuda

import cutictoc
from cutictoc.numba import tic, toc

BLOCKS, THREADS, STEPS = 64, 128, 100


@cuda.jit(lineinfo=True)
def relax(values, steps):
    i = cuda.grid(1)
    for _ in range(steps):
        tic("update")
        values[i] = values[i] * np.float32(0.5) + np.float32(1)
        toc("update")
        tic("barrier")
        cuda.syncthreads()
        toc("barrier")


def main() -> None:
    values = cuda.to_device(np.zeros(BLOCKS * THREADS, np.float32))
    with cutictoc.Profiler() as profiler:
        relax[BLOCKS, THREADS](values, STEPS)
    print(profiler.collect().summary())


if __name__ == "__main__":
    main()
