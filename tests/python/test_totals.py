"""Totals cover every pass in files, filters, reports, plots, comparisons and merges, whatever samples were kept."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pytest

import captures
import cutictoc
import streams
from captures import keeping, with_info
from cutictoc._data.capture import Capture, columns_of
from cutictoc._data.info import Sampling
from cutictoc._native import Summary
from cutictoc._views.plot.breakdown import bars
from cutictoc._views.plot.style import TIME
from cutictoc._views.plot.subject import Subject


def phases(early_ns: float = 860, **rest: Any) -> Capture:
    """`load` is slow in the first 12 of 16 iterations, so the last 4 give another picture than all."""
    return captures.loop(
        {"load": 10, "math": 100},
        launches=4,
        scale=lambda rows: np.where((rows["region"] == 0) & (rows["iteration"] < 12), early_ns / 10, 1),
        **rest,
    )


def wrapped(whole: Capture) -> Capture:
    return keeping(whole, columns_of(whole).iteration >= 12)


def figures(summary: Summary) -> dict[tuple[str, str, str], float | None]:
    return {
        (row.role, row.region, name): row.share if name == "share" else getattr(row.duration, name)
        for row in summary.rows
        for name in ("count", "sum_ns", "mean_ns", "max_ns", "share")
    }


def as_rank(capture: Capture, rank: int) -> Capture:
    return with_info(capture, rank=rank, world_size=2, pid=rank + 1)


@pytest.mark.parametrize("seed", range(6))
def test_dropping_samples_changes_no_count_total_mean_max_or_share(seed: int, tmp_path: Path) -> None:
    whole = captures.pipeline() if seed % 2 else phases(seed=seed)
    rows = np.random.default_rng(seed).random(len(whole)) < seed / 6
    path = keeping(whole, rows).save(tmp_path / "a.arrows")

    for summary in (cutictoc.load(path).summary(), cutictoc.summary(path), cutictoc.report(path).summary):
        assert figures(summary) == pytest.approx(figures(whole.summary()))
        assert sum(row.samples for row in summary.rows) == rows.sum()
    for by in ("region", ["role", "region"], ["rank", "device"], []):
        got, exact = (cutictoc.report(each, by=by).groups for each in (path, whole))
        for name in ("count", "sum_ns", "mean_ns", "max_ns", "estimated_total_ns"):
            assert got[name].to_pylist() == pytest.approx(exact[name].to_pylist())


def test_the_table_has_names_and_figures() -> None:
    table = keeping(captures.pipeline(), False).totals
    row = next(row for row in table.to_pylist() if row["region"] == "math")
    assert (row["kernel"], row["role"], row["warps"]) == ("kernel", "consumer", 8)
    assert (row["count"], row["total_ns"], row["max_ns"], row["lanes"]) == (96, 96 * 600, 600, 96 * 32)
    assert captures.pipeline().totals.schema == table.schema


def test_a_streamed_file_has_the_totals_of_its_whole_batches(tmp_path: Path) -> None:
    path, part = tmp_path / "run.arrows", wrapped(phases())
    only_totals = with_info(keeping(phases(), False), launches=[], measures=[])
    ends = streams.write(path, [part, only_totals, only_totals])
    assert cutictoc.load(path).totals["count"].to_pylist() == [3 * 2048] * 2
    assert figures(cutictoc.summary(path)) == pytest.approx(figures(cutictoc.load(path).summary()))
    assert cutictoc.load(path, launch=1).info.totals == []

    os.truncate(path, ends[2] - 16)
    with pytest.warns(cutictoc.CaptureWarning):
        assert [row.duration.count for row in cutictoc.summary(path).rows] == [2 * 2048] * 2
    with pytest.warns(cutictoc.CaptureWarning):
        assert cutictoc.load(path).totals["count"].to_pylist() == [2 * 2048] * 2


@pytest.mark.parametrize("filters", [{"region": "load"}, {"role": "consumer"}, {"device": 0, "region": "math"}])
@pytest.mark.parametrize("kept", [None, "load", "math"])
def test_filters_by_name_keep_the_totals(filters: dict[str, Any], kept: str | None) -> None:
    whole = captures.pipeline()
    part = keeping(whole, np.array(whole.info.regions)[columns_of(whole).region] == kept).filter(**filters)
    assert figures(part.summary()) == pytest.approx(figures(whole.filter(**filters).summary()))
    assert len(part.info.launches) == 1


@pytest.mark.parametrize("filters", [{"launch": 0}, {"sm": 1}, {"block": 2}, {"warp": 0}, {"iteration": "0-"}])
def test_other_filters_leave_only_the_samples(filters: dict[str, Any]) -> None:
    part = wrapped(phases()).filter(**filters)
    assert part.info.totals == []
    assert sum(row.duration.count for row in part.summary().rows) == len(part)
    assert "Totals cannot follow" in part.info.notes[-1].text


def test_a_window_of_time_and_another_programs_filter_drop_the_totals(tmp_path: Path) -> None:
    capture = wrapped(phases())
    path = capture.save(tmp_path / "a.arrows")
    assert cutictoc.load(path, from_ns=0).info.totals == []
    with pa.ipc.new_stream(path, capture.samples.schema) as writer:
        writer.write_table(capture.samples.slice(0, 10))
    assert cutictoc.load(path).info.totals == []


def test_merged_ranks_keep_their_own_totals(tmp_path: Path) -> None:
    wholes = [as_rank(phases(), 0), as_rank(captures.loop({"math": 300, "store": 50}), 1)]
    parts = [wrapped(wholes[0]), keeping(wholes[1], False)]
    merged = cutictoc.load(cutictoc.merge(parts).save(tmp_path / "merged.arrows"))

    assert figures(merged.summary()) == pytest.approx(figures(cutictoc.merge(wholes).summary()))
    assert merged.totals["rank"].to_pylist() == [0, 0, 1, 1]
    for rank, whole in enumerate(wholes):
        assert figures(merged.filter(rank=rank).summary()) == pytest.approx(figures(whole.summary()))
    exact = [pytest.approx(dataclasses.astuple(row)) for row in cutictoc.report(wholes).slowest]
    for given in (merged, parts):
        assert [dataclasses.astuple(row) for row in cutictoc.report(given).slowest] == exact
        assert "totals are short" not in str(cutictoc.report(given))


def test_a_merge_with_a_rank_of_release_0_1_has_no_totals() -> None:
    merged = cutictoc.merge([as_rank(wrapped(phases()), 0), with_info(as_rank(phases(), 1), sampling=Sampling(1))])
    assert (merged.info.totals, merged.info.sampling.one_block_in) == ([], 0)


def test_diff_sees_a_change_in_passes_that_were_lost() -> None:
    before, after = phases(), phases(430, seed=1)
    exact = cutictoc.diff(before, after).regions
    for unit in ("time", "cycles"):
        result = cutictoc.diff(wrapped(before), wrapped(after), unit=unit)
        assert [each.change for each in result.regions] == pytest.approx([each.change for each in exact])
        assert [each.verdict for each in result.regions] == ["faster", "same"]
    assert {note.code for note in cutictoc.diff(wrapped(before), after).notes} == {"losses"}
    last = keeping(before, columns_of(before).launch == 3)
    last = with_info(last, launches=last.info.launches[3:])
    assert "passes_differ" not in {note.code for note in cutictoc.diff(last, before).notes}


def test_diff_does_not_take_regions_with_no_cursor_for_another_kernel() -> None:
    whole = phases()
    bare = [dataclasses.replace(each, kernel="", estimated_lifetime_ns=0) for each in wrapped(whole).info.totals]
    capture = with_info(wrapped(whole), totals=bare)
    means = [each.before.mean for each in cutictoc.diff(capture, capture).regions]
    assert means == pytest.approx([each.before.mean for each in cutictoc.diff(whole, whole).regions])


def test_plots_show_the_shares_and_counts_of_all_passes() -> None:
    whole = phases()
    (exact,), (got,) = (bars(Subject(each, "", TIME)) for each in (whole, wrapped(whole)))
    assert got.shares == pytest.approx(exact.shares)

    only_math = keeping(whole, columns_of(whole).region == 1)
    views = ["regions", "iterations", "timeline", "pipeline", "heatmap", "breakdown", "latency"]
    for unit in ("time", "cycles"):
        figure = cutictoc.plot(only_math, view=views, unit=unit)
        texts = {text.get_text() for text in figure.findobj(lambda each: hasattr(each, "get_text"))}
        assert {"no samples", "2,048", *(f"{row.share:.1%}" for row in whole.summary().rows)} <= texts


def test_samples_count_as_often_as_their_launch_says() -> None:
    plain = captures.build("a", [10.0, 60.0], launch=[0, 1])
    first, second = plain.info.launches
    drawn = with_info(plain, launches=[first, dataclasses.replace(second, one_block_in=9)])

    report = cutictoc.report(drawn, by="sm")
    (group,) = report.groups.to_pylist()
    assert [group[name] for name in ("count", "estimated_count", "estimated_total_ns", "mean_ns")] == [2, 10, 550, 55]
    assert "est. total" in str(report).rsplit("\nsm", 1)[1]
    assert cutictoc.diff(drawn, drawn).regions[0].before.passes_per_launch == 5
    assert bars(Subject(drawn, "", TIME))[0].shares == {"a": pytest.approx(1)}


def test_each_command_says_that_there_are_no_samples(tmp_path: Path) -> None:
    path = keeping(phases(), False, lost=False).save(tmp_path / "a.arrows")
    for arguments, status in [
        (["summary", path], 0),
        (["report", path, "--by", "region"], 0),
        (["report", path, "--by", "sm", "--region", "load"], 0),
        (["report", path, "--sm", "0"], 2),
        (["diff", path, path], 0),
        (["trace", path, "-o", tmp_path / "a.pftrace"], 0),
        (["plot", path, "-o", tmp_path / "a.png"], 2),
    ]:
        done = captures.call_cli(*arguments)
        assert done.returncode == status, done
        assert "no samples" in done.stdout + done.stderr, done
        assert "nan" not in done.stdout.split()
    assert [group["p50_ns"] for group in cutictoc.report(path).to_dict()["groups"]] == [None, None]
