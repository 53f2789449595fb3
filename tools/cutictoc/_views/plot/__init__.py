"""Draws captures. Each view is a function from a capture to a `Panel`, and a page is a column of them."""

import re
import warnings
from collections.abc import Callable, Sequence
from typing import Literal

import matplotlib.style
from matplotlib.figure import Figure

from cutictoc._base.errors import UsageError, require_one_of
from cutictoc._base.output import format_of, replacing
from cutictoc._base.progress import progress
from cutictoc._data.capture import StrPath, output_path
from cutictoc._data.load import Source, as_capture

from . import breakdown, header, heatmap, iterations, latency, pipeline, regions, style, timeline
from .layout import Panel, compose
from .subject import Page, Subject
from .zoom import Zoom

_View = Callable[[Subject, Page], Panel]

_VIEWS: dict[str, _View] = {
    "regions": regions.panel,
    "iterations": iterations.panel,
    "timeline": timeline.panel,
    "pipeline": pipeline.panel,
    "heatmap": heatmap.panel,
    "breakdown": breakdown.panel,
    "latency": latency.panel,
}
#: The width of a column in inches: alone, and beside another.
_WIDTH, _WIDTH_BESIDE = 10.0, 8.4
#: Each format with the metadata that keeps the date out, so that one capture always gives one file.
_FORMATS: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def plot(
    capture: Source,
    path: StrPath | None = None,
    *,
    view: str | Sequence[str] | None = None,
    unit: Literal["time", "cycles"] = "time",
    color: Literal["region", "value"] = "region",
    all_launches: bool = False,
    zoom_ns: tuple[float, float] | None = None,
    beside: Source | None = None,
    titles: Sequence[str] = (),
) -> Figure:
    """Draws a page, and saves it if there is a `path`: .png, .svg or .pdf.

    `view` is one or more of regions, iterations, timeline, pipeline, heatmap, breakdown and latency. By default it
    is the first three, or latency for a capture of timers. `unit` is "time" or "cycles". `color` is "region" or
    "value", for the timeline and the pipeline. The timeline shows one typical launch of many, unless `all_launches`.
    `zoom_ns` is a start and an end for both views, whose time runs from the first sample of their launch or block.
    `beside` is a second capture, drawn on the same scales. `titles` says what the page calls the captures.
    """
    asked = [view] if isinstance(view, str) else list(view or ())
    for name in asked:
        require_one_of("view", name, _VIEWS)
    require_one_of("unit", unit, ["time", "cycles"])
    require_one_of("color", color, ["region", "value"])
    if path is not None:
        format_of(path, _FORMATS)
    captures = [as_capture(each) for each in (capture, beside) if each is not None]
    titles = [titles] if isinstance(titles, str) else titles
    for each in captures:
        if len(each) == 0 and each.info.totals:
            raise UsageError("nothing to plot: the capture has totals but no samples; `cutictoc summary` prints them")
        if len(each) == 0:
            raise UsageError(f"nothing to plot: {' '.join(str(each.summary()).split())}")

    shown_in = style.Unit(cycles=unit == "cycles")
    with matplotlib.style.context(["default", style.settings()]):
        subjects = [Subject(each, name, shown_in) for each, name in zip(captures, [*titles, "", ""], strict=False)]
        views = [_VIEWS[name] for name in asked or _default_views(subjects)]
        zoom = Zoom(*zoom_ns or ())
        if zoom_ns is not None and not {timeline.panel, pipeline.panel} & set(views):
            raise UsageError("only the timeline and the pipeline have a time to zoom into; choose one as the view")
        width = _WIDTH if beside is None else _WIDTH_BESIDE
        page = Page(
            subjects, width, shown_in, len(views) == 1, regions.panel in views, color == "value", all_launches, zoom
        )
        columns = [[header.panel(subject, page)] for subject in subjects]
        with progress("drawing", len(subjects) * len(views) + 1) as advance:
            for subject, column in zip(subjects, columns, strict=True):
                for draw in views:
                    column.append(draw(subject, page))
                    advance(1)
            figure = compose(columns, width)
            if path is not None:
                _save(figure, output_path(captures[0], path))
    return figure


def _default_views(subjects: Sequence[Subject]) -> list[str]:
    if not all(subject.only_timers for subject in subjects):
        return ["regions", "iterations", "timeline"]
    return ["latency"] if all(len(subject.rows) == 1 for subject in subjects) else ["regions", "latency"]


def _save(figure: Figure, path: StrPath) -> None:
    kind = format_of(path, _FORMATS)
    with warnings.catch_warnings(record=True) as caught, replacing(path) as file:
        warnings.simplefilter("always")
        figure.savefig(file, format=kind, metadata=_FORMATS[kind])
    # Matplotlib warns of each glyph, each time that it draws it.
    glyphs = [each for each in caught if re.match(r"Glyph \d+", str(each.message))]
    if glyphs and kind != "svg":
        warnings.warn("no installed font has some letters of the names; an .svg keeps them as text", stacklevel=3)
    for each in caught:
        if each not in glyphs:
            warnings.warn(each.message, stacklevel=3)
