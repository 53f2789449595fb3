"""The page of `cutictoc view` in a real browser. Every test also fails on any request, console message or error."""

import dataclasses
import itertools

import numpy as np
import pytest

import captures
import cutictoc
import explained
from captures import DATA, with_info
from cutictoc._base.text import NANOSECONDS_IN
from cutictoc._data.capture import columns_of, make_capture
from cutictoc._data.info import Note, Site
from cutictoc._native import time_text
from pages import LEFT, Page, chromium
from toolchain import tool

pytest.importorskip("playwright", reason="no playwright; tools/test installs it")

TIMELINE = ".timeline canvas"
HOPPER = DATA / "faults" / "hopper_gemm_2_stages.arrows"


@pytest.fixture(scope="module")
def browser():
    with chromium(tool("chromium")) as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    pages = []

    def show(capture, address="", window=None, **options):
        path = cutictoc.view(capture, tmp_path / f"{len(pages)}.html", source_root=captures.ROOT, **options).path
        pages.append(Page(browser, path, address, **window or {}))
        return pages[-1].settle()

    yield show
    for page in pages:
        page.tab.close()
        assert page.faults == []


def nanoseconds(text):
    number, unit = text.split()
    return float(number) * NANOSECONDS_IN[unit]


def assert_figures_are_the_reports(page, capture):
    groups = cutictoc.report(capture, by="region").groups.to_pylist()
    table = page.table()
    assert table.keys() == {group["region"] for group in groups}
    for group in groups:
        count, mean, p50, p99, longest, total = table[group["region"]].values()
        assert count == f"{group['estimated_count']:,.0f}"
        shown = list(map(nanoseconds, (mean, p50, p99, longest, total)))
        names = ("mean_ns", "p50_ns", "p99_ns", "max_ns", "estimated_total_ns")
        assert shown == pytest.approx([group[name] for name in names], rel=0.007)


def only(capture, rows):
    return make_capture(capture.info, columns_of(capture).take(rows))


def test_it_opens_on_the_findings_the_regions_and_the_source(show):
    page, report = show(HOPPER), cutictoc.report(HOPPER)
    assert page.texts("a.finding > div:nth-child(2)") == [each.text for each in report.findings]
    assert page.texts("button.region .figure")[::2] == [f"{row.share:.1%}" for row in report.summary.rows]
    assert {region: row["p99"] for region, row in page.table().items()} == {
        row.region: time_text(row.duration.p99_ns) for row in report.summary.rows
    }
    assert page.text(".badge") == "This page holds source text"
    assert page.texts(".line.focus .share") == [f"{report.summary.rows[0].share:.1%}", "", ""]
    assert "TIC(wait_full)" in page.text(".line.focus")


def test_a_finding_leads_to_the_pass_that_it_names_and_back(show):
    path = DATA / "faults" / "outliers.arrows"
    page, (finding,) = show(path), cutictoc.report(path).findings
    page.click("a.finding")
    figures, columns = finding.figures, columns_of(cutictoc.load(path))
    pinned = page.text("#pinned")
    assert pinned.startswith(
        f"step: {time_text(figures['max_ns'])}, {columns.cycles[columns.duration_ns.argmax()]:,} cy"
    )
    assert f"block {figures['block']}, warp {figures['warp']} · iteration {figures['iteration']}" in pinned
    assert page.table()["step"]["count"] == str(figures["count"])
    page.tab.go_back()
    assert page.settle().table()["step"]["count"] == "2,048"


def test_every_sample_file_opens_and_every_finding_and_level_shows_samples(show):
    names = ["frames", "streamed", "ranks/merged", "totals/saved", "pytorch/softmax"]
    names += [f"faults/{name}" for name in ("idle_tail", "slow_sm", "slow_value", "slow_start", "drift", "no_overlap")]
    for name in names:
        page = show(DATA / f"{name}.arrows")
        colors = [color for region, color in page.legend().items() if region in page.table()]
        findings = [f"a.finding >> nth={number}" for number in range(len(page.texts("a.finding")))]
        for control in ["#levels button >> text=Passes", "#levels button >> text=Run", *findings]:
            assert np.isin(page.click(control).rows(), colors).any(), (name, control)
        page.tab.close()


@pytest.mark.parametrize("iterations", [4, 4000])
def test_each_region_gets_the_pixels_of_its_time_at_any_zoom(show, iterations):
    capture = captures.loop({"load": 250, "math": 750}, blocks=60, sms=60, warps=1, iterations=iterations, noise=0)
    page = show(capture)
    legend, rows = page.legend(), page.rows()
    load, math = (np.count_nonzero(rows == legend[name]) for name in ("load", "math"))
    assert load / (load + math) == pytest.approx(0.25, abs=0.035)
    assert set(np.unique(rows).tolist()) <= {-1, *legend.values()}


def test_one_late_block_among_thousands_of_warps_stays_visible(show):
    capture = captures.loop(
        {"work": 100}, blocks=1056, sms=1056, warps=8, iterations=2, sm=lambda rows: rows["block"] % 132,
        scale=lambda rows: np.where((rows["block"] == 777) & (rows["warp"] == 5), 50, 1),
    )  # fmt: skip
    page = show(capture)
    late = page.rows()[:, -200] == page.legend()["work"]
    assert np.flatnonzero(late).mean() / len(late) == pytest.approx((777 % 132 + 0.5) / 132, abs=0.01)


def test_lost_undrawn_and_left_out_time_look_unlike_idle_time_and_each_other(show):
    whole = captures.loop(launches=2, blocks=4, warps=1, noise=0)
    columns = columns_of(whole)
    early = columns.iteration < 8
    drawn = [dataclasses.replace(each, one_block_in=2) for each in whole.info.launches]
    pages = {
        "in no region": show(only(whole, early)),
        "lost": show(captures.keeping(whole, early)),
        "not recorded": show(with_info(only(whole, early), launches=drawn)),
        "not in this page": show(whole, max_samples=64),
    }
    patches = {name: page.rows()[70:94, 600:624] for name, page in pages.items()}
    assert all(name in page.legend() for name, page in pages.items())
    assert (patches["in no region"] == -1).all()
    # They differ in shape, and not only in colour.
    assert len({(patch == -1).tobytes() for patch in patches.values()}) == len(pages)


@pytest.mark.parametrize("signal_lead_ns", [0, 100], ids=["ended before the wait", "ended just after"])
def test_an_arrow_goes_from_a_wait_to_the_pass_that_ended_it(show, signal_lead_ns):
    capture = captures.pipeline(signal_lead_ns=signal_lead_ns)
    wait = capture.filter(region="wait_full", block=1, warp=2, iteration=5)
    pin = f"1_1_2_{columns_of(wait).site[0]}_{columns_of(wait).start_ns[0]}"
    page = show(capture, f"#kernel=0&rows=1_2&pin={pin}")
    assert "ended by load of warp 0" in page.text("#pinned")
    assert "↑ what ended the wait" in page.legend()


def test_a_barrier_names_the_warp_that_arrived_last(show):
    arrival = np.array([100.0, 100, 900, 100])
    capture = captures.build("barrier", 930 - arrival, warp=np.arange(4), start_ns=arrival)
    assert "warp 2 arrived last" in show(capture, "#pin=0_0_1_0_100").text("#pinned")
    assert "arrived" not in show(capture, "#pin=0_0_2_0_900").text("#pinned")


def test_a_selected_time_has_the_reports_figures_and_stays_in_the_address(show):
    capture = captures.loop(launches=3, noise=0.5)
    page = show(capture)
    page.tab.keyboard.down("Shift")
    page.drag(TIMELINE, (0.3, 0.5), (0.6, 0.5))
    (start, end), columns = page.address()["time"], columns_of(capture)
    touched = only(capture, (columns.start_ns <= end) & (columns.start_ns + columns.duration_ns >= start))
    assert 0 < len(touched) < 1024
    assert_figures_are_the_reports(page, touched)
    again = show(capture, "#" + page.tab.url.partition("#")[2])
    assert again.table() == page.table()
    assert np.array_equal(again.rows(), page.rows())


def test_a_track_that_spans_several_tables_is_read_whole(show, monkeypatch):
    monkeypatch.setattr("cutictoc._views.view.tracks._PART", 70)
    capture = captures.loop(
        blocks=3, warps=2, iterations=200, noise=0.5, value=lambda rows: (rows["iteration"] % 3) * np.int64(2**31 - 1)
    )
    page = show(capture, f"#iteration=20_180&value={2**32 - 2}_{2**32 - 2}&block=1_2")
    assert_figures_are_the_reports(page, capture.filter(iteration="20-180", value=2**32 - 2, block="1-2"))


def test_samples_of_drawn_launches_weigh_as_in_the_report(show):
    capture = captures.loop(launches=2, scale=lambda rows: 1 + 4 * rows["launch"])
    first, second = capture.info.launches
    capture = with_info(capture, launches=[first, dataclasses.replace(second, one_block_in=8)])
    assert_figures_are_the_reports(show(capture, "#iteration=2_9"), capture.filter(iteration="2-9"))


def test_a_histograms_tail_updates_the_table_the_iterations_and_the_blocks(show):
    def slow(rows):
        return np.where((rows["block"] == 5) & (rows["iteration"] == 11) & (rows["region"] == 1), 3, 1)

    page = show(captures.loop(scale=slow)).drag("#histogram canvas", (0.6, 0.5), (0.999, 0.5))
    assert {region: row["count"] for region, row in page.table().items()} == {"math": "4"}
    for chart, count, named in (("#course canvas", 16, "iteration 11"), ("#blocks canvas", 8, "block 5")):
        tips = [page.press(chart, "ArrowRight").texts("#tip > *") for _ in range(count)]
        assert [tip[0] for tip in tips if tip[1] != "no samples"] == [named]
    assert "block 5" in page.click("text=Longest pass").text("#pinned")


def test_a_click_on_a_pass_shows_its_line(show):
    page = show(HOPPER).click("a.finding")
    rows = page.rows()
    down, across = np.argwhere(rows == page.legend()["store"])[4000]
    page.tab.mouse.click(*page.point(TIMELINE, (across + 0.5) / rows.shape[1], (down + 0.5) / rows.shape[0]))
    assert page.settle().text("#pinned").startswith("store: ")
    assert "TIC(store)" in page.text(".line.focus")


def test_the_wheel_zooms_to_cycles_about_the_pointer_and_a_drag_pans(show):
    page = show(captures.loop())
    start, end = page.address()["view"]
    page.tab.mouse.move(*page.point(TIMELINE, 0.25, 0.5))
    page.tab.mouse.wheel(0, -800)
    low, high = page.settle().address()["view"]
    assert high - low < (end - start) / 10
    assert low + (high - low) / 4 == pytest.approx(start + (end - start) / 4, abs=(end - start) / 500)
    panned = page.drag(TIMELINE, (0.75, 0.5), (0.25, 0.5)).address()["view"]
    assert panned[0] == pytest.approx((low + high) / 2, abs=(high - low) / 500)
    low, high = page.press(TIMELINE, *["w"] * 30).address()["view"]
    assert high - low == pytest.approx(8, abs=0.01)


def test_everything_works_by_keyboard(show):
    capture = captures.loop(launches=3)
    page = show(capture)
    first = page.press(TIMELINE, "[", "[").address()["view"]
    assert first[0] < 0 < capture.info.launches[0].end_ns < first[1]
    assert np.ptp(page.press(TIMELINE, "3").address()["rows"]) == 1
    marked = page.press(TIMELINE, "Shift+ArrowRight").address()["pin"]
    assert page.press(TIMELINE, "Shift+ArrowRight").address()["pin"][4] > marked[4]
    assert page.press(TIMELINE, "Shift+ArrowDown").address()["pin"][2] == marked[2] + 1

    page.press("#course canvas", "Home", "ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight", "Enter")
    assert_figures_are_the_reports(page, capture.filter(iteration="1-3"))
    assert page.press("#kernels button[title=load]", "Enter").address()["region"] == "load"
    assert page.tab.evaluate("document.activeElement.title") == "load"
    assert page.press(TIMELINE, "Escape").address().keys() == {"kernel", "view", "rows"}
    assert page.press(TIMELINE, "?").tab.is_visible("#keys")


def test_kernels_and_labels_stay_apart(show):
    slow, fast = captures.loop(scale=lambda _: 10), captures.loop()
    capture = captures.program((slow, "gemm()", "big"), (fast, "gemm()", "small"), (fast, "norm()", None))
    page = show(capture, "#iteration=0_99")
    assert_figures_are_the_reports(page, capture.filter(label="big"))
    page.click("#levels button >> text=Run")
    assert "other kernels" in page.legend()
    page.tab.mouse.click(*page.point(TIMELINE, 0.96, 0.1))
    assert page.settle().text(".kernel[aria-current=true] b") == "norm"
    assert_figures_are_the_reports(page, capture.filter(kernel="norm"))


def test_two_captures_show_the_diff_and_start_together(show):
    before, after = captures.loop(launches=5), captures.loop({"load": 100, "math": 1000}, launches=4)
    page = show(before, beside=after)
    changes = cutictoc.diff(before, after)
    shown = [f"{each.change:+.1%}{each.verdict}" for each in (*changes.kernels, *changes.regions)]
    assert page.texts("[data-verdict]") == shown
    assert list(page.table()) == ["before: math", "after: math", "before: load", "after: load"]
    for keys in ((), ("]",)):
        page.press(TIMELINE, *keys)
        strips = [page.picture(f"{TIMELINE} >> nth={side}")[23, LEFT:] >= 0 for side in (0, 1)]
        starts = [np.flatnonzero(strip[1:] > strip[:-1])[0] + 1 for strip in strips]
        lengths = [np.argmin(strip[start:]) for strip, start in zip(strips, starts, strict=True)]
        assert starts[0] == pytest.approx(starts[1], abs=1)
        assert lengths[1] / lengths[0] == pytest.approx(1100 / 1400, abs=0.04)


def test_names_and_source_stay_text(show, tmp_path):
    odd = "</script><img src=x onerror=alert(1)><!--<script>&amp;\"'$x$ 加载"
    source = tmp_path / "<b>.cu"
    source.write_text(f"TIC({odd}); // {odd}\n", encoding="utf-8")
    capture = captures.program((captures.loop({odd: 500}, role=odd), f"k<{odd}>()", odd))
    sites = [Site(0, file=str(source), line=1)] * 2
    page = show(with_info(capture, sites=sites, notes=[Note("x", odd)]), titles=(odd,))
    assert (page.text("h1"), page.text(".remark"), list(page.table())) == (odd, odd, [odd])
    assert page.text(".line code") == source.read_text(encoding="utf-8").strip()
    assert page.click("#statistics button").address()["region"] == odd
    assert page.tab.locator("img, main b > *").count() == 0


@pytest.mark.parametrize(
    "address", ["#kernel=9&view=5_1&rows=x&pin=1_2", "#kernel=-1&region=no&time=1&pin=9_9_9_9_9", "#%"]
)
def test_a_mistyped_address_still_shows_the_capture(show, address):
    page = show(captures.loop(), address)
    assert (page.rows() >= 0).mean() > 0.5


def test_captures_with_no_samples_say_so(show):
    totals = show(captures.keeping(captures.loop(), False, lost=False))
    assert "no samples" in totals.text("#answer")
    assert (totals.table()["math"]["count"], totals.table()["math"]["p50"]) == ("512", "-")
    assert "No regions were recorded" in show(captures.build([], [])).text("#kernels")


def test_a_page_that_was_cut_short_says_so(browser, tmp_path):
    path = cutictoc.view(HOPPER, tmp_path / "a.html").path
    path.write_bytes(path.read_bytes()[:-3000])
    page = Page(browser, path)
    page.tab.wait_for_selector("#notice >> text=may have been cut short")
    page.tab.close()


def test_a_notebook_shows_the_same_page(browser, tmp_path):
    capture = captures.pipeline()
    (tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{capture._repr_html_()}', encoding="utf-8")
    page = Page(browser, tmp_path / "notebook.html")
    page.root = page.tab.frames[1]
    assert "wait_full" in page.settle().table()
    assert "↑ what ended the wait" in page.click("a.finding").legend()
    page.tab.close()
    assert page.faults == []


def luminance(color):
    return linear(color) @ [0.2126, 0.7152, 0.0722]


def linear(color):
    parts = np.array(list(int(color).to_bytes(3, "big"))) / 255
    return np.where(parts <= 0.04045, parts / 12.92, ((parts + 0.055) / 1.055) ** 2.4)


#: Normal sight, and protanopia, deuteranopia and tritanopia after Machado, Oliveira and Fernandes (2009).
SIGHTS = [
    np.eye(3),
    [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_regions_stay_apart_in_light_and_dark_and_with_colour_blindness(show, scheme):
    capture = captures.loop({f"part{number}": 100 for number in range(7)})
    page = show(capture, window={"color_scheme": scheme})
    colors = [color for color in page.legend().values() if color is not None]
    assert len(colors) == 8
    assert (luminance(colors[-1]) < 0.1) == (scheme == "dark")
    for sight, (one, other) in itertools.product(SIGHTS, itertools.combinations(colors, 2)):
        seen = [np.clip(sight @ linear(color), 0, 1) ** (1 / 2.2) for color in (one, other)]
        assert np.linalg.norm(seen[0] - seen[1]) > 0.12, (f"{one:06x}", f"{other:06x}")
    assert (luminance(page.click("#theme").legend()["in no region"]) < 0.1) == (scheme == "light")


def test_a_finding_from_counters_leads_to_its_line_and_its_instructions(show):
    page = show(explained.capture()).click('.finding:has-text("bank_conflicts")')
    assert any(line.endswith("one bank.banks 32.0×") or "one bank.banks 32.0×;" in line for line in page.texts(".line"))
    page.click("#source h2 button")
    loads = page.texts('.counted tr:has-text("LDS")')
    assert len(loads) == 4 and all("32.0×" in row for row in loads)


def test_a_page_without_source_has_the_regions_counters_and_no_instructions(show):
    page = show(explained.capture(), source=False).click('.finding:has-text("uncoalesced")').click("#source h2 button")
    _, sums = page.texts(".counted tr")
    assert "all of store" in sums and "8.0×" in sums
    assert "STG.E" not in page.tab.content()
