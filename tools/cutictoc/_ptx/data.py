"""The variables that a module with probes gains: its sites, its kernels' names and its source text."""

import json
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cutictoc._base import site

from .plan import Region
from .sources import Sources


class KernelName(NamedTuple):
    plain: str
    #: With its scope and its template arguments, in the form of C++. Empty if that would add nothing.
    full: str = ""


def _cut(text: str, most_bytes: int, from_start: bool = False) -> bytes:
    """Cuts between characters."""
    whole = text.encode(errors="replace")
    return (whole[-most_bytes:] if from_start else whole[:most_bytes]).decode(errors="ignore").encode()


def _bytes(name: str, data: bytes) -> str:
    return f".global .b8 {name}[{len(data)}] = {{{','.join(map(str, data))}}};"


def _ranges(numbers: Iterable[int]) -> Iterator[tuple[int, int]]:
    ordered = sorted(numbers)
    first = 0
    for index, number in enumerate(ordered):
        if index + 1 == len(ordered) or ordered[index + 1] != number + 1:
            yield ordered[first], number
            first = index + 1


class Data:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._declarations: list[str] = []
        self._full_names: dict[str, str] = {}
        self._spans: list[dict[str, object]] = []

    def site(self, kind: str, region: Region, kernel: KernelName) -> str:
        """Declares a site, and returns its symbol."""
        full = _cut(kernel.full, 1 << 16)
        if full and kernel.full not in self._full_names:
            self._full_names[kernel.full] = f"cutictoc_name{len(self._declarations)}"
            self._declarations.append(_bytes(self._full_names[kernel.full], full))
        name, function, file = _cut(region.name, 127), _cut(kernel.plain, 95), _cut(region.file, 255, from_start=True)
        packed = site.LAYOUT.pack(
            site.SIGNATURE, region.line, site.KINDS.index(kind), name, function, 0, len(full), file
        )
        words = [str(word) for (word,) in struct.iter_unpack("<Q", packed)]
        if full:
            words[site.FULL_NAME_WORD] = f"generic({self._full_names[kernel.full]})"
        symbol = f"cutictoc_place{len(self._declarations)}"
        self._declarations.append(f".global .align 256 .u64 {symbol}[{len(words)}] = {{{','.join(words)}}};")
        return symbol

    def add_lines(self, region: Region, kernel: KernelName, lines: Iterable[tuple[str, int]]) -> None:
        by_file: dict[str, list[int]] = {}
        for file, line in sorted(lines):
            by_file.setdefault(file, []).append(line)
        names = {"function": _cut(kernel.plain, 95).decode(), "region": _cut(region.name, 127).decode()}
        for file, numbers in by_file.items():
            self._spans += [names | {"file": file, "first_line": a, "last_line": b} for a, b in _ranges(numbers)]

    def text(self) -> str:
        """host/model/file_info.hpp explains the members of the JSON."""
        texts = {path: self._sources.text(path) for path in sorted({str(span["file"]) for span in self._spans})}
        sources = [{"path": path, "text": text} for path, text in texts.items() if text is not None]
        held = json.dumps({"sources": sources, "line_spans": self._spans}, ensure_ascii=False, separators=(",", ":"))
        return "\n".join([*self._declarations, _bytes("cutictoc_sources", held.encode(errors="replace"))])
