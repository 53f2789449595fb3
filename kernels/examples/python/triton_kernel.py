"""Profiles a matrix product that is written in Triton. Needs triton and PyTorch."""

import triton
import triton.language as tl

import cutictoc
import cutictoc.triton as tt

SIZE, TILE, DEPTH = 2048, 128, 64


@triton.jit
def product(a, b, c, size, tile: tl.constexpr, depth: tl.constexpr):
    rows = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    columns = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    inner = tl.arange(0, depth)
    total = tl.zeros((tile, tile), tl.float32)
    for k in range(0, size, depth):
        with tt.region("load"):
            left = tl.load(a + rows * size + k + inner[None, :])
            right = tl.load(b + (k + inner[:, None]) * size + columns)
        with tt.region("dot"):
            total = tl.dot(left, right, total)
    with tt.region("store"):
        tl.store(c + rows * size + columns, total.to(tl.float16))


def main() -> None:
    import torch

    a, b, c = (torch.randn(SIZE, SIZE, device="cuda", dtype=torch.float16) for _ in range(3))

    def launch() -> None:
        product[SIZE // TILE, SIZE // TILE](a, b, c, SIZE, TILE, DEPTH, num_warps=8)

    with cutictoc.Profiler() as profiler:
        launch()
        print(profiler.collect().summary())
        print(*profiler.kernels, f"The probes slow it by {profiler.slowdown(launch):.1%}.", sep="\n")


if __name__ == "__main__":
    main()
