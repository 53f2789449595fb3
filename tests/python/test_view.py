"""What `cutictoc view` writes. test_view_browser.py has what a browser makes of it."""

import base64
import dataclasses
import json
import re
import shutil
import zlib

import numpy as np
import pytest

import captures
import cutictoc
from captures import DATA, call_cli, with_info
from cutictoc._data.capture import columns_of
from cutictoc._data.info import LineSpan, Site, Source
from toolchain import compiler, run

SOURCE = """\
__global__ void kernel() {
  TIC(load);
  secret();
  TOC(load);
  TICTOC_SCOPE(math);
}
"""


def data_of(path):
    return json.loads(re.search(r'id="data">(.*?)</script>', path.read_text(encoding="utf-8"))[1])


def table_of(text, packed):
    """A second reader of the packed form."""
    encoded = re.search(rf'id="table-{packed["element"]}">(.*?)<', text)[1]
    left, rows, columns = zlib.decompress(base64.b64decode(encoded)), packed["rows"], {}
    for name, planes, count, rising in packed["columns"]:
        low = np.frombuffer(left, np.uint8, planes * rows).reshape(planes, rows).astype(np.int64)
        folded = (low << 8 * np.arange(planes)[:, None]).sum(axis=0)
        numbers = np.where(folded & 1, -(folded + 1) // 2, folded // 2)
        left = left[planes * rows :]
        places, exceptions = np.frombuffer(left[: 16 * count], "<f8").astype(np.int64).reshape(2, count)
        numbers[places], left = exceptions, left[16 * count :]
        columns[name] = numbers.cumsum() if rising else numbers
    return columns


def tracks_of(path):
    """Yields each track of the page's first capture as its keys and its columns."""
    text, side = path.read_text(encoding="utf-8"), data_of(path)["sides"][0]
    ids = table_of(text, side["launches"])["id"]
    for part in (part for layer in side["layers"] for part in layer["parts"]):
        tracks, pieces = table_of(text, part["tracks"]), [table_of(text, piece) for piece in part["samples"]]
        for piece in pieces:
            piece["start"] = (piece["start"] + piece["duration"]).cumsum() - piece["duration"]
        samples = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
        samples["launch"] = ids[samples["launch"]]
        for place, last in enumerate(tracks["count"].cumsum()):
            keys = {name: int(column[place]) for name, column in tracks.items()}
            yield keys, {name: column[last - keys["count"] : last] for name, column in samples.items()}


def samples_of(path):
    names = ("launch", "block", "start", "duration", "site", "role", "iteration", "value")
    return sorted(
        (keys["warp"], *row)
        for keys, columns in tracks_of(path)
        if keys["warp"] >= 0
        for row in zip(*(columns[name].tolist() for name in names), strict=True)
    )


def scrambled(seed):
    """Regions that nest, overlap and touch at random, in blocks that share SMs, with the rows in no order."""
    random = np.random.default_rng(seed)
    size = 600
    keys = {key: random.integers(0, top, size) for key, top in dict(launch=3, block=6, warp=3, value=2**32).items()}
    return captures.build(
        random.choice(["a", "b", "copy"], size).tolist(),
        random.choice([0, 10, 250.5, 900], size),
        start_ns=random.integers(-500, 2000, size) * 10.0 + keys["launch"] * 1e12,
        iteration=random.choice([-1, 0, 7, 2**40], size),
        sm=keys["block"] % 2,
        kinds={"copy": "token"},
        **keys,
    )


@pytest.mark.parametrize(
    "capture", [*map(scrambled, range(4)), DATA / "reduction.arrows", DATA / "ranks/merged.arrows"]
)
def test_a_page_has_every_sample_and_none_hides_another(capture, tmp_path, monkeypatch):
    monkeypatch.setattr("cutictoc._views.view.tracks._PART", 100)
    capture = capture if isinstance(capture, cutictoc.Capture) else cutictoc.load(capture)
    path = cutictoc.view(capture, tmp_path / "a.html").path
    own = columns_of(capture)
    ticks = [np.rint(16 * each).astype(np.int64) for each in (own.start_ns, own.duration_ns)]
    expected = [own.warp, own.launch, own.block, *ticks, own.site, own.role, own.iteration, own.value]
    assert samples_of(path) == sorted(zip(*(each.tolist() for each in expected), strict=True))
    for _, track in tracks_of(path):
        assert np.all(track["start"][1:] >= (track["start"] + track["duration"] - 1)[:-1])


def test_an_inner_region_lies_under_the_outer_one_and_a_token_apart(tmp_path):
    capture = captures.build(
        ["inner", "outer", "next", "copy"], [50, 100, 100, 150], start_ns=[0, 0, 100, 10], kinds={"copy": "token"}
    )
    tracks = tracks_of(cutictoc.view(capture, tmp_path / "a.html").path)
    levels = {keys["level"]: (columns["site"] // 2).tolist() for keys, columns in tracks if keys["warp"] == 0}
    assert levels == {0: [1, 2], 1: [0], 16: [3]}


def test_past_the_limit_whole_launches_stay_and_are_named(tmp_path):
    def late_outlier(rows):
        return np.where((rows["launch"] == 17) & (rows["block"] == 3) & (rows["iteration"] == 5), 900, 1)

    capture = captures.loop(launches=20, noise=0, scale=late_outlier)
    result = cutictoc.view(capture, tmp_path / "a.html", max_samples=4 * 1024 + 500)
    launches, counts = np.unique([row[1] for row in samples_of(result.path)], return_counts=True)
    assert (launches.tolist(), counts.tolist()) == ([8, 9, 10, 17], [1024] * 4)
    assert (result.samples, result.left_out) == (4096, 16 * 1024)
    assert "4 whole launches of 20: 8-10, 17." in result.notes[0].text
    (side,) = data_of(result.path)["sides"]
    assert result.notes[0].text in side["remarks"]
    assert [row["count"] for row in side["entries"][0]["rows"]] == [10240, 10240]


def test_a_launch_past_the_limit_keeps_its_start(tmp_path):
    result = cutictoc.view(captures.frames(1000), tmp_path / "a.html", max_samples=300)
    assert [row[7] for row in samples_of(result.path)] == list(range(300))
    assert "the start of launch 0" in result.notes[0].text


@pytest.mark.parametrize("path", sorted((DATA / "faults").iterdir()), ids=lambda path: path.stem)
def test_the_findings_and_figures_are_the_reports(path, tmp_path):
    (side,) = data_of(cutictoc.view(path, tmp_path / "a.html").path)["sides"]
    report = cutictoc.report(path)
    assert [(each["text"], each["stake_ns"]) for each in side["findings"]] == [
        (each.text, each.stake_ns) for each in report.findings
    ]
    assert all(each["place"] for each in side["findings"])
    assert [(row["region"], row["share"], row["p99_ns"]) for entry in side["entries"] for row in entry["rows"]] == [
        (row.region, row.share, row.duration.p99_ns) for row in report.summary.rows
    ]


def test_a_finding_leads_to_the_launch_that_shows_it(tmp_path):
    capture = captures.loop(
        launches=5, blocks=8, sms=8, scale=lambda rows: np.where((rows["launch"] == 3) & (rows["block"] == 6), 4, 1)
    )
    (side,) = data_of(cutictoc.view(capture, tmp_path / "a.html").path)["sides"]
    (place,) = [each["place"] for each in side["findings"] if each["code"] == "slow_block"]
    assert (place["launch"], place["ranges"]) == (3, {"block": [6, 6]})


def test_only_an_idle_tail_selects_the_end_of_its_launch(tmp_path):
    def ranges(capture):
        (side,) = data_of(cutictoc.view(capture, tmp_path / "a.html").path)["sides"]
        return {each["code"]: each["place"]["ranges"] for each in side["findings"]}

    waves = captures.loop(blocks=9, sms=4, noise=0)
    assert ranges(waves) == {"idle_tail": {"time": pytest.approx([2 * 22_400, 3 * 22_400])}}
    lone_warp = captures.loop(iterations=1, scale=lambda rows: np.where(rows["warp"] == 0, 2, 1))
    assert ranges(lone_warp) == {"serial_tail": {}}


def with_source(name):
    sites = [Site(region, file=name, line=line) for region, line in ((0, 4), (0, 4), (1, 5), (1, 5))]
    return with_info(captures.loop(), sites=sites)


@pytest.mark.parametrize("text", [SOURCE.encode(), SOURCE.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_page_says_that_it_holds_source_and_can_leave_it_out(text, tmp_path):
    (tmp_path / "kernel.cu").write_bytes(text)
    saved = with_source("/built/elsewhere/kernel.cu").save(tmp_path / "run.arrows")
    done = call_cli("view", saved, "--no-open")
    assert "holds the source text of '/built/elsewhere/kernel.cu'; --no-source" in done.stdout
    (file,) = data_of(tmp_path / "run.html")["sides"][0]["sources"]
    assert (file["lines"], file["spans"]["0"], file["spans"]["2"]) == (SOURCE.splitlines(), [2, 4], [5, 5])

    assert "source" not in call_cli("view", saved, "--no-open", "--no-source").stdout.replace(str(tmp_path), "")
    assert b"secret" not in (tmp_path / "run.html").read_bytes()


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("kernel.cu", "// A new first line.\n" + SOURCE, "has changed"),
        ("kernel.cu", "secret", "has changed"),
        ("keys.txt", SOURCE, "does not have the ending"),
        ("kernel.cu", SOURCE + " " * (2 << 20), "is larger"),
    ],
    ids=["moved", "other", "no source", "huge"],
)
def test_a_file_that_is_not_the_captures_source_stays_out(name, text, why, tmp_path):
    (tmp_path / name).write_text(text)
    result = cutictoc.view(with_source(str(tmp_path / name)), tmp_path / "a.html")
    assert (result.sources, b"secret" in result.path.read_bytes()) == ([], False)
    assert data_of(result.path)["sides"][0]["sources"][0]["lacking"].startswith(why)


def test_source_that_the_capture_holds_needs_no_file(tmp_path):
    capture = with_source("/gone/kernel.py")
    site = capture.info.sites[0]
    span = LineSpan(site.function, capture.info.regions[site.region], site.file, site.line - 1, site.line + 1)
    held = with_info(capture, sources=[Source(site.file, SOURCE)], line_spans=[span]).save(tmp_path / "run.arrows")
    (file,) = data_of(cutictoc.view(held, tmp_path / "a.html").path)["sides"][0]["sources"]
    assert (file["lines"], file["spans"]["0"]) == (SOURCE.splitlines(), [site.line - 1, site.line + 1])


def test_moved_sources_are_found_under_the_given_root(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "kernel.cu").write_text(SOURCE)
    capture = with_source("../old/src/kernel.cu")
    assert cutictoc.view(capture).sources == []
    assert cutictoc.view(capture, source_root=tmp_path).sources == ["../old/src/kernel.cu"]


def test_a_capture_that_is_merely_shown_brings_no_source_into_a_notebook(tmp_path):
    (tmp_path / "kernel.cu").write_text(SOURCE)
    capture = with_source(str(tmp_path / "kernel.cu"))
    assert ["secret" in each._repr_html_() for each in (capture, cutictoc.view(capture))] == [False, True]


def test_the_default_output_replaces_only_an_earlier_page(tmp_path):
    saved = captures.loop().save(tmp_path / "index.arrows")
    (tmp_path / "index.html").write_text("mine")
    done = call_cli("view", saved, "--no-open")
    assert (done.returncode, (tmp_path / "index.html").read_text()) == (2, "mine")
    assert "name the output with -o" in done.stderr
    assert call_cli("view", saved, "--no-open", "-o", tmp_path / "index.html").returncode == 0
    assert call_cli("view", saved, "--no-open").returncode == 0


@pytest.mark.parametrize(("display", "flags", "opened"), [(":0", [], 1), (":0", ["--no-open"], 0), ("", [], 0)])
def test_the_browser_starts_only_where_there_is_a_display(display, flags, opened, tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr("webbrowser.open", calls.append)
    for name, value in dict(DISPLAY=display, WAYLAND_DISPLAY="", BROWSER="").items():
        monkeypatch.setenv(name, value)
    call_cli("view", captures.loop().save(tmp_path / "a b.arrows"), *flags)
    assert calls == [(tmp_path / "a b.html").as_uri()] * opened


def test_filters_narrow_the_samples_and_never_make_a_finding(tmp_path):
    saved = captures.loop(launches=3).save(tmp_path / "a.arrows")
    assert (
        "256 samples" in call_cli("view", saved, "--no-open", "--launch", "1", "--region", "load", "--sm", "0-1").stdout
    )
    assert data_of(tmp_path / "a.html")["sides"][0]["findings"] == []


def test_two_captures_pair_their_kernels_as_diff_does(tmp_path):
    run = captures.loop(launches=3)
    before = captures.program((run, "void gemm<2>()", None), (run, "gone()", None), (run, "norm()", None))
    after = captures.program((run, "norm()", None), (run, "void gemm<4>()", None), (run, "added()", None))
    data = data_of(cutictoc.view(before, tmp_path / "a.html", beside=after).path)
    names = [
        tuple("" if at is None else side["entries"][at]["kernel"] for side, at in zip(data["sides"], pair, strict=True))
        for pair in data["pairs"]
    ]
    assert sorted(names) == [
        ("", "added()"),
        ("gone()", ""),
        ("norm()", "norm()"),
        ("void gemm<2>()", "void gemm<4>()"),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (dict(path="a.png"), "must be one of .html"),
        (dict(max_samples=0), "at least 1"),
        (dict(source_root="no/such/folder"), "not a folder"),
        (dict(region="absent"), "unknown region"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(cutictoc.UsageError, match=message):
        cutictoc.view(captures.loop(), **arguments)


def test_one_capture_always_gives_the_same_page(tmp_path):
    first, second = (cutictoc.view(DATA / "reduction.arrows", tmp_path / name) for name in ("a.html", "b.html"))
    assert first.path.read_bytes() == second.path.read_bytes()
    assert dataclasses.replace(first, path=second.path) == second


@pytest.mark.skipif(not all(map(shutil.which, ("nvcc", "nvdisasm"))), reason="needs nvcc and nvdisasm")
def test_a_binary_adds_each_regions_sass(tmp_path):
    source = tmp_path / "kernel.cu"
    source.write_text(
        "#include <cutictoc/cutictoc.cuh>\n__global__ void kernel(float* x) {\n"
        "  TIC(load);\n  *x = __sinf(*x); TOC(load);\n  TICTOC_SCOPE(math);\n}\n"
    )
    run(*compiler("nvcc"), "-cubin", source, "-o", tmp_path / "kernel.cubin")
    result = cutictoc.view(with_source(str(source)), tmp_path / "a.html", binary=tmp_path / "kernel.cubin")
    (load,) = [each for each in data_of(result.path)["sass"] if each["region"] == "load"]
    assert (load["file"], load["line"]) == (str(source), 4)
    assert any("MUFU.SIN" in line for line in load["code"])
