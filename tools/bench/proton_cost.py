"""What a region of ours and one of Proton cost in Triton, on the loop of workloads.cuh. Needs a GPU and triton 3.6.

Triton compiles the loop, so compare its figure with no probe against that of probe_cost before comparing the rest.
"""

import statistics
import tempfile
from typing import Any
from unittest import mock

import torch
import triton
import triton.language as tl
import triton.profiler as proton
import triton.profiler.language as pl
from triton.profiler.hooks.instrumentation import InstrumentationHook

import cutictoc
import cutictoc.triton as tt

ITERATIONS = 1000
REPEATS = 31
MODES = [
    "buffer_size=8192",
    "buffer_size=8192:optimizations=clock32",
    "buffer_size=8192:optimizations=clock32,sched_stores",
    "buffer_size=8192:optimizations=clock32,time_shift",
]


@triton.jit
def read_clock():
    return tl.inline_asm_elementwise("mov.u64 $0, %clock64;", "=l", [], tl.int64, is_pure=False, pack=1)


@triton.jit
def chain(out, cycles, iterations, factor, threads: tl.constexpr):
    index = tl.arange(0, threads)
    x = index.to(tl.float32)
    begin = read_clock()
    for _ in range(iterations):
        pl.enter_scope("math")
        with tt.region("math"):
            for _k in tl.static_range(32):
                x = tl.inline_asm_elementwise(
                    "fma.rn.f32 $0, $1, $2, $2;", "=f,f,f", [x, factor], tl.float32, is_pure=False, pack=1
                )
        pl.exit_scope("math")
    end = read_clock()
    tl.store(out + tl.program_id(0) * threads + index, x)
    tl.store(cycles, end - begin)


def measure() -> tuple[float, float, Any]:
    """Cycles an iteration for the lone warp, milliseconds for the full chip, and the latter's kernel."""
    out = torch.empty(1056 * 256, device="cuda")
    cycles = torch.zeros(1, dtype=torch.int64, device="cuda")
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    lone, full = [], []
    for _ in range(REPEATS):
        chain[(1,)](out, cycles, ITERATIONS, 0.5, 32, num_warps=1)
        lone.append(cycles.item() / ITERATIONS)
        torch.cuda._sleep(2_000_000)  # Keeps the launch's own delay out of the events.
        start.record()
        kernel = chain[(1056,)](out, cycles, ITERATIONS, 0.5, 256, num_warps=8)
        stop.record()
        stop.synchronize()
        full.append(start.elapsed_time(stop))
    return statistics.median(lone), statistics.median(full), kernel


def main() -> None:
    pl.enable_semantic("triton")
    lone, full, kernel = measure()
    print(f"With no probe: {lone:.1f} cycles, {full:.3f} ms, {kernel.asm['sass'].count('FFMA')} FMAs in the code\n")
    print("| cutictoc | Lone warp | Full chip |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, watchdog in [
            ("Defaults", None),
            ("With a watchdog, and so no batches", (60, f"{folder}/hang.arrows")),
        ]:
            with cutictoc.Profiler(watchdog=watchdog):
                cycles, milliseconds, _ = measure()
            print(f"| {name} | {cycles - lone:.1f} cycles | {milliseconds / full - 1:.1%} |", flush=True)
    print("\n| Proton's mode | Lone warp | Full chip | Shared bytes | FMAs in the code |\n|---|---|---|---|---|")
    # These two decode on the host at each launch, which is no cost of the probe.
    with mock.patch.object(InstrumentationHook, "enter"), mock.patch.object(InstrumentationHook, "exit"):
        for mode in MODES:
            with tempfile.TemporaryDirectory() as folder:
                proton.start(f"{folder}/profile", backend="instrumentation", mode=f"default:{mode}")
                cycles, milliseconds, kernel = measure()
                proton.finalize()
            print(
                f"| {mode} | {cycles - lone:.1f} cycles | {milliseconds / full - 1:.1%} | {kernel.metadata.shared} "
                f"| {kernel.asm['sass'].count('FFMA')} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
