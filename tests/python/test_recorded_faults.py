"""Findings on the kernels of tools/bench/record_faults.cu, as an H100 ran them."""

import pytest
from pytest import approx

import captures
import cutictoc

FAULTS = captures.DATA / "faults"
HEALTHY = ["steps", "waves", "values", "nested", "pipeline", "memory", "barriers"]
#: These have few blocks only to keep their files small.
FEW_BLOCKS = {"healthy_pipeline", "role_wait", "no_overlap", "drift", "outliers", "too_short"}

#: The fault that each kernel was built with: its region, the share of the time that it wastes, and some figures.
BUILT = {
    "slow_block": ("step", 2 / 3, {"blocks": [17]}),
    "slow_sm": ("step", 1 / 2, {"sms": [5]}),
    "slow_value": ("expert", 3 / 11, {"values": [3]}),
    "idle_tail": ("step", 124 / 132 / 3, {"block_count": 272, "wave": 132, "idle_sm_count": 124}),
    "role_wait": ("wait_full", 2 / 3, {"role": "consumer", "on_role": "producer", "on_region": "load"}),
    "slow_start": ("step", 6 / 22, {"iterations": 2}),
    "drift": ("step", 0.38, {}),
    "outliers": ("step", 29 / 157, {"count": 16}),
    "no_region": ("tile", 6 / 10, {}),
    "small_grid": ("step", 124 / 132, {"block_count": 8, "sm_count": 132}),
    "straggler": ("work", 16 / 20, {"warps": [2], "barrier": "meet"}),
    "serial_tail": ("finish", 12 / 20, {"running_warps": approx(1, abs=0.01)}),
}


def findings(name):
    found = cutictoc.report(FAULTS / f"{name}.arrows").findings
    return [each for each in found if each.code != "small_grid" or name not in FEW_BLOCKS]


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_kernel_gets_no_finding(name):
    assert findings(f"healthy_{name}") == []


@pytest.mark.parametrize("code", BUILT)
def test_each_fault_is_found_and_nothing_else(code):
    region, share, figures = BUILT[code]
    (finding,) = findings(code)
    assert (finding.code, finding.region, finding.share) == (code, region, approx(share, abs=0.04))
    assert {name: finding.figures[name] for name in figures} == figures
    assert finding.file.endswith("record_faults.cu") and finding.line > 0


def test_a_value_has_the_name_that_the_host_gave_it():
    assert "value 3 (attention)" in findings("slow_value")[0].text


def test_roles_that_take_turns_also_wait_on_each_other():
    found = {(finding.code, finding.region): finding.share for finding in findings("no_overlap")}
    expected = [("no_overlap", "load"), ("role_wait", "wait_full"), ("role_wait", "wait_empty")]
    assert found == approx(dict.fromkeys(expected, 0.5), abs=0.04)


def test_a_healthy_pipeline_overlaps():
    (overlap,) = cutictoc.report(FAULTS / "healthy_pipeline.arrows").overlaps
    assert overlap.of_shorter > 0.9


def test_a_look_at_an_open_barrier_is_no_stall():
    """One block of the tutorial's GEMM. With 4 stages it runs as fast as cuBLAS, yet 'wait_full' has a large share."""
    starved, fed = (cutictoc.report(FAULTS / f"hopper_gemm_{stages}_stages.arrows") for stages in (2, 4))
    assert [(each.code, each.region) for each in starved.findings[:1]] == [("role_wait", "wait_full")]
    assert starved.findings[0].figures["on_region"] == "copy"
    assert next(wait.share for wait in fed.waits if wait.region == "wait_full") > 0.2
    assert fed.findings == []


def test_a_hidden_probe_and_time_that_moves_between_regions_are_no_faults():
    """One block of the 4-stage GEMM on an H200, with its counters. 'mma' gets shorter as 'wait_full' gets longer."""
    report = cutictoc.report(FAULTS / "healthy_gemm.arrows")
    (wait,) = [row for row in report.summary.rows if row.region == "wait_full"]
    assert (wait.duration.mean_ns < 100, len(report.counters), report.findings) == (True, 1, [])


def test_too_short():
    assert [(finding.code, finding.region) for finding in findings("too_short")] == [("too_short", "tiny")]


def test_a_throttled_chip_is_told_of_and_gets_no_finding():
    report = cutictoc.report(FAULTS / "throttling.arrows")
    (device,) = report.to_dict()["devices"]
    assert device["measured_hz"] < 0.95 * device["nominal_hz"]
    assert (report.findings, "throttled" in str(report)) == ([], True)


def test_self_time():
    groups = {row["region"]: row for row in cutictoc.report(FAULTS / "healthy_nested.arrows").groups.to_pylist()}
    assert groups["tile"]["self_ns"] == approx(groups["tile"]["sum_ns"] / 4, rel=0.1)
    assert groups["first"]["self_ns"] == approx(groups["first"]["sum_ns"])


@pytest.mark.parametrize(
    ("example", "fair"),
    [("reduction", {("slow_start", "load")}), ("frame_loop", {("role_wait", "wait"), ("slow_value", "filter")})],
)
def test_the_examples_get_no_unfair_finding(example, fair):
    """The reduction's first load is cold. The frame loop waits for its sensor, and has heavy frames, by design."""
    assert {(each.code, each.region) for each in cutictoc.report(captures.DATA / f"{example}.arrows").findings} <= fair
