"""Each finding on made-up times, where the right figures are known. test_recorded_faults.py has real ones."""

import dataclasses

import numpy as np
import pytest
from pytest import approx

import captures
import cutictoc
from cutictoc._analysis.kernel import _sort
from cutictoc._data.capture import make_capture
from cutictoc._data.info import Launch, RoleTime

WORK = {"load": 2000, "math": 6000}
LOAD, MATH = 0, 1


def loop(**options):
    return captures.loop(**{"regions": WORK, "blocks": 16, "sms": 16, "noise": 0.02} | options)


def only(capture, **options):
    (finding,) = cutictoc.report(capture, **options).findings
    return finding


def codes(capture, **options):
    return [finding.code for finding in cutictoc.report(capture, **options).findings]


def slow(where, factor, region=MATH):
    return lambda rows: np.where(where(rows) & (rows["region"] == region), factor, 1)


def slow_block():
    return loop(scale=slow(lambda rows: rows["block"] == 5, 3), launches=3)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"blocks": 64, "launches": 3},
        {"noise": 0.25, "iterations": 64},
        {"blocks": 1, "warps": 1, "iterations": 1},
        {"blocks": 16 * 20 + 1, "iterations": 2},
        {"value": lambda rows: (rows["iteration"] + rows["block"]) % 8, "noise": 0.2},
        {"value": lambda rows: rows["iteration"] + 16 * rows["block"], "noise": 0.2},
    ],
)
def test_a_healthy_kernel_gets_no_finding(options, seed):
    assert codes(loop(seed=seed, **options)) == []


def test_healthy_threads_timers_and_pipelines_get_no_finding():
    assert codes(captures.threads(WORK)) == []
    assert codes(captures.frames()) == []
    assert codes(captures.pipeline(iterations=64, load_ns=900, math_ns=900)) == []


def test_slow_block():
    finding = only(slow_block())
    assert (finding.code, finding.region, finding.file, finding.line) == ("slow_block", "math", "kernel.cu", 11)
    assert (finding.figures["blocks"], finding.figures["count"]) == ([5], 3)
    assert finding.stake_ns == approx(3 * 16 * 12_000, rel=0.08)


def test_a_slow_block_that_others_work_around_is_no_finding():
    capture = loop(blocks=64, iterations=4, scale=slow(lambda rows: rows["block"] == 0, 2))
    start = capture._columns.start_ns.copy()
    later = (capture._columns.sm == 0) & (capture._columns.block > 0)
    start[later] -= 24_000
    assert codes(make_capture(capture.info, capture._columns._replace(start_ns=start))) == []


def test_a_slow_block_names_its_value():
    capture = loop(scale=slow(lambda rows: rows["block"] == 5, 1.45), value=lambda rows: rows["block"])
    assert "with value 5 (attention)" in only(capture, value_names={5: "attention"}).text


def test_slow_thread():
    finding = only(captures.threads(WORK, scale=slow(lambda rows: rows["block"] == 2, 3)))
    assert "1 of 4 threads (thread 2)" in finding.text


def test_slow_sm():
    finding = only(loop(blocks=32, scale=slow(lambda rows: rows["sm"] == 3, 2)))
    assert (finding.code, finding.figures["sms"]) == ("slow_sm", [3])


def test_slow_value():
    def value(rows):
        return (rows["iteration"] + rows["block"]) % 8

    finding = only(
        loop(value=value, scale=slow(lambda rows: value(rows) == 3, 4)), value_names={("math", 3): "attention"}
    )
    assert (finding.code, finding.region, finding.figures["values"]) == ("slow_value", "math", [3])
    assert "value 3 (attention)" in finding.text
    assert finding.share == approx(18 / (8 * 8 + 18), rel=0.05)


def test_idle_tail():
    finding = only(loop(blocks=34))
    assert finding.code == "idle_tail"
    figures = dict(idle_sm_count=14, sm_count=16, block_count=34, wave=16, tail_ns=approx(128e3, 0.03), launch=0)
    assert finding.figures == figures
    assert finding.share == approx(14 / 16 / 3, rel=0.03)


def test_no_tail_is_claimed_where_only_some_blocks_recorded():
    assert codes(loop(blocks=34, block=lambda rows: 8 * rows["block"])) == []


def test_slow_start():
    finding = only(loop(scale=slow(lambda rows: rows["iteration"] < 2, 5, LOAD)))
    assert (finding.code, finding.region, finding.figures["iterations"]) == ("slow_start", "load", 2)
    assert finding.stake_ns == approx(16_000, rel=0.05)


@pytest.mark.parametrize(("slope", "word"), [(1, "slows"), (-0.5, "speeds up")])
def test_drift(slope, word):
    finding = only(loop(iterations=32, scale=lambda rows: 1 + slope * rows["region"] * rows["iteration"] / 32))
    assert (finding.code, finding.region) == ("drift", "math")
    assert word in finding.text


def test_outliers():
    rare = slow(lambda rows: rows["iteration"] == 10 + 7 * rows["block"], 30)
    finding = only(loop(iterations=128, scale=rare))
    assert (finding.code, finding.figures["count"]) == ("outliers", 64)
    assert finding.figures["iteration"] == 10 + 7 * finding.figures["block"]


def test_a_launch_with_more_work_has_no_outliers_but_its_own():
    def large(rows):
        return np.where(rows["launch"] == 7, 30, 1)

    assert codes(loop(launches=100, blocks=4, iterations=4, scale=large)) == []

    def with_stalls(rows):
        return large(rows) * np.where(
            (rows["launch"] == 7) & (rows["iteration"] == rows["block"] + 2 * rows["warp"]), 30, 1
        )

    findings = cutictoc.report(loop(launches=100, blocks=4, iterations=16, scale=with_stalls)).findings
    finding = next(each for each in findings if each.region == "math")
    assert (finding.code, finding.figures["count"], finding.figures["launch"]) == ("outliers", 16, 7)


def test_launches_of_few_passes_are_compared_with_those_of_their_shape():
    single = loop(launches=200, blocks=1, warps=1, iterations=1, scale=slow(lambda rows: rows["launch"] % 100 == 7, 30))
    assert "outliers" in codes(single)
    shaped = [
        dataclasses.replace(each, block=(1024 if each.id % 100 == 7 else 32, 1, 1)) for each in single.info.launches
    ]
    assert "outliers" not in codes(captures.with_info(single, launches=shaped))


def test_unknown_iterations_give_no_finding_over_time():
    assert codes(loop(scale=slow(lambda rows: rows["iteration"] < 2, 5), iteration=-1)) == []


def test_a_slow_clock_is_a_fact_of_the_summary_and_no_finding():
    report = cutictoc.report(loop(gpu=dataclasses.replace(captures.GPU, nominal_hz=1.98e9, measured_hz=1.2e9)))
    assert report.findings == []
    assert "throttled" in str(report)


def test_too_short():
    finding = only(loop(regions={"tiny": 20, "math": 100}))
    assert (finding.code, finding.region, finding.share) == ("too_short", "tiny", approx(13 / 120, rel=0.02))


@pytest.mark.parametrize(
    ("regions", "codes"), [({"tiny": 20, "math": 100}, []), ({"tiny": 8, "math": 40}, ["too_short"])]
)
def test_a_region_in_a_batch_is_too_short_only_beside_its_readings_of_the_clock(regions, codes):
    capture = loop(regions=regions)
    sites = [dataclasses.replace(site, batched=True) for site in capture.info.sites]
    assert [each.code for each in cutictoc.report(captures.with_info(capture, sites=sites)).findings] == codes


def test_no_region_between_regions():
    finding = only(captures.with_info(loop(regions=WORK | {"hidden": 8000}).filter(region="load,math"), thinned=False))
    assert (finding.code, finding.region, finding.share) == ("no_region", "math", approx(0.5, abs=0.02))


def test_no_region_around_the_only_region():
    launch = Launch(0, 0, "kernel", None, 0, 100e3, [RoleTime(0, 1, 100e3)])
    finding = only(captures.build("math", 10e3, start_ns=50e3, info={"launches": [launch]}))
    assert (finding.code, finding.share) == ("no_region", approx(0.9, abs=0.01))


def renamed(capture, names):
    regions = [names.get(name, name) for name in capture.info.regions]
    return make_capture(dataclasses.replace(capture.info, regions=regions), capture._columns)


@pytest.mark.parametrize("name", ["wait_full", "recv"])
def test_role_wait_whatever_the_region_is_called(name):
    capture = renamed(captures.pipeline(iterations=40, load_ns=3000, math_ns=1000), {"wait_full": name})
    finding = only(capture)
    assert (finding.code, finding.region, finding.share) == ("role_wait", name, approx(2 / 3, abs=0.02))
    assert finding.figures == {"role": "consumer", "on_role": "producer", "on_region": "load"}


def test_a_producer_that_runs_ahead_is_listed_and_is_no_finding():
    result = cutictoc.report(captures.pipeline(iterations=64, load_ns=500, math_ns=2000))
    assert result.findings == []
    assert [(wait.role, wait.region, wait.on_region) for wait in result.waits] == [("producer", "wait_empty", "math")]


def test_roles_that_idle_until_the_next_frame_do_not_wait_on_each_other():
    frame = [("idle", "sensor", 0, 90e3), ("sense", "sensor", 90e3, 10e3)]
    frame += [("wait", "filter", 20e3, 80.1e3), ("filter", "filter", 100.1e3, 19.9e3)]
    region, role, start, duration = (np.tile(column, 20) for column in zip(*frame, strict=True))
    start += 100e3 * np.arange(20).repeat(4)
    result = cutictoc.report(captures.build(region, duration, role=role, warp=role == "filter", start_ns=start))
    assert (result.waits, result.findings) == ([], [])


def test_no_overlap():
    role = np.repeat(["producer", "consumer"], 20)
    start = np.tile(2000 * np.arange(20), 2) + 1000 * (role == "consumer")
    capture = captures.build(np.repeat(["load", "math"], 20), 1000, role=role, warp=role == "consumer", start_ns=start)
    (finding,) = [each for each in cutictoc.report(capture).findings if each.code == "no_overlap"]
    assert (finding.share, finding.figures["of_shorter"]) == (approx(0.5), 0)


def test_overlap_counts_time_once_however_many_warps_are_in_it():
    capture = captures.build(["a", "a", "b"], [100, 100, 150], start_ns=[0, 0, 50], warp=[0, 1, 2])
    (overlap,) = cutictoc.report(capture, overlaps=[("a", "b")]).overlaps
    assert (overlap.first_share, overlap.second_share, overlap.both_share, overlap.of_shorter) == (0.5, 0.75, 0.25, 0.5)


def test_a_slow_region_does_not_incriminate_the_one_around_it():
    inner = np.where(np.arange(16) == 0, 20_000, 2000)
    start = np.cumsum(inner + 1000) - inner - 1000
    capture = captures.build(np.repeat(["inner", "outer"], 16), np.r_[inner, inner + 1000], start_ns=np.tile(start, 2))
    assert only(capture).region == "inner"


def test_findings_are_ranked_by_the_time_at_stake():
    capture = loop(blocks=18, scale=slow(lambda rows: rows["iteration"] == 0, 7, LOAD))
    assert codes(capture) == ["idle_tail", "slow_start"]


def test_the_order_of_rows_does_not_matter():
    capture = slow_block()
    shuffled = make_capture(capture.info, capture._columns.take(np.random.default_rng(0).permutation(len(capture))))
    first, second = only(capture), only(shuffled)
    assert (first.text, first.stake_ns) == (second.text, second.stake_ns)


def test_rows_in_any_order_with_the_widest_keys():
    key = np.array([2**62, 5, 2**61], dtype=np.int64)
    assert (_sort(key).tolist(), key.tolist()) == ([1, 2, 0], [5, 2**61, 2**62])


def test_kernels_are_judged_apart():
    capture = loop(launches=4, scale=lambda rows: np.where(rows["launch"] % 2, 10, 1 + 2 * (rows["block"] == 5)))
    launches = [dataclasses.replace(each, kernel=f"k{each.id % 2}") for each in capture.info.launches]
    capture = make_capture(dataclasses.replace(capture.info, launches=launches), capture._columns)
    assert only(capture).kernel == "k0"
    assert codes(capture, launch="k1") == []


def test_filters_choose_findings_and_invent_none():
    assert codes(slow_block(), region="math") == ["slow_block"]
    assert codes(slow_block(), region="load") == []
    assert codes(loop(), iteration=3, sm="0-2") == []


def test_a_drift_counts_in_a_kernel_with_roles_if_it_slows_the_loop():
    steps = np.arange(32)
    math_ns = np.concatenate((1000 + 40 * steps, np.full(32, 1620)))
    capture = captures.build("math", math_ns, role=["first"] * 32 + ["second"] * 32, warp=np.repeat([0, 1], 32))
    assert "drift" in {each.code for each in cutictoc.report(capture).findings}
