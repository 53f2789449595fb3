"""Kernel time beside warp time, and the findings on warps that hold up their block. The times are made up."""

import dataclasses

import numpy as np
import pytest
from pytest import approx

import captures
import cutictoc
from captures import with_info
from cutictoc._data.capture import columns_of


def of_rows(rows, **rest):
    """`rows` has a region, block, warp, start and duration each. Each block has an SM."""
    region, block, warp, start, duration = zip(*rows, strict=True)
    return captures.build(region, duration, block=block, sm=block, warp=warp, start_ns=start, **rest)


def serial_tail():
    rows = [("sum", block, warp, 0, 10e3) for block in range(4) for warp in range(8)]
    return of_rows(rows + [("finish", block, 0, 10e3, 10e3) for block in range(4)])


def barriers(late, *, name="sync", steps=10, blocks=4, seed=0):
    """In each step all warps work for about 1 µs, but the warp `late(block, step)` for 5."""
    random, rows = np.random.default_rng(seed), []
    for block in range(blocks):
        now = 0.0
        for step in range(steps):
            work = random.uniform(950, 1050, 8) * np.where(np.arange(8) == late(block, step), 5, 1)
            for warp, own in enumerate(work):
                rows += [("work", block, warp, now, own), (name, block, warp, now + own, work.max() + 60 - own)]
            now += work.max() + 60
    return of_rows(rows)


def times(capture, **options):
    return {each.region: (each.share, each.exposed) for each in cutictoc.report(capture, **options).kernel_times}


def found(capture, code):
    return [each for each in cutictoc.report(capture).findings if each.code == code]


def test_a_serial_tail_has_half_of_the_kernels_time_and_a_ninth_of_the_warps():
    report = cutictoc.report(serial_tail())
    assert {row.region: row.share for row in report.summary.rows} == approx({"sum": 8 / 9, "finish": 1 / 9})
    assert times(serial_tail()) == {"sum": approx((0.5, 0.5), abs=0.002), "finish": approx((0.5, 0.5), abs=0.002)}
    (finding,) = report.findings
    assert (finding.code, finding.region, finding.share) == ("serial_tail", "finish", approx(0.5))
    assert finding.figures == approx({"tail_ns": 10e3, "running_warps": 1})
    assert "of the kernel's time" in str(report)


def test_a_short_tail_counts_only_if_the_same_warp_makes_it():
    def last(warp_of):
        rows = [
            ("add", block, warp, 0, 2000 if warp == warp_of(block) else 1000)
            for block in range(16)
            for warp in range(8)
        ]
        return found(of_rows(rows), "serial_tail")

    assert (len(last(lambda block: 0)), last(lambda block: block % 8)) == (1, [])


def test_warps_that_live_on_in_no_region_make_no_tail():
    capture = serial_tail()
    (launch,) = capture.info.launches
    roles = [dataclasses.replace(launch.roles[0], lifetime_ns=32 * 20e3)]
    assert found(with_info(capture, launches=[dataclasses.replace(launch, roles=roles)]), "serial_tail") == []


def test_work_that_overlaps_other_work_is_told_from_work_that_does_not():
    """Two groups of warps take turns at a matmul of 570 ns, and half of the softmax lies beside the other's matmul."""
    rows = []
    for step in range(200):
        for warp, offset in ((0, 0), (1, 215)):
            start = 1000 * step + offset
            rows += [("matmul", 0, warp, start, 570), ("softmax", 0, warp, start + 570, 430)]
    assert times(of_rows(rows))["softmax"] == approx((0.43, 0.215), abs=0.01)


def test_a_wait_takes_kernel_time_only_while_no_warp_works():
    capture = barriers(lambda block, step: 3)
    assert times(capture)["sync"] == approx((0, 0.012), abs=0.01)
    renamed = barriers(lambda block, step: 3, name="meet")
    assert times(renamed)["meet"][0] > 0.6
    assert times(renamed, waits=["meet"])["meet"] == times(capture)["sync"]


@pytest.mark.parametrize("seed", range(4))
def test_kernel_times_agree_with_a_count_at_every_nanosecond(seed):
    random, rows = np.random.default_rng(seed), []
    innermost = np.full((3, 2, 4000), -1)  # by block, warp and time
    for block, warp in np.ndindex(3, 2):
        cuts = np.sort(random.choice(4000, 40, replace=False)).reshape(-1, 4)
        for begin, inner, inner_end, end in cuts.tolist():
            rows += [("outer", block, warp, begin, end - begin), ("inner", block, warp, inner, inner_end - inner)]
            innermost[block, warp, begin:end] = 0
            innermost[block, warp, inner:inner_end] = 1
    capture = of_rows(rows)
    (launch,) = capture.info.launches
    innermost = innermost[..., int(launch.start_ns) : int(launch.end_ns)]
    counts = np.array([(innermost == region).sum(axis=1) for region in (0, 1)])
    shares = (counts.sum(axis=1) / np.maximum(counts.sum(axis=(0, 1)), 1)).mean(axis=1)
    exposed = ((counts > 0) & (counts[::-1] == 0)).mean(axis=(1, 2))
    expected = {name: approx(each, abs=0.005) for name, *each in zip(("outer", "inner"), shares, exposed, strict=True)}
    assert {name: list(each) for name, each in times(capture).items()} == expected


def test_only_launches_with_all_their_samples_give_kernel_times():
    whole = captures.loop({"load": 1000, "math": 3000}, launches=4, noise=0)
    columns = columns_of(whole)
    lossy = captures.keeping(whole, (columns.launch > 0) | (columns.region == 0))
    assert times(lossy)["math"][0] == approx(0.75, abs=0.01)
    drawn = [dataclasses.replace(each, one_block_in=4) for each in whole.info.launches]
    assert times(with_info(whole, launches=drawn)) == {}


@pytest.mark.parametrize("name", ["sync", "meet"])
def test_a_warp_that_holds_up_every_barrier_is_named_whatever_the_region_is_called(name):
    (finding,) = found(barriers(lambda block, step: 3, name=name), "straggler")
    assert (finding.region, finding.figures) == ("work", {"warps": [3], "barrier": name})
    assert finding.share == approx(0.79, abs=0.02)
    assert finding.text.startswith(f"Warp 3 comes last to '{name}'")


def test_a_late_warp_that_differs_between_blocks_is_found_too():
    (finding,) = found(barriers(lambda block, step: block), "straggler")
    assert finding.figures["warps"] == []


@pytest.mark.parametrize(
    "capture",
    [
        barriers(lambda block, step: None),
        barriers(lambda block, step: step % 8, steps=16),
        barriers(lambda block, step: block % 8, steps=1, blocks=16),
    ],
    ids=["even", "in turn", "once by chance"],
)
def test_a_warp_that_is_merely_last_is_no_straggler(capture):
    assert found(capture, "straggler") == []


def with_grid(capture, blocks, **changes):
    launches = [dataclasses.replace(each, grid=[blocks, 1, 1], **changes) for each in capture.info.launches]
    return with_info(capture, launches=launches)


def test_a_grid_that_is_too_small_for_the_chip():
    capture = captures.loop(blocks=8, sms=8, gpu=captures.GPU, launches=2)
    (finding,) = cutictoc.report(with_grid(capture, 8)).findings
    assert (finding.code, finding.share) == ("small_grid", approx(124 / 132))
    assert "8 blocks leaves at least 124 of 132 SMs" in finding.text
    # Only 8 of many blocks recorded; the launches overlap; the launches are too short to gain.
    assert found(with_grid(capture, 1000), "small_grid") == []
    assert found(with_grid(capture, 8, start_ns=0, end_ns=60e3), "small_grid") == []
    assert found(with_grid(captures.loop(blocks=8, sms=8, gpu=captures.GPU, iterations=2), 8), "small_grid") == []
