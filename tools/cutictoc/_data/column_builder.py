"""Arrow batches as a capture's columns, also after another program has changed their types."""

from typing import Any

import numpy as np
import pyarrow as pa

from cutictoc._base.errors import FormatError
from cutictoc._base.text import listed

from .columns import DTYPES, MISSING, Array, Columns

_NULL_MEANS = {"iteration": MISSING, "value": 0}


def _numbers(column: pa.Array, null: int) -> Array:
    """Reads Arrow's buffers directly, since `fill_null` and `to_numpy` would import pyarrow.compute and pandas."""
    kind = "f" if pa.types.is_floating(column.type) else "i" if pa.types.is_signed_integer(column.type) else "u"
    dtype = np.dtype(f"{kind}{column.type.byte_width}")
    if column.null_count == len(column):
        return np.full(len(column), null, dtype)
    validity, data = column.buffers()
    end = column.offset + len(column)
    values = np.frombuffer(data, dtype, end)[column.offset :]
    if not column.null_count:
        return values
    valid = np.unpackbits(np.frombuffer(validity, np.uint8), count=end, bitorder="little")[column.offset :]
    return np.where(valid, values, dtype.type(null))


class ColumnBuilder:
    """Copies batches into one array a column, so that only one batch is ever held twice."""

    def __init__(self, fields: dict[str, Any], schema: pa.Schema, capacity: int) -> None:
        """`fields` has the names of the regions and roles, which are needed if a column holds names as text."""
        absent = [name for name in DTYPES if schema.get_field_index(name) < 0]
        if absent:
            raise FormatError(f"a capture needs one column of each of these names: {listed(absent, len(DTYPES))}")
        self._names = {"region": fields.get("regions", []), "role": fields.get("roles", [""])}
        # Pages that are never written cost no memory.
        self._arrays = {name: np.empty(capacity, dtype) for name, dtype in DTYPES.items()}
        self._size = 0

    def append(self, batch: pa.RecordBatch) -> None:
        end = self._size + batch.num_rows
        for name, array in self._arrays.items():
            if end > len(array):
                array.resize(max(end, len(array) * 9 // 8), refcheck=False)
            array[self._size : end] = self._convert(name, batch.column(name))
        self._size = end

    def finish(self) -> Columns:
        return Columns._make(array[: self._size] for array in self._arrays.values())

    def _convert(self, name: str, column: pa.Array) -> Array:
        if column.null_count and name not in _NULL_MEANS:
            raise FormatError(f"the column {name!r} has nulls")
        try:
            if name in self._names and not pa.types.is_integer(column.type):
                return self._indices(name, column)
            wanted = pa.from_numpy_dtype(DTYPES[name])
            array = _numbers(column if column.type == wanted else column.cast(wanted), _NULL_MEANS.get(name, 0))
        except pa.ArrowException as error:
            raise FormatError(f"the column {name!r} does not fit {DTYPES[name]}: {error}") from None
        return array

    def _indices(self, name: str, column: pa.Array) -> Array:
        encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
        known = {text: index for index, text in enumerate(self._names[name])}
        texts = encoded.dictionary.to_pylist()
        codes = _numbers(encoded.indices, 0)
        if texts == list(self._names[name]):
            return codes
        indices: Array = np.array([known.get(text, MISSING) for text in texts], dtype=np.int32)[codes]
        if MISSING in indices:
            raise FormatError(f"the {name} {texts[codes[indices.argmin()]]!r} is not in the capture's metadata")
        return indices
