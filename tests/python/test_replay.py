"""The critical path and the gain of a halved region, against pipelines that really have that region halved."""

import numpy as np
import pytest
from pytest import approx

import captures
import cutictoc
from cutictoc._data.capture import columns_of, make_capture

FAULTS = captures.DATA / "faults"


def what_ifs(capture, **options):
    return {each.region: each for each in cutictoc.report(capture, **options).what_ifs}


def length_ns(source):
    (launch,) = (source if isinstance(source, cutictoc.Capture) else cutictoc.load(source)).info.launches
    return launch.end_ns - launch.start_ns


def saved(before, after):
    return 1 - length_ns(after) / length_ns(before)


@pytest.mark.parametrize("region", ["load", "math"])
@pytest.mark.parametrize(("load_ns", "math_ns"), [(3000, 1000), (1800, 1200), (1200, 1800), (1000, 3000), (1500, 1500)])
def test_a_halved_region_gains_only_until_the_other_role_sets_the_pace(region, load_ns, math_ns):
    times = {"load_ns": load_ns, "math_ns": math_ns, "iterations": 40}
    before = captures.pipeline(**times)
    after = captures.pipeline(**times | {f"{region}_ns": times[f"{region}_ns"] / 2})
    assert what_ifs(before)[region].saved_at_most == approx(saved(before, after), abs=0.005)


@pytest.mark.parametrize("region", ["load", "math"])
def test_a_recorded_pipeline_gains_what_was_estimated(region):
    before, after = FAULTS / "role_wait.arrows", FAULTS / f"halved_{region}.arrows"
    # The captures come from different builds of the probe.
    assert what_ifs(before)[region].saved_at_most == approx(saved(before, after), abs=0.03)


def test_the_critical_path_runs_through_the_slower_role():
    found = what_ifs(captures.pipeline(load_ns=3000, math_ns=1000, iterations=40))
    assert list(found) == ["load", "math"]
    assert (found["load"].critical, found["math"].critical) == (approx(0.985, abs=0.005), approx(0.008, abs=0.002))


def test_more_stages_take_the_copies_off_the_gemms_critical_path():
    """The producer warps take turns, each with its stage, whereas all consumers take part in each step."""
    starved, fed = (what_ifs(FAULTS / f"hopper_gemm_{stages}_stages.arrows") for stages in (2, 4))
    assert (next(iter(starved)), next(iter(fed))) == ("copy", "mma")
    assert starved["copy"].critical > 0.7 and starved["copy"].saved_at_most > 0.3
    assert fed["copy"].critical < 0.05 and fed["copy"].saved_at_most < 0.02


def test_the_report_prints_them_and_has_them_as_json():
    report = cutictoc.report(FAULTS / "role_wait.arrows")
    first = report.to_dict()["what_ifs"][0]
    assert (first["kernel"], first["region"], first["saved_at_most"]) == ("pipeline", "load", approx(0.48, abs=0.01))
    assert "pipeline load 97% 48%" in " ".join(str(report).split())


def test_nothing_is_replayed_without_roles_or_with_too_few_steps_or_with_warps_cut_away():
    assert what_ifs(captures.loop({"wait": 100, "math": 900})) == {}
    assert what_ifs(captures.pipeline(iterations=4)) == {}
    assert what_ifs(captures.pipeline(iterations=40).filter(warp=[0, 1])) == {}


def test_the_order_of_the_rows_does_not_matter():
    capture = captures.pipeline(iterations=40)
    shuffled = make_capture(capture.info, columns_of(capture).take(np.random.default_rng(1).permutation(len(capture))))
    assert what_ifs(shuffled) == what_ifs(capture) != {}
