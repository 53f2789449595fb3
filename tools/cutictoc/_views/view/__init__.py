"""A capture as one HTML file that works offline. This package prepares the data, and web/ has what the browser runs."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, Literal

from cutictoc._analysis.check import check
from cutictoc._analysis.diff import diff
from cutictoc._analysis.diff.pairs import shared_names
from cutictoc._analysis.diff.result import Diff
from cutictoc._base.errors import UsageError
from cutictoc._base.output import format_of, replacing
from cutictoc._base.text import one_line
from cutictoc._data.capture import Capture, StrPath, counters_of, output_path
from cutictoc._data.info import Note
from cutictoc._data.load import Source, as_capture
from cutictoc._data.select import Choice

from .counters import describe_counters
from .kernels import partners
from .packing import Tables
from .page import page_pieces
from .side import Side
from .sources import read_sources

#: A sample takes about 4 bytes of the file, and 40 of the browser's memory.
_MOST_IN_FILE = 12_000_000
#: A notebook saves its outputs with every change.
_MOST_IN_NOTEBOOK = 500_000


@dataclass(frozen=True, repr=False)
class View:
    """What `cutictoc.view` made. Unless it was written to a file, a notebook shows the page."""

    path: Path | None
    samples: int
    left_out: int  #: Samples that the limit left out.
    bytes: int
    sources: list[str]  #: The files whose text the page holds.
    notes: list[Note]
    _page: str

    def __repr__(self) -> str:
        return f"<cutictoc view of {self.samples:,} samples{f' in {self.path}' if self.path else ''}>"

    def _repr_html_(self) -> str | None:
        attributes = 'title="cutictoc" sandbox="allow-scripts" style="width: 100%; height: 860px; border: 0"'
        return None if self.path else f'<iframe {attributes} srcdoc="{escape(self._page)}"></iframe>'


def view(
    capture: Source,
    path: StrPath | None = None,
    *,
    beside: Source | None = None,
    unit: Literal["time", "cycles"] = "time",
    source: bool = True,
    source_root: StrPath | None = None,
    binary: StrPath | None = None,
    max_samples: int | None = None,
    titles: tuple[str, ...] = (),
    **filters: Choice | None,
) -> View:
    """Makes an interactive page, and writes it if there is a `path`.

    `beside` is a later capture to compare with, in the `unit` of `diff`, and `titles` says what the page calls the
    captures. The page holds the text of the source files unless `source` is false. They are sought under `source_root`,
    the current folder and the capture's. `binary` is the program of the last capture, whose SASS the page then shows.
    Past `max_samples` the page keeps whole launches: by default 12 million samples in a file, and half a million in a
    notebook. `filters` are those of `report`.
    """
    if path is not None:
        format_of(path, ("html", "htm"))
    if max_samples is None:
        max_samples = _MOST_IN_NOTEBOOK if path is None else _MOST_IN_FILE
    if max_samples < 1:
        raise UsageError(f"max_samples must be at least 1, not {max_samples}")
    if source_root is not None and not os.path.isdir(source_root):
        raise UsageError(f"{os.fspath(source_root)}: the root of the sources is not a folder")
    given = [each for each in (capture, beside) if each is not None]
    captures = list(map(as_capture, given))
    sass = [] if binary is None else list(_sass(binary))
    choices: dict[str, Any] = filters
    comparison = None if beside is None else _comparison(diff(captures[0], captures[1], unit=unit, **choices))
    sides = [Side(each, choices, max(max_samples // len(captures), 1)) for each in captures]

    tables = Tables()
    described = [side.describe(tables) for side in sides]
    for number, (side, each, own) in enumerate(zip(sides, given, described, strict=True)):
        folders = [Path(folder) for folder in (source_root, ".", _folder_of(each)) if folder is not None]
        own["sources"] = read_sources(side.capture.info, folders) if source else []
        own["counters"] = [describe_counters(kernel, with_code=source) for kernel in counters_of(side.capture)]
        own["title"] = one_line(titles[number] if number < len(titles) else _title_of(each, number, len(given)))
    data = {"sides": described, "pairs": _pairs(sides), "comparison": comparison, "sass": sass}
    pieces = list(page_pieces(" and ".join(each["title"] for each in described), data, tables.texts))

    written = None if path is None else output_path(captures[0], path)
    if written is not None:
        with replacing(written) as file:
            file.writelines(pieces)
    return View(
        written,
        sum(side.samples for side in sides),
        sum(side.left_out for side in sides),
        sum(map(len, pieces)),
        list(dict.fromkeys(file["name"] for each in described for file in each["sources"] if "lines" in file)),
        [note for side in sides for note in side.notes],
        "" if written else b"".join(pieces).decode(),
    )


def notebook_page(capture: Capture) -> str:
    """The page of a capture that is merely shown. Nobody asked for source text, and notebooks get shared."""
    return (view(capture, source=False)._repr_html_() or "") if len(capture) else ""


def _folder_of(source: Source) -> Path | None:
    return None if isinstance(source, Capture) else Path(source).parent


def _title_of(source: Source, number: int, count: int) -> str:
    if not isinstance(source, Capture):
        return Path(source).name
    return "capture" if count == 1 else ("before", "after")[number]


def _comparison(found: Diff) -> dict[str, Any]:
    tables = {"kernel": found.kernels, "region": found.regions}
    return {
        "tables": [[found._header(title), *map(found._cells, changes)] for title, changes in tables.items() if changes],
        "notes": [one_line(note.text) for note in found.notes],
    }


def _pairs(sides: list[Side]) -> list[list[int | None]]:
    entries = [side.kernels.entries for side in sides]
    if len(sides) == 1:
        return [[number] for number in range(len(entries[0]))]
    return partners(entries[0], entries[1], shared_names(sides[0].capture.info, sides[1].capture.info))


def _sass(binary: StrPath) -> Iterator[dict[str, Any]]:
    """Yields each region's instructions, as `Sass` of web/data.d.ts has them."""
    for kernel in check(binary).kernels:
        for each in kernel.regions:
            place = {"region": one_line(each.name), "file": one_line(each.file), "line": each.line}
            yield place | {"kernel": one_line(kernel.name), "arch": kernel.arch, "code": each.sass}
