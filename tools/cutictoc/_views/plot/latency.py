"""For timers: latency by frame, and the jitter histogram."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator

from .histogram import Histogram, histograms
from .iterations import draw_spread
from .layout import BELOW, HEADING, LEFT, Frame, Panel, message
from .series import Series, series
from .style import ALERT, INK, MUTED, SMALL_SIZE, count_ticks, fitted
from .subject import Page, Row, Subject, left_out

_MOST = 6
_NAME = 0.24


def _draw_frames(axes: Axes, row: Row, line: Series, color: str) -> None:
    draw_spread(axes, line, color)
    if line.step > 1:
        axes.plot(line.x, line.groups["max_ns"], ".", color=color, markersize=1.8)
    worst = line.groups["max_ns"].argmax()
    axes.plot(line.x[worst], line.groups["max_ns"][worst], "o", mfc="none", color=ALERT, markersize=6)
    axes.axhline(row.duration.p999_ns, color=INK, lw=0.7, ls="--")
    count_ticks(axes.xaxis, 6)


def _draw_jitter(axes: Axes, row: Row, shape: Histogram, color: str) -> None:
    """Counts are on a log scale, so that one late frame in millions shows."""
    axes.stairs(np.maximum(shape.counts, 0.5), shape.edges, baseline=0.5, fill=True, color=color)
    axes.set(yscale="log", ylim=(0.5, 4 * shape.counts.max()), ylabel="frames")
    axes.yaxis.set_major_formatter(FuncFormatter(lambda count, _: f"{count:,.0f}"))
    axes.yaxis.set_minor_locator(NullLocator())
    axes.grid(axis="y")
    for name, x, ink, dash, y in (
        ("p99.9", row.duration.p999_ns, INK, "--", 0.84),
        ("max", row.duration.max_ns, ALERT, "-", 0.93),
    ):
        axes.axvline(x, color=ink, lw=0.7, ls=dash, ymax=y + 0.05)
        left = x > (shape.edges[0] + shape.edges[-1]) / 2
        across = axes.get_xaxis_transform()
        axes.text(x, y, f" {name} ", transform=across, color=ink, size=SMALL_SIZE, ha="right" if left else "left")


def panel(subject: Subject, page: Page) -> Panel:
    timed = page.timed_regions(subject)
    title = f"Latency by frame, and its jitter{page.unit.suffix}"
    if not timed:
        return message(title, "This capture has only marks, which have no duration.")
    lines = series(subject, timed[:_MOST], most=500)
    subject = subject.pooled()
    rows = [row for region in lines for row in subject.rows if row.region == region]
    shapes = histograms(subject, rows, [(row.duration.min_ns, row.duration.max_ns) for row in rows], most=90)
    height = 2.5 if len(rows) == 1 else 1.35
    pitch = _NAME + height + BELOW + 0.08

    def draw(frame: Frame) -> None:
        caption = "The dashed line is p99.9, the ring the maximum."
        if any(line.step > 1 for line in lines.values()):
            caption += " Where frames share a point: their median, p10 to p90, and the longest as a dot."
        frame.heading(title, caption + left_out(len(rows), len(timed)))
        split = 0.62 * frame.width
        for place, (row, shape) in enumerate(zip(rows, shapes, strict=True)):
            y, color, line, figures = HEADING + place * pitch, page.color(row.region), lines[row.region], row.duration
            named = {
                "min": figures.min_ns,
                "median": figures.p50_ns,
                "p99": figures.p99_ns,
                "p99.9": figures.p999_ns,
                "max": figures.max_ns,
            }
            text = "    ".join(f"{name} {page.unit.rounded_text(amount, digits=4)}" for name, amount in named.items())
            frame.text(LEFT, y + 0.1, fitted(row.region, frame.width - 6.8), weight="bold")
            frame.text(frame.width, y + 0.1, text, ha="right", color=MUTED if len(rows) > 1 else INK)

            axes = frame.axes(LEFT, y + _NAME, split - LEFT, height)
            _draw_frames(axes, row, line, color)
            axes.set_xlabel(line.label("frame" if line.key == "iteration" else line.key))
            page.unit.ticks(axes.yaxis, 5)
            frame.link(axes, "y", ("latency", row.region))

            axes = frame.axes(split + LEFT + 0.2, y + _NAME, frame.width - split - LEFT - 0.26, height)
            _draw_jitter(axes, row, shape, color)
            axes.set_xlabel("latency")
            page.unit.ticks(axes.xaxis, 5)
            frame.link(axes, "x", ("jitter", row.region))

    return Panel(HEADING + len(rows) * pitch, draw)
