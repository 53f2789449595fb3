"""Rank files: merging them, the report on them, and their plots and traces. The times are made up."""

import dataclasses
import json
import pickle
import re
import tracemalloc
import warnings

import numpy as np
import pyarrow as pa
import pytest

import captures
import cutictoc
from cutictoc import CaptureWarning, FormatError, UsageError
from cutictoc._command import main
from cutictoc._data.capture import make_capture
from cutictoc._data.info import Losses, RunningWarp, Sampling
from cutictoc._native import merge_summaries
from cutictoc._views.plot.tracks import tracks_of
from test_trace import read as read_trace

SECOND = 10**9


def rank(number, regions=None, *, of=4, make=captures.loop, info=None, **rest):
    """Ranks of one host, each begun a microsecond after the last."""
    origin = 1000 * SECOND + 1000 * number
    process = dict(rank=number, world_size=of, pid=100 + number, origin_steady_ns=origin, origin_unix_ns=2 * origin)
    return make(regions, seed=number, info=process | (info or {}), **rest)


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Rank 2 is slow in `math`. Rank 1 is slow in `load`, and knows its regions in another order."""
    monkeypatch.chdir(tmp_path)
    regions = {1: {"math": 1000, "load": 440}, 2: {"load": 400, "math": 1500}}
    names = [f"run.rank{number}.arrows" for number in range(4)]
    for number, name in enumerate(names):
        rank(number, regions.get(number), launches=2).save(name)
    return names


def rewritten(source, target, **members):
    table = pa.ipc.open_stream(source).read_all()
    metadata = json.loads(table.schema.metadata[b"cutictoc"]) | members
    table = table.replace_schema_metadata({"cutictoc": json.dumps(metadata)})
    with pa.ipc.new_stream(target, table.schema) as writer:
        writer.write_table(table)
    return target


def test_a_merge_keeps_every_sample_with_its_rank_and_names(files):
    assert main(["merge", *reversed(files), "-o", "all.arrows"]) == 0
    merged = cutictoc.load("all.arrows")
    assert [(each.rank, each.alignment, each.error_ns) for each in merged.info.ranks] == [
        (number, "steady_clock", 1000) for number in range(4)
    ]
    for number, name in enumerate(files):
        own, part = cutictoc.load(name), merged.filter(rank=number)
        assert set(part.samples["rank"].to_pylist()) == {number}
        for column in ("region", "block", "iteration", "duration_ns"):
            assert part.samples[column].to_pylist() == own.samples[column].to_pylist()
        assert part._columns.start_ns == pytest.approx(own._columns.start_ns + 1000 * number)
        assert part.summary().rows[0].share == pytest.approx(own.summary().rows[0].share)
        assert [each.measure for each in part.info.launches] == [each.id for each in part.info.measures]


@pytest.mark.parametrize("keys", [["rank"], ["region", "rank"], ["rank", "region", "launch"]])
def test_statistics_by_rank_are_those_of_each_rank(files, keys):
    merged = cutictoc.merge(files)
    groups = merged.statistics(keys)
    assert groups.column_names[: len(keys)] == keys
    for number in range(4):
        expected = merged.filter(rank=number).statistics([key for key in keys if key != "rank"]).to_pylist()
        assert [row for row in groups.to_pylist() if row.pop("rank") == number] == expected


def test_merges_can_be_merged(files):
    with pytest.warns(CaptureWarning, match="missing"):
        halves = [cutictoc.merge(files[2:]), cutictoc.merge(files[:2])]
    again, direct = cutictoc.merge(halves), cutictoc.merge(files)
    assert again.info.ranks == direct.info.ranks
    assert again.info.notes == direct.info.notes
    assert again._columns.start_ns == pytest.approx(direct._columns.start_ns)


def test_a_loaded_capture_is_saved_under_the_name_given(files, tmp_path):
    cutictoc.load(files[3]).save("copy.arrows")
    assert cutictoc.load(tmp_path / "copy.arrows").info.rank == 3


def test_what_a_rank_records_in_python_goes_to_its_own_file(tmp_path, monkeypatch):
    monkeypatch.setenv("RANK", "3")
    monkeypatch.setenv("WORLD_SIZE", "4")
    with cutictoc.Profiler() as profiler:
        assert profiler.collect().save(tmp_path / "run.arrows") == tmp_path / "run.rank3.arrows"
    made = rank(3)
    part = make_capture(made.info, made._columns, loaded=False).filter(region="math")
    assert part.save(tmp_path / "part.arrows") == tmp_path / "part.rank3.arrows"


def test_the_report_names_the_slowest_rank_for_each_region(files):
    report = cutictoc.report(files)
    assert {row.region: row.rank for row in report.slowest} == {"math": 2, "load": 1}
    assert report.slowest[0].mean_ns / report.slowest[0].others_mean_ns == pytest.approx(1.5, rel=0.01)
    [finding] = report.findings
    assert (finding.code, finding.rank, finding.region) == ("slow_rank", 2, "math")
    assert finding.share == pytest.approx(500 / 1900, rel=0.02)
    assert sum(row.duration.count for row in report.summary.rows) == sum(len(cutictoc.load(name)) for name in files)


def test_more_passes_make_a_rank_the_busiest_and_not_the_slowest():
    [row] = cutictoc.report([rank(0, {"a": 100}, of=2, iterations=64), rank(1, {"a": 110}, of=2)]).slowest
    assert (row.rank, row.busiest_rank) == (1, 0)


def test_even_ranks_and_a_rank_that_only_waits_get_no_finding():
    assert not cutictoc.report([rank(number) for number in range(4)]).findings
    assert not cutictoc.report([rank(0, {"wait": 100}, of=2), rank(1, {"wait": 900}, of=2)]).findings


def test_a_fault_of_all_ranks_is_told_once():
    report = cutictoc.report([rank(number, {"tiny": 20}) for number in range(4)])
    assert sorted(each.rank for each in report.findings) == [0, 1, 2, 3]
    assert str(report).count("too_short:") == 1
    assert "Also on ranks" in str(report)


@pytest.mark.parametrize("options", [[], ["--by", "site,sm", "--top", "5"], ["--rank", "1-2", "--region", "math"]])
def test_files_in_any_order_and_their_merge_give_one_report(files, options, capsys):
    merged = cutictoc.merge(files)
    merged.save("all.arrows")
    shuffled = merged._columns.take(np.random.default_rng(0).permutation(len(merged)))
    make_capture(merged.info, shuffled).save("shuffled.arrows")
    texts = set()
    for given in (files, files[::-1], ["all.arrows"], ["shuffled.arrows"]):
        assert main(["report", *given, *options]) == 0
        texts.add(capsys.readouterr().out)
    [text] = texts
    assert "rank 2" in text


def test_the_top_groups_are_those_of_all_ranks(files, capsys):
    assert main(["report", *files, "--by", "region,block", "--top", "3"]) == 0
    assert capsys.readouterr().out.rstrip() == cutictoc.report(files, by=["region", "block"])._text(top=3)


def test_a_name_is_wrong_only_if_no_rank_has_it():
    ranks = [rank(0, {"a": 100, "b": 100}, of=2), rank(1, {"a": 100, "c": 100}, of=2)]
    report = cutictoc.report(ranks, region="b,c", waits="c", overlaps=[("a", "b")])
    assert {(row.region, row.rank, row.ranks) for row in report.slowest} == {("b", 0, 1), ("c", 1, 1)}
    assert "No samples on rank 1." in str(cutictoc.report(ranks, region="b"))
    for wrong, cause in (
        (dict(region="d"), "unknown region 'd'; the ranks have 'a', 'b', 'c'"),
        (dict(waits="d"), "unknown region 'd'"),
        (dict(sm=99), "on every rank, the filter matches nothing"),
        (dict(rank=7), "no sample has rank 7; there are ranks 0-1"),
    ):
        with pytest.raises(UsageError, match=cause):
            cutictoc.report(ranks, **wrong)


def test_losses_add_up_and_are_traced_to_their_rank():
    lossy = dataclasses.replace(captures.GPU, losses=Losses(overflowed=7))
    ranks = [rank(0, of=3), rank(1, of=3, gpu=lossy), rank(2, of=3, gpu=lossy)]
    merged = cutictoc.merge(ranks)
    assert [each.info.devices[0].losses.total for each in (merged, merged.filter(rank=0))] == [14, 0]
    assert "Regions were lost, so totals are short, on ranks 1-2." in str(cutictoc.report(ranks))


def test_a_merge_joins_devices_as_a_summary_does():
    slow = dataclasses.replace(captures.GPU, measured_hz=1.5e9, losses=Losses(overflowed=7))
    coarse = dataclasses.replace(captures.GPU, timer_step_ns=1000, probe_cycles=40, losses=Losses(no_ring=2))
    [joined] = cutictoc.merge([rank(0, of=2, gpu=slow), rank(1, of=2, gpu=coarse)]).info.devices
    assert joined == dataclasses.replace(coarse, measured_hz=1.5e9, losses=Losses(overflowed=7, no_ring=2))


@pytest.mark.parametrize("command", [["report"], ["summary"], ["merge", "-o", "all.arrows"]])
def test_each_fault_of_the_set_of_files_is_named(files, command, capsys):
    cutictoc.load(files[1]).save("copy.arrows")
    rank(1, info=dict(pid=7)).save("rerun.arrows")
    rank(4, of=8).save("other.arrows")
    rewritten(files[3], "new.arrows", format_version=99)
    for given, status, cause in (
        ([files[0], files[3]], 0, "warning: ranks 1-2 of 4 are missing"),
        ([*files, "copy.arrows"], 0, "warning: copy.arrows is a duplicate of run.rank1.arrows; it counts once"),
        ([*files, files[0]], 0, "warning: run.rank0.arrows is given twice"),
        ([*files[:3], "new.arrows"], 2, "error: new.arrows: the capture has format version 99"),
        ([*files, "rerun.arrows"], 2, "error: run.rank1.arrows and rerun.arrows both hold rank 1"),
        ([*files, "other.arrows"], 2, "different numbers of ranks"),
    ):
        assert main([*command, *given]) == status
        [line] = capsys.readouterr().err.splitlines()
        assert cause in line


@pytest.mark.parametrize("command", [["report"], ["summary"], ["merge", "-o", "all.arrows"]])
def test_files_of_different_format_versions_are_read_together(files, command, capsys):
    rewritten(files[3], "old.arrows", format_version=1)
    assert main([*command, *files[:3], "old.arrows"]) == 0
    assert capsys.readouterr().err == ""


def test_stuck_warps_keep_their_rank_and_their_region():
    stuck = dict(running=[RunningWarp(launch=5, block=3, site=0, inside=True, for_ns=2e9)])
    ranks = [rank(0, {"a": 1, "b": 1}, of=3, info=stuck), rank(1, {"b": 1}, of=3, info=stuck), rank(2, of=3)]
    merged = cutictoc.merge(ranks)
    for text in map(str, (merged.summary(), cutictoc.report(merged), cutictoc.report(ranks))):
        assert re.findall(r"of rank (\d).*\n.* is in `(\w)`", text) == [("0", "a"), ("1", "b")]
    assert [len(merged.filter(rank=number).info.running) for number in range(3)] == [1, 1, 0]


def test_ranks_that_sample_differently_are_compared_by_estimates_and_not_merged():
    ranks = [rank(0, of=2), rank(1, of=2, blocks=4, info=dict(sampling=Sampling(one_block_in=4)))]
    report = cutictoc.report(ranks)
    assert {row.busiest_rank for row in report.slowest} == {1}
    assert "totals are estimates" in str(report)
    with pytest.raises(UsageError, match="the sampling of rank 1 is not that of rank 0"):
        cutictoc.merge(ranks)


def test_a_window_applies_to_each_file(files, capsys):
    assert main(["report", *files, "--launch", "1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["samples"] == len(cutictoc.merge(files)) / 2
    assert main(["report", *files, "--from", "9s"]) == 2
    assert "run.rank0.arrows: the filter matches nothing" in capsys.readouterr().err


def test_a_duplicate_counts_once(files):
    with pytest.warns(CaptureWarning, match="twice"):
        assert cutictoc.report([*files, files[2]]).to_dict() == cutictoc.report(files).to_dict()


def test_processes_with_no_rank_are_numbered_in_order():
    with pytest.warns(CaptureWarning, match="taken as ranks 0-1"):
        report = cutictoc.report([captures.loop({"a": 200}), captures.loop({"a": 100})])
    assert report.slowest[0].rank == 0


def test_a_huge_world_is_no_burden():
    with pytest.warns(CaptureWarning, match="ranks 0, 2-1999999999 of 2,000,000,000 are missing"):
        cutictoc.merge([rank(1, of=2 * SECOND)])


def test_ranks_that_contradict_the_launches_are_refused(files):
    cutictoc.merge(files).save("all.arrows")
    for ranks in ([{"rank": 1}, {"rank": 0}], [{"rank": 0, "first_launch": 1}], [{"rank": 0, "devices": []}]):
        with pytest.raises(FormatError, match="rank"):
            cutictoc.load(rewritten("all.arrows", "bad.arrows", ranks=ranks))


def test_only_one_file_is_held_at_a_time(tmp_path):
    paths = [tmp_path / f"{number}.arrows" for number in range(8)]
    for number, path in enumerate(paths):
        rank(number, of=8, blocks=64, iterations=64).save(path)

    def peak(given):
        tracemalloc.start()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            cutictoc.report(given)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(paths[:2])
    assert peak(paths) < peak(paths[0]) + paths[0].stat().st_size / 2


@pytest.mark.parametrize("name", ["reduction.arrows", "frames.arrows", "faults/role_wait.arrows"])
def test_a_summary_survives_the_trip_to_another_process(name):
    summary = cutictoc.load(captures.DATA / name).summary()
    arrived = pickle.loads(pickle.dumps(summary))
    assert str(arrived) == str(summary)
    assert repr(arrived.rows) == repr(summary.rows) and repr(arrived.measures) == repr(summary.measures)
    assert repr(merge_summaries(arrived, arrived).rows) == repr(merge_summaries(summary, summary).rows)
    assert str(merge_summaries(arrived, arrived)) == str(merge_summaries(summary, summary))


@pytest.mark.parametrize(("name", "make"), [("all.pftrace", captures.loop), ("all.json", captures.threads)])
def test_a_trace_keeps_the_ranks_apart(tmp_path, name, make):
    ranks = [rank(0, of=2, make=make, iterations=2), rank(1, of=2, make=make, iterations=3, info=dict(host="far"))]
    cutictoc.trace(cutictoc.merge(ranks), tmp_path / name)
    samples, spans = read_trace(tmp_path / name)
    for prefix, own in zip(("rank 0, ", "rank 1 (unaligned), "), ranks, strict=True):
        assert sum(each.path.startswith(prefix) for each in samples) == len(own)
        assert sum(each.path.startswith(prefix) for each in spans if each.category == "measure") == 1


def test_no_row_of_a_plot_holds_two_ranks():
    ranks = [rank(number, of=5, blocks=132, sms=132, iterations=1) for number in range(4)]
    merged = cutictoc.merge([*ranks, rank(4, of=5, make=captures.threads)])
    tracks = tracks_of(merged.info, merged._columns)
    pairs = set(zip(tracks.of(merged._columns).tolist(), merged.samples["rank"].to_pylist(), strict=True))
    assert len(pairs) == len({track for track, _ in pairs}) == tracks.count


def test_every_command_reads_a_merge(files, tmp_path):
    cutictoc.merge(files).save("all.arrows")
    assert main(["plot", "all.arrows", "-o", "all.svg", "--view", "regions,timeline,heatmap,pipeline"]) == 0
    assert "of 4 ranks together" in (tmp_path / "all.svg").read_text()
    assert main(["export", "all.arrows", "-o", "two.csv", "--rank", "2"]) == 0
    header, *rows = (tmp_path / "two.csv").read_text().splitlines()
    assert header.endswith('"rank","kernel","label"')
    assert {row.split(",")[-3] for row in rows} == {"2"}
    with pytest.raises(UsageError, match="choose one with --rank"):
        cutictoc.overlay(cutictoc.load("all.arrows"), "torch.json", "out.json")
    assert main(["diff", "all.arrows", "all.arrows", "--fail-above", "5%"]) == 0
