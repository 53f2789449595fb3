"""Recording on a GPU from PyTorch, CuPy and cuda-python. Each test skips if it lacks the GPU or its package."""

import ctypes
import gc
import json
import os
import signal
import threading
import time
import weakref
from contextlib import suppress

import numpy as np
import pytest

import cutictoc
from gpus import example, needed, require_gpu
from toolchain import run, tool

SOURCE = r"""
#include <cutictoc/cutictoc.cuh>
extern "C" __global__ void steps(int count) {
  TICTOC_KERNEL();
  for (int i = 0; i < count; ++i) {
    TIC(step);
    __nanosleep(500);
    TOC(step, cutictoc::value(i));
  }
}
extern "C" __global__ void swapping(int count) {
  TICTOC_KERNEL();
  for (int i = 0; i < count; ++i) {
    const bool late = i >= count - count / 10;
    for (const long long start = clock64(); clock64() - start < (late ? 1000 : 9000);) {}
    TICTOC_LAP(first);
    for (const long long start = clock64(); clock64() - start < (late ? 9000 : 1000);) {}
    TICTOC_LAP(second);
  }
}
extern "C" __global__ void held(volatile int* released) {
  TICTOC_KERNEL();
  TICTOC_MARK(arrived);
  for (const long long start = clock64(); *released == 0 && clock64() - start < 6000000000LL;) {}
}
"""


@pytest.fixture(scope="module", autouse=True)
def gpu():
    require_gpu()


@pytest.fixture(scope="module")
def cupy():
    return needed("cupy")


@pytest.fixture(scope="module")
def torch():
    return needed("torch")


@pytest.fixture(scope="module")
def options():
    return ("-std=c++17", f"-I{cutictoc.get_include()}")


@pytest.fixture(scope="module")
def module(cupy, options):
    return cupy.RawModule(code=SOURCE, options=options)


@pytest.fixture(scope="module")
def steps(module):
    kernel = module.get_function("steps")
    return lambda count, blocks=2: kernel((blocks,), (32,), (np.int32(count),))


@pytest.fixture(scope="module")
def softmax(torch):
    extension = example("pytorch_extension")
    extension.build()
    return extension


def test_the_cupy_example(cupy):
    capture = example("cupy_kernel").record()
    assert {row.region: row.duration.count for row in capture.summary().rows} == {"count": 1024, "publish": 1024}
    assert [launch.kernel for launch in capture.info.launches] == ["histogram"]


def test_the_pytorch_example(torch, softmax, tmp_path, capsys):
    softmax.main(tmp_path)
    printed = capsys.readouterr().out
    assert "192 samples from 1 launch" in printed
    assert "10 of 10 launches matched" in printed


def test_each_replay_of_a_pytorch_graph_is_a_launch_and_a_measure(torch, softmax):
    capture = softmax.in_a_graph(torch.randn(64, 4096, device="cuda"), replays=7)
    assert capture.statistics("launch")["count"].to_pylist() == [192] * 7
    assert [(row.label, row.calls, row.empty_calls) for row in capture.summary().measures] == [("replay", 7, 0)]


def test_a_graph_from_before_the_profiler_records(torch, softmax):
    x, graph = torch.randn(64, 4096, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        torch.ops.example.softmax(x)
    with cutictoc.Profiler() as profiler, profiler.measure("replay"):
        graph.replay()
    assert len(profiler.collect().filter(launch="replay")) == 192


@pytest.mark.parametrize("given", ["nothing", "object", "raw", "cuda-python"])
@pytest.mark.parametrize("owner", ["torch", "cupy"])
def test_a_measure_times_the_stream_that_does_the_work(torch, cupy, softmax, module, steps, owner, given):
    x = torch.randn(64, 1 << 17, device="cuda")
    stream = torch.cuda.Stream() if owner == "torch" else cupy.cuda.Stream(non_blocking=True)
    raw = stream.cuda_stream if owner == "torch" else stream.ptr
    argument = {"object": stream, "raw": raw}.get(given)
    if given == "cuda-python":
        argument = needed("cuda.bindings.driver").CUstream(raw)
    with cutictoc.Profiler() as profiler:
        profiler.attach(module)
        with stream, profiler.measure("work", argument):
            torch.ops.example.softmax(x) if owner == "torch" else steps(500)
    [measure] = profiler.collect().info.measures
    assert 100e3 < measure.span_ns < measure.event_ns


def test_cupys_code_needs_no_attach_whenever_it_was_loaded(cupy, options, steps):
    steps(2)
    with cutictoc.Profiler() as profiler:
        steps(3)
        cupy.RawKernel(SOURCE + "// Another module.", "steps", options)((2,), (32,), (np.int32(4),))
    assert profiler.collect().statistics("launch")["count"].to_pylist() == [6, 8]


def test_cuda_pythons_code_needs_no_attach_and_may_be_unloaded():
    core, driver = needed("cuda.core"), needed("cuda.bindings.driver")
    device = core.Device()
    device.set_current()
    settings = core.ProgramOptions(std="c++17", arch=f"sm_{device.arch}", include_path=cutictoc.get_include())
    code = core.Program(SOURCE, "c++", settings).compile("cubin")
    with cutictoc.Profiler() as profiler:
        core.launch(device.default_stream, core.LaunchConfig(grid=2, block=32), code.get_kernel("steps"), np.int32(3))
        profiler.detach(code)
        core.launch(device.default_stream, core.LaunchConfig(grid=2, block=32), code.get_kernel("steps"), np.int32(9))
        _, loaded = driver.cuModuleLoadData(code.code)
        _, function = driver.cuModuleGetFunction(loaded, b"steps")
        driver.cuLaunchKernel(function, 2, 1, 1, 32, 1, 1, 0, 0, ((4,), (ctypes.c_int,)), 0)
        driver.cuModuleUnload(loaded)
    capture = profiler.collect()
    assert (capture.statistics("launch")["count"].to_pylist(), capture.info.regions) == ([6, 8], ["step"])


def test_only_launches_between_attach_and_detach_record(module, steps):
    with cutictoc.Profiler() as profiler:
        profiler.attach(module.get_function("steps"))
        profiler.attach(module)
        steps(3)
        profiler.detach(module)
        steps(4)
        profiler.attach(module.module.ptr, kind="module")
        steps(5)
    steps(6)
    assert profiler.collect().statistics("launch")["count"].to_pylist() == [6, 10]


def test_a_cubin_from_nvcc_records_if_it_is_attachable(cupy, options, tmp_path):
    (tmp_path / "steps.cu").write_text(SOURCE)
    run(tool("nvcc"), *options, "-DCUTICTOC_ATTACHABLE", "-arch=native", "-cubin", "steps.cu", cwd=tmp_path)
    cubin = cupy.RawModule(path=str(tmp_path / "steps.cubin"))
    with cutictoc.Profiler() as profiler:
        cubin.get_function("steps")((2,), (32,), (np.int32(3),))
    assert profiler.collect().statistics("value")["count"].to_pylist() == [2, 2, 2]


def test_code_with_no_probe_is_refused(cupy):
    with cutictoc.Profiler() as profiler, pytest.raises(cutictoc.UsageError, match="probe"):
        profiler.attach(cupy.RawKernel('extern "C" __global__ void plain() {}', "plain"))


def test_attached_code_lives_until_the_profiler_closes(options):
    core = needed("cuda.core")
    device = core.Device()
    device.set_current()
    settings = core.ProgramOptions(std="c++17", arch=f"sm_{device.arch}", include_path=cutictoc.get_include())
    code = core.Program(SOURCE, "c++", settings).compile("cubin")
    stream = device.create_stream()
    with cutictoc.Profiler() as profiler:
        profiler.attach(code)
        with profiler.measure("steps", stream):
            core.launch(stream, core.LaunchConfig(grid=2, block=32), code.get_kernel("steps"), np.int32(3))
        alive = weakref.ref(code)
        del code
        gc.collect()
        assert alive() is not None
    assert alive() is None
    assert len(profiler.collect().filter(launch="steps", region="step")) == 6


def test_sampling_options_reach_the_device(module, steps):
    with cutictoc.Profiler(blocks=[1, 5]) as profiler:
        profiler.attach(module)
        steps(3, blocks=8)
    assert sorted(set(profiler.collect().samples["block"].to_pylist())) == [1, 5]


def test_attached_code_streams(module, steps, tmp_path):
    with cutictoc.Profiler(streaming=tmp_path / "run.arrows") as profiler:
        profiler.attach(module)
        for _ in range(100):
            steps(10)
    assert len(cutictoc.load(tmp_path / "run.arrows")) == profiler.summary().rows[0].duration.count == 2000


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("totals_only", [False, True])
def test_a_file_has_true_totals_though_it_lacks_samples(cupy, options, tmp_path, streaming, totals_only):
    path, warps, count = tmp_path / "run.arrows", 256, 5000
    code = cupy.RawModule(code=SOURCE, options=options + ("-DCUTICTOC_TOTALS_ONLY",) * totals_only)
    with cutictoc.Profiler(bytes=1 << 20, **({"streaming": path} if streaming else {})) as profiler:
        profiler.attach(code)
        code.get_function("swapping")((warps,), (32,), (np.int32(count),))
    if not streaming:
        profiler.collect().save(path)

    capture = cutictoc.load(path)
    assert capture.totals["count"].to_pylist() == [warps * count] * 2
    assert len(capture) == 0 if totals_only else len(capture) < 2 * warps * count
    for summary in (capture.summary(), cutictoc.summary(path)):
        assert {row.region: row.share for row in summary.rows} == pytest.approx(
            {"first": 0.82, "second": 0.18}, abs=0.02
        )
        assert [(row.duration.count, row.lanes) for row in summary.rows] == [(warps * count, 32)] * 2
        assert sum(row.samples for row in summary.rows) == len(capture)


@pytest.mark.parametrize("one_block_in", [0, 1])
def test_a_large_grid_of_short_warps_is_drawn_unless_every_block_is_asked_for(module, steps, one_block_in):
    blocks = 400_000
    with cutictoc.Profiler(one_block_in=one_block_in) as profiler:
        profiler.attach(module)
        steps(1, blocks=blocks)
    capture = profiler.collect()
    [launch], [row] = capture.info.launches, capture.summary().rows
    assert (launch.one_block_in == 1) == (one_block_in == 1), launch
    assert row.estimated_count == pytest.approx(blocks, rel=0 if one_block_in else 0.05)
    assert len(capture) * launch.one_block_in == pytest.approx(blocks, rel=0 if one_block_in else 0.05)


@pytest.mark.parametrize("waiting_in", ["collect", "close"])
def test_a_snapshot_works_while_another_thread_waits_for_the_kernel(cupy, module, waiting_in):
    def look():
        try:
            time.sleep(0.1)
            seen.append(profiler.snapshot())
        finally:
            released[0] = 1

    seen, held = [], module.get_function("held")
    released = needed("cupyx").zeros_pinned(1, np.int32)
    with cutictoc.Profiler() as profiler:
        profiler.attach(module)
        held((2,), (32,), (np.uint64(released.ctypes.data),))
        thread = threading.Thread(target=look)
        thread.start()
        getattr(profiler, waiting_in)()
        thread.join()
    assert [len(capture.info.running) for capture in seen] == [2]


@pytest.mark.parametrize("streaming", [False, True])
def test_ctrl_c_ends_the_wait_for_a_stalled_kernel_and_keeps_its_regions(cupy, module, tmp_path, streaming):
    path, released = tmp_path / "run.arrows", needed("cupyx").zeros_pinned(1, np.int32)
    try:
        with pytest.raises(KeyboardInterrupt), cutictoc.Profiler(streaming=streaming and path) as profiler:
            profiler.attach(module)
            module.get_function("held")((2,), (32,), (np.uint64(released.ctypes.data),))
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        kept = cutictoc.load(path) if streaming else profiler.collect()
    finally:
        released[0] = 1
        cupy.cuda.runtime.deviceSynchronize()
    assert (len(kept), len(kept.info.running)) == (2, 2)
    # The profiler ends on another thread, now that the kernel has.
    for _ in range(100):
        with suppress(cutictoc.UsageError):
            return cutictoc.Profiler().close()
        time.sleep(0.05)
    pytest.fail("the interrupted profiler never ended")


def test_regions_lie_in_their_kernels_on_pytorchs_timeline(torch, softmax, tmp_path):
    x, graph = torch.randn(1, 2048, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(10):
            torch.ops.example.softmax(x)
    with cutictoc.Profiler() as profiler, torch.profiler.profile() as pytorch:
        for _ in range(5):
            for _ in range(10):
                torch.ops.example.softmax(x * 2)
            graph.replay()
            time.sleep(0.1)
        torch.cuda.synchronize()
    pytorch.export_chrome_trace(str(tmp_path / "pytorch.json.gz"))
    result = cutictoc.overlay(profiler.collect(), tmp_path / "pytorch.json.gz", tmp_path / "both.json")

    # One stream ran them all, so their order pairs them, whatever the matching found.
    events = sorted(json.loads((tmp_path / "both.json").read_text())["traceEvents"], key=lambda e: e.get("ts", 0))
    kernels = [e for e in events if e.get("cat") == "kernel" and e["name"].startswith("softmax_rows")]
    assert (len(kernels), result.fits[0].matched, result.notes) == (100, 100, [])
    for name in ("largest", "sum", "store"):
        for kernel, region in zip(kernels, (e for e in events if e["name"] == name), strict=True):
            assert kernel["ts"] - 5 <= region["ts"] <= region["ts"] + region["dur"] <= kernel["ts"] + kernel["dur"] + 5
