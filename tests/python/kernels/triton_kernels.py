"""Kernels in Triton and Gluon, for the tests that compile them and for those that run them."""

import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

import cutictoc.triton as tt
from cutictoc.triton import region as timed


@triton.jit
def spin(ns):
    """Waits by the GPU's own timer."""
    return tl.inline_asm_elementwise(
        "{.reg .b32 a, b; .reg .pred p; mov.u32 a, %globaltimer_lo; again: mov.u32 b, %globaltimer_lo;"
        "sub.u32 b, b, a; setp.lt.u32 p, b, $1; @p bra again; mov.u32 $0, b;}",
        "=r,r",
        [ns],
        tl.int32,
        is_pure=False,
        pack=1,
    )


@triton.jit
def known_times(out, passes):
    lane = tl.arange(0, 128)
    total = tl.zeros((128,), tl.int32)
    for _ in range(passes):
        with tt.region("outer"):
            with tt.region("long"):
                total += spin(lane * 0 + 20_000)
            with timed("first warp"):
                total += spin(tl.where(lane < 32, 10_000, 0))
            with tt.region("barrier"):
                tl.debug_barrier()
    tl.store(out + lane, total)


@triton.jit
def two_waits(out, passes, ns, long_pass, long_ns):
    """One pass of `second` is long."""
    lane = tl.arange(0, 32)
    total = tl.zeros((32,), tl.int32)
    for n in range(passes):
        with tt.region("first"):
            total += spin(lane * 0 + ns)
        with tt.region("second"):
            total += spin(lane * 0 + tl.where(n == long_pass, long_ns, 2 * ns).to(tl.int32))
    tl.store(out + lane, total)


@triton.jit
def scaled(x, by):
    with tt.region("helper"):
        grown = tl.exp(x)
    return grown * by


@triton.jit
def with_helper(x, y, size, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    with tt.region("load"):
        values = tl.load(x + at, at < size)
    with tt.region("caller"):
        tl.store(y + at, scaled(values, 3.0), at < size)


@triton.jit
def no_regions(x, y, size, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(y + at, tl.load(x + at, at < size) * 3.0, at < size)


@triton.jit
def empty_region(x, y, size, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    with tt.region("nothing"):
        pass
    tl.store(y + at, tl.load(x + at, at < size) * 3.0, at < size)


@triton.jit
def product(a, b, c, size, flatten: tl.constexpr, specialise: tl.constexpr):
    """A persistent kernel, whose tiles are 128 by 128."""
    left = tl.make_tensor_descriptor(a, [size, size], [size, 1], [128, 64])
    right = tl.make_tensor_descriptor(b, [size, size], [size, 1], [64, 128])
    result = tl.make_tensor_descriptor(c, [size, size], [size, 1], [128, 128])
    across = size // 128
    for tile in tl.range(
        tl.program_id(0), across * across, tl.num_programs(0), flatten=flatten, warp_specialize=specialise
    ):
        total = tl.zeros((128, 128), tl.float32)
        for k in range(0, size, 64):
            with tt.region("load"):
                x = left.load([tile // across * 128, k])
                y = right.load([k, tile % across * 128])
            with tt.region("dot"):
                total = tl.dot(x, y, total)
        with tt.region("store"):
            result.store([tile // across * 128, tile % across * 128], total.to(tl.float16))


@gluon.jit
def adder(x, y, passes):
    at = gl.program_id(0) * 512 + gl.arange(0, 512, layout=gl.BlockedLayout([4], [32], [4], [0]))
    for k in range(passes):
        with tt.region("add"):
            gl.atomic_add(y + at, gl.load(x + at) + k)


@gluon.jit
def multiplier(x, z, passes):
    at = gl.program_id(0) * 512 + gl.arange(0, 512, layout=gl.BlockedLayout([4], [32], [1], [0]))
    for k in range(passes):
        with tt.region("multiply"):
            gl.store(z + at, gl.load(x + at) * k)


@gluon.jit
def partitions(x, y, z, passes):
    gl.warp_specialize([(adder, (x, y, passes)), (multiplier, (x, z, passes))], [1], [56])
