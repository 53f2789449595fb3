"""Writes PyTorch's trace again, with the capture's events added by host/trace/overlay.hpp."""

import gzip
import json
from contextlib import nullcontext

from cutictoc import _native
from cutictoc._base.output import replacing
from cutictoc._base.progress import progress
from cutictoc._data.capture import Capture, StrPath, native_of

from . import kineto
from .alignment import Line


def placement(
    capture: Capture, theirs: kineto.Trace, lines: dict[int, Line], kernel_of: dict[int, kineto.Event]
) -> _native.OverlayPlacement:
    """`lines` has the clock correction of each device, and `kernel_of` the kernel event of each matched launch."""
    return _native.OverlayPlacement(
        cpu_process=capture.info.pid,
        last_id=theirs.last_id,
        origin_ns=capture.info.origin_unix_ns - theirs.base_ns,
        clocks={device: _native.ClockCorrection(*line) for device, line in lines.items()},
        launch_arguments={
            launch: {
                "stream": json.dumps(kernel.get("tid")),
                "correlation": json.dumps(kernel.get("args", {}).get("correlation")),
            }
            for launch, kernel in kernel_of.items()
        },
    )


def write(
    path: StrPath,
    theirs: kineto.Trace,
    capture: Capture,
    where: _native.OverlayPlacement,
    options: _native.TraceOptions,
    slices: int,
) -> _native.TraceResult:
    """`slices` is how many samples will be written, for the progress bar."""
    document = json.dumps(theirs.header | {"traceEvents": theirs.events})
    with (
        replacing(path) as file,
        gzip.GzipFile("", "wb", 1, file) if kineto.is_compressed(path) else nullcontext(file) as out,
        progress("writing", slices, "slice") as advance,
    ):
        out.write(document.removesuffix("]}").encode())
        done = _native.write_overlay(native_of(capture), where, options, out.write, advance)
        out.write(b"\n]}\n")
    return done
