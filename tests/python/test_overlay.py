"""`overlay`: a capture in the trace of PyTorch's profiler.

tests/data/pytorch/ is a real pair from an H100: 15 steps over two seconds, each with 5 eager launches of the example's
softmax and a graph of 10. The other traces here are made up.
"""

import dataclasses
import gzip
import json

import numpy as np
import pytest

import captures
import cutictoc
from captures import run_cli
from cutictoc._data.capture import make_capture
from perfetto_importer import query

BASE_NS = 1_790_000_000 * 10**9
ORIGIN_NS = BASE_NS + 7_000_000 * 10**9 + 123  # Kineto's base can be three months old.
ODD = '="a", SM 1\n<c> \\ 加载'


def made_up(**columns):
    """Launches at uneven times, each with a region inside another."""
    launch = np.repeat(np.arange(20), 2)
    start = launch**2 * 10e3 + launch * 20e3 + np.tile([-500, 1000], 20)
    columns = dict(launch=launch, start_ns=start, info=dict(origin_unix_ns=ORIGIN_NS, pid=4000)) | columns
    return captures.build([ODD, "inner"] * 20, np.tile([9000, 2000], 20), **columns)


def kineto(capture, late_ns=0, launches=slice(None), base_ns=BASE_NS):
    def event(category, name, pid, tid, start_ns, end_ns, **args):
        ts = (ORIGIN_NS - base_ns + round(start_ns + late_ns)) / 1000
        return dict(ph="X", cat=category, name=name, pid=pid, tid=tid, ts=ts, dur=(end_ns - start_ns) / 1000, args=args)

    shown = capture.info.launches[launches]
    events = [
        event(
            "kernel", "kernel(int)", max(each.device, 0), 7, each.start_ns - 600, each.end_ns + 900, correlation=each.id
        )
        for each in shown
    ]
    events.append(event("cpu_op", "aten::mul", 4000, 4000, shown[0].start_ns - 5000, shown[-1].end_ns + 5000))
    return {"schemaVersion": 1, "traceEvents": events, "baseTimeNanoseconds": base_ns, "traceName": "x"}


@pytest.fixture
def merge(tmp_path):
    def merged(capture, document, **options):
        (tmp_path / "in.json").write_text(json.dumps(document))
        result = cutictoc.overlay(capture, tmp_path / "in.json", tmp_path / "out.json", **options)
        return result, json.loads((tmp_path / "out.json").read_text())

    return merged


def named(document, name):
    return sorted((event for event in document["traceEvents"] if event["name"] == name), key=lambda event: event["ts"])


@pytest.mark.parametrize("base_ns", [BASE_NS, 0])
def test_regions_move_into_their_kernels_and_the_rest_stays(merge, base_ns):
    capture = made_up()
    theirs = kineto(capture, late_ns=-150e3, base_ns=base_ns)
    result, both = merge(capture, theirs)

    [fit] = result.fits
    assert (result.slices, result.outside, result.notes, fit.matched, fit.misfit_ns) == (40, 0, [], 20, 0)
    assert (fit.offset_ns, fit.raw_misfit_ns) == pytest.approx((-150e3, 149e3), abs=1000)
    assert both | {"traceEvents": both["traceEvents"][:21]} == theirs
    for kernel, region, launch in zip(*(named(both, name) for name in ("kernel(int)", ODD, "kernel")), strict=True):
        assert kernel["ts"] <= region["ts"] < region["ts"] + region["dur"] <= kernel["ts"] + kernel["dur"]
        assert (region["pid"], launch["args"]["correlation"]) == (0, kernel["args"]["correlation"])
        assert region["tid"] > 4000


@pytest.mark.parametrize("grids", [(4, 9), (4, 4)])
def test_kernels_of_one_name_on_two_streams_are_told_apart_by_their_grids_or_not_at_all(merge, grids):
    step, stream = np.divmod(np.arange(20), 2)
    capture = made_up(start_ns=np.repeat(step**2 * 10e3 + step * 30e3 + stream * 100, 2))
    launches = [dataclasses.replace(each, grid=(grids[each.id % 2], 1, 1)) for each in capture.info.launches]
    capture = captures.with_info(capture, launches=launches)
    theirs = kineto(capture)
    for launch, event in zip(launches, theirs["traceEvents"], strict=False):
        event["ts"] += 0.1 if launch.id % 2 == 0 else -0.1  # Each kernel now fits the other stream's launch best.
        event["tid"], event["args"]["grid"] = 7 + launch.id % 2, list(launch.grid)
    result, both = merge(capture, theirs)

    streams = [event["args"].get("stream") for event in named(both, "kernel")]
    if grids[0] != grids[1]:
        assert (streams, result.notes) == ([7, 8] * 10, [])
    else:
        assert (streams, [note.code for note in result.notes]) == ([None] * 20, ["ambiguous_kernels"])


def test_each_gpu_has_its_own_fit_and_process(merge):
    capture = made_up(device=np.repeat(np.arange(20) % 2, 2))
    theirs = kineto(capture)
    for event in theirs["traceEvents"]:
        event["ts"] += 40 * (event["pid"] == 1)
    result, both = merge(capture, theirs)
    assert [fit.offset_ns for fit in result.fits] == pytest.approx([0, 40e3], abs=1000)
    assert [event["pid"] for event in named(both, "inner")] == [0, 1] * 10


def test_cpu_regions_join_their_process_by_the_host_clocks(merge):
    capture = made_up(device=-1)
    result, both = merge(capture, kineto(capture))
    first = named(both, "inner")[0]
    assert (result.fits, first["pid"], first["ts"]) == ([], 4000, (ORIGIN_NS - BASE_NS + 1000) / 1000)


def test_the_cap_is_spent_on_the_traces_time(merge):
    capture = made_up()
    result, both = merge(capture, kineto(capture, launches=slice(10, 15)), max_slices=6)
    assert (result.slices, result.left_out, result.outside, result.fits[0].unmatched) == (6, 4, 30, 0)
    assert [event["args"]["correlation"] for event in named(both, "kernel")] == [10, 11, 12]
    assert "cap" in result.notes[0].text and len(named(both, result.notes[0].text)) == 1


def test_a_bad_fit_and_a_missing_kernel_are_told(merge):
    capture = made_up()
    theirs = kineto(capture)
    theirs["traceEvents"][12]["ts"] += 20
    del theirs["traceEvents"][15]
    result, _ = merge(capture, theirs)
    assert (result.slices, result.fits[0].matched, result.fits[0].unmatched) == (40, 19, 1)
    assert result.fits[0].misfit_ns == pytest.approx(19.4e3, abs=500)
    assert "no kernel was found for 1 launch" in result.notes[0].text and "outside their kernel" in result.notes[1].text


def test_a_trace_with_no_kernels_says_what_to_switch_on(merge):
    capture = made_up()
    theirs = kineto(capture)
    result, _ = merge(capture, theirs | {"traceEvents": theirs["traceEvents"][-1:]})
    assert result.slices == 40 and "ProfilerActivity.CUDA" in result.notes[0].text


def test_a_rank_that_recorded_the_capture_writes_its_own_file(tmp_path):
    capture = made_up(info=dict(origin_unix_ns=ORIGIN_NS, rank=1, world_size=2))
    (tmp_path / "in.json").write_text(json.dumps(kineto(capture)))
    recorded = make_capture(capture.info, capture._columns, loaded=False)
    result = cutictoc.overlay(recorded, tmp_path / "in.json", tmp_path / "out.json.gz")
    assert "rank1" in result.path.name and set(tmp_path.iterdir()) == {tmp_path / "in.json", result.path}
    assert len(named(json.loads(gzip.decompress(result.path.read_bytes())), "inner")) == 20


def test_a_trace_of_another_run_is_refused(merge, tmp_path):
    with pytest.raises(cutictoc.UsageError, match=r"recorded 60\.0 s after the capture's samples"):
        merge(made_up(), kineto(made_up(), late_ns=60e9))
    assert not (tmp_path / "out.json").exists()


def test_the_trace_of_the_next_run_is_refused_though_its_launches_fit(merge):
    with pytest.raises(cutictoc.UsageError, match=r"recorded 74\.0 ms after the capture's samples"):
        merge(made_up(), kineto(made_up(), late_ns=78e6))


def test_a_quote_in_a_label_is_named_with_its_line_and_the_cure(tmp_path):
    text = gzip.decompress((REAL / "trace.json.gz").read_bytes()).decode()
    line = text[: text.index("aten::mul")].count("\n") + 1
    (tmp_path / "in.json").write_text(text.replace("aten::mul", 'wait "full"', 1))
    with pytest.raises(cutictoc.FormatError, match=f'line {line} .* does not escape .*: wait "full". Rename'):
        cutictoc.overlay(made_up(), tmp_path / "in.json", tmp_path / "out.json")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.json", b"", "not whole JSON"),
        ("cut.json", b'{"traceEvents": [{"ph": "X"', "not whole JSON"),
        ("deep.json", b"[" * 100_000, "not whole JSON"),
        ("cut.json.gz", gzip.compress(b'{"traceEvents": []}')[:-9], "not whole gzipped JSON"),
        ("plain.json.gz", b"{}", "not whole gzipped JSON"),
        ("list.json", b"[]", "not a JSON object"),
        ("other.json", b"{}", "'traceEvents' is missing"),
        ("none.json", b'{"traceEvents": []}', "no event"),
        ("timeless.json", b'{"traceEvents": [{"ph": "X"}]}', "'ts' is missing"),
        ("nan.json", b'{"traceEvents": [{"ph": "X", "ts": NaN, "dur": 1}]}', "'ts' is nan, not a time"),
        ("text.json", b'{"traceEvents": [{"ph": "X", "ts": 1, "dur": "N/A"}]}', "'dur' is 'N/A', not a time"),
    ],
    ids=lambda value: value if isinstance(value, str) and "json" in value else "",
)
def test_a_file_that_is_no_trace_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(cutictoc.FormatError, match=f"{name}: .*{cause}"):
        cutictoc.overlay(made_up(), tmp_path / name, tmp_path / "out.json")


def test_the_command_filters_and_takes_gzip_a_byte_order_mark_and_raw_tabs(tmp_path):
    capture = made_up()
    capture.save(tmp_path / "run.arrows")
    text = json.dumps(kineto(capture, late_ns=30e3), indent=1).replace("\n", "\r\n").replace("aten::", "é\t")
    (tmp_path / "in é.json.gz").write_bytes(gzip.compress(text.encode("utf-8-sig")))
    done = run_cli("overlay", "run.arrows", "in é.json.gz", "-o", "out.json.gz", "--region", "inner", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert "20 slices added" in done.stdout and "20 of 20 launches matched" in done.stdout
    both = json.loads(gzip.decompress((tmp_path / "out.json.gz").read_bytes()))
    assert [len(named(both, name)) for name in ("inner", ODD, "é\tmul")] == [20, 0, 1]


def test_perfetto_reads_regions_nested_in_the_gpus_process(merge, tmp_path):
    capture = made_up(sm=3, block=5)
    merge(capture, kineto(capture, late_ns=30e3))
    regions, errors = query(
        tmp_path / "out.json",
        """select s.name, depth, thread.name, pid, count(*) from slice s join thread_track t on track_id = t.id
           join thread using (utid) join process using (upid) where category is null group by 1, 2 order by 2""",
        "select name, value from stats where severity != 'info' and value > 0",
    )
    assert (regions, errors) == (
        [(ODD, 0, "SM 3, block 5, warp 0", 0, 20), ("inner", 1, "SM 3, block 5, warp 0", 0, 20)],
        [],
    )


REAL = captures.DATA / "pytorch"


@pytest.mark.parametrize("clock_error_ns", [0, 10_000, -35_000, 5_000_000])
def test_real_launches_find_their_kernels_though_the_host_clock_is_off(tmp_path, clock_error_ns):
    capture = cutictoc.load(REAL / "softmax.arrows")
    info = dataclasses.replace(capture.info, origin_unix_ns=capture.info.origin_unix_ns + clock_error_ns)
    result = cutictoc.overlay(make_capture(info, capture._columns), REAL / "trace.json.gz", tmp_path / "out.json")

    [fit] = result.fits
    assert (fit.matched, fit.misfit_ns, result.notes) == (225, 0, [])
    assert fit.raw_misfit_ns == pytest.approx(abs(clock_error_ns), abs=5000)
    both = json.loads((tmp_path / "out.json").read_text())
    # One stream ran them all, so their order pairs them.
    kernels = named(both, "softmax_rows(float const*, float*, int)")
    found = [launch["args"]["correlation"] for launch in named(both, "softmax_rows")]
    assert found == [kernel["args"]["correlation"] for kernel in kernels]


def test_a_fit_to_the_first_half_of_a_real_run_holds_for_the_second(tmp_path):
    capture = cutictoc.load(REAL / "softmax.arrows")
    [fit] = cutictoc.overlay(capture.filter(launch=range(112)), REAL / "trace.json.gz", tmp_path / "out.json").fits

    theirs = json.loads(gzip.decompress((REAL / "trace.json.gz").read_bytes()))
    kernels = np.array(
        [(e["ts"], e["ts"] + e["dur"]) for e in named(theirs, "softmax_rows(float const*, float*, int)")]
    )
    kernels = kernels * 1000 + (theirs["baseTimeNanoseconds"] - capture.info.origin_unix_ns)
    launches = np.array([(launch.start_ns, launch.end_ns) for launch in capture.info.launches])
    launches += fit.offset_ns + fit.drift_ppm / 1e6 * (launches - launches[:112, 0].mean())
    assert ((kernels - launches) * [1, -1])[112:].max() < 5000


def test_perfetto_finds_every_real_region_under_its_kernel(tmp_path):
    capture = cutictoc.load(REAL / "softmax.arrows")
    cutictoc.overlay(capture, REAL / "trace.json.gz", tmp_path / "out.json")
    [[(inside,)]] = query(
        tmp_path / "out.json",
        """with placed as materialized (select s.name, ts, dur, category, upid from slice s
             join thread_track t on track_id = t.id join thread using (utid))
           select count(*) from placed k join placed r using (upid)
           where k.category = 'kernel' and k.name glob 'softmax_rows*' and r.name in ('largest', 'sum', 'store')
             and r.ts >= k.ts and r.ts + r.dur <= k.ts + k.dur""",
    )
    assert inside == len(capture) == 225 * 6
