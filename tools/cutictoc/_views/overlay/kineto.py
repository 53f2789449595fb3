"""Reads the Chrome trace of PyTorch's profiler, Kineto."""

import gzip
import json
import math
import os
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cutictoc._base.errors import FormatError

Event = dict[str, Any]

_NAME = re.compile(r'"name": "(.*?)", "pid"')


@dataclass(frozen=True)
class Trace:
    """An event's `ts` is in microseconds from `base_ns`, which is on the Unix clock."""

    header: dict[str, Any]  #: Every member but the events.
    events: list[Event]
    base_ns: int
    kernels: dict[int, list[Event]]  #: By CUDA device.
    first_us: float
    last_us: float
    last_id: int  #: The highest number of a process or a thread.


def grid_of(kernel: Event) -> tuple[int, ...]:
    """Empty if the event does not say."""
    match kernel:
        case {"args": {"grid": [int(x), int(y), int(z)]}}:
            return x, y, z
    return ()


def is_compressed(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".gz"


def read(path: str | os.PathLike[str]) -> Trace:
    data = Path(path).read_bytes()
    try:
        text = (gzip.decompress(data) if is_compressed(path) else data).decode("utf-8-sig", errors="replace")
        # Kineto leaves control characters in users' labels unescaped.
        header = json.loads(text, strict=False)
    except (ValueError, RecursionError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        if isinstance(error, json.JSONDecodeError) and (label := _quoted_label(error)):
            raise FormatError(
                f"{os.fspath(path)}: line {error.lineno} is not valid JSON, because PyTorch does not escape quotes and "
                f"backslashes in a label: {label[:200]}. Rename that label in record_function, or mend the line"
            ) from None
        kind = "gzipped JSON" if is_compressed(path) else "JSON"
        raise FormatError(
            f"{os.fspath(path)}: not a trace of PyTorch's profiler: it is not whole {kind} ({error})"
        ) from None
    try:
        return _describe(header)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise FormatError(f"{os.fspath(path)}: not a trace of PyTorch's profiler: {cause}") from None


def _quoted_label(error: json.JSONDecodeError) -> str:
    """The event's name, as it is written, if the error lies in that name."""
    first = error.doc.rfind("\n", 0, error.pos) + 1
    for name in _NAME.finditer(error.doc, max(first, error.pos - 4096), error.pos + 4096):
        if name.start(1) <= error.pos < name.end() and {'"', "\\"} & set(name[1]):
            return name[1]
    return ""


def _describe(header: Any) -> Trace:
    if not isinstance(header, dict):
        raise TypeError("it is not a JSON object")
    events = header.pop("traceEvents")
    kernels: dict[int, list[Event]] = {}
    first_us, last_us, last_id = math.inf, -math.inf, 0
    for event in events:
        last_id = max([last_id, *(event[key] for key in ("pid", "tid") if isinstance(event.get(key), int))])
        if event.get("ph") != "X":
            continue
        for key in ("ts", "dur"):
            if not (isinstance(event[key], int | float) and math.isfinite(event[key])):
                raise ValueError(f"an event's {key!r} is {event[key]!r}, not a time")
        end_us = event["ts"] + event["dur"]
        first_us, last_us = min(first_us, event["ts"]), max(last_us, end_us)
        if event.get("cat") == "kernel":
            if not isinstance(event["name"], str):
                raise TypeError("a kernel's name is not text")
            kernels.setdefault(int(event["pid"]), []).append(event)
    if first_us > last_us:
        raise ValueError("it has no event with a duration")
    # Old versions give no base, and count from 1970.
    return Trace(header, events, int(header.get("baseTimeNanoseconds", 0)), kernels, first_us, last_us, last_id)
