#!/usr/bin/env python3
"""Times `cutictoc view` on made-up regions in several shapes, and its page in headless Chromium.

Ten million must be written in 20 s and 100 MB, be drawn within 3 s, and pan at 30 frames a second. From the request
for the file, "first" counts until the timeline shows samples, and "all" until it shows all those of its kernel. The
frame rate is the lowest among the five levels of detail.
"""

import argparse
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from processes import CUTICTOC, cost_of, write_apart
from report_speed import SHAPES, write

MOST_SECONDS, MOST_BYTES, MOST_FIRST_SECONDS, LEAST_RATE = 20, 100e6, 3, 30
_COLUMNS = ("write s", "peak MB", "file MB", "first s", "all s", "frames/s", "select s")

#: Notes the time of the first frame after the timeline has each mark.
_WATCH = """window.times = {};
new MutationObserver(() => ["begun", "complete"].forEach((mark) => {
    if (document.querySelector(`canvas[data-${mark}=true]`)) setTimeout(() => (times[mark] ||= performance.now()));
})).observe(document, { subtree: true, attributeFilter: ["data-begun", "data-complete"] });"""
#: Drags the view a little further in each frame, and returns the frames a second.
_PAN = """async (canvas) => {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    const at = (x) => ({ pointerId: 1, clientX: left + width / 2 + x, clientY: top + height / 2 });
    const frames = 90, began = performance.now();
    for (let frame = 0; frame < frames; frame++) {
        canvas.dispatchEvent(new PointerEvent("pointermove", at(100 * Math.sin(frame / 8))));
        await new Promise(requestAnimationFrame);
    }
    return 1000 * frames / (performance.now() - began);
}"""


def repeat(path: Path, copies: int) -> None:
    """Makes the capture's launches follow each other several times. Making so many at once would take more memory."""
    import numpy as np

    import cutictoc
    from cutictoc._data.capture import columns_of, make_capture

    capture = cutictoc.load(path)
    once, count = columns_of(capture), len(capture.info.launches)
    period_ns = float((once.start_ns + once.duration_ns).max()) + 5000
    columns = once._make(np.tile(column, copies) for column in once)
    launches = []
    for copy in range(copies):
        shift_ns = copy * period_ns
        columns.launch.reshape(copies, -1)[copy] += copy * count
        columns.start_ns.reshape(copies, -1)[copy] += shift_ns
        # Equal copies would compress far too well.
        duration_ns = once.duration_ns * np.random.default_rng(copy).uniform(0.9, 1, len(capture))
        columns.duration_ns.reshape(copies, -1)[copy] = duration_ns
        columns.cycles.reshape(copies, -1)[copy] = np.rint(duration_ns * capture.info.devices[0].measured_hz / 1e9)
        launches += (
            replace(each, id=each.id + copy * count, start_ns=each.start_ns + shift_ns, end_ns=each.end_ns + shift_ns)
            for each in capture.info.launches
        )
    make_capture(replace(capture.info, launches=launches), columns).save(path)


def measure(path: Path) -> tuple[float, float, float, float]:
    """The seconds to the first picture and to the whole one, the lowest frame rate, and the seconds of a selection."""
    from pages import Page, chromium

    with chromium(shutil.which("chromium")) as browser:
        page = Page(browser, path, script=_WATCH).settle()
        times = page.tab.evaluate("times")
        rates = []
        for level in "12345":
            # The whole run fills the view, and so cannot be moved.
            page.press(".timeline canvas", level, *"w" * (level in "12"))
            page.tab.mouse.move(*page.point(".timeline canvas", 0.5, 0.5))
            page.tab.mouse.down()
            rates.append(page.tab.locator(".timeline canvas").evaluate(_PAN))
            page.tab.mouse.up()
        began = time.perf_counter()
        page.click("#statistics button")
        assert page.faults == []
        return times["begun"] / 1000, times["complete"] / 1000, min(rates), time.perf_counter() - began


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `cutictoc view`.")
    parser.add_argument("--shape", action="append", choices=SHAPES)
    parser.add_argument("--copies", type=int, default=1, help="so many times ten million regions")
    args, options = parser.parse_known_args()
    met = True
    print(f"{'shape':14}", *(f"{each:>9}" for each in _COLUMNS))
    with tempfile.TemporaryDirectory() as folder:
        capture, page = Path(folder, "capture.arrows"), Path(folder, "capture.html")
        for shape in args.shape or SHAPES:
            write_apart(write, shape, 10_000_000, capture)
            if args.copies > 1:
                write_apart(repeat, capture, args.copies)
            wall, _, peak = cost_of(*CUTICTOC, "view", capture, "--no-open", *options)
            size = page.stat().st_size
            first_s, all_s, rate, select_s = measure(page)
            figures = wall, peak / 1e6, size / 1e6, first_s, all_s, rate, select_s
            print(f"{shape:14}", *(f"{each:9.1f}" for each in figures), flush=True)
            met &= wall <= MOST_SECONDS and size <= MOST_BYTES and first_s <= MOST_FIRST_SECONDS and rate >= LEAST_RATE
    print("all targets met" if met else "a target was missed")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
