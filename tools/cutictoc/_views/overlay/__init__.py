"""A capture's regions in the timeline of PyTorch's profiler."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cutictoc import _native
from cutictoc._base.errors import UsageError
from cutictoc._base.text import counted
from cutictoc._data.capture import Capture, StrPath, columns_of, output_path
from cutictoc._data.columns import MISSING
from cutictoc._data.info import CPU_DEVICE, Launch, Note
from cutictoc._data.load import Source, as_capture
from cutictoc._data.ranks.sources import one_process
from cutictoc._native import time_text
from cutictoc._views.trace import Tracks, cap_notes, check_tracks_and_cap

from . import kineto
from .alignment import Line, Spans, align
from .writer import placement, write

#: A launch that sticks out of its kernel by more than this gets a note.
_TOLERANCE_NS = 5e3
#: By the host clocks alone, some sample must lie this near to the trace.
_HOST_ERROR_NS = 1e6


@dataclass(frozen=True)
class DeviceFit:
    """How one GPU's launches lie in their kernels. A misfit is how far the worst one sticks out of its kernel."""

    device: int
    matched: int  #: Launches whose kernel was found.
    unmatched: int  #: Launches in the trace's time that have no kernel. They are drawn all the same.
    offset_ns: float  #: What the fit adds to the host clocks, at the matched launches' mean time.
    drift_ppm: float
    misfit_ns: float  #: After the correction.
    raw_misfit_ns: float  #: By the host clocks alone.

    def __str__(self) -> str:
        if self.matched == 0:
            return f"GPU {self.device}: no launch was matched to a kernel; it is placed by the host clocks"
        return (
            f"GPU {self.device}: {self.matched:,} of {counted(self.matched + self.unmatched, 'launch')} matched, "
            f"at most {time_text(self.misfit_ns)} outside their kernels ({time_text(self.raw_misfit_ns)} by the host "
            f"clocks alone); moved by {time_text(self.offset_ns)} and {self.drift_ppm:.1f} ppm"
        )


@dataclass(frozen=True)
class Overlay:
    path: Path  #: What was written. A rank that recorded the capture itself puts its number in the name.
    slices: int  #: Samples written.
    left_out: int  #: Samples that the cap left out.
    outside: int  #: Samples from before or after the trace, which are not written.
    fits: list[DeviceFit]
    notes: list[Note]  #: Reasons not to trust the picture, or that it is incomplete.


def overlay(
    capture: Source,
    pytorch_trace: StrPath,
    path: StrPath,
    *,
    tracks: Tracks = "warp",
    max_slices: int = _native.DEFAULT_MAX_SLICES,
) -> Overlay:
    """Writes the trace from `torch.profiler`'s `export_chrome_trace`, with the capture's tracks under its streams.

    Both must be of the same run. A name that ends in .gz means gzip. `tracks` and `max_slices` are as for `trace`.
    Each GPU's times are moved by one offset and one drift, fitted so that launches lie in their kernels.
    If writing fails, an earlier file at `path` is intact.
    """
    check_tracks_and_cap(tracks, max_slices)
    capture = one_process(as_capture(capture))
    theirs = kineto.read(pytorch_trace)
    origin_ns = capture.info.origin_unix_ns - theirs.base_ns
    window = (theirs.first_us * 1e3 - origin_ns, theirs.last_us * 1e3 - origin_ns)
    start = columns_of(capture).start_ns
    end = start + columns_of(capture).duration_ns
    # The next run of a program has the same pattern of launches, so a good fit does not show that it is the same run.
    if not np.any((start <= window[1] + _HOST_ERROR_NS) & (end >= window[0] - _HOST_ERROR_NS)):
        raise UsageError(_why_apart(capture, pytorch_trace, window))
    lines, fits = {CPU_DEVICE: Line()}, []
    kernel_of: dict[int, kineto.Event] = {}
    for device in sorted({launch.device for launch in capture.info.launches} - {CPU_DEVICE}):
        launches = [launch for launch in capture.info.launches if launch.device == device]
        lines[device], fit, found = _fit(launches, theirs.kernels.get(device, []), origin_ns, window)
        fits += [fit] if fit.matched + fit.unmatched else []
        kernel_of |= found

    ends = [(edge - line.offset) / (1 + line.drift) for line in lines.values() for edge in window]
    from_ns, to_ns = min(ends), max(ends)
    shown = int(np.count_nonzero((start <= to_ns) & (end >= from_ns)))
    if shown == 0:
        raise UsageError(_why_apart(capture, pytorch_trace, window))

    own_path = output_path(capture, path)
    options = _native.TraceOptions(
        json=True, by_role=tracks == "role", from_ns=from_ns, to_ns=to_ns, max_slices=min(max_slices, len(capture))
    )
    done = write(
        own_path,
        theirs,
        capture,
        placement(capture, theirs, lines, kernel_of),
        options,
        min(max_slices, shown) or shown,
    )
    notes = [note for fit in fits for note in _fit_notes(fit, theirs)] + cap_notes(done)
    if unsure := sum(fit.matched for fit in fits) - len(kernel_of):
        text = f"The stream is not given for {counted(unsure, 'launch')} that would fit several kernels of one name."
        notes.append(Note("ambiguous_kernels", text))
    return Overlay(own_path, done.slices, done.left_out, len(capture) - shown, fits, notes)


def _fit(
    launches: list[Launch], kernels: list[kineto.Event], origin_ns: int, window: tuple[float, float]
) -> tuple[Line, DeviceFit, dict[int, kineto.Event]]:
    """Fits one device's clock. Returns the correction, how well it fits, and the kernel of each launch id."""
    start, end = np.array([(launch.start_ns, launch.end_ns) for launch in launches], dtype=float).T
    times = np.array([(kernel["ts"], kernel["dur"]) for kernel in kernels], dtype=float).reshape(-1, 2) * 1e3
    begins = times[:, 0] - origin_ns
    found = align(
        Spans([launch.kernel for launch in launches], start, end, [tuple(each.grid) for each in launches]),
        Spans([kernel["name"] for kernel in kernels], begins, begins + times[:, 1], [*map(kineto.grid_of, kernels)]),
    )
    matched, offset = found.kernel != MISSING, found.line.at(start)
    fit = DeviceFit(
        device=launches[0].device,
        matched=int(matched.sum()),
        unmatched=int((~matched & (start + offset >= window[0]) & (end + offset <= window[1])).sum()),
        offset_ns=float(offset[matched].mean()) if matched.any() else 0.0,
        drift_ppm=found.line.drift * 1e6,
        misfit_ns=float(found.misfit.max(initial=0)),
        raw_misfit_ns=float(found.raw_misfit.max(initial=0)),
    )
    sure = np.flatnonzero(matched & ~found.ambiguous)
    return found.line, fit, {launches[index].id: kernels[found.kernel[index]] for index in sure}


def _why_apart(capture: Capture, pytorch_trace: StrPath, window: tuple[float, float]) -> str:
    if len(capture) == 0:
        return "the capture has no samples"
    first, last = columns_of(capture).start_ns.min(), columns_of(capture).start_ns.max()
    where = "holds no sample of the capture"
    if first > window[1] or last < window[0]:
        gap, side = (first - window[1], "before") if first > window[1] else (window[0] - last, "after")
        where = f"was recorded {time_text(gap)} {side} the capture's samples"
    return f"{os.fspath(pytorch_trace)} {where}; both profilers must be on while the kernels run"


def _fit_notes(fit: DeviceFit, theirs: kineto.Trace) -> Iterator[Note]:
    if fit.device not in theirs.kernels:
        text = f"The trace has no kernel on GPU {fit.device}. Give torch.profiler the activity ProfilerActivity.CUDA."
        yield Note("no_kernels", text)
    elif fit.unmatched:
        text = f"On GPU {fit.device}, no kernel was found for {counted(fit.unmatched, 'launch')} in the trace's time."
        yield Note("unmatched", text)
    if fit.misfit_ns > _TOLERANCE_NS:
        yield Note("misfit", f"On GPU {fit.device}, regions lie up to {time_text(fit.misfit_ns)} outside their kernel.")
