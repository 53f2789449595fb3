"""Matching launches to another tool's kernels. The times are made up; test_overlay.py has real ones."""

import numpy as np
import pytest

from cutictoc._views.overlay.alignment import Spans, align


def run(seed, count=300, gap=lambda random, count: random.uniform(2e3, 40e3, count), length=8e3):
    """Kernels, and the launches inside them, on one clock."""
    random = np.random.default_rng(seed)
    lengths = length + random.uniform(0, 200, count)
    end = 5e9 + np.cumsum(gap(random, count) + lengths)
    kernels = Spans(["void ns::(anonymous namespace)::step<float, 4>(float*, int)"] * count, end - lengths, end)
    return Spans(["step"] * count, kernels.start + random.normal(400, 30, count), end - 900), kernels


def on_another_clock(spans, offset, ppm=0):
    return spans._replace(
        **{key: (getattr(spans, key) - 5e9) * (1 + ppm / 1e6) + 5e9 + offset for key in ("start", "end")}
    )


def part(spans, rows):
    return Spans(np.array(spans.names)[rows].tolist(), spans.start[rows], spans.end[rows])


def joined(*several):
    names, start, end = (np.concatenate(column) for column in zip(*(each[:3] for each in several), strict=True))
    return Spans(names.tolist(), start, end)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("offset", [0, -7e3, 300e3, -2e6])
@pytest.mark.parametrize("gap", ["irregular", "steady"])
def test_an_offset_of_many_launches_is_found(seed, offset, gap):
    gaps = {"gap": lambda random, count: random.normal(1500, 60, count)} if gap == "steady" else {}
    launches, kernels = run(seed, **gaps)
    found = align(launches, on_another_clock(kernels, offset))
    assert found.kernel.tolist() == list(range(300))
    assert found.misfit.max() == 0
    assert found.raw_misfit.max() == pytest.approx(abs(offset), abs=1000)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("ppm", [-40, 3, 200])
def test_drift_is_followed_across_pauses(seed, ppm):
    launches, kernels = run(
        seed, gap=lambda random, count: np.where(np.arange(count) % 30, random.uniform(2e3, 4e3, count), 1e9)
    )
    found = align(launches, on_another_clock(kernels, 30e3, ppm))
    assert found.kernel.tolist() == list(range(300))
    assert found.misfit.max() < 100
    assert found.line.drift * 1e6 == pytest.approx(ppm, abs=0.3)


@pytest.mark.parametrize("seed", range(4))
def test_either_side_may_hold_only_a_part(seed):
    launches, kernels = run(seed, count=3000)
    kernels = on_another_clock(kernels, -120e3)
    found = align(launches, part(kernels, slice(1000, 1040)))
    assert found.kernel.tolist() == [-1] * 1000 + list(range(40)) + [-1] * 1960
    sampled = np.sort(np.random.default_rng(seed).choice(3000, 25, replace=False))
    assert align(part(launches, sampled), kernels).kernel.tolist() == sampled.tolist()


def test_a_launch_named_after_a_device_function_is_found_by_time():
    launches, kernels = run(0)
    lambdas = kernels._replace(
        names=["void at::each<f()::{lambda()#1}::operator()() const>(int)"] * 300,
        start=kernels.end + 300,
        end=kernels.end + 1500,
    )
    found = align(launches._replace(names=["operator()"] * 300), on_another_clock(joined(kernels, lambdas), 90e3))
    assert found.kernel.tolist() == list(range(300))


def test_kernels_of_one_name_on_several_streams_are_told_apart():
    launches, kernels = (joined(*side) for side in zip(*(run(seed, length=50e3) for seed in range(3)), strict=True))
    found = align(launches, on_another_clock(kernels, 25e3))
    assert np.mean(found.kernel == np.arange(900)) > 0.98
    assert found.misfit.max() < 1000


def test_launches_much_shorter_than_their_kernels_stay_where_the_host_clocks_put_them():
    launches, kernels = run(0, length=400e3)
    start = kernels.start + np.random.default_rng(1).uniform(50e3, 300e3, 300)
    found = align(launches._replace(start=start, end=start + 20e3), on_another_clock(kernels, 6e3))
    assert found.kernel.tolist() == list(range(300))
    assert np.abs(found.line.at(start)).max() < 10


def test_one_launch_that_does_not_fit_is_not_moved_to_fit():
    launches, kernels = run(0, length=60e3)
    launches.start[100] += 12e3
    launches.end[100] += 12e3
    found = align(launches, kernels)
    assert found.misfit[100] == pytest.approx(11.1e3, abs=500)
    assert np.delete(found.misfit, 100).max() == 0


def test_a_single_launch_takes_the_nearest_kernel():
    launches, kernels = run(0)
    found = align(part(launches, [150]), on_another_clock(kernels, 3e3))
    assert (found.kernel.tolist(), found.line.drift) == ([150], 0)
