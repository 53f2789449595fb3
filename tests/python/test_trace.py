"""Traces, as Perfetto's own importer reads them."""

import json
from collections import Counter, namedtuple

import numpy as np
import pytest

import captures
import cutictoc
from cutictoc._data.info import ValueName
from perfetto_importer import query

Slice = namedtuple("Slice", "name start duration depth category path iteration value value_name warp file line")
ODD = '="a", $b\n<c> \\ 加载'


@pytest.fixture(params=["run.pftrace", "run é.json"])
def path(request, tmp_path):
    return tmp_path / request.param


def read(path):
    """The samples' slices, and the others. A slice's `path` names its track from the device down."""
    if path.suffix == ".json":
        json.loads(path.read_bytes())
        plain, source = "args.", "args.source."
        tracks = """select t.id, p.name || ', ' || thread.name as path
            from thread_track t join thread using (utid) join process p using (upid)"""
    else:
        plain, source = "debug.", "source."
        tracks = """select id, name as path from track where parent_id is null union all
            select t.id, path || ', ' || t.name from track t join tracks on t.parent_id = tracks.id"""
    keys = [plain + key for key in ("iteration", "value", "value_name", "warp")]
    keys += [source + key for key in ("file_name", "line_number")]
    arguments = ", ".join(f"extract_arg(arg_set_id, '{key}')" for key in keys)
    rows, errors = query(
        path,
        f"""with recursive tracks as ({tracks}) select name, ts, dur, depth, category, path, {arguments}
            from slice left join tracks on tracks.id = track_id order by ts, depth""",
        "select name, value from stats where severity != 'info' and value > 0",
    )
    assert errors == []
    slices = [Slice(*row) for row in rows]
    return [s for s in slices if not s.category], [s for s in slices if s.category]


def test_overlapping_regions_are_both_exact(path):
    cutictoc.trace(captures.build(["a", "b", "c"], [100, 150, 10], start_ns=[0, 50, 20]), path)
    samples, _ = read(path)
    assert [s[:4] for s in samples] == [("a", 0, 100, 0), ("c", 20, 10, 1), ("b", 50, 150, 0)]


@pytest.mark.parametrize("tracks", ["warp", "role"])
def test_every_slice_of_a_tangle_reads_back(path, tracks):
    random = np.random.default_rng(7)
    count = 4000
    # Times on a coarse grid make many ties. Block 0 is crowded, and the rest have a slice or two a warp.
    start = random.integers(-40, 400, count) * 2.5 + random.choice([0, 3.6e12], count)
    duration = random.choice([0, 0.25, 2.5, 5, 10, 50, 400], count)
    block = np.where(random.random(count) < 0.9, 0, random.integers(70_000, 70_100, count))
    warp, launch, value, iteration = (random.integers(low, 3, count) for low in (0, 0, -1, -1))
    region = random.choice(["load", "copy", ODD], count)
    role = np.where(warp == 0, "producer", "consumer")
    columns = dict(block=block, sm=block % 7, warp=warp, launch=launch, value=value, iteration=iteration, role=role)
    capture = captures.build(region, duration, start_ns=start, kinds={"copy": "token"}, **columns)

    result = cutictoc.trace(capture, path, tracks=tracks)

    def expected(i):
        track = f"warp {warp[i]}: {role[i]}" if tracks == "warp" else role[i]
        track += " (tokens)" if region[i] == "copy" else ""
        begin, end = round(start[i]), round(start[i] + duration[i])
        where = f"GPU 0: Synthetic GPU, SM {block[i] % 7}, block {block[i]}, {track}"
        known = [None if number < 0 else number for number in (iteration[i], value[i])]
        return region[i], begin + 100, end - begin, where, *known, warp[i] if tracks == "role" else None

    samples, _ = read(path)
    got = Counter((s.name, s.start, s.duration, s.path, s.iteration, s.value, s.warp) for s in samples)
    assert got == Counter(map(expected, range(count)))
    assert (result.slices, result.left_out, result.notes) == (count, 0, [])


def test_deep_nesting_loses_nothing(path):
    level = np.arange(1500)
    cutictoc.trace(captures.build("recurse", 4000 - 2 * level, start_ns=level), path)
    assert [(s.start, s.duration) for s in read(path)[0]] == [(i, 4000 - 2 * i) for i in level]


def test_rounding_keeps_neighbours_on_one_lane(tmp_path):
    cutictoc.trace(captures.build("step", np.full(200, 10.6)), tmp_path / "trace")
    assert query(tmp_path / "trace", "select count(distinct track_id) from slice where name = 'step'") == [[(1,)]]


def test_values_have_names_and_samples_source_lines(path):
    names = [ValueName("task", 1, ODD), ValueName("", 1, "any")]
    capture = captures.build(
        ["task", "tile", "task", "task"], 10, value=[1, 1, 2**32 - 1, -1], info={"value_names": names}
    )
    cutictoc.trace(capture, path)
    assert [(s.value, s.value_name, s.file, s.line) for s in read(path)[0]] == [
        (1, ODD, "kernel.cu", 10),
        (1, "any", "kernel.cu", 11),
        (2**32 - 1, None, "kernel.cu", 10),
        (None, None, "kernel.cu", 10),
    ]


def test_cpu_regions_timers_and_spans_have_their_tracks(path):
    columns = dict(device=[-1, 0, 0], launch=[0, 1, 1], block=[3, 0, 0], start_ns=[0, 200, 300])
    capture = captures.build(["prepare", "math", "frame"], [100, 50, 20], kinds={"frame": "timer"}, **columns)
    cutictoc.trace(capture, path)
    samples, spans = read(path)
    assert {(s.name, s.start, s.duration, s.path.replace(": Synthetic GPU", "")) for s in samples + spans} == {
        ("prepare", 0, 100, "CPU, thread 3"),
        ("run", 0, 100, "CPU, measures"),
        ("math", 200, 50, "GPU 0, SM 0, block 0, warp 0"),
        ("frame", 300, 20, "GPU 0, timers"),
        ("run", 200, 120, "GPU 0, measures"),
        ("kernel", 200, 120, "GPU 0, launches"),
    }


def test_the_cap_keeps_the_earliest_and_says_so(path):
    capture = captures.build("step", 5, start_ns=np.arange(2000)[::-1] // 4 * 10, warp=np.arange(2000) % 4)
    result = cutictoc.trace(capture, path, max_slices=10)
    samples, spans = read(path)
    assert [s.start for s in samples] == [0] * 4 + [10] * 4 + [20] * 2
    assert (result.slices, result.left_out) == (10, 1990)
    assert "1,990 of 2,000 samples, which start at 20.0 ns or later" in result.notes[0].text
    assert [(s.name, s.start) for s in spans if s.category == "note"] == [(result.notes[0].text, 20)]


def test_a_slice_takes_at_most_40_bytes(tmp_path):
    capture = captures.loop(iterations=100, value=lambda rows: rows["iteration"] % 64)
    result = cutictoc.trace(capture, tmp_path / "trace")
    assert (tmp_path / "trace").stat().st_size <= 40 * result.slices
