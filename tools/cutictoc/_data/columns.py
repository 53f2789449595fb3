"""A capture's samples as NumPy arrays, laid out as host/model/columns.hpp has them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

#: Stands for an unknown iteration and, as a key, for an absent value.
MISSING = -1

KEYS: tuple[str, ...] = (
    "region",
    "site",
    "role",
    "rank",
    "launch",
    "device",
    "sm",
    "block",
    "warp",
    "iteration",
    "value",
)
KEYS += ("kernel", "label")

Array = NDArray[Any]


class Columns(NamedTuple):
    """One array a column. `region`, `site` and `role` index the capture's `info`."""

    region: NDArray[np.uint16]
    site: NDArray[np.uint16]
    role: NDArray[np.uint16]
    launch: NDArray[np.uint32]
    device: NDArray[np.int8]
    sm: NDArray[np.uint16]
    block: NDArray[np.uint32]
    warp: NDArray[np.uint8]
    iteration: NDArray[np.int64]  # -1 where unknown
    start_ns: NDArray[np.float64]
    duration_ns: NDArray[np.float64]
    cycles: NDArray[np.int64]
    value: NDArray[np.uint32]  # zero unless the site `has_value`

    def take(self, rows: Array) -> "Columns":
        """A copy of the rows that a mask or an array of indices chooses."""
        indices = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
        return Columns._make(column.take(indices) for column in self)


DTYPES: dict[str, np.dtype[Any]] = {
    name: np.dtype(code)
    for name, code in zip(
        Columns._fields, ("u2", "u2", "u2", "u4", "i1", "u2", "u4", "u1", "i8", "f8", "f8", "i8", "u4"), strict=True
    )
}
