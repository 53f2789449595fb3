"""Statistics and filters."""

import numpy as np
import pytest

import captures
import cutictoc
from cutictoc._data.info import ValueName


def shares(capture):
    return {row.region: row.share for row in capture.summary().rows}


def test_statistics_match_numpy():
    capture = captures.loop(launches=2)
    columns = capture._columns
    rows = capture.statistics(["sm", "region"]).to_pylist()
    assert [(row["sm"], row["region"]) for row in rows] == [(sm, name) for sm in range(4) for name in ("load", "math")]
    for row in rows:
        times = columns.duration_ns[(columns.sm == row["sm"]) & (columns.region == (row["region"] == "math"))]
        assert (row["count"], row["min_ns"], row["max_ns"]) == (len(times), times.min(), times.max())
        assert row["p90_ns"] == np.quantile(times, 0.9, method="inverted_cdf")
        assert (row["mean_ns"], row["stddev_ns"]) == pytest.approx((times.mean(), times.std(ddof=1)))


def test_absent_keys_are_null():
    capture = captures.build("a", [1, 2], value=[-1, 0], iteration=[5, -1])
    table = capture.statistics(["value", "iteration"])
    assert (table["value"].to_pylist(), table["iteration"].to_pylist()) == ([None, 0], [5, None])
    assert capture.statistics([])["sum_ns"].to_pylist() == [3]


def test_an_unknown_key_is_named():
    with pytest.raises(cutictoc.UsageError, match="unknown column 'lane'"):
        captures.loop().statistics("lane")


def test_a_summarys_rows_show_their_figures():
    summary = captures.build("a", [5, 7]).summary()
    assert "region='a', role='', device=0, share=1.0, duration=Statistics(count=2, sum_ns=12.0" in repr(summary.rows)
    assert repr(summary.measures[0]).startswith("MeasureRow(label='run', on_cpu=False, calls=1,")


def test_a_summary_outlives_its_capture_and_columns_cannot_change():
    capture = captures.build("a", [5, 7])
    with pytest.raises(ValueError, match="read-only"):
        capture._columns.duration_ns[0] = 1
    figures = capture.summary().rows[0].duration
    del capture
    assert figures.sum_ns == 12


@pytest.mark.parametrize(
    ("choice", "blocks"),
    [
        (3, [3]),
        (np.uint8(3), [3]),
        ("0-2,7", [0, 1, 2, 7]),
        (" 1 , 5 - 6, ", [1, 5, 6]),
        ("6-", [6, 7]),
        ("1..2", [1, 2]),
        (range(1, 8, 3), [1, 4, 7]),
        (range(6, 0, -3), [3, 6]),
        ([0, "2-3", range(6, 10**12)], [0, 2, 3, 6, 7]),
        (np.array([1, 2]), [1, 2]),
    ],
)
def test_lists_and_ranges(choice, blocks):
    assert np.unique(captures.loop().filter(block=choice)._columns.block).tolist() == blocks


def test_names_select():
    capture = captures.build(["a,b", "a", "b", "c"], 1, launch=[0, 0, 1, 1], device=[0, 0, -1, -1])
    assert capture.filter(region="a,b").samples["region"].to_pylist() == ["a,b"]
    assert capture.filter(region="b, c").samples["region"].to_pylist() == ["b", "c"]
    assert capture.filter(device="cpu").samples["region"].to_pylist() == ["b", "c"]
    assert len(capture.filter(launch="run")) == len(capture.filter(launch="kernel")) == 4


def test_a_values_name_holds_only_in_its_region():
    names = [ValueName("a", 0, "first"), ValueName("", 0, "zero")]
    capture = captures.build(["a", "b", "c"], 1, value=[0, 0, -1], info={"value_names": names})
    assert capture.filter(value="first").samples["region"].to_pylist() == ["a"]
    assert capture.filter(value="zero").samples["region"].to_pylist() == ["b"]
    assert capture.filter(value=0).samples["region"].to_pylist() == ["a", "b"]


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"region": "laod"}, "unknown region 'laod'; this capture has 'load', 'math'"),
        ({"role": "producer"}, "unknown role 'producer'"),
        ({"sm": "x"}, "unknown sm 'x'"),
        ({"sm": "3-1"}, "ends before it starts"),
        ({"sm": 1.5}, "not 1.5"),
        ({"sm": 10**30}, "matches nothing"),
        ({"sm": 900}, "no sample has sm 900; the samples have sm 0 to 3"),
        ({"sm": 1, "block": 0}, "no sample has block 0; the samples that pass the other filters have block 1 to 5"),
        ({"value": 0}, "have no value"),
    ],
)
def test_a_bad_filter_names_the_cause(filters, message):
    with pytest.raises(cutictoc.UsageError, match=message):
        captures.loop().filter(**filters)


def test_shares_are_of_the_chosen_warps():
    def slow_loads_on_sm_1(rows):
        return np.where((rows["sm"] == 1) & (rows["region"] == 0), 3, 1)

    capture = captures.loop({"load": 100, "math": 100}, launches=2, noise=0, scale=slow_loads_on_sm_1)
    assert shares(capture.filter(sm=1)) == pytest.approx({"load": 0.75, "math": 0.25})
    assert shares(capture.filter(sm=1, region="math", launch=0)) == pytest.approx({"math": 0.25})
    assert shares(capture.filter(block=0, warp=2)) == pytest.approx({"load": 0.5, "math": 0.5})
    assert shares(capture.filter(region="math")) == pytest.approx({"math": 0.4})
    assert [launch.id for launch in capture.filter(launch=1).info.launches] == [1]


def test_shares_of_some_iterations_say_what_they_are_of():
    part = captures.loop({"load": 100}, iterations=10, noise=0).filter(iteration=range(2))
    assert shares(part) == pytest.approx({"load": 0.2})
    assert part.info.notes[-1].text.startswith("Filtered by iteration 0-1: 64 of 320 samples.")
    assert "whole lifetime" in part.info.notes[-1].text
