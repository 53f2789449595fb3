"""A capture as a timeline for https://ui.perfetto.dev."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cutictoc import _native
from cutictoc._base.errors import UsageError, require_one_of
from cutictoc._base.progress import progress
from cutictoc._data.capture import StrPath, native_of
from cutictoc._data.info import Note
from cutictoc._data.load import Source, as_capture

Tracks = Literal["warp", "role"]


@dataclass(frozen=True)
class Trace:
    """What `cutictoc.trace` wrote."""

    path: Path  #: A rank that recorded the capture itself puts its number in the name.
    slices: int  #: Samples written.
    left_out: int  #: Samples that the cap left out.
    bytes: int
    offset_ns: int  #: Added to every time, so that none is negative.
    notes: list[Note]


def trace(
    capture: Source,
    path: StrPath,
    *,
    format: Literal["perfetto", "json"] | None = None,
    tracks: Tracks = "warp",
    from_ns: float | None = None,
    to_ns: float | None = None,
    max_slices: int = _native.DEFAULT_MAX_SLICES,
) -> Trace:
    """Writes a trace: by default Chrome's JSON if `path` ends in .json, and else Perfetto's own format.

    A sample must touch the window from `from_ns` to `to_ns`. Those that start first are kept, up to `max_slices`;
    zero is no cap. If writing fails, an earlier file at `path` is intact.
    """
    if Path(path).suffix.lower() == ".gz":
        raise UsageError(f"{path}: a trace is not compressed; leave out the .gz")
    kind = format or ("json" if Path(path).suffix.lower() == ".json" else "perfetto")
    require_one_of("trace format", kind, ("perfetto", "json"))
    check_tracks_and_cap(tracks, max_slices)
    capture = as_capture(capture)
    cap = min(max_slices, len(capture))
    options = _native.TraceOptions(kind == "json", tracks == "role", from_ns, to_ns, cap)
    with progress("writing", cap or len(capture), "slice") as advance:
        done = _native.save_trace(native_of(capture), path, options, advance)
    notes = cap_notes(done)
    if not len(capture) and capture.info.totals:
        notes.append(Note("no_samples", "The capture has totals but no samples, so the trace shows no regions."))
    return Trace(done.path, done.slices, done.left_out, done.bytes, done.offset_ns, notes)


def check_tracks_and_cap(tracks: Tracks, max_slices: int) -> None:
    require_one_of("tracks", tracks, ("warp", "role"))
    if max_slices < 0:
        raise UsageError(f"the cap on slices cannot be negative ({max_slices}); zero means no cap")


def cap_notes(done: _native.TraceResult) -> list[Note]:
    """A note on what the cap left out, if it left out anything."""
    return [Note("left_out", done.note)] if done.note else []
