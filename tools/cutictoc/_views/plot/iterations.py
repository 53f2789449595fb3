"""Duration by iteration, with its spread over warps: one small chart a region."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from .layout import BELOW, HEADING, LEFT, Frame, Panel, message
from .series import Series, series
from .style import count_ticks, fitted
from .subject import Page, Subject, left_out

_NAME = 0.2


def draw_spread(axes: Axes, line: Series, color: str) -> None:
    x, groups = line.x, line.groups
    for low, high, alpha, width in (("min_ns", "max_ns", 0.13, 5), ("p10_ns", "p90_ns", 0.33, 9)):
        if len(x) > 3:
            axes.fill_between(x, groups[low], groups[high], color=color, alpha=alpha, lw=0)
        else:
            axes.vlines(x, groups[low], groups[high], color=color, alpha=alpha, lw=width)
    axes.plot(x, groups["p50_ns"], color=color, lw=1.2, marker="o" if len(x) <= 40 else "", markersize=2.5)
    axes.grid(axis="y")
    margin = 0.5 if len(x) <= 3 else 0.015 * (x[-1] - x[0])
    axes.set_xlim(x[0] - margin, x[-1] + margin)


def _is_spiky(line: Series) -> bool:
    """Whether a few slow passes would flatten all the others on a linear axis."""
    return bool(line.groups["p90_ns"].max() > 15 * np.median(line.groups["p90_ns"]) > 0)


def _scale(axes: Axes, line: Series, page: Page, log: bool) -> None:
    if log:
        axes.set(yscale="log", ylim=(max(1, line.groups["min_ns"].min()) / 3, 3 * max(1, line.groups["max_ns"].max())))
        axes.yaxis.set_major_locator(LogLocator(numticks=5))
        axes.yaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter(FuncFormatter(lambda amount, _: page.unit.rounded_text(amount, digits=1)))
        return
    # A stray maximum may leave the chart; the table has it.
    axes.set_ylim(0, 1.06 * min(line.groups["max_ns"].max(), 2.2 * line.groups["p90_ns"].max()) or 1)
    page.unit.ticks(axes.yaxis)


def panel(subject: Subject, page: Page) -> Panel:
    timed = page.timed_regions(subject)
    if not timed:
        return message("Duration by iteration", "This capture has only marks, which have no duration.")
    widest = 4 if page.width > 9 else 3
    shown = timed[: 40 if page.alone else 2 * widest]
    down = math.ceil(len(shown) / widest)
    across = math.ceil(len(shown) / down)
    chart = (3.2 if page.alone else 1.45) if down == 1 else 1.3 if page.alone else 0.95
    pitch = _NAME + chart + BELOW + 0.04
    lines = series(subject, shown, most=1200 // max(2, across))
    names = {
        region: "thread" if line.key == "block" and subject.only_cpu else line.key for region, line in lines.items()
    }
    page.on_log_scale.update(region for region, line in lines.items() if _is_spiky(line))

    def draw(frame: Frame) -> None:
        caption = f"Median over {subject.worker}s and launches; the bands are p10 to p90, and min to max."
        keys = " and ".join(dict.fromkeys(names.values()))
        frame.heading(f"Duration by {keys}{page.unit.suffix}", caption + left_out(len(shown), len(timed)))
        cell = frame.width / across
        for place, (region, line) in enumerate(lines.items()):
            x, y = place % across * cell + LEFT, HEADING + place // across * pitch
            frame.text(
                x, y + 0.08, fitted(region + (" (log scale)" if region in page.on_log_scale else ""), cell - LEFT)
            )
            axes = frame.axes(x, y + _NAME, cell - LEFT - 0.06, chart)
            draw_spread(axes, line, page.color(region))
            _scale(axes, line, page, log=region in page.on_log_scale)
            axes.set_xlabel(line.label(names[region]))
            count_ticks(axes.xaxis, {1: 10, 2: 6, 3: 5}.get(across, 4))
            frame.link(axes, "y", ("iterations", region))

    return Panel(HEADING + down * pitch, draw)
