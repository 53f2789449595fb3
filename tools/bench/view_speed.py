#!/usr/bin/env python3
"""Times `cutictoc view` on made-up regions in several shapes, and its page in headless Chromium.

Ten million must be written in 20 s and 100 MB, be drawn within 3 s, and pan at 30 frames a second. The first picture
counts from the request for the file until the timeline has all samples of its kernel. The frame rate is the lowest
among the five levels of detail.
"""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

from processes import CUTICTOC, cost_of, write_apart
from report_speed import SHAPES, write

MOST_SECONDS, MOST_BYTES, MOST_FIRST_SECONDS, LEAST_RATE = 20, 100e6, 3, 30

_FIRST_PICTURE = """() => new Promise(function look(done) {
    const isDrawn = document.querySelector("canvas[data-complete=true]");
    requestAnimationFrame(() => (isDrawn ? done(performance.now()) : look(done)));
})"""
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


def measure(path: Path) -> tuple[float, float, float]:
    """The seconds to the first picture, the lowest frame rate, and the seconds that a selection takes."""
    from pages import Page, chromium

    with chromium(shutil.which("chromium")) as browser:
        page = Page(browser, path)
        first_s = page.tab.evaluate(_FIRST_PICTURE) / 1000
        page.settle()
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
        return first_s, min(rates), time.perf_counter() - began


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `cutictoc view`.")
    parser.add_argument("--shape", action="append", choices=SHAPES)
    parser.add_argument("--regions", type=int, default=10_000_000)
    args, options = parser.parse_known_args()
    met = True
    print(f"{'shape':14} {'write s':>8} {'peak MB':>8} {'file MB':>8} {'first s':>8} {'frames/s':>9} {'select s':>9}")
    with tempfile.TemporaryDirectory() as folder:
        capture, page = Path(folder, "capture.arrows"), Path(folder, "capture.html")
        for shape in args.shape or SHAPES:
            write_apart(write, shape, args.regions, capture)
            wall, _, peak = cost_of(*CUTICTOC, "view", capture, "--no-open", *options)
            size = page.stat().st_size
            first_s, rate, select_s = measure(page)
            figures = f"{wall:8.1f} {peak / 1e6:8.0f} {size / 1e6:8.1f} {first_s:8.2f} {rate:9.0f} {select_s:9.2f}"
            print(f"{shape:14} {figures}", flush=True)
            met &= wall <= MOST_SECONDS and size <= MOST_BYTES and first_s <= MOST_FIRST_SECONDS and rate >= LEAST_RATE
    print("all targets met" if met else "a target was missed")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
