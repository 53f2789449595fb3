import dataclasses
import json

import numpy as np
import pytest
from pytest import approx

import captures
import cutictoc
from cutictoc._analysis.diff.student import critical_value
from cutictoc._data.capture import make_capture


def run(seed, math=1.0, launches=10, between=0.01, **options):
    """All warps of a launch share one random factor."""
    shared = np.random.default_rng(seed).lognormal(0, between, launches)

    def scale(rows):
        return shared[rows["launch"]] * np.where(rows["region"] == 1, math, 1)

    return captures.loop(**{"blocks": 4, "iterations": 8} | options, launches=launches, scale=scale, seed=seed)


def verdicts(*arguments, **options):
    return {change._title: change.verdict for change in cutictoc.diff(*arguments, **options).regions}


def notes(*arguments, **options):
    return [note.code for note in cutictoc.diff(*arguments, **options).notes]


@pytest.mark.parametrize(
    ("confidence", "degrees", "expected"),
    [(0.95, 1, 12.706), (0.95, 2, 4.303), (0.99, 5, 4.032), (0.95, 10, 2.228), (0.99, 30, 2.750), (0.95, 1e6, 1.962)],
)
def test_critical_values_match_the_tables(confidence, degrees, expected):
    assert critical_value(confidence, degrees) == approx(expected, abs=1e-3)


def test_finds_the_region_that_changed():
    load, math = cutictoc.diff(run(0), run(1, math=1.1)).regions
    assert (load.verdict, math.verdict) == ("same", "slower")
    assert 0.05 < math.low < 0.1 < math.high < 0.15
    assert verdicts(run(0), run(1, math=0.8))["math"] == "faster"


def test_many_warps_do_not_pass_for_many_observations():
    """Launches differ by 5% and warps hardly at all, so a test over warps would raise an alarm in nearly every pair."""
    results = [
        verdicts(run(2 * i, between=0.05, launches=5), run(2 * i + 1, between=0.05, launches=5)) for i in range(100)
    ]
    assert sum(bool({"slower", "faster"} & set(each.values())) for each in results) <= 2


def test_the_interval_holds_the_true_change_as_often_as_it_says():
    shifts = np.random.default_rng(0).lognormal(0, 0.04, 400)  # Of each run as a whole.
    runs = [run(i, shift * (1.3 if i % 2 else 1), between=0.1) for i, shift in enumerate(shifts)]
    changes = [cutictoc.diff(*runs[i : i + 2], confidence=0.8, region="math").regions[0] for i in range(0, 400, 2)]
    assert np.mean([change.low < 0.3 < change.high for change in changes]) == approx(0.8, abs=0.08)


def test_one_huge_launch_is_too_few():
    result = cutictoc.diff(run(0, launches=1, blocks=500), run(1, math=2))
    assert (result.regions[1].verdict, result.regions[1].low) == ("too few launches", None)
    assert result.regions[1].change == approx(1, abs=0.1)
    assert "Too few launches" in str(result)


def test_a_timer_s_intervals_are_observations():
    assert verdicts(captures.frames(), captures.frames(latency_ns=44_000, seed=1)) == {"frame": "slower"}


def test_says_when_gpus_differ():
    assert notes(run(0), run(1)) == []
    assert notes(run(0, gpu=captures.GPU), run(1, gpu=dataclasses.replace(captures.GPU, name="B"))) == ["gpus_differ"]


def test_cycles_leave_out_a_change_of_clock_rate():
    before = run(0, gpu=captures.GPU)
    after = run(1, regions={"load": 500, "math": 1250}, gpu=dataclasses.replace(captures.GPU, measured_hz=1.6e9))
    assert notes(before, after) == ["clocks_differ"]
    assert set(verdicts(before, after).values()) == {"slower"}
    assert set(verdicts(before, after, unit="cycles").values()) == {"same"}


def test_says_when_the_number_of_passes_changed():
    assert notes(run(0), run(1, iterations=16), region="math") == ["passes_differ"]


def test_regions_match_by_name():
    after = run(1, regions={"store": 50, "math": 1000})
    assert verdicts(run(0), after) == {"load": "only before", "math": "same", "store": "only after"}
    with pytest.raises(cutictoc.UsageError, match="no region in common"):
        cutictoc.diff(run(0), run(1, regions={"other": 5}))


def test_labels_are_compared_apart():
    def two_sizes(seed, small):
        capture = captures.loop(
            {"math": 1000}, launches=10, seed=seed, scale=lambda r: np.where(r["launch"] % 2, 50, small)
        )
        measures = [dataclasses.replace(each, label=["small", "large"][each.id % 2]) for each in capture.info.measures]
        return make_capture(dataclasses.replace(capture.info, measures=measures), capture._columns)

    assert verdicts(two_sizes(0, 1), two_sizes(1, 1.2)) == {"math (small)": "slower", "math (large)": "same"}


def test_a_kernel_can_be_faster_while_a_region_is_slower():
    before, after = run(0, gpu=captures.GPU), run(1, regions={"load": 100, "math": 1100}, gpu=captures.GPU)
    for options in ({}, {"region": "math", "iteration": "3"}):
        (kernel,) = cutictoc.diff(before, after, **options).kernels
        assert (kernel.name, kernel.verdict, kernel.change) == ("kernel", "faster", approx(12 / 14 - 1, abs=0.02))
    (in_cycles,) = cutictoc.diff(before, after, unit="cycles").kernels
    assert in_cycles.before.mean == approx(2 * kernel.before.mean)


def test_timers_and_threads_have_no_kernel():
    for capture in (captures.frames(), captures.threads(launches=3)):
        result = cutictoc.diff(capture, capture)
        assert result.kernels == []
        assert "kernel" not in str(result)


def test_regions_of_no_length_give_no_nan():
    empty = run(0, regions={"nothing": 0})
    assert (
        json.loads(json.dumps(cutictoc.diff(empty, empty).to_dict(), allow_nan=False))["regions"][0]["change"] is None
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diff")
    saved = {"a": run(0), "same": run(1), "slow": run(2, 1.1), "once": run(3, launches=1)}
    saved |= {"moved": run(4, regions={"load": 50, "math": 1200}), "cpu": captures.threads(launches=3)}
    for name, capture in saved.items():
        capture.save(folder / name)
    return folder


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["slow"], 0, "slower"),
        (["same", "--fail-above", "5%"], 0, "Passed"),
        (["slow", "--fail-above", "5%"], 1, "more than 5% slower in 'math'"),
        (["slow", "--fail-above", "2,5 %"], 1, "more than 2.5% slower"),
        (["slow", "--fail-above", "20"], 0, "Passed"),
        (["slow", "--fail-above", "10%"], 0, "More launches would settle 'math'"),
        (["slow", "--fail-above", "5%", "--region", "load"], 0, "Passed"),
        (["moved", "--fail-above", "5%"], 1, "slower in 'math'"),
        (["moved", "--fail-above", "5%", "--gate", "kernels"], 0, "Passed: no kernel"),
        (["slow", "--fail-above", "0%", "--gate", "kernels"], 1, "slower in 'kernel'"),
        (["cpu", "--fail-above", "5%", "--gate", "kernels"], 2, "no kernels in common"),
        (["once", "--fail-above", "5%"], 3, "Not judged"),
        (["slow", "--fail-above", "0.05"], 2, "write 0.05% or 5%"),
        (["slow", "--fail-above", "lots"], 2, "not a percentage"),
        (["slow", "--confidence", "100%"], 2, "between 0% and 100%"),
        (["slow", "--region", "lod"], 2, "a: unknown region 'lod'"),
        (["none"], 2, "No such file"),
    ],
)
def test_command(folder, options, status, words, monkeypatch):
    monkeypatch.chdir(folder)
    done = captures.call_cli("diff", "a", *options)
    assert done.returncode == status
    assert words in (done.stderr if status == 2 else done.stdout)
    assert done.stderr.count("\n") == (status == 2)


def test_json_keeps_the_exit_status(folder):
    done = captures.run_cli("diff", "a", "slow", "--fail-above", "5%", "--json", cwd=folder)
    result = json.loads(done.stdout)
    assert (done.returncode, result["failed"], result["regions"][1]["after"]["launches"]) == (1, ["math"], 10)
    assert (result["fail_above"], result["undecided"], result["status"]) == (0.05, [], 1)


def test_the_shift_between_two_processes_raises_no_alarm():
    """Identical runs in two processes on an H100 differed by up to 1.7%, with next to no spread within either."""
    result = cutictoc.diff(run(1, between=0.0005), run(2, math=1.017, between=0.0005), region="math")
    assert [each.verdict for each in result.regions] == ["same"]


def test_a_region_that_waits_for_memory_may_shift_with_its_process():
    """On an H100, a load whose launches differed by 5.5% differed by 13% between two processes."""
    result = cutictoc.diff(run(1, between=0.055), run(2, math=1.13, between=0.055), region="math")
    assert [each.verdict for each in result.regions] == ["unclear"]
