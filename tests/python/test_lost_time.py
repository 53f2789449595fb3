"""Time whose samples were not kept, or not drawn, is never taken for time in which nothing ran."""

import dataclasses
import json

import numpy as np
import pytest
from matplotlib.colors import to_hex

import captures
import cutictoc
from captures import keeping, with_info
from cutictoc._data.capture import columns_of, make_capture
from cutictoc._data.info import Losses
from cutictoc._views.plot.style import NOT_KEPT, PALETTE

WORK = {"load": 2000, "math": 6000}
RECORDED = ["healthy_waves", "healthy_nested", "healthy_pipeline", "healthy_values", "slow_block", "no_region"]


def loop(**options):
    return captures.loop(**{"regions": WORK, "blocks": 16, "sms": 8, "warps": 2, "noise": 0.02} | options)


def some_capture(seed):
    if seed % 2:
        return cutictoc.load(captures.DATA / "faults" / f"{RECORDED[seed // 2 % len(RECORDED)]}.arrows")
    makers = (
        lambda: loop(launches=6, seed=seed),
        lambda: captures.pipeline(load_ns=3000, math_ns=2900),
        lambda: loop(launches=6, scale=lambda rows: np.where((rows["launch"] == 5) & (rows["block"] == 15), 1.5, 1)),
        lambda: loop(scale=lambda rows: np.where(rows["iteration"] % 8 == 3, 4, 1)),
        lambda: captures.program((loop(launches=3), "a", "x"), (loop(launches=2), "a", "y"), (loop(), "b", None)),
    )
    return makers[seed // 2 % len(makers)]()


def some_rows(columns, random):
    """Yields the rows that are kept when samples go in each of the ways that rings, streams and filters know."""
    time = (columns.start_ns - columns.start_ns.min()) / np.ptp(columns.start_ns)
    yield random.random(len(time)) < random.uniform(0.2, 0.99)
    yield time > random.uniform(0.1, 0.9)
    yield time < random.uniform(0.3, 0.9)
    yield np.sin(time * random.uniform(10, 60) + columns.sm) > random.uniform(-0.9, 0.5)
    yield (columns.sm % 4 == 0) | (time < random.uniform(0.2, 0.8))
    yield (columns.duration_ns < 1.1 * np.median(columns.duration_ns)) | (random.random(len(time)) < 0.05)
    yield columns.region != random.choice(columns.region)


def faults(capture):
    return {(each.code, each.kernel.partition(" ")[0]) for each in cutictoc.report(capture).findings}


def totals(capture):
    table = capture.summary().table.group_by(["kernel", "role", "region"])
    sums = table.aggregate([("count", "sum"), ("sum_ns", "sum"), ("max_ns", "max")]).to_pylist()
    return {(*list(row.values())[:3], name): row[name] for row in sums for name in list(row)[3:]}


@pytest.mark.parametrize("seed", range(12))
def test_dropping_samples_never_creates_a_finding_nor_changes_a_total(seed):
    whole = keeping(some_capture(seed), True)
    found, exact = faults(whole), totals(whole)
    for way, rows in enumerate(some_rows(columns_of(whole), np.random.default_rng(seed))):
        lossy = keeping(whole, rows)
        # A stream knows its warps' whole lifetime, and a file of release 0.1.0 has no totals.
        streamed = with_info(lossy, launches=whole.info.launches)
        for capture in (lossy, streamed):
            assert totals(capture) == pytest.approx(exact), way
        for capture in (lossy, streamed, with_info(streamed, totals=[])):
            assert faults(capture) <= found, way


@pytest.mark.parametrize("filters", [{"region": "load"}, {"iteration": "0-3,12-"}, {"block": "0-8"}])
def test_a_filtered_capture_has_no_finding_for_what_the_filter_removed(filters):
    assert faults(keeping(loop(), True).filter(**filters)) == set()


def test_a_streamed_warp_that_lost_most_samples_is_not_in_no_region():
    whole = loop(blocks=1, warps=1, iterations=1000)
    iteration = columns_of(whole).iteration
    lossy = with_info(keeping(whole, iteration % 100 < 37), launches=whole.info.launches)
    assert faults(lossy) == set()
    assert lossy.summary().kernels[0].no_region[0].share < 0.02
    assert "Samples of 'kernel' are missing" in str(cutictoc.report(lossy))


@pytest.mark.parametrize("code", ["role_wait", "no_region", "too_short"])
def test_the_totals_still_prove_a_fault(code):
    whole = cutictoc.load(captures.DATA / "faults" / f"{code}.arrows")
    (exact,) = cutictoc.report(whole).findings
    (finding,) = cutictoc.report(keeping(whole, columns_of(whole).iteration % 8 < 2)).findings
    assert (finding.code, finding.region) == (code, exact.region)
    assert 0.4 * exact.share < finding.share < exact.share + 0.01


def test_whole_launches_still_prove_a_fault():
    whole = loop(launches=8, scale=lambda rows: np.where(rows["block"] == 15, 3, 1))
    assert faults(keeping(whole, columns_of(whole).launch >= 4)) == {("slow_block", "kernel")}


def test_self_time_is_unknown_where_inner_passes_may_be_lost():
    whole = captures.build(["inner", "inner", "outer"], [100, 100, 300], start_ns=[0, 100, 0])
    assert cutictoc.report(whole).groups["self_ns"].to_pylist() == [200, 100]
    assert cutictoc.report(keeping(whole, [False, True, True])).groups["self_ns"].to_pylist() == [None, None]


def colors_of(figure):
    image = figure.axes[-1].images[0].get_array()
    return {to_hex(color) for color in np.unique(image.reshape(-1, 3), axis=0)}


def a_quarter_kept():
    """One SM in four has samples, and most of those only early ones."""
    whole = loop(blocks=132, sms=132, warps=1)
    columns = columns_of(whole)
    return keeping(whole, (columns.sm % 4 == 0) & ((columns.sm < 44) | (columns.iteration < 8)))


def test_a_gemm_that_lost_most_samples_has_all_its_sms_and_none_is_idle():
    assert faults(a_quarter_kept()) == set()
    figure = cutictoc.plot(a_quarter_kept(), view="timeline")
    assert figure.axes[-1].get_ylim() == (131.5, -0.5)
    assert colors_of(figure) == {*PALETTE[:2], NOT_KEPT}
    assert "not kept, or idle" in [text.get_text() for text in figure.texts]


def test_blocks_that_were_not_drawn_are_not_idle():
    whole = loop(blocks=64)
    columns = columns_of(whole)
    launches = [dataclasses.replace(each, one_block_in=4) for each in whole.info.launches]
    drawn = make_capture(dataclasses.replace(whole.info, launches=launches), columns.take(columns.block < 17))
    assert faults(drawn) == set()
    assert colors_of(cutictoc.plot(drawn, view="timeline")) == {*PALETTE[:2], NOT_KEPT}


def test_a_timeline_has_only_the_colours_of_its_legend():
    dense = loop(regions={"a": 10, "b": 20, "c": 30}, iterations=1000)
    assert colors_of(cutictoc.plot(dense, view="timeline")) <= {*PALETTE[:3], "#ffffff"}


def test_a_trace_marks_the_launches_that_lack_samples(tmp_path):
    for capture, marks in ((a_quarter_kept(), 1), (keeping(loop(), True), 0)):
        events = json.loads(cutictoc.trace(capture, tmp_path / "a.json").path.read_text())["traceEvents"]
        assert sum(event["name"].startswith("samples not kept") for event in events) == marks


def test_diff_takes_no_duration_from_a_launch_that_lost_its_first_wave():
    whole = keeping(loop(launches=4), True)
    columns = columns_of(whole)
    lossy = keeping(whole, (columns.launch > 0) | (columns.block >= 8))
    first = dataclasses.replace(lossy.info.launches[0], start_ns=lossy.info.launches[0].end_ns / 2)
    (change,) = cutictoc.diff(whole, with_info(lossy, launches=[first, *lossy.info.launches[1:]])).kernels
    assert (change.verdict, change.after.launches) == ("same", 3)


def test_a_timer_that_overwrote_its_early_intervals_keeps_its_findings():
    capture = captures.frames(first=1000, period_ns=40_000)
    late = columns_of(capture).duration_ns * np.where(np.arange(len(capture)) % 100 == 0, 20, 1)
    info = dataclasses.replace(capture.info, devices=[dataclasses.replace(captures.GPU, losses=Losses(1000))])
    assert faults(make_capture(info, columns_of(capture)._replace(duration_ns=late))) == {("outliers", "")}
