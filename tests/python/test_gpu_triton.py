"""Regions in Triton, Gluon and torch.compile, on a GPU."""

import gc
import weakref

import numpy as np
import pytest

import cutictoc
from gpus import counts, example, needed, require_gpu

SIZE = 1024


@pytest.fixture(scope="module")
def torch():
    require_gpu()
    torch = needed("torch")
    needed("triton").set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
    return torch


@pytest.fixture(scope="module")
def kernels(torch):
    return needed("kernels.triton_kernels")


@pytest.fixture
def x(torch):
    return torch.linspace(-1, 1, 4096, device="cuda")


def apply(kernel, x):
    y = x.new_empty(x.shape)
    kernel[(len(x) // 512,)](x, y, len(x), 512)
    return y


def test_the_example(torch, capsys):
    example("triton_kernel").main()
    assert "product without and with probes" in capsys.readouterr().out


def test_regions_read_the_times_that_the_gpus_timer_gives(torch, kernels):
    out = torch.zeros(128, dtype=torch.int32, device="cuda")
    with cutictoc.Profiler() as profiler:
        kernels.known_times[(1,)](out, 50)
    capture = profiler.collect()
    assert counts(capture) == dict.fromkeys(["outer", "long", "first warp", "barrier"], 200)

    def microseconds(region, warp):
        return np.median(capture.filter(region=region, warp=warp).samples["duration_ns"]) / 1000

    assert microseconds("long", 1) == pytest.approx(20, abs=0.4)
    assert microseconds("outer", 1) == pytest.approx(30, abs=1)
    assert [microseconds(region, 0) for region in ("first warp", "barrier")] == pytest.approx([10, 0], abs=0.4)
    assert [microseconds(region, 1) for region in ("first warp", "barrier")] == pytest.approx([0, 10], abs=0.4)


@pytest.mark.parametrize(("flatten", "specialise"), [(False, False), (True, False), (False, True)])
def test_regions_follow_a_pipelined_product_and_change_no_bit(torch, kernels, flatten, specialise):
    a, b = (torch.randn(SIZE, SIZE, device="cuda", dtype=torch.float16) for _ in range(2))
    plain, probed = torch.zeros_like(a), torch.zeros_like(a)
    kernels.product[(16,)](a, b, plain, SIZE, flatten, specialise, num_stages=3)
    with cutictoc.Profiler() as profiler:
        kernels.product[(16,)](a, b, probed, SIZE, flatten, specialise, num_stages=3)
    capture = profiler.collect()
    assert torch.equal(plain, probed)
    torch.testing.assert_close(plain, a @ b, rtol=1e-2, atol=0.5)
    tiles, warps = (SIZE // 128) ** 2, 8 if specialise else 4
    assert counts(capture)["dot"] == tiles * warps * (SIZE // 64 + flatten)  # There the last wait stands apart.
    roles = {row.role for row in capture.summary().rows}
    assert roles == ({"producer", "consumer"} if specialise else {""})
    assert len(capture.info.launches) == 1
    assert {note.code for note in capture.info.notes} <= {"local_memory"}
    assert len(capture) == sum(counts(capture).values())


def test_each_partition_of_gluon_has_its_role(torch, kernels, x):
    y, z = torch.zeros_like(x), torch.zeros_like(x)
    with cutictoc.Profiler() as profiler:
        kernels.partitions[(8,)](x, y, z, 10)
    rows = {(row.role, row.region): row.duration.count for row in profiler.collect().summary().rows}
    assert rows == {("adder", "add"): 8 * 4 * 10, ("multiplier", "multiply"): 8 * 10}
    assert torch.equal(z, x * 9)


def test_the_capture_has_the_source_and_a_kernel_is_plain_again_afterwards(torch, kernels, x):
    before = apply(kernels.with_helper, x)
    example("triton_kernel").main()  # Its copy is attached again, and its source must stay out of the capture.
    with cutictoc.Profiler() as profiler:
        assert torch.equal(apply(kernels.with_helper, x), before)
        apply(kernels.no_regions, x)
    apply(kernels.with_helper, x)
    capture = profiler.collect()
    assert counts(capture) == dict.fromkeys(["load", "caller", "helper"], 32)
    (kernel,) = profiler.kernels
    assert (kernel.name, kernel.reason) == ("with_helper", "")
    assert capture.info.launches[0].registers == kernel.probed.registers > kernel.plain.registers
    (source,) = capture.info.sources
    lines = source.text.split("\n")
    assert all(f'"{span.region}"' in lines[span.first_line - 1] for span in capture.info.line_spans)


def test_the_copies_of_kernels_keep_no_profiler_alive(torch, kernels, x):
    with cutictoc.Profiler() as profiler:
        kernels.partitions[(8,)](x, torch.zeros_like(x), torch.zeros_like(x), 11)
    assert len(profiler.collect()) > 0
    gone = weakref.ref(profiler)
    del profiler
    gc.collect()
    assert gone() is None


def test_a_region_with_no_instruction_gets_one_line_and_the_plain_kernel(torch, kernels, x, capsys):
    with cutictoc.Profiler() as profiler:
        for _ in range(2):
            assert torch.equal(apply(kernels.empty_region, x), x * 3)
    said = "cutictoc: empty_region gets no probes, because none of its regions holds an instruction\n"
    assert (capsys.readouterr().err, len(profiler.collect())) == (said, 0)


def test_autotuning_times_the_plain_kernels(torch, kernels, x):
    triton = needed("triton")
    configs = [triton.Config({"block": block}) for block in (256, 1024)]
    tuned = triton.autotune(configs, key=[])(kernels.with_helper)
    with cutictoc.Profiler() as profiler:
        tuned[lambda chosen: (len(x) // chosen["block"],)](x, torch.empty_like(x), len(x))
    assert (len(profiler.collect().info.launches), len(profiler.kernels)) == (1, 1)


def test_a_graph_records_under_the_profiler_that_it_was_captured_under_and_under_later_ones(torch, kernels, x):
    y, graph = torch.empty_like(x), torch.cuda.CUDAGraph()
    kernels.with_helper[(32,)](x, y, len(x), 128)
    with cutictoc.Profiler() as profiler:
        with torch.cuda.graph(graph):
            kernels.with_helper[(32,)](x, y, len(x), 128)
        for _ in range(3):
            graph.replay()
    assert len(profiler.collect().info.launches) == 3
    y.zero_()
    graph.replay()
    torch.testing.assert_close(y, x.exp() * 3)
    with cutictoc.Profiler() as later:
        graph.replay()
    assert counts(later.collect())["load"] == 128


def test_auto_gives_regions_to_the_chosen_kernels_that_have_none(torch, kernels, x):
    apply(kernels.no_regions, x)
    with cutictoc.Profiler(auto=True, kernel="^no_") as profiler:
        assert torch.equal(apply(kernels.no_regions, x), x * 3)
        apply(kernels.with_helper, x)
    capture = profiler.collect()
    assert [launch.kernel for launch in capture.info.launches] == ["no_regions"]
    assert all("triton_kernels.py:" in name for name in capture.info.regions)


def test_torch_compile_keeps_regions_and_its_own_kernels_get_some(torch, kernels, x):
    kernel = kernels.with_helper

    @torch.compile(fullgraph=True)
    def model(x):
        y = torch.empty_like(x)
        kernel[(8,)](x, y, 4096, 512)
        return torch.softmax(y.view(4, -1) + 1, 1)

    expected = model(x)
    with cutictoc.Profiler() as profiler:
        assert torch.equal(model(x), expected)
    assert counts(profiler.collect()) == dict.fromkeys(["load", "caller", "helper"], 32)
    with cutictoc.Profiler(auto=True) as profiler:
        assert torch.equal(model(x), expected)
    assert any("softmax" in launch.kernel for launch in profiler.collect().info.launches)
