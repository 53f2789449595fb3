"""Reads a capture file, also one that was cut, or that another Arrow program changed and wrote back."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import replace

from cutictoc._base.errors import CaptureWarning, UsageError
from cutictoc._base.text import counted

from . import subset
from .batches import Batch, Reader, joined_metadata, reading
from .capture import Capture, StrPath, make_capture, with_counters
from .column_builder import ColumnBuilder
from .columns import DTYPES, Columns
from .counters import read_counters
from .info import Info, Note, info_from_native, with_note
from .select import Choice
from .window import Window

Source = Capture | StrPath

_ROW_BYTES = sum(dtype.itemsize for dtype in DTYPES.values())
_MAX_ROWS = 2**31 - 1


def load(
    path: StrPath, *, from_ns: float | None = None, to_ns: float | None = None, launch: Choice | None = None
) -> Capture:
    """Opens a capture.

    `from_ns` and `to_ns` keep the samples that overlap that time, and `launch` is as in `Capture.filter`. With times,
    or launches by number, only that part of a streamed file is read, so the file may be larger than memory. A part
    has no totals.

    A file that was cut short gives its whole batches and a `CaptureWarning`. Raises `FormatError` for an empty,
    foreign or newer file, and `OSError` for one that cannot be opened.
    """
    window = Window(from_ns, to_ns, launch)
    with reading(path, mapped=window.narrows) as reader:
        if not reader.streamed:
            capture = read_saved(reader)
        elif window.narrows:
            capture = _read_part(path, reader, window)
        else:
            capture = _read_streamed(path, reader)
        counters = read_counters(reader.schema)
    warn_of_damage(path, reader)
    return with_counters(window.cut(capture), counters)


def as_capture(source: Source) -> Capture:
    return source if isinstance(source, Capture) else load(source)


def warn_of_damage(path: StrPath, reader: Reader) -> None:
    if reader.damage:
        warnings.warn(f"{os.fspath(path)}: {reader.damage}", CaptureWarning, stacklevel=3)


def read_saved(reader: Reader) -> Capture:
    columns = read_columns(reader, reader, reader.size // _ROW_BYTES)
    info = saved_info = info_from_native(reader.header)
    for note in reader.notes:
        info = with_note(info, note)
    if reader.count != reader.saved_count and (reader.saved_count is not None or not reader.complete):
        info = _for_other_rows(info, columns, reader.saved_count)
    return make_capture(info, columns, reader.header if info is saved_info else None)


def _read_streamed(path: StrPath, reader: Reader) -> Capture:
    _require_room(path, reader.size // _ROW_BYTES)
    builder = ColumnBuilder(reader.fields, reader.schema, reader.size // _ROW_BYTES)
    launches, measures, totals = [], [], []
    for batch in reader:
        builder.append(batch.rows)
        launches.append(batch.launches)
        measures.append(batch.measures)
        totals.append(batch.totals)
    metadata = joined_metadata(reader.final_fields, launches, measures, totals)
    return make_capture(info_from_native(metadata), builder.finish(), metadata)


def _read_part(path: StrPath, reader: Reader, window: Window) -> Capture:
    batches, measures, fields = window.choose(reader)
    count = sum(batch.rows.num_rows for batch in batches)
    _require_room(path, count)
    columns = read_columns(reader, batches, count)
    info = info_from_native(joined_metadata(fields, [batch.launches for batch in batches], measures))
    return make_capture(subset.for_launches(info, columns), columns)


def read_columns(reader: Reader, batches: Iterable[Batch], capacity: int) -> Columns:
    builder = ColumnBuilder(reader.fields, reader.schema, capacity)
    for batch in batches:
        builder.append(batch.rows)
    return builder.finish()


def _require_room(path: StrPath, rows: int) -> None:
    most = min(_MAX_ROWS, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // _ROW_BYTES)
    if rows > most:
        raise UsageError(
            f"{os.fspath(path)}: about {rows:,} samples are too many to load, where {most:,} fit; choose a part with "
            "--from and --to or --launch, or use `cutictoc summary`, which takes any size"
        )


def _for_other_rows(info: Info, columns: Columns, saved_count: int | None) -> Info:
    """For a file that lost rows. Nobody knows which, so the totals go, and the warps' lifetimes are estimated."""
    saved = ", perhaps not all that" if saved_count is None else f" where {saved_count:,}"
    text = (
        f"The file has {counted(len(columns.region), 'sample')}{saved} were saved. Shares are these samples' "
        "part of their warps' whole lifetime, which is estimated."
    )
    info = subset.for_warps(
        subset.for_launches(replace(info, totals=[], thinned=True), columns), subset.warp_spans(columns), whole={}
    )
    return with_note(info, Note("filtered", text))
