"""A stretch of a capture's time or launches, and the batches of a streamed file that hold it."""

import math
from dataclasses import replace
from typing import Any

from cutictoc._base.errors import UsageError
from cutictoc._base.text import counted

from . import subset
from .batches import Batch, Reader, Span, joined_metadata
from .capture import Capture, columns_of, make_capture
from .info import Losses, Note, info_from_native, with_note
from .select import Choice, as_list, as_spans, as_typed
from .totals import count_passes


def _overlap(a: Span, b: Span) -> bool:
    return a is not None and b is not None and a[0] <= b[1] and b[0] <= a[1]


def _union(a: Span, b: Span) -> Span:
    return (min(a[0], b[0]), max(a[1], b[1])) if a and b else a or b


def _span_text(span: tuple[float, float]) -> str:
    """A window's ends in seconds. No digit is dropped, since a millisecond of an hour's run needs seven."""
    low, high = (f"{ns / 1e9:.9f}".rstrip("0").rstrip(".") + " s" for ns in span)
    return f"up to {high}" if math.isinf(span[0]) else f"from {low}" + ("" if math.isinf(span[1]) else f" to {high}")


class Window:
    def __init__(self, from_ns: float | None, to_ns: float | None, launch: Choice | None) -> None:
        self._timed = from_ns is not None or to_ns is not None
        self._ns = (-math.inf if from_ns is None else from_ns, math.inf if to_ns is None else to_ns)
        if not self._ns[0] <= self._ns[1]:
            raise UsageError(f"the window {_span_text(self._ns)} ends before it starts")
        self._launch = None if launch is None else as_list(launch)
        self._ids = None if self._launch is None else as_spans(self._launch)
        #: Whether the window can rule out a batch by the batch's extent.
        self.narrows = self._timed or self._ids is not None

    def choose(self, reader: Reader) -> tuple[list[Batch], list[bytes], dict[str, Any]]:
        """Returns the batches that may hold the window's samples, the lists of their measures, and their metadata."""
        batches: list[Batch] = []
        measures: list[bytes] = []
        times: Span = None
        launches: Span = None
        wanted: Span = None
        earlier = before = after = reader.fields
        for batch in reader:
            extent = batch.extent
            times, launches = _union(times, extent.ns), _union(launches, extent.launches)
            if self._may_be_in(batch):
                before, after = before if batches else earlier, reader.fields
                batches.append(batch)
                wanted = _union(wanted, extent.measures)
            # A measure comes with its launches or after them.
            if _overlap(wanted, extent.measures):
                measures.append(batch.measures)
            earlier = reader.fields
        if times is None or launches is None:
            raise UsageError(self._nothing("the capture has no samples"))
        if not batches:
            have = f"the capture runs {_span_text(times)}, with launches {launches[0]:.0f} to {launches[1]:.0f}"
            raise UsageError(self._nothing(have))
        fields = reader.final_fields | {"devices": _devices_between(before, after), "running": after["running"]}
        fields["notes"].append(vars(Note("window", f"Only a part of the run was loaded: {self._text()}.")))
        return batches, measures, fields

    def cut(self, capture: Capture) -> Capture:
        """Keeps only the window's samples. Shares are then of the warps' estimated lifetime in the window."""
        capture = capture.filter(launch=self._launch)
        if not self._timed:
            return capture
        whole = columns_of(capture)
        ends = whole.start_ns + whole.duration_ns
        rows = (ends >= self._ns[0]) & (whole.start_ns <= self._ns[1])
        if not rows.any():
            have = f"the samples run {_span_text((whole.start_ns.min(), ends.max()))}" if len(rows) else ""
            gap = len(rows) and _overlap((whole.start_ns.min(), ends.max()), self._ns)
            raise UsageError(self._nothing("it lies between samples" if gap else have or "the capture has no samples"))
        if rows.all() and count_passes(capture.info) <= len(capture):
            return capture
        columns = whole.take(rows)
        info = subset.for_launches(replace(capture.info, totals=[]), columns)
        cut = [each.id for each in info.launches if each.start_ns < self._ns[0] or each.end_ns > self._ns[1]]
        info = replace(info, cut_launches=sorted({*info.cut_launches, *cut}))
        info = subset.for_warps(info, subset.warp_spans(columns), subset.warp_spans(whole))
        text = f"Cut to the time {_span_text(self._ns)}: {counted(len(columns.region), 'sample')}."
        return make_capture(with_note(info, Note("filtered", text)), columns)

    def _may_be_in(self, batch: Batch) -> bool:
        """A batch with no rows may still add to a launch's lifetime, so it can match by launch but not by time."""
        if self._timed and not _overlap(self._ns, batch.extent.ns):
            return False
        return self._ids is None or any(_overlap(ids, batch.extent.launches) for ids in self._ids)

    def _text(self) -> str:
        launches = "" if self._launch is None else f"launch {as_typed(self._launch)}"
        return " and ".join(filter(None, [launches, f"the time {_span_text(self._ns)}" if self._timed else ""]))

    def _nothing(self, cause: str) -> str:
        return f"the filter matches nothing: no sample is in {self._text()}; {cause}"


def _devices_between(before: dict[str, Any], after: dict[str, Any]) -> list[dict[str, Any]]:
    """The devices of `after`, with the losses since `before`. Both go through the native checks first."""
    earlier = {device.id: device.losses for device in info_from_native(joined_metadata(before)).devices}
    devices = []
    for device in info_from_native(joined_metadata(after)).devices:
        now, then = device.losses, earlier.get(device.id, Losses())
        losses = replace(now, overflowed=now.overflowed - then.overflowed, no_ring=now.no_ring - then.no_ring)
        devices.append(vars(device) | {"losses": vars(losses)})
    return devices
