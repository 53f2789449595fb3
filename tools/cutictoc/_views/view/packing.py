"""Tables of whole numbers in the compact form that web/unpack.js reads.

A column holds its numbers or their differences, with the sign folded into the lowest bit. It is split into planes of
bytes, lowest first, and has only as many planes as nearly all its numbers need. After the planes come the rows of the
numbers that do not fit, and then those numbers, all as doubles. Deflate takes the columns of a table together.
"""

import base64
import zlib
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from cutictoc._data.columns import Array

_MOST_PLANES = 4
_EXCEPTION_BYTES = 16


class Packed(NamedTuple):
    rows: int
    #: Each column's name, its number of planes and of exceptions, and whether it holds differences.
    columns: list[tuple[str, int, int, bool]]
    text: bytes  # base64


def pack(columns: Mapping[str, Array], *, rising: Collection[str] = ()) -> Packed:
    """The `rising` columns change little from row to row, and are stored as differences."""
    compressor = zlib.compressobj(level=1)
    pieces, described, rows = [], [], 0
    for name, column in columns.items():
        numbers, rows = column.astype(np.int64, copy=False), len(column)
        if name in rising:
            numbers = np.diff(numbers, prepend=0)
        folded = ((numbers << 1) ^ (numbers >> 63)).view(np.uint64)
        beyond = [folded >= 256**planes for planes in range(_MOST_PLANES + 1)]
        planes = min(range(len(beyond)), key=lambda n: n * rows + _EXCEPTION_BYTES * np.count_nonzero(beyond[n]))
        exceptions = np.flatnonzero(beyond[planes])
        low = folded.astype("<u4").view(np.uint8).reshape(-1, _MOST_PLANES)
        parts = [*low.T[:planes], exceptions.astype("<f8"), numbers[exceptions].astype("<f8")]
        pieces += [compressor.compress(part.tobytes()) for part in parts]
        described.append((name, planes, len(exceptions), name in rising))
    return Packed(rows, described, base64.b64encode(b"".join([*pieces, compressor.flush()])))


class Tables:
    """The packed tables of one page. Each becomes an element of its own, so the browser can read them one by one."""

    def __init__(self) -> None:
        self.texts: list[bytes] = []

    def add(self, table: Packed) -> dict[str, Any]:
        """Returns the `Packed` of web/data.d.ts."""
        self.texts.append(table.text)
        return {"element": len(self.texts) - 1, "rows": table.rows, "columns": table.columns}
