"""What the plots show, read back from their figures."""

import dataclasses
import itertools
import xml.etree.ElementTree as ET

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb

import captures
import cutictoc
from cutictoc._analysis.nesting import covered_parts
from cutictoc._command import main
from cutictoc._data.info import Losses, ValueName
from cutictoc._views.plot import _VIEWS
from cutictoc._views.plot.breakdown import bars
from cutictoc._views.plot.histogram import histograms
from cutictoc._views.plot.series import series
from cutictoc._views.plot.style import PALETTE, TIME
from cutictoc._views.plot.subject import Subject

REAL = ["frames", "frame_loop", "reduction", "faults/healthy_nested", "faults/role_wait", "faults/slow_value"]


def texts(figure):
    return [text.get_text() for text in figure.texts + [text for axes in figure.axes for text in axes.texts]]


def says(figure, words):
    return words in " ".join(texts(figure))


def assert_legible(figure):
    """No two texts overlap, and none leaves the page."""
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [(text.get_text(), text.get_window_extent(renderer).padded(-2)) for text in figure.texts if text.get_text()]
    for text, box in boxes:
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), text
    for (first, a), (second, b) in itertools.combinations(boxes, 2):
        assert not a.overlaps(b), (first, second)


SHAPES = {
    "one sample": lambda: captures.build("a", 100),
    "no duration": lambda: captures.build("a", [0, 0]),
    "only marks": lambda: captures.build("a", 0, start_ns=[1, 50], kinds={"a": "mark"}),
    "only tokens": lambda: captures.build("a", 100, start_ns=[1, 50], kinds={"a": "token"}),
    "unknown iterations": lambda: captures.build("a", [5, 6, 7], iteration=-1),
    "threads": lambda: captures.threads(count=2, iterations=5),
    "a thousand threads": lambda: captures.threads(count=1000, iterations=2),
    "roles": captures.pipeline,
    "devices": lambda: captures.build(
        ["a", "a", "b"], [1e3, 5e9, 7], device=[0, 1, -1], launch=[0, 1, 2], sm=[3, 140, 0]
    ),
    "frames": lambda: captures.frames(first=10**9),
    "long names": lambda: captures.loop({f"{'very_long_' * 9}{i}": 100 + i for i in range(3)}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_view_draws_every_shape(shape, tmp_path):
    figure = cutictoc.plot(SHAPES[shape](), tmp_path / "out.png", view=list(_VIEWS))
    assert_legible(figure)
    assert not says(figure, "nan")


@pytest.mark.parametrize("name", REAL)
def test_real_captures_draw(name):
    capture = cutictoc.load(captures.DATA / f"{name}.arrows")
    figure = cutictoc.plot(capture, view=list(_VIEWS))
    assert_legible(figure)
    assert says(figure, f"{len(capture):,} sample")


def test_thirty_regions_each_get_a_row():
    names = [f"stage_{index}" for index in range(30)]
    figure = cutictoc.plot(captures.loop({name: 100 + index for index, name in enumerate(names)}))
    assert_legible(figure)
    assert set(names) <= set(texts(figure))
    assert says(figure, "The 8 largest of 30 regions")


@pytest.mark.parametrize(("ending", "magic"), [("png", b"\x89PNG"), ("SVG", b"<?xml"), ("pdf", b"%PDF")])
def test_formats_are_repeatable(tmp_path, ending, magic):
    paths = [tmp_path / f"{name}.{ending}" for name in ("à b", "c")]
    for path in paths:
        cutictoc.plot(captures.pipeline(), path, view="timeline")
    assert paths[0].read_bytes().startswith(magic)
    assert paths[0].read_bytes() == paths[1].read_bytes()


def test_names_stay_text(tmp_path):
    names = ["$\\frac{$", "<b>&", '="a",b', "_load", "загрузка", "加载"]
    with matplotlib.rc_context({"text.usetex": True}):
        cutictoc.plot(captures.build([*names, "a\nb"], 100, role="$x$"), tmp_path / "out.svg", view=list(_VIEWS))
    shown = {element.text for element in ET.parse(tmp_path / "out.svg").iter("{http://www.w3.org/2000/svg}text")}
    assert {*names, "a\\nb", "$x$", "$x$ warp 0"} <= shown


def test_the_page_states_losses_and_the_clock():
    gpu = dataclasses.replace(captures.GPU, measured_hz=1.2e9, losses=Losses(130, 6, needed_regions_per_warp=256))
    figure = cutictoc.plot(captures.loop(gpu=gpu), view="regions")
    assert says(figure, "136 regions were lost") and says(figure, "regions_per_warp = 256")
    assert says(figure, "measured clock, 1,200 MHz (2,000 MHz nominal: throttled)")
    figure = cutictoc.plot(captures.loop(gpu=dataclasses.replace(captures.GPU, model="nominal")), view="regions")
    assert says(figure, "nominal clock") and says(figure, "none lost")


def test_the_table_in_time_and_in_cycles():
    capture = captures.loop({"load": 250, "math": 750}, noise=0)
    assert {"25.0%", "75.0%", "250 ns", "750 ns"} <= set(texts(cutictoc.plot(capture, view="regions")))
    assert {"25.0%", "75.0%", "500", "1,500"} <= set(texts(cutictoc.plot(capture, view="regions", unit="cycles")))


def test_histograms_count_every_sample_and_show_no_comb():
    cycles = np.repeat(np.arange(100, 300, 2), 50)
    subject = Subject(captures.build("a", cycles / 2), "", TIME)
    (shape,) = histograms(subject, subject.rows, [(50, 120)], most=60)
    assert shape.counts.sum() + shape.beyond == len(cycles)
    assert len(set(shape.counts)) == 1


def test_a_drawn_launch_weighs_as_much_as_its_passes_in_the_histogram_and_the_median():
    capture = captures.build("a", [20_000] * 90 + [60_000] * 10, launch=[0] * 90 + [1] * 10)
    whole, drawn = capture.info.launches
    capture = captures.with_info(capture, launches=[whole, dataclasses.replace(drawn, one_block_in=64)])
    subject = Subject(capture, "", TIME)
    (shape,) = histograms(subject, subject.rows, [(20_000, 60_000)], most=60)
    assert (shape.counts[0], shape.counts[-1], subject.rows[0].duration.p50_ns) == (90, 640, 60_000)


def test_the_title_does_not_repeat_a_kernel_as_its_label():
    capture = captures.program((captures.loop(), "void hopper::gemm(int)", "gemm"))
    assert "hopper::gemm" in texts(cutictoc.plot(capture, view="regions"))


def test_two_distinct_durations_are_two_narrow_bars():
    subject = Subject(captures.build("a", [20_000] * 90 + [60_000] * 10), "", TIME)
    (shape,) = histograms(subject, subject.rows, [(20_000, 60_000)], most=60)
    assert shape.counts.tolist() == [90, *[0] * 17, 10]


def test_a_steady_region_looks_steady():
    capture = captures.loop({"a": 1000}, noise=1e-5)
    assert {"950 ns", "1.05 µs"} <= set(texts(cutictoc.plot(capture, view="regions")))
    assert cutictoc.plot(capture, view="heatmap").axes[0].images[0].get_clim() == pytest.approx((950, 1050), abs=1)


def test_the_heat_map_of_a_real_slow_sm_has_one_bright_row():
    figure = cutictoc.plot(cutictoc.load(captures.DATA / "faults" / "slow_sm.arrows"), view="heatmap")
    by_sm = figure.axes[0].images[0].get_array().mean(axis=1)
    assert (len(by_sm), np.count_nonzero(by_sm > 1.5 * by_sm.min())) == (132, 1)


def test_the_line_is_each_iterations_median():
    capture = captures.build("a", [1, 2, 9, 10, 20, 90, 5], iteration=[7, 7, 7, 8, 8, 8, -1])
    (line,) = cutictoc.plot(capture, view="iterations").axes[0].lines
    assert line.get_xydata().tolist() == [[7, 2], [8, 20]]


def test_a_spike_puts_both_captures_on_a_log_scale():
    calm, spiky = captures.build("a", [100] * 9), captures.build("a", [100] * 8 + [1e6])
    assert cutictoc.plot(calm, view="iterations").axes[0].get_yscale() == "linear"
    assert [axes.get_yscale() for axes in cutictoc.plot(calm, beside=spiky, view="iterations").axes] == ["log", "log"]


def test_long_loops_are_binned_and_single_passes_go_by_block():
    capture = captures.build(["a"] * 1000 + ["b"] * 3, np.arange(1003), block=[0] * 1000 + [4, 5, 6])
    lines = series(Subject(capture, "", TIME), ["a", "b"], most=10)
    assert (lines["a"].key, lines["a"].groups["max_ns"].tolist()) == ("iteration", list(range(99, 1000, 100)))
    assert (lines["b"].key, lines["b"].x.tolist()) == ("block", [4, 5, 6])


def color_at(figure, track, tracks, share):
    image = figure.axes[-1].images[0].get_array()
    return tuple(image[int((track + 0.5) * len(image) / tracks), int(share * image.shape[1])])


def test_the_timeline_shows_the_innermost_region():
    gpu = dataclasses.replace(captures.GPU, sm_count=3)
    rows = dict(start_ns=[200, 0, 500], sm=[0, 0, 2], block=[0, 0, 1], gpu=gpu)
    figure = cutictoc.plot(captures.build(["inner", "outer", "inner"], [200, 1000, 100], **rows), view="timeline")
    outer, inner = PALETTE[:2]
    for track, share, color in [(0, 0.1, outer), (0, 0.3, inner), (1, 0.5, "w"), (2, 0.4, "w"), (2, 0.55, inner)]:
        assert color_at(figure, track, 3, share) == pytest.approx(to_rgb(color), abs=0.01)


def test_a_cpu_thread_is_visible_under_a_busy_gpu():
    warps = np.arange(132 * 8)
    rows = dict(sm=[*warps // 8, 0], block=[*warps // 8, 0], warp=[*warps % 8, 0], launch=[*warps * 0, 1])
    capture = captures.build(["math"] * len(warps) + ["host"], 100, device=[*warps * 0, -1], **rows)
    figure = cutictoc.plot(capture, view="timeline")
    for track in range(132, 140):
        assert color_at(figure, track, 140, 0.5) == pytest.approx(to_rgb(PALETTE[1]), abs=0.01)


def test_a_few_sms_get_the_whole_timeline():
    figure = cutictoc.plot(captures.build("a", 100, sm=[17, 90], block=[0, 1]), view="timeline")
    assert [label.get_text() for label in figure.axes[-1].get_yticklabels()] == ["17", "90"]


def test_the_timeline_by_value():
    gpu = dataclasses.replace(captures.GPU, sm_count=1)
    capture = captures.build("a", 100, value=[9, 3], gpu=gpu, info={"value_names": [ValueName("", 9, "attention")]})
    figure = cutictoc.plot(capture, view="timeline", color="value")
    assert color_at(figure, 0, 1, 0.25) == pytest.approx(to_rgb(PALETTE[1]), abs=0.01)
    assert color_at(figure, 0, 1, 0.75) == pytest.approx(to_rgb(PALETTE[0]), abs=0.01)
    assert {"3", "attention"} <= set(texts(figure))
    assert "0–8" in texts(cutictoc.plot(captures.build("a", 1, value=range(100)), view="timeline", color="value"))


def test_the_timeline_says_which_launches():
    capture = captures.loop(launches=5, noise=0, scale=lambda rows: np.array([9, 1, 2, 3, 4])[rows["launch"]])
    assert says(cutictoc.plot(capture, view="timeline"), "launch 3 (run), a typical one of 5")
    assert says(cutictoc.plot(capture, view="timeline", all_launches=True), "Timeline by SM: 5 launches")


@pytest.mark.parametrize("seed", range(5))
def test_nesting_matches_a_plain_search(seed):
    random = np.random.default_rng(seed)
    start, end = np.sort(random.permutation(400).reshape(2, -1), axis=0)
    warp = random.integers(3, size=len(start))
    capture = captures.build("a", end - start, start_ns=start, warp=warp)
    moments = np.arange(400)
    is_open = (start[:, None] <= moments) & (moments < end[:, None])
    closes_first = (warp == warp[:, None]) & (end < end[:, None])
    expected = is_open & (closes_first @ is_open)

    found = np.zeros(expected.shape, dtype=int)
    for parts in covered_parts(capture._columns):
        for row, first, length in zip(*parts, strict=True):
            found[row, round(first) : round(first + length)] += 1
    assert np.array_equal(found, expected)


def test_the_pipeline_has_a_track_for_each_role_and_says_what_it_left_out():
    figure = cutictoc.plot(captures.pipeline(consumers=20, iterations=100).filter(block=2), view="pipeline")
    labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert labels[:2] == ["producer warp 0", "consumer warp 1"]
    assert says(figure, "block 2 on SM 2") and says(figure, "12 of 21 warps") and says(figure, "The first ")


def test_a_zoom_shows_every_role_at_the_same_time():
    capture = captures.pipeline(iterations=100)
    figure = cutictoc.plot(capture, view=["pipeline", "timeline"], zoom_ns=(50_000, 53_000))
    assert {axes.get_xlim() for axes in figure.axes} == {(50_000, 53_000)}
    assert says(figure, "From 50.0 µs to 53.0 µs of 92.6 µs")
    for track in figure.axes[0].collections:
        edges = np.array([[bar.vertices[:, 0].min(), bar.vertices[:, 0].max()] for bar in track.get_paths()])
        assert np.diff(edges).sum() == pytest.approx(3000, rel=0.01)


def test_the_timeline_zooms_too():
    capture = captures.build(["first", "second"], [1000, 200])
    figure = cutictoc.plot(capture, view="timeline", zoom_ns=(900, 1e9))
    image = figure.axes[1].images[0].get_array()
    row = image[len(image) // 2]
    assert row[int(0.3 * len(row))].tolist() == pytest.approx(to_rgb(PALETTE[0]), abs=0.01)
    assert row[int(0.36 * len(row))].tolist() == pytest.approx(to_rgb(PALETTE[1]), abs=0.01)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--zoom", "1s-"], "nothing to draw from 1.00 s: this view's time runs from 0 to 11.7 µs"),
        (["--zoom", "5us - 2 µs"], "nothing to draw from 5.00 µs to 2.00 µs"),
        (["--zoom", "0us..5us", "--view", "regions"], "only the timeline and the pipeline"),
    ],
)
def test_a_zoom_that_shows_nothing_is_refused(options, words, tmp_path, capsys):
    captures.pipeline().save(tmp_path / "run")
    assert main(["plot", str(tmp_path / "run"), "-o", str(tmp_path / "run.png"), *options]) == 2
    assert words in capsys.readouterr().err


def test_the_breakdown_does_not_call_tokens_or_filtered_samples_no_region():
    capture = captures.build(
        ["wait", "copy", "math"], 100, role=["a", "a", "b"], warp=[0, 0, 1], kinds={"copy": "token"}
    )
    assert [bar.rest for bar in bars(Subject(capture, "", TIME))] == ["in a token or in no region", "in no region"]
    assert bars(Subject(capture.filter(region="math"), "", TIME))[0].rest == "filtered out or in no region"


def test_the_heat_map_has_a_cell_for_each_sm_and_iteration():
    capture = captures.loop(
        {"a": 100}, iterations=3, noise=0, scale=lambda rows: 1 + rows["sm"] + 10 * rows["iteration"]
    )
    grid = cutictoc.plot(capture, view="heatmap").axes[0].images[0].get_array()
    assert grid.tolist() == [[100 * (1 + sm + 10 * step) for step in range(3)] for sm in range(4)]


def test_the_breakdown_counts_nested_time_once():
    rows = dict(start_ns=[100, 0, 900, 0], kinds={"copy": "token"})
    (bar,) = bars(Subject(captures.build(["inner", "outer", "last", "copy"], [200, 500, 100, 800], **rows), "", TIME))
    assert bar.shares == pytest.approx({"inner": 0.2, "outer": 0.3, "last": 0.1})


def test_timers_get_latency_and_jitter():
    durations = np.full(2000, 40_000.0)
    durations[[10, 20, 1500]] = [50_000, 60_000, 70_000]
    figure = cutictoc.plot(captures.build("frame", durations, kinds={"frame": "timer"}))
    assert says(figure, "Latency by frame") and not says(figure, "Timeline")
    assert says(figure, "p99.9 50.00 µs") and says(figure, "max 70.00 µs")
    assert sorted(line.get_xdata()[0] for line in figure.axes[1].lines) == [50_000, 70_000]


def test_two_captures_share_their_scales(tmp_path):
    slow, fast = captures.loop({"a": 900}), captures.loop({"a": 100, "b": 50})
    left, right, _ = cutictoc.plot(slow, beside=fast, view="iterations").axes
    assert left.get_ylim() == right.get_ylim()
    assert_legible(cutictoc.plot(slow, beside=fast, view=list(_VIEWS), titles=["before", "after"]))

    slow.save(tmp_path / "before")
    fast.save(tmp_path / "after")
    files = [str(tmp_path / name) for name in ("before", "after")]
    assert main(["plot", *files, "-o", str(tmp_path / "out.svg"), "--view", "regions,breakdown"]) == 0
    assert all(word in (tmp_path / "out.svg").read_text() for word in (">before<", ">after<", "Breakdown"))


def test_heat_maps_side_by_side_keep_their_units():
    figure = cutictoc.plot(captures.loop({"a": 900}), beside=captures.loop({"a": 100}), view="heatmap")
    figure.draw_without_rendering()
    left, right = ([text.get_text() for text in scale.get_yticklabels()] for scale in figure.axes[1::2])
    assert left == right and "400 ns" in left


@pytest.mark.filterwarnings("ignore:Glyph")
def test_wide_letters_get_their_room():
    assert_legible(cutictoc.plot(captures.loop({"加载" * 4: 100, "计算" * 30: 90, "a\nb": 80})))


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("out.jpg", {}, "its ending must be one of"),
        ("out.png", {"view": "pie"}, "unknown view 'pie'"),
        ("out.png", {"unit": "ms"}, "unknown unit"),
        ("out.png", {"color": "value"}, "no sample has one"),
        ("out.png", {"beside": captures.build([], [])}, "nothing to plot"),
    ],
)
def test_a_bad_request_names_the_cause(tmp_path, name, options, cause):
    with pytest.raises(cutictoc.UsageError, match=cause):
        cutictoc.plot(captures.loop(), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
