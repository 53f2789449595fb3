"""Streamed capture files: whole, cut, in part, and summarised batch by batch."""

import dataclasses
import json
import os
import warnings

import numpy as np
import pyarrow as pa
import pytest

import captures
import cutictoc
import streams
from captures import with_info
from cutictoc._data.capture import make_capture
from cutictoc._data.info import Losses, Measure, RunningWarp, Sampling


def step(number):
    """A millisecond of a run. Launch 0 is persistent, a region is new in step 2, and each measure comes a step late."""
    gpu = dataclasses.replace(captures.GPU, losses=Losses(overflowed=10 * number))
    regions = ["frame", "frame", "work", "work" if number < 2 else "late"]
    start = 1e6 * number + np.array([0, 300, 0, 100])
    launch = [0, 0, number + 1, number + 1]
    part = captures.build(regions, 100, start_ns=start, launch=launch, iteration=0, gpu=gpu)
    launches = [dataclasses.replace(each, measure=each.id or None) for each in part.info.launches]
    return with_info(part, launches=launches, measures=[Measure(number, f"step {number}", 0)] if number else [])


@pytest.fixture
def path(tmp_path):
    streams.write(tmp_path / "run é.arrows", [step(number) for number in range(5)])
    return tmp_path / "run é.arrows"


def figures(summary):
    return {(row.region, row.label): (row.duration.count, row.duration.sum_ns, row.share) for row in summary.rows}


def test_the_batches_metadata_is_joined(path):
    capture = cutictoc.load(path)
    info = capture.info
    assert info.regions == ["frame", "work", "late"]
    assert (info.launches[0].start_ns, info.launches[0].end_ns) == (0, 4e6 + 400)
    assert [launch.measure for launch in info.launches] == [None, 1, 2, 3, 4, None]
    assert info.devices[0].losses.overflowed == 40
    assert info.notes == []
    assert figures(capture.summary())["work", "step 1"] == (2, 200, 1)
    assert figures(with_info(capture, measures=[]).summary()) == {
        ("frame", ""): (10, 1000, 0.5),
        ("work", ""): (7, 700, 0.7),
        ("late", ""): (3, 300, 0.5),
    }


def test_a_summary_by_batches_is_that_of_the_whole(path):
    summary, whole = cutictoc.summary(path), cutictoc.load(path).summary()
    assert figures(summary) == figures(whole)
    assert str(summary).startswith(str(whole))
    assert captures.call_cli("summary", path).stdout == str(summary)


def test_it_can_be_saved_and_written_back(path, tmp_path):
    capture = cutictoc.load(path)
    capture.save(tmp_path / "saved")
    assert cutictoc.load(tmp_path / "saved").info == capture.info
    assert str(cutictoc.summary(tmp_path / "saved")) == str(capture.summary())
    table = pa.ipc.open_stream(path.read_bytes()).read_all()
    with pa.ipc.new_stream(str(tmp_path / "bare"), table.schema) as writer:
        writer.write_table(table)
    with pytest.raises(cutictoc.FormatError, match="without its batches' metadata"):
        cutictoc.load(tmp_path / "bare")


def test_a_cut_leaves_whole_batches_and_their_metadata(tmp_path):
    path = tmp_path / "run"
    ends = streams.write(path, [step(number) for number in range(3)])
    header = pa.ipc.open_stream(path.read_bytes()).schema.serialize().size
    near = {end + offset for end in ends for offset in range(-9, 8)}
    for size in sorted(near | set(range(header, ends[-1], 37)), reverse=True):
        os.truncate(path, size)
        whole = sum(end <= size for end in ends)
        with pytest.warns(cutictoc.CaptureWarning, match="cut short"):
            capture = cutictoc.load(path)
        with pytest.warns(cutictoc.CaptureWarning, match="cut short"):
            assert figures(cutictoc.summary(path)) == figures(capture.summary())
        assert len(capture) == 4 * whole
        assert [note.code for note in capture.info.notes] == ["cut_file"]
        if whole:
            assert figures(capture.summary())["frame", ""] == (2 * whole, 200 * whole, 0.5)
            assert capture.info.devices[0].losses.overflowed == 10 * (whole - 1)


@pytest.mark.parametrize("read", [cutictoc.load, cutictoc.summary, lambda path: cutictoc.load(path, from_ns=1e6)])
def test_damage_to_any_byte_is_an_error_or_a_result(path, read):
    data, random, refused = path.read_bytes(), np.random.default_rng(1), 0
    for place in random.choice(len(data), 200):
        path.write_bytes(data[:place] + bytes([data[place] ^ 1 << random.integers(8)]) + data[place + 1 :])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cutictoc.CaptureWarning)
            try:
                read(path)
            except cutictoc.Error:
                refused += 1
    assert refused > 10


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize(
    ("window", "launches"),
    [
        (dict(from_ns=2e6, to_ns=3.5e6), [0, 3, 4]),
        (dict(from_ns=4e6 + 250), [0]),
        (dict(to_ns=50), [0, 1]),
        (dict(launch="2-3"), [2, 3]),
        (dict(launch="step 2"), [2]),
        (dict(launch=0, from_ns=3e6), [0]),
    ],
)
def test_a_window_has_exactly_its_samples(path, saved, window, launches):
    whole = cutictoc.load(path)
    if saved:
        whole.save(path)
    part, rows = cutictoc.load(path, **window), whole._columns
    wanted = (rows.start_ns + 100 >= window.get("from_ns", 0)) & (rows.start_ns <= window.get("to_ns", 1e9))
    assert part._columns.start_ns.tolist() == rows.start_ns[wanted & np.isin(rows.launch, launches)].tolist()
    assert [launch.id for launch in part.info.launches] == launches
    assert [measure.label for measure in part.info.measures] == [f"step {number}" for number in launches if number]


def test_a_window_has_its_own_shares_and_losses(path):
    part = cutictoc.load(path, from_ns=2e6, to_ns=3.5e6)
    assert figures(part.summary())["frame", ""] == (4, 400, 0.5)
    assert part.info.devices[0].losses.overflowed == 20


@pytest.mark.parametrize(
    ("window", "cause"),
    [
        (dict(from_ns=1e9), "runs from 0 s to 0.0040004 s, with launches 0 to 5"),
        (dict(launch=77), "launches 0 to 5"),
        (dict(from_ns=210, to_ns=220), "between samples"),
        (dict(from_ns=2, to_ns=1), "ends before it starts"),
        (dict(launch="other"), "unknown launch"),
    ],
)
def test_an_empty_window_says_what_there_is(path, window, cause):
    with pytest.raises(cutictoc.UsageError, match=cause):
        cutictoc.load(path, **window)


def test_a_file_larger_than_memory_is_refused_at_once_and_read_in_part(path):
    os.truncate(path, 2**37)
    with pytest.raises(cutictoc.UsageError, match=r"too many to load.*cutictoc summary"):
        cutictoc.load(path)
    assert len(cutictoc.load(path, to_ns=1e3)) == 4
    assert figures(cutictoc.summary(path))["frame", ""][0] == 10


def test_commands_take_a_window(path, tmp_path):
    window = ("--from", "2ms", "--to", "3.5ms")
    assert json.loads(captures.call_cli("report", path, "--json", *window).stdout)["samples"] == 8
    assert captures.call_cli("export", path, "-o", tmp_path / "a.csv", *window).returncode == 0
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 9
    assert "matches nothing" in captures.call_cli("diff", path, path, "--from", "1s").stderr


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("samples", [0, 4])
def test_report_shows_running_warps_and_sampling(tmp_path, streamed, samples):
    running = [RunningWarp(block=block, site=0, inside=True, for_ns=2e9) for block in range(131)]
    info = dataclasses.replace(step(0).info, running=running, sampling=Sampling(one_block_in=16, warps=[0]))
    capture, path = make_capture(info, step(0)._columns.take(np.arange(samples))), tmp_path / "hung"
    streams.write(path, [capture]) if streamed else capture.save(path)
    loaded = cutictoc.load(path).info
    assert (loaded.running, loaded.sampling) == (info.running, info.sampling)
    for text in (str(cutictoc.report(path)), str(cutictoc.summary(path))):
        assert "131 blocks of kernel\n  - 131 blocks wait in `frame` at kernel.cu:10 for 2.00 s" in text
        assert "one block in 16 and only warp 0" in text
    assert len(cutictoc.report(path).to_dict()["running"]) == 131


def test_a_notebook_does_not_hide_what_was_missed_or_sampled(path):
    assert "<details open>" in cutictoc.summary(path)._repr_html_()
    assert "<details open>" in with_info(step(0), sampling=Sampling(one_launch_in=2))._repr_html_()
    assert "<details>" in step(0)._repr_html_()


@pytest.mark.parametrize(
    ("name", "version", "regions"), [("frames.arrows", 1, ["frame"]), ("streamed.arrows", 2, ["frame", "late_region"])]
)
def test_a_sample_of_each_version_opens(name, version, regions):
    rows = pa.ipc.open_stream((captures.DATA / name).read_bytes()).read_all()
    assert json.loads(rows.schema.metadata[b"cutictoc"])["format_version"] == version
    capture = cutictoc.load(captures.DATA / name)
    assert (len(capture), capture.info.regions) == (len(rows), regions)
