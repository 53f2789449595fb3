"""Reads a capture file batch by batch, with the metadata that the batches of a streamed one carry."""

import json
import mmap
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa

from cutictoc import _native
from cutictoc._base.errors import FormatError, UsageError
from cutictoc._base.progress import progress

from .info import METADATA_KEY, Note

_FILE_MAGIC = b"ARROW1\0\0"
_CONTINUATION = b"\xff\xff\xff\xff"
_END_OF_STREAM = _CONTINUATION + b"\0\0\0\0"
#: A batch extends these lists of the metadata, and replaces any other field that it carries.
_GROWING = ("regions", "roles", "sites", "notes", "sources", "line_spans")
#: What pyarrow raises for bytes that it cannot parse. A damaged length makes it ask for more memory than there is.
_UNREADABLE = (pa.ArrowException, OSError, MemoryError)
_NO_METADATA = (
    "not a cutictoc capture: it is an Arrow file, but its schema has no 'cutictoc' metadata. pandas and Polars drop "
    "that; write the table with pyarrow, after replace_schema_metadata(capture.samples.schema.metadata)"
)

#: The least and the greatest of some numbers, or None if there are no numbers.
Span = tuple[float, float] | None


class Extent(NamedTuple):
    """The times of a batch's rows, the ids of its launches, and those of the measures that it lists or names."""

    ns: Span = None
    launches: Span = None
    measures: Span = None


class Batch(NamedTuple):
    """Rows, with their launches, measures and totals as JSON lists. In a saved file, the header has those instead."""

    rows: pa.RecordBatch
    launches: bytes = b"[]"
    measures: bytes = b"[]"
    extent: Extent = Extent()
    totals: bytes = b"[]"


class Reader:
    """Yields a file's complete batches, once. After each batch, `fields` describes the file up to that point."""

    def __init__(self, file: BinaryIO, mapped: bool = False) -> None:
        """If `mapped`, a streamed file is mapped into memory, so that rows which are not used are never read."""
        self.size = file.seek(0, os.SEEK_END)
        self._source: Any = file
        self._stream = _open_stream(file)
        self.schema: pa.Schema = self._stream.schema
        raw = (self.schema.metadata or {}).get(METADATA_KEY)
        if raw is None:
            raise FormatError(_NO_METADATA)
        text = raw.decode(errors="replace")
        del raw
        #: The header is all the metadata of a saved file.
        self.header, self.saved_count = _native.Metadata.from_header(text)
        #: The metadata as parsed JSON, without the launches and measures.
        self.fields: dict[str, Any] = json.loads(self.header.short_fields_json())
        #: Whether the batches carry metadata. That is not so once a streamed capture is loaded and saved again.
        self.streamed = self.fields["streamed"] and self.saved_count is None
        self.count = 0
        #: The next three members are known once the batches have been read.
        self.end = 0
        self.complete = False
        self.has_more_streams = False
        if self.streamed and mapped:
            self._source = pa.BufferReader(pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)))
            self._stream = _open_stream(self._source)

    def __iter__(self) -> Iterator[Batch]:
        self.end = self._source.tell()
        with progress("reading", self.size, "B") as advance:
            while batch := self._next():
                self.count += batch.rows.num_rows
                advance(self._source.tell() - self.end)
                self.end = self._source.tell()
                yield batch
        self._source.seek(self.end)
        self.complete = self._source.read(len(_END_OF_STREAM)) == _END_OF_STREAM
        self.has_more_streams = self.complete and self._source.read(len(_CONTINUATION)) == _CONTINUATION

    @property
    def damage(self) -> str:
        """What is wrong with the file, if it did not end as it should."""
        if self.has_more_streams:
            return "more Arrow streams follow the first, as if captures were joined with cat; only the first is read"
        if self.complete:
            return ""
        state = "still being written, cut short or damaged" if self.streamed else "cut short or damaged"
        out_of = "" if self.saved_count is None else f" of {self.saved_count:,}"
        return f"{state} after byte {self.end:,}; its whole batches hold {self.count:,}{out_of} samples"

    @property
    def notes(self) -> list[Note]:
        """The notes that a capture from this file gets about the file's state."""
        return [] if self.complete else [Note("cut_file", f"The file was {self.damage}.")]

    @property
    def final_fields(self) -> dict[str, Any]:
        """`fields`, with `notes` added."""
        return self.fields | {"notes": [*self.fields["notes"], *map(vars, self.notes)]}

    def _next(self) -> Batch | None:
        try:
            rows, carried = self._stream.read_next_batch_with_custom_metadata()
            # A streamed batch has only plain numbers, and a full check would read all its rows to count the nulls.
            rows.validate(full=not self.streamed)
        except (StopIteration, *_UNREADABLE):
            return None
        if not self.streamed:
            return Batch(rows)
        if carried is None:
            raise FormatError(
                "it was streamed, and then written again without its batches' metadata, which holds its names; "
                "write `cutictoc.load(original).samples` instead"
            )
        try:
            changes = dict(json.loads(carried[METADATA_KEY]))
            spans = json.loads(carried[b"cutictoc.extent"])
            extent = Extent._make(_span(spans[name]) for name in Extent._fields)
            totals = carried.get(b"cutictoc.totals", b"[]")
            batch = Batch(rows, carried[b"cutictoc.launches"], carried[b"cutictoc.measures"], extent, totals)
            grown = {name: self.fields[name] + changes[name] for name in _GROWING if name in changes}
        except (KeyError, TypeError, ValueError, RecursionError):
            return None
        self.fields = self.fields | changes | grown
        return batch


def _span(pair: Sequence[float] | None) -> Span:
    if pair is None:
        return None
    low, high = pair
    return float(low), float(high)


@contextmanager
def reading(path: str | os.PathLike[str], mapped: bool = False) -> Iterator[Reader]:
    """Opens a capture file. The file's name is added to any `FormatError` that the block raises."""
    with open(os.fspath(path), "rb") as file:
        if not file.seekable():
            raise UsageError(f"{os.fspath(path)}: a capture cannot be read from a pipe; save it to a file first")
        try:
            yield Reader(file, mapped)
        except FormatError as error:
            raise FormatError(f"{os.fspath(path)}: {error}") from None


def joined_metadata(
    fields: dict[str, Any],
    launches: Sequence[bytes] = (),
    measures: Sequence[bytes] = (),
    totals: Sequence[bytes] = (),
    is_whole: bool = True,
) -> _native.Metadata:
    """The metadata of a capture made of the batches that carried these launches, measures and totals.

    Unless `is_whole`, a launch keeps a measure that these batches lack, since a later one may have it.
    """
    return _native.Metadata.from_batches(json.dumps(fields), launches, measures, totals, is_whole)


def _open_stream(file: Any) -> pa.RecordBatchStreamReader:
    """Arrow's file format is a stream between a magic number and a footer, so one reader serves for both."""
    file.seek(0)
    head = file.read(len(_FILE_MAGIC))
    if not head:
        raise FormatError("the file is empty")
    start = len(_FILE_MAGIC) if head == _FILE_MAGIC else 0
    if start == 0 and not _CONTINUATION.startswith(head[: len(_CONTINUATION)]):
        raise FormatError("not a cutictoc capture: it is not an Arrow IPC file")
    file.seek(start)
    try:
        return pa.ipc.open_stream(file)
    except _UNREADABLE:
        pass
    # Polars leaves out the stream's first marker, so only the footer has a schema that can be read.
    with suppress(*_UNREADABLE):
        if METADATA_KEY not in (pa.ipc.open_file(file).schema.metadata or {}):
            raise FormatError(_NO_METADATA)
    raise FormatError("cut short or damaged inside its header, before any sample")
