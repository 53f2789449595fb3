"""A table of regions: each one's share, distribution and percentiles."""

from collections import Counter
from itertools import groupby, islice

import numpy as np
from matplotlib.axes import Axes

from cutictoc._base.text import counted, one_line
from cutictoc._data.info import CPU_DEVICE
from cutictoc._native import time_text

from .histogram import Histogram, histograms
from .layout import HEADING, Frame, Panel
from .style import INK, MUTED, RULE, SMALL_SIZE, WASH, fitted, not_too_narrow, text_width
from .subject import Page, Row, Subject, Totals, left_out

_FIGURES = ("median", "p99", "max")
_FIGURE = 0.68
_COUNT = 0.85
_SHARE = 1.25
_END_LABEL = 0.62
_TITLES = 0.2
_GROUP = 0.22


def _range(row: Row, page: Page) -> tuple[float, float]:
    """The range of a row's histogram, which is the same for every capture of the page.

    A long tail is cut off, since one outlier would otherwise squeeze all other samples into one bin.
    """
    same = [
        other.duration
        for subject in page.subjects
        for other in subject.rows
        if (other.region, other.role, other.device == CPU_DEVICE) == (row.region, row.role, row.device == CPU_DEVICE)
    ]
    reach = (
        min(s.max_ns, s.p99_ns + 0.25 * (s.p99_ns - s.min_ns), s.p90_ns + 4 * max(s.p90_ns - s.min_ns, s.p90_ns / 2))
        for s in same
    )
    return not_too_narrow(min(s.min_ns for s in same), max(reach))


def _group_name(row: Totals, subject: Subject) -> str:
    device = "CPU" if row.device == CPU_DEVICE else f"GPU {row.device}"
    parts = [device] if len({other.device for other in subject.all_rows}) > 1 else []
    kernel = row.kernel
    if kernel.kept_only or len({other.section for other in subject.all_rows if other.device == row.device}) > 1:
        parts += [kernel.name or "kernel unknown", *filter(None, [kernel.label])]
        parts += ["kept samples only"] * kernel.kept_only
    if any(other.role for other in subject.all_rows if other.section == row.section):
        parts.append(row.role or "no role")
    return ", ".join(parts)


def _launches_text(row: Totals) -> str:
    kernel = row.kernel
    if not kernel.launches:
        return ""
    return f"{'at least ' * kernel.launches_lost}{counted(kernel.launches, 'launch')} of {time_text(kernel.mean_ns)}"


def _rests(rows: list[Totals], subject: Subject) -> dict[int, float]:
    """The share of time in no region, by the place of the row that it follows. Only whole roles get one."""
    counts = Counter((row.section, row.role) for row in subject.all_rows)
    rests = {}
    for place, row in enumerate(rows):
        counts[row.section, row.role] -= 1
        shares = {each.role: each.share for each in row.kernel.no_region}
        if counts[row.section, row.role] == 0 and row.role in shares:
            rests[place] = shares[row.role]
    return rests


def _draw_histogram(axes: Axes, row: Row, shape: Histogram, base: float, height: float, color: str) -> None:
    """`axes` runs from 0 to 1 across, and down in inches."""
    low, high = shape.edges[0], shape.edges[-1]
    if len(shape.counts) == 1:
        low, high = low - 20 * (high - low), high + 20 * (high - low)
    tallest = max(shape.counts.max(), shape.beyond)
    # No bin that holds a sample is too low to see.
    bars = np.where(
        np.append(shape.counts, shape.beyond) > 0,
        np.maximum(np.append(shape.counts, shape.beyond) / tallest * height, 0.012),
        0,
    )
    x = 0.965 * (shape.edges - low) / (high - low)
    axes.plot([0, 0.965], [base, base], color=RULE, lw=0.6, zorder=0)
    axes.fill_between(x, base, base - np.append(bars[:-1], 0), step="post", color=color, lw=0)
    if shape.beyond:
        axes.fill_between([0.98, 1], base, base - bars[-1], color=MUTED, lw=0)
    median = 0.965 * (row.duration.p50_ns - low) / (high - low)
    axes.plot([median, median], [base + 0.015, base - height], color=INK, lw=0.8)


def panel(subject: Subject, page: Page) -> Panel:
    rank = {region: place for place, region in enumerate(page.regions)}
    sections = list(dict.fromkeys(row.section for row in subject.all_rows))
    # The limit is for each device, so that many kernels do not hide the CPU's regions.
    most = 24 if page.alone else 6
    largest = {each for _, own in groupby(sections, key=lambda each: each[0]) for each in islice(own, most)}
    rows = [row for row in subject.all_rows if row.section in largest]
    rows = sorted(rows, key=lambda row: rank[row.region])[: 100 if page.alone else 36]
    rows.sort(key=lambda row: (sections.index(row.section), row.role))
    rests = _rests(rows, subject)
    groups = [_group_name(row, subject) for row in rows]
    pitch = float(np.clip((5.0 if page.alone else 1.9) / len(rows), 0.235, 1.4 if page.alone else 0.7))
    sampled = [row for row in rows if isinstance(row, Row)]
    ranges = [_range(row, page) for row in sampled]
    counted = histograms(subject, sampled, ranges, most=72) if sampled else []
    shapes = dict(zip(sampled, zip(counted, ranges, strict=True), strict=True))
    estimated = any(row.estimated_count > row.duration.count for row in subject.original.summary().rows)
    shared = any(row.share is not None for row in rows)
    height = HEADING + _TITLES + len(rows) * pitch + _GROUP * (len(set(filter(None, groups))) + len(rests))

    def draw(frame: Frame) -> None:
        caption = f"Shares are of the {subject.worker}s' lifetime. " if shared else ""
        caption += "Each histogram has its own scale; the line is the median, a grey bar the rest of the tail."
        frame.heading(f"Where the time goes{page.unit.suffix}", caption + left_out(len(rows), len(subject.all_rows)))
        names = float(np.clip(max(text_width(one_line(row.name)) for row in rows), 0.75, 0.2 * frame.width))
        share_x = names + 0.3
        shape_x = share_x + (_SHARE if shared else 0) + _END_LABEL
        count_x = frame.width - len(_FIGURES) * _FIGURE - 0.04
        shape_width = count_x - _COUNT - _END_LABEL - shape_x
        figure_x = {name: count_x + (place + 1) * _FIGURE for place, name in enumerate(_FIGURES)}
        small = {"size": SMALL_SIZE, "color": MUTED}

        y = HEADING + 0.08
        frame.text(share_x, y, "share" if shared else "", **small)
        frame.text(shape_x, y, "distribution", **small)
        for name, x in {"est. count" if estimated else "count": count_x, **figure_x}.items():
            frame.text(x, y, name, ha="right", **small)
        axes = frame.axes(shape_x, 0, shape_width, height)
        axes.set(xlim=(0, 1), ylim=(height, 0))
        axes.set_axis_off()

        y = HEADING + _TITLES
        for index, row in enumerate(rows):
            if groups[index] and groups[index] not in groups[:index]:
                frame.text(0, y + _GROUP / 2, fitted(groups[index], 0.7 * frame.width), weight="bold")
                if len(sections) > 1 and not subject.only_timers:
                    frame.text(frame.width - 0.04, y + _GROUP / 2, _launches_text(row), ha="right", **small)
                y += _GROUP
            middle, color = y + pitch / 2, page.color(row.region)
            frame.box(0, y, frame.width, 0.006, RULE if index == 0 or groups[index] != groups[index - 1] else WASH)
            frame.box(0, middle - 0.055, 0.11, 0.11, color)
            frame.text(0.18, middle, fitted(row.name, names + 0.01))
            frame.text(count_x, middle, f"{row.count:,.0f}", ha="right")
            if row.share is not None:
                frame.box(share_x, middle - 0.055, 0.72, 0.11, WASH)
                frame.box(share_x, middle - 0.055, 0.72 * min(row.share, 1), 0.11, color)
                frame.text(share_x + _SHARE - 0.04, middle, f"{row.share:.1%}", ha="right")
            if subject.is_mark(row.region):
                frame.text(shape_x, middle, "an instant", **small)
            elif not isinstance(row, Row):
                frame.text(shape_x, middle, "no samples", **small)
                frame.text(figure_x["max"], middle, page.unit.text(row.longest), ha="right")
            else:
                shape, (low, high) = shapes[row]
                base = y + pitch - 0.04
                _draw_histogram(axes, row, shape, base, pitch - 0.09, color)
                frame.text(shape_x - 0.05, base, page.unit.text(low), ha="right", va="baseline", **small)
                end = (">" if shape.beyond else "") + page.unit.text(high)
                frame.text(shape_x + shape_width + 0.04, base, end, va="baseline", **small)
                figures = (row.duration.p50_ns, row.duration.p99_ns, row.longest)
                for x, figure in zip(figure_x.values(), figures, strict=True):
                    frame.text(x, middle, page.unit.text(figure), ha="right")
            y += pitch
            if index in rests:
                frame.text(0.18, y + _GROUP / 2, "no region", color=MUTED)
                frame.text(share_x + _SHARE - 0.04, y + _GROUP / 2, f"{rests[index]:.1%}", ha="right", color=MUTED)
                y += _GROUP

    return Panel(height, draw)
