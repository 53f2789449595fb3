"""Passes that are recorded in batches, against the GPU's own timer and the counts that a kernel must have."""

import sys
import time
from weakref import WeakKeyDictionary

import numpy as np
import pytest

import cutictoc
from cutictoc._languages import triton_launches
from cutictoc._ptx import paste
from gpus import counts, needed, require_gpu
from toolchain import ROOT, run

WARPS = 4


@pytest.fixture(params=["with a plain copy", "as for warp groups"])
def launch(request, monkeypatch):
    """Starts warps whose `first` lasts `ns`, and whose `second` lasts twice that.

    A block is one warp, which leaves it the registers for batches.
    """
    require_gpu()
    monkeypatch.setattr(triton_launches, "_copies", WeakKeyDictionary())
    if request.param == "as for warp groups":
        monkeypatch.setattr(paste, "_LONGEST_COPIED", 0)
    out = needed("torch").zeros(32, dtype=needed("torch").int32, device="cuda")
    kernel = needed("kernels.triton_kernels").two_waits

    def start(passes, ns=1000, warps=WARPS, long_pass=-1, long_ns=0):
        kernel[(warps,)](out, passes, ns, long_pass, long_ns, num_warps=1)

    return start


def column(capture, name, **choice):
    return capture.filter(**choice).samples[name].to_pylist()


def totals(capture):
    (total,) = capture.info.totals
    return {capture.info.regions[each.region]: each for each in total.regions}, total


@pytest.mark.parametrize("passes", [2, 15, 16, 17, 31, 32, 33, 1000])
def test_every_pass_has_its_sample_and_is_in_the_totals(launch, passes):
    with cutictoc.Profiler() as profiler:
        launch(passes, 3000)
    capture = profiler.collect()
    assert all(site.batched for site in capture.info.sites)
    regions, kernel = totals(capture)
    assert kernel.warps == WARPS
    for name, ns in [("first", 3000), ("second", 6000)]:
        assert column(capture, "iteration", region=name, block=2) == list(range(passes))
        durations = column(capture, "duration_ns", region=name)
        assert np.median(durations) == pytest.approx(ns, abs=400)
        assert (regions[name].count, regions[name].lanes) == (len(durations), 32 * WARPS * passes)
        assert [regions[name].total_ns, regions[name].max_ns] == pytest.approx([sum(durations), max(durations)], 0.02)
    assert kernel.estimated_lifetime_ns == pytest.approx(capture.info.launches[0].roles[0].lifetime_ns, 0.02)


@pytest.mark.parametrize("long_ns", [3_000_000, 3_900_000_000])
def test_a_long_pass_keeps_its_length_and_moves_no_other(launch, long_ns):
    """The longer one lasts over 2^32 cycles, while the passes before it wait in their lanes."""
    with cutictoc.Profiler() as profiler:
        launch(40, 5000, long_pass=20, long_ns=long_ns)
    capture = profiler.collect()
    expected = np.array([5000, 10_000] * 40)
    expected[41] = long_ns
    assert column(capture, "duration_ns", block=1) == pytest.approx(expected, rel=0.01, abs=1500)
    gaps = np.diff(column(capture, "start_ns", block=1))
    assert gaps == pytest.approx(expected[:-1], rel=0.01, abs=1500)
    second = totals(capture)[0]["second"]
    assert [second.total_ns, second.max_ns] == pytest.approx([WARPS * expected[1::2].sum(), long_ns], 0.02)


@pytest.mark.parametrize("keep", ["first", "latest"])
def test_a_full_ring_keeps_the_right_passes_and_the_totals_have_all(launch, keep):
    passes, warps = 5000, 512
    with cutictoc.Profiler(bytes=48 << 20, keep=keep) as profiler:
        launch(passes, 100, warps)
    capture = profiler.collect()
    assert counts(capture) == dict.fromkeys(["first", "second"], passes * warps)
    assert capture.info.devices[0].losses.overflowed == 2 * passes * warps - len(capture) > 0
    for block in (0, 77):
        kept = column(capture, "iteration", region="second", block=block)
        assert kept
        assert kept == list(range(len(kept)) if keep == "first" else range(passes - len(kept), passes))


def test_a_stream_has_every_pass_of_a_kernel_that_it_follows(launch, tmp_path):
    with cutictoc.Profiler(streaming=tmp_path / "run.arrows"):
        launch(20_000, 5000)
    capture = cutictoc.load(tmp_path / "run.arrows")
    assert counts(capture) == dict.fromkeys(["first", "second"], 20_000 * WARPS)
    assert column(capture, "iteration", region="first", block=1) == list(range(20_000))


def test_short_blocks_are_drawn_and_their_counts_scaled_up(launch):
    warps = 1_000_000
    with cutictoc.Profiler() as profiler:
        launch(3, 10, warps)
    capture = profiler.collect()
    assert capture.info.launches[0].one_block_in > 1
    assert totals(capture)[0]["first"].estimated_count == pytest.approx(3 * warps, 0.1)


def test_warps_that_the_rules_leave_out_record_nothing(launch):
    with cutictoc.Profiler(blocks=[2]) as profiler:
        launch(100)
    capture = profiler.collect()
    assert (column(capture, "block"), counts(capture)) == ([2] * 200, {"first": 100, "second": 100})


@pytest.mark.parametrize(("options", "batched"), [([], True), (["--watchdog", "60s"], False)])
def test_the_command_gives_batches_unless_it_looks_for_hangs(tmp_path, options, batched):
    require_gpu()
    needed("torch")
    script = (
        f"import sys, torch; sys.path.append({str(ROOT / 'tests' / 'python')!r}); import kernels.triton_kernels as k;"
        "k.two_waits[(4,)](torch.zeros(32, dtype=torch.int32, device='cuda'), 100, 1000, -1, 0, num_warps=1)"
    )
    run(
        sys.executable,
        "-m",
        "cutictoc",
        "run",
        "-o",
        tmp_path / "run.arrows",
        *options,
        "--",
        sys.executable,
        "-c",
        script,
    )
    capture = cutictoc.load(tmp_path / "run.arrows")
    assert {site.batched for site in capture.info.sites} == {batched}
    assert (counts(capture), len(capture)) == ({"first": 400, "second": 400}, 800)
    assert [source.path for source in capture.info.sources] == [str(ROOT / "tests/python/kernels/triton_kernels.py")]


def test_a_snapshot_names_no_stale_place_for_a_warp_that_is_stuck(launch):
    with cutictoc.Profiler() as profiler:
        launch(40, long_pass=20, long_ns=1_000_000_000)
        time.sleep(0.3)
        snapshot = profiler.snapshot()
    assert [(warp.site, warp.batched) for warp in snapshot.info.running] == [(None, True)] * WARPS
    assert "only a profiler with a watchdog can tell the place" in str(snapshot.summary())


def test_a_watchdog_finds_the_last_pass_of_a_warp_that_is_stuck(launch, tmp_path):
    with cutictoc.Profiler():  # The kernel has a copy with batches already.
        launch(3)
    with cutictoc.Profiler(watchdog=(0.2, tmp_path / "hang.arrows")):
        launch(3, long_pass=2, long_ns=1_500_000_000)
        time.sleep(1)
    hang = cutictoc.load(tmp_path / "hang.arrows")
    assert [hang.info.regions[hang.info.sites[warp.site].region] for warp in hang.info.running] == ["first"] * WARPS
    assert len(hang) == 5 * WARPS
