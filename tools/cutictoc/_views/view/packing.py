"""Tables of whole numbers in the compact form that web/unpack.js reads.

Each column is stored as differences or as it is, with its sign folded into the lowest bit, and split into planes of
bytes, lowest first. The high planes are then nearly all zeros, and deflate takes the planes of all columns together.
"""

import base64
import zlib
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from cutictoc._data.columns import Array


class Packed(NamedTuple):
    rows: int
    #: Each column's name, its number of planes, and whether it holds differences.
    columns: list[tuple[str, int, bool]]
    text: bytes  # base64


def pack(columns: Mapping[str, Array], *, rising: Collection[str] = ()) -> Packed:
    """The `rising` columns change little from row to row, and are stored as differences."""
    compressor = zlib.compressobj(level=1)
    parts, described, rows = [], [], 0
    for name, column in columns.items():
        numbers = column.astype(np.int64)
        if name in rising:
            numbers = np.diff(numbers, prepend=0)
        folded = ((numbers << 1) ^ (numbers >> 63)).astype("<u8", copy=False)
        width = (int(folded.max(initial=0)).bit_length() + 7) // 8
        planes = folded.view(np.uint8).reshape(-1, 8)
        parts += [compressor.compress(planes[:, plane].tobytes()) for plane in range(width)]
        described.append((name, width, name in rising))
        rows = len(column)
    return Packed(rows, described, base64.b64encode(b"".join([*parts, compressor.flush()])))


class Tables:
    """The packed tables of one page. Each becomes an element of its own, so the browser can read them one by one."""

    def __init__(self) -> None:
        self.texts: list[bytes] = []

    def add(self, table: Packed) -> dict[str, Any]:
        """Returns the `Packed` of web/data.d.ts."""
        self.texts.append(table.text)
        return {"element": len(self.texts) - 1, "rows": table.rows, "columns": table.columns}
