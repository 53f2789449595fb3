"""The source files that a capture's sites name, as far as the capture has them, or they are at hand and unchanged."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

from cutictoc._base.text import one_line
from cutictoc._data.info import Info, Site
from cutictoc._ptx.sources import ENDINGS

_MOST_BYTES = 2 << 20
#: A compiler may give any line of a macro call that spans several.
_CALL_LINES = 3


def read_sources(info: Info, folders: Sequence[Path]) -> list[dict[str, Any]]:
    """Returns a `SourceFile` of web/data.d.ts for each file that has sites."""
    by_file: dict[str, dict[int, Site]] = {}
    for number, site in enumerate(info.sites):
        if site.file and site.line:
            by_file.setdefault(site.file, {})[number] = site
    return [{"name": one_line(name)} | _read(name, sites, info, folders) for name, sites in by_file.items()]


def _read(name: str, sites: dict[int, Site], info: Info, folders: Sequence[Path]) -> dict[str, Any]:
    held = [source.text for source in info.sources if source.path.endswith(name)]
    if len(held) == 1:
        spans = {number: _placed_span(site, info) for number, site in sites.items()}
        return {"lines": held[0].removesuffix("\n").split("\n"), "spans": spans}
    lacking = "changed while the capture was made" if held else "was not found; --source-root names its folder"
    if PurePath(name).suffix.lower() not in ENDINGS:
        return {"lacking": "does not have the ending of a source file"}
    for path in () if held else _candidates(name, folders):
        try:
            if not path.is_file():
                continue
            if path.stat().st_size > _MOST_BYTES:
                lacking = f"is larger than {_MOST_BYTES >> 20} MiB"
                continue
            lines = path.read_text(encoding="utf-8-sig", errors="replace").removesuffix("\n").split("\n")
        except OSError as error:
            lacking = f"cannot be read: {error.strerror}"
            continue
        found = {number: _span(lines, site, info.regions[site.region]) for number, site in sites.items()}
        if all(found.values()):
            return {"lines": lines, "spans": found}
        lacking = "has changed since the capture was made"
    return {"lacking": lacking}


def _placed_span(site: Site, info: Info) -> tuple[int, int]:
    """The lines around a site that the PTX pass gave to its region."""
    own = (site.function, info.regions[site.region])
    spans = (each for each in info.line_spans if (each.function, each.region) == own and each.file.endswith(site.file))
    around = ((each.first_line, each.last_line) for each in spans if each.first_line <= site.line <= each.last_line)
    return next(around, (site.line, site.line))


def _candidates(name: str, folders: Sequence[Path]) -> Iterator[Path]:
    """The name as the compiler had it, and then ever shorter ends of it, in each folder."""
    parts = PurePath(name).parts
    return (Path(folder, *parts[first:]) for first in range(len(parts)) for folder in folders)


def _span(lines: list[str], site: Site, region: str) -> tuple[int, int] | None:
    """The region's first and last line, counted from one. None if the site's line is not that of the region."""
    if site.line > len(lines):
        return None
    line = lines[site.line - 1]
    named = re.compile(rf"(?<!\w){re.escape(region)}(?!\w)")
    call = lines[max(site.line - _CALL_LINES, 0) : site.line + _CALL_LINES - 1]
    if not any(map(named.search, [line] if line.count("(") == line.count(")") else call)):
        return None
    closes = re.search(r"(?:\b|_)TOC\s*\(", line)
    other = re.compile(rf"{'TIC' if closes else '_END'}\s*\(\s*{named.pattern}")
    numbers = range(site.line, 0, -1) if closes else range(site.line, len(lines) + 1)
    end = next((number for number in numbers if other.search(lines[number - 1])), site.line)
    return min(site.line, end), max(site.line, end)
