"""One block's warps, role by role: who works while who waits."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from cutictoc._analysis.intervals import to_ticks
from cutictoc._base.text import one_line
from cutictoc._data.capture import Coverage, columns_of
from cutictoc._data.columns import Array, Columns
from cutictoc._data.info import CPU_DEVICE, value_name
from cutictoc._data.select import has_value
from cutictoc._native import lane_numbers, time_text

from .coloring import Coloring, coloring
from .layout import BELOW, HEADING, Frame, Legend, Panel
from .not_kept import NotKept
from .style import NOT_KEPT, SMALL_SIZE, TIME, WASH, fitted, ink_on, text_width
from .subject import Page, Subject
from .zoom import Zoom

_MOST_TRACKS = 12
_MOST_BARS = 64
_MOST_LANES = 8
#: Regions that only touch can overlap by this much, through rounding.
_TOUCH_NS = 1e-3
_LANE = 0.25
_BETWEEN = 0.5  # in lanes
_LABELS = 1.35


@dataclass(frozen=True)
class _Track:
    name: str
    samples: Columns
    lanes: Array


def _lanes(samples: Columns) -> Array:
    """The first lane that is free at each start, so that inner regions lie under outer ones."""
    ends_ns = samples.start_ns + samples.duration_ns - _TOUCH_NS
    lanes: Array = np.minimum(lane_numbers(to_ticks(samples.start_ns), to_ticks(ends_ns)), _MOST_LANES - 1)
    return lanes


def _choose(subject: Subject) -> tuple[Columns, Array, str]:
    """The samples of one block, or of the CPU's threads; each one's warp or thread; and what to call them."""
    launch = subject.typical_launch()
    columns = columns_of(subject.capture)
    rows = columns.launch == launch.id
    if launch.device == CPU_DEVICE:
        chosen = columns.take(rows)
        return chosen, chosen.block, subject.launch_name(launch)
    block = columns.block[rows].min()
    chosen = columns.take(rows & (columns.block == block))
    return chosen, chosen.warp, f"block {block} on SM {chosen.sm[0]}, {subject.launch_name(launch)}"


def _tracks(subject: Subject, columns: Columns, worker: Array, zoom: Zoom) -> tuple[list[_Track], float, float, str]:
    """The tracks that fit, timed from the first sample; the zoom, cut where one is full; what is left out."""
    by_role = {role: np.unique(worker[columns.role == role]) for role in np.unique(columns.role)[:_MOST_TRACKS]}
    each = next(n for n in range(_MOST_TRACKS, 0, -1) if sum(len(w[:n]) for w in by_role.values()) <= _MOST_TRACKS)
    picked = {}
    for role, numbers in by_role.items():
        for number in numbers[:each]:
            rows = np.flatnonzero((columns.role == role) & (worker == number))
            name = f"{fitted(subject.info.roles[role], _LABELS - 0.55, SMALL_SIZE)} {subject.worker} {number}".strip()
            picked[name, role] = rows[np.lexsort((-columns.duration_ns[rows], columns.start_ns[rows]))]

    start = columns.start_ns - columns.start_ns.min()
    end = start + columns.duration_ns
    whole = float(end.max()) or 1.0
    left, right = zoom.within(whole)
    picked = {key: rows[end[rows] >= left] for key, rows in picked.items()}
    crowded = (float(start[rows[_MOST_BARS]]) for rows in picked.values() if len(rows) > _MOST_BARS)
    right = min([right, *(time for time in crowded if time > left)])
    tracks = []
    for (name, _), rows in picked.items():
        shown = rows[: _MOST_BARS + 1][start[rows[: _MOST_BARS + 1]] <= right]
        samples = columns.take(shown)._replace(start_ns=start[shown])
        tracks.append(_Track(name, samples, _lanes(samples)))
    workers = len(np.unique(worker))
    part = f"From {time_text(left)} to {time_text(right)}" if left else f"The first {time_text(right)}"
    notes = [f"{part} of {time_text(whole)}."] if right - left < whole else []
    notes += [f"{len(tracks)} of {workers} {subject.worker}s."] if len(tracks) < workers else []
    return tracks, left, right, " ".join(notes)


def _draw_bars(
    axes: Axes, subject: Subject, track: _Track, colors: Coloring, top: float, window: tuple[float, float, float]
) -> None:
    first, last, inches = window
    span = last - first
    samples = track.samples
    left = np.maximum(samples.start_ns, first)
    right = np.minimum(samples.start_ns + np.maximum(samples.duration_ns, 0.015 * span / inches), last)
    shades = [colors.classes[index][1] for index in colors.of(samples)]
    y = top + track.lanes
    corners = np.stack([np.stack([left, left, right, right], 1), np.stack([y, y + 0.92, y + 0.92, y], 1)], 2)
    axes.add_collection(PolyCollection(list(corners), facecolors=shades, edgecolors="white", linewidths=0.3))
    valued = has_value(subject.info, samples)
    for row, shade in enumerate(shades):
        region, value = subject.info.regions[samples.region[row]], int(samples.value[row])
        tag = (value_name(subject.info, region, value) or str(value)) if valued[row] else ""
        room = (right[row] - left[row]) / span * inches - 0.03
        labels = (one_line(text) for text in (f"{region} {tag}".strip(), tag) if text)
        if label := next((text for text in labels if text_width(text, 6.5) <= room), ""):
            middle = (left[row] + right[row]) / 2
            axes.text(middle, y[row] + 0.48, label, size=6.5, color=ink_on(shade), ha="center", va="center")


def panel(subject: Subject, page: Page) -> Panel:
    columns, worker, which = _choose(subject)
    tracks, left, right, notes = _tracks(subject, columns, worker, page.zoom)
    colors = coloring(subject, page)
    width = page.width - _LABELS - 0.06
    depths = np.array([track.lanes.max(initial=0) + 1 for track in tracks])
    tops = np.cumsum(depths + _BETWEEN) - depths - _BETWEEN / 2
    lanes = float((depths + _BETWEEN).sum())
    used = np.unique(np.concatenate([colors.of(track.samples) for track in tracks]))
    launch = subject.typical_launch()
    lossy = subject.coverage[launch.id] == Coverage.GAPS and any(each.losses.total for each in subject.info.devices)
    missing = NotKept(subject, [launch]).legend if lossy else []
    legend = Legend([*(colors.classes[index] for index in used), *missing], width)

    def draw(frame: Frame) -> None:
        frame.heading(f"Pipeline of {which}", f"{notes} --block, --warp and --zoom choose what is shown.".strip())
        legend.draw(frame, _LABELS, HEADING)
        axes = frame.axes(_LABELS, HEADING + legend.height, width, lanes * _LANE)
        for track, top, depth in zip(tracks, tops, depths, strict=True):
            axes.axhspan(top - 0.08, top + depth, color=NOT_KEPT if missing else WASH, lw=0, zorder=0)
            _draw_bars(axes, subject, track, colors, top, (left, right, width))
        axes.set_yticks(tops + depths / 2, [track.name for track in tracks])
        axes.set(xlim=(left, right), ylim=(lanes, 0))
        axes.tick_params(left=False)
        axes.spines["left"].set_visible(False)
        TIME.ticks(axes.xaxis, 10)
        frame.link(axes, "x", "pipeline")

    return Panel(HEADING + legend.height + lanes * _LANE + BELOW - 0.12, draw)
