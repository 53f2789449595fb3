"""The samples as a table for other programs."""

from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from cutictoc._base.errors import require_one_of
from cutictoc._base.output import format_of, replacing
from cutictoc._base.progress import progress
from cutictoc._data.capture import StrPath, output_path
from cutictoc._data.load import Source, as_capture

_FORMATS = ("csv", "parquet")
_BATCH_ROWS = 1 << 20
#: A spreadsheet takes a cell that starts so for a formula, quoted or not.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def export(capture: Source, path: StrPath, *, format: Literal["csv", "parquet"] | None = None) -> Path:
    """Writes `capture.samples` as "csv" or "parquet"; by default, as the ending of `path` says. Returns where.

    In CSV, a name that a spreadsheet would run as a formula gets a leading apostrophe. Parquet keeps names as they
    are, and `info` in its metadata. If writing fails, an earlier file at `path` is intact.
    """
    kind = format or format_of(path, _FORMATS)
    require_one_of("table format", kind, _FORMATS)
    capture = as_capture(capture)
    path = output_path(capture, path)
    table = _as_plain_text(capture.samples) if kind == "csv" else capture.samples
    writer_type = pyarrow.csv.CSVWriter if kind == "csv" else pyarrow.parquet.ParquetWriter
    with (
        replacing(path) as file,
        writer_type(file, table.schema) as writer,
        progress("writing", len(capture), "row") as advance,
    ):
        for batch in table.to_batches(_BATCH_ROWS):
            writer.write_batch(batch)
            advance(batch.num_rows)
    return path


def _as_plain_text(table: pa.Table) -> pa.Table:
    for name in ("region", "role", "kernel", "label"):
        column = table[name].combine_chunks()
        texts = ["'" + text if text.startswith(_FORMULA_STARTS) else text for text in column.dictionary.to_pylist()]
        guarded = pa.DictionaryArray.from_arrays(column.indices, pa.array(texts, pa.string()))
        table = table.set_column(table.schema.get_field_index(name), name, guarded)
    return table
