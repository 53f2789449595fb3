"""A timeline by SM. It is drawn as an image of exact coverage, so its cost is linear and no short region is dropped."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from cutictoc._analysis.nesting import covered_parts
from cutictoc._base.text import counted
from cutictoc._data.capture import Coverage, columns_of
from cutictoc._data.columns import Array, Columns
from cutictoc._data.info import Launch
from cutictoc._data.select import has_value
from cutictoc._views.launches import length

from .coloring import Coloring, coloring
from .layout import BELOW, DPI, HEADING, LEFT, Frame, Legend, Panel
from .not_kept import NotKept
from .style import INK, NOT_KEPT, TIME, count_ticks
from .subject import Page, Subject, chunks
from .tracks import Tracks, tracks_of

_TOTAL = 0.62
_FEW_LAUNCHES = 4
_MOST_MARKS = 3000
#: With one worker a track and this few samples each, lines part one pass from the next.
_FEW_PASSES = 60
#: A track's lowest pixel is painted if this much of it is filled, so that short regions show.
_FAINTEST = 1e-3


def _choose(subject: Subject, page: Page) -> tuple[Columns, list[Launch], str]:
    """The samples to draw, their launches, and a title: all launches if few and close, or else one for each rank."""
    columns, launches = columns_of(subject.capture), subject.launches
    if len(launches) == 1:
        return columns, launches, subject.launch_name(launches[0])
    span = max(launch.end_ns for launch in launches) - min(launch.start_ns for launch in launches)
    ranks = max(len(subject.info.ranks), 1)
    few = len(launches) <= _FEW_LAUNCHES * ranks and sum(map(length, launches)) >= 0.6 * span * ranks
    if page.all_launches or few:
        return columns, launches, counted(len(launches), "launch")
    launch = subject.typical_launch()
    shown = subject.beside(launch)
    which = (
        f"beside {counted(len(shown) - 1, 'other rank')}" if len(shown) > 1 else f"a typical one of {len(launches):,}"
    )
    return (
        columns.take(np.isin(columns.launch, [each.id for each in shown])),
        shown,
        f"{subject.launch_name(launch)}, {which}",
    )


class _Coverage:
    """The mean number of warps in each class, track and pixel."""

    def __init__(self, shape: tuple[int, int, int], origin: float, span: float) -> None:
        self._shape = (*shape[:2], shape[2] + 1)
        self._origin, self._scale = origin, shape[2] / span
        self._steps = np.zeros(np.prod(self._shape))
        self._parts = np.zeros(np.prod(self._shape))

    def add(self, classes: Array, tracks: Array, start_ns: Array, duration_ns: Array, sign: float = 1) -> None:
        line = (classes * self._shape[1] + tracks) * self._shape[2]
        for time, step in ((start_ns, sign), (start_ns + duration_ns, -sign)):
            x = np.clip((time - self._origin) * self._scale, 0, self._shape[2] - 1)
            pixel = x.astype(np.int64)
            x -= pixel
            pixel += line
            np.add.at(self._steps, pixel, float(step))
            np.add.at(self._parts, pixel, x * step)

    def result(self) -> Array:
        levels = self._steps.reshape(self._shape).cumsum(axis=2) - self._parts.reshape(self._shape)
        return np.array(levels[..., :-1].clip(0), dtype=np.float32)


def _cover(columns: Columns, colors: Coloring, tracks: Tracks, coverage: _Coverage) -> Array:
    """Time in a nested region is taken from the region around it, so that each warp counts once."""
    for part in chunks(columns):
        coverage.add(colors.of(part), tracks.of(part), part.start_ns, part.duration_ns)
    for rows, start_ns, length_ns in covered_parts(columns):
        around = columns.take(rows)
        coverage.add(colors.of(around), tracks.of(around), start_ns, length_ns, -1)
    return coverage.result()


def _of_kind(subject: Subject, columns: Columns, kind: str) -> Array:
    rows: Array = np.array([site.kind == kind for site in subject.info.sites])[columns.site]
    return rows


def _stacked(subject: Subject, columns: Columns, by_value: bool) -> tuple[Columns, str]:
    """Tokens run beside a warp's work and would count it twice, so they show only where there is nothing else.

    When colouring by value, samples with no value are left out, so that they do not hide the value around them.
    """
    rows = has_value(subject.info, columns) if by_value else np.ones(len(columns.site), dtype=np.bool_)
    tokens = rows & _of_kind(subject, columns, "token")
    without_tokens = tokens.any() and columns.duration_ns.any(where=rows & ~tokens)
    if without_tokens:
        rows &= ~tokens
    shown = columns if rows.all() or not rows.any() else columns.take(rows)
    return shown, " Tokens are left out." if without_tokens else ""


def _paint(levels: Array, colors: list[str], tracks: Tracks, rows: int, not_kept: Array) -> Array:
    """An RGB image with `rows` rows a track, in which the classes stack from the track's foot.

    A pixel takes the colour of the class that fills most of it, since a blend of two could be a third's colour.
    """
    tops = levels[:, tracks.source].cumsum(axis=0)
    filled = rows if rows < 8 else 0.86 * rows
    for kind in np.unique(tracks.is_thread):
        alike = tracks.is_thread == kind
        # Warps that end and start within the clock's error of each other overlap for a moment; that is not "full".
        peaks = tops[-1, alike].max(axis=0)
        tops[:, alike] *= filled / max(float(np.quantile(peaks, 0.98)), float(peaks.max()) / 2, 1e-9)
    heights = np.arange(rows, dtype=np.float32)[::-1, None]
    below, most = np.zeros((2, levels.shape[1], rows, levels.shape[2]), dtype=np.float32)
    chosen = np.zeros(below.shape, dtype=np.uint8)
    for index, top in enumerate(tops):
        reached = np.clip(np.minimum(top, filled)[:, None, :] - heights, 0, 1)
        own, below = reached - below, reached
        chosen[own > most] = index
        np.maximum(most, own, out=most)
    chosen = np.where(below < np.where(heights == 0, _FAINTEST, 0.5), len(colors) + not_kept, chosen)
    palette = np.array([to_rgb(color) for color in (*colors, "white", NOT_KEPT)], dtype=np.float32)
    image: Array = palette[chosen.reshape(-1, levels.shape[2])]
    return image


def _draw_total(axes: Axes, levels: Array, colors: list[str], left: float, right: float, worker: str) -> None:
    x = left + (np.arange(levels.shape[2]) + 0.5) * (right - left) / levels.shape[2]
    totals = levels.sum(axis=1)
    axes.stackplot(x, totals, colors=colors, lw=0, rasterized=True)
    axes.set(xlim=(left, right), ylim=(0, max(1, 1.03 * totals.sum(axis=0).max())), ylabel=f"{worker}s")
    axes.tick_params(bottom=False, labelbottom=False)
    count_ticks(axes.yaxis, 3)


def panel(subject: Subject, page: Page) -> Panel:
    columns, launches, which = _choose(subject, page)
    missing = NotKept(subject, launches)
    every_sm = bool(missing.launches) and not subject.is_filtered
    tracks, colors = tracks_of(subject.info, columns, every_sm), coloring(subject, page)
    # Lost time is on the axis too, but not that which a filter left out.
    lossy = [
        each for each in missing.launches if subject.coverage[each.id] == Coverage.GAPS and not subject.is_filtered
    ]
    origin = min([float(columns.start_ns.min()), *(each.start_ns for each in lossy)])
    end = max([float((columns.start_ns + columns.duration_ns).max()), *(each.end_ns for each in lossy)])
    left, right = page.zoom.within(end - origin or 1.0)
    width = page.width - LEFT - 0.06
    rows = int(np.clip((800 if page.alone else 400) // tracks.count, 1, 48 if page.alone else 34))
    height = tracks.count * rows / DPI

    coverage = _Coverage((len(colors.classes), tracks.count, round(width * DPI)), origin + left, right - left)
    stacked, remark = _stacked(subject, columns, page.by_value)
    levels = _cover(stacked, colors, tracks, coverage)
    present = np.flatnonzero(levels.max(axis=(1, 2)) > 1e-6) if levels.any() else np.array([0])
    levels, classes = levels[present], [colors.classes[index] for index in present]
    shades = [color for _, color in classes]
    named = [] if page.has_table and len(classes) > 10 and not page.by_value else classes
    legend = Legend([*named, *missing.legend], width)
    not_kept = missing.pixels(origin + left, origin + right, levels.shape[2])
    marks = columns.take(_of_kind(subject, columns, "mark"))

    def draw(frame: Frame) -> None:
        caption = (
            f"Above, how many {subject.worker}s are in {'a region of each value' if page.by_value else 'each region'}; "
        )
        caption += f"below, each {tracks.noun}. "
        caption += f"Only kept {subject.worker}s count." if missing.legend else "White is idle or in no region."
        show_marks = 0 < len(marks.site) <= _MOST_MARKS
        frame.heading(
            f"Timeline by {tracks.noun}: {which}", caption + remark + (" Ticks are marks." if show_marks else "")
        )
        legend.draw(frame, LEFT, HEADING)
        top = HEADING + legend.height
        total = frame.axes(LEFT, top, width, _TOTAL)
        _draw_total(total, levels, shades, left, right, subject.worker)
        if not_kept.any():
            x = np.linspace(left, right, len(not_kept) + 1)
            total.fill_between(
                x,
                0,
                np.append(not_kept, False),
                step="post",
                color=NOT_KEPT,
                lw=0,
                zorder=0,
                transform=total.get_xaxis_transform(),
            )
        axes = frame.axes(LEFT, top + _TOTAL + 0.1, width, height)
        extent = (left, right, tracks.count - 0.5, -0.5)
        axes.imshow(
            _paint(levels, shades, tracks, rows, not_kept), extent=extent, aspect="auto", interpolation="nearest"
        )
        if len(stacked.site) <= _FEW_PASSES * tracks.count and levels.sum(axis=0).max() < 1.01:
            track = tracks.of(stacked)
            axes.vlines(stacked.start_ns - origin, track - 0.5, track + 0.5, color="white", lw=0.5)
        if show_marks:
            track = tracks.of(marks)
            axes.vlines(marks.start_ns - origin, track - 0.4, track + 0.5, color=INK, lw=0.6)
        tracks.label(axes)
        axes.set_xlim(left, right)
        TIME.ticks(axes.xaxis, 10)
        frame.link(total, "y", "timeline")
        for each in (total, axes):
            frame.link(each, "x", "timeline")

    return Panel(HEADING + legend.height + _TOTAL + 0.1 + height + BELOW - 0.12, draw)
