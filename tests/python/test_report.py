import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pytest import approx

import captures
import cutictoc
from cutictoc._analysis import kernel


def self_times(capture, **options):
    return {row["region"]: row["self_ns"] for row in cutictoc.report(capture, **options).groups.to_pylist()}


def nested():
    return captures.build(["leaf", "inner", "inner", "outer"], [10, 30, 20, 100], start_ns=[15, 10, 80, 0])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "mon résumé.arrows"
    captures.loop(launches=2, value=lambda rows: rows["iteration"] % 4).save(path)
    return path


def test_self_time_leaves_out_nested_regions():
    assert self_times(nested()) == {"leaf": 10, "inner": 40, "outer": 50}
    assert "self" in str(cutictoc.report(nested()))


def test_self_time_counts_children_that_a_filter_hides():
    assert self_times(nested(), region="outer") == {"outer": 50}


def test_tokens_and_other_warps_take_no_self_time():
    capture = captures.build(
        ["copy", "outer", "other"], [50, 100, 50], start_ns=[10, 0, 10], warp=[0, 0, 1], kinds={"copy": "token"}
    )
    assert self_times(capture) == {"copy": 50, "outer": 100, "other": 50}


@pytest.mark.parametrize("seed", range(30))
def test_each_moment_is_self_time_of_the_open_region_that_closes_first(seed, monkeypatch):
    monkeypatch.setattr(kernel, "_CHUNK", 16)
    random = np.random.default_rng(seed)
    size = 80
    start, length = random.integers(0, 200, size), random.integers(0, random.choice([10, 50, 200]), size)
    block, warp = random.integers(0, 3, size), random.integers(0, 2, size)
    _, rows = np.unique(np.c_[block, warp, start, length], axis=0, return_index=True)
    rows = random.permutation(rows)
    start, length, block, warp = start[rows], length[rows], block[rows], warp[rows]

    expected, taken = {}, np.zeros((3, 2, 400), dtype=bool)
    for row in np.lexsort((-start, start + length)):
        moments = taken[block[row], warp[row], start[row] : start[row] + length[row]]
        expected[str(row)] = np.count_nonzero(~moments)
        moments[:] = True
    capture = captures.build(list(range(len(rows))), length, start_ns=start, block=block, warp=warp)
    assert self_times(capture) == expected


@pytest.mark.parametrize("key", ["region", "iteration", "sm", "block", "warp", "role", "launch", "value", "site"])
def test_groups_by_each_key(path, key):
    samples = cutictoc.load(path).samples
    expected = samples.group_by(key).aggregate([("duration_ns", "mean")]).to_pydict()
    groups = cutictoc.report(path, by=key).groups.to_pydict()
    assert dict(zip(groups[key], groups["mean_ns"], strict=True)) == approx(dict(zip(*expected.values(), strict=True)))


def test_command_groups_filters_and_names_values(path):
    options = ["--by", "region, value", "--launch", "1", "--value-name", "math:3=attention", "--value", "attention"]
    (group,) = json.loads(captures.call_cli("report", path, *options, "--json").stdout)["groups"]
    assert (group["region"], group["value"], group["value_name"], group["count"]) == ("math", 3, "attention", 128)
    assert "3 (attention)" in captures.call_cli("report", path, *options).stdout


def test_a_long_table_says_what_it_left_out(path):
    text = cutictoc.report(path, by=["block", "iteration"])._text(top=5)
    assert "5 of 128 groups" in text


def test_names_stay_plain_text_on_one_line():
    name = '=a "b",\n<$漢字>\x1b[0m'
    result = cutictoc.report(captures.loop({name: 5}), by="region")
    assert "\x1b" not in str(result) and '=a "b",\\n<$漢字>' in str(result)
    assert json.loads(json.dumps(result.to_dict()))["findings"][0]["region"] == name


@pytest.mark.parametrize("durations", [[], [0], [5], [0, 0, 0]])
def test_next_to_no_samples(durations):
    result = cutictoc.report(captures.build(["a"] * len(durations), np.array(durations, dtype=float)), by="sm")
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["samples"] == len(durations)
    assert "nan" not in str(result)


def test_a_capture_that_pyarrow_filtered_and_sorted(path, tmp_path):
    samples = cutictoc.load(path).samples.filter(pc.field("launch") == 1).sort_by("duration_ns")
    with pa.ipc.new_stream(tmp_path / "part.arrows", samples.schema) as writer:
        writer.write_table(samples)
    result = cutictoc.report(tmp_path / "part.arrows")
    assert result.findings == []
    assert result.groups["count"].to_pylist() == [512, 512]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--by", "colour"], "unknown column 'colour'"),
        (["--region", "lod"], "unknown region 'lod'"),
        (["--wait", "lod"], "unknown region 'lod'"),
        (["--overlap", "load", "mth"], "unknown region 'mth'"),
        (["--value-name", "lod:1=x"], "unknown region 'lod'"),
        (["--value-name", "attention"], "is not like 3=attention"),
        (["--value-name", "4294967296=x"], "32 bits"),
        (["--sm", "900"], "matches nothing"),
        (["--top", "0"], "whole number from 1"),
    ],
)
def test_bad_options_get_one_line(path, options, cause):
    done = captures.call_cli("report", path, *options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


def test_a_missing_file_gets_one_line(tmp_path):
    done = captures.call_cli("report", tmp_path / "none.arrows")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "No such file" in done.stderr


@pytest.mark.parametrize("seed", range(60))
def test_any_capture_gives_a_sane_report(seed):
    random = np.random.default_rng(seed)
    size = int(random.choice([2, 10, 100, 2000]))

    def column(*limits):
        return random.integers(0, random.choice(limits), size)

    capture = captures.build(
        (["a", "wait", "copy", "mark"], column(1, 2, 4)),
        np.rint(random.lognormal(random.choice([0, 5, 10]), random.choice([0, 0.3, 3]), size)) * (column(2, 99) > 0),
        role=(["", "p", "c"], column(1, 3)),
        kinds={"copy": "token", "mark": "mark", "a": random.choice(["region", "timer"])},
        device=random.choice([-1, 0]),
        **{key: column(1, 3, 40) for key in ("launch", "sm", "warp")},
        block=column(1, 8, 2**32),
        iteration=column(1, 12, 2**40) - 1,
        value=column(1, 5, 2**32) - 1,
        start_ns=column(1, 10**4, 10**12),
    )
    result = cutictoc.report(capture, by=["role", "value"], overlaps=[("a", "wait")] * (seed % 2))
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["samples"] == size
    assert all(0.05 <= finding.share <= 1 and finding.code in str(result) for finding in result.findings[:8])
    assert all(0 <= group["self_ns"] <= group["sum_ns"] for group in result.groups.to_pylist())


def test_the_table_of_regions_is_the_same_from_the_summary_as_from_the_groups():
    result = cutictoc.report(nested())
    rows, count = result._top_groups(40)
    assert "groups" not in vars(result)
    assert count == 3
    assert rows == result.groups.select(list(rows[0])).to_pylist()


def test_a_piped_report_imports_nothing_slow_that_it_does_not_need(tmp_path):
    nested().save(tmp_path / "nested.arrows")
    code = (
        "import sys; from cutictoc._command import main; status = main(sys.argv[1:]); "
        "print(status, {'matplotlib', 'pandas', 'pyarrow.compute', 'tqdm'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, "report", tmp_path / "nested.arrows"]
    result = subprocess.run(command, cwd=captures.ROOT / "tools", capture_output=True, text=True, timeout=60)
    assert result.stdout.splitlines()[-1] == "0 set()"


def test_a_name_is_not_taken_for_a_pair_of_letters():
    with pytest.raises(cutictoc.UsageError, match="'ab' is no pair"):
        cutictoc.report(captures.loop({"a": 1, "b": 2, "ab": 3, "ba": 4}), overlaps=("ab", "ba"))
