"""Writes PyTorch's trace again, with the events of our own Chrome trace added."""

import gzip
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass

from cutictoc._base.output import replacing
from cutictoc._data.capture import StrPath
from cutictoc._data.info import CPU_DEVICE

from . import kineto
from .alignment import Line

#: How host/trace/chrome_writer.cpp begins a slice.
_SLICE = re.compile(rb'\{"ph":"X","pid":(\d+),"tid":(\d+),"ts":(\d+)\.(\d{3})\d,"dur":(\d+)\.(\d{3})\d,')


def write(path: StrPath, theirs: kineto.Trace, ours: Iterable[bytes]) -> None:
    document = json.dumps(theirs.header | {"traceEvents": theirs.events})
    with (
        replacing(path) as file,
        gzip.GzipFile("", "wb", 1, file) if kineto.is_compressed(path) else nullcontext(file) as out,
    ):
        out.write(document.removesuffix("]}").encode())
        for event in ours:
            out.write(b",\n" + event)
        out.write(b"\n]}\n")


@dataclass(frozen=True)
class Mover:
    """Moves the events of our own Chrome trace onto Kineto's clock, and into its process for their GPU or the CPU."""

    theirs: kineto.Trace
    pid: int
    origin_ns: int  #: The capture's time zero, from Kineto's base.
    offset_ns: int  #: What our trace added to the capture's times.
    lines: dict[int, Line]
    kernel_of: dict[int, kineto.Event]

    def events(self, file: Iterable[bytes]) -> Iterator[bytes]:
        homes: dict[int, tuple[int, Line, str]] = {}  # For each of our processes: theirs, its line and a track prefix.
        for row in file:
            text = row.rstrip(b",\n")
            if head := _SLICE.match(text):
                process, thread, *parts = map(int, head.groups())
                pid, line, _ = homes[process]
                begin = parts[0] * 1000 + parts[1] - self.offset_ns
                begin, end = self._moved(begin, line), self._moved(begin + parts[2] * 1000 + parts[3], line)
                place = (pid, self.theirs.last_id + thread, *divmod(begin, 1000), *divmod(end - begin, 1000))
                yield b'{"ph":"X","pid":%d,"tid":%d,"ts":%d.%03d,"dur":%d.%03d,' % place + self._rest(
                    text[head.end() :]
                )
            elif text.startswith(b'{"ph":"M"'):
                event = json.loads(text)
                name = event["args"]["name"]
                if event["name"] == "process_name":
                    homes[event["pid"]] = self._home(name)
                    continue
                pid, _, prefix = homes[event["pid"]]
                tid = self.theirs.last_id + event["tid"]
                for kind, args in (("name", {"name": prefix + name}), ("sort_index", {"sort_index": tid})):
                    yield json.dumps(dict(ph="M", pid=pid, tid=tid, name=f"thread_{kind}", args=args)).encode()

    def _home(self, process: str) -> tuple[int, Line, str]:
        gpu = re.fullmatch(r"GPU (\d+).*?(?:, (SM \d+))?", process, re.DOTALL)
        if gpu is None:
            return self.pid, self.lines[CPU_DEVICE], "cutictoc "
        return int(gpu[1]), self.lines.get(int(gpu[1]), Line()), f"{gpu[2]}, " if gpu[2] else "cutictoc "

    def _moved(self, ns: int, line: Line) -> int:
        """It never reverses two times, so what nests stays nested."""
        return max(self.origin_ns + ns + round(line.offset + line.drift * ns), 0)

    def _rest(self, text: bytes) -> bytes:
        """A launch also says which kernel it is."""
        if not text.startswith(b'"cat":"launch"'):
            return text
        event = json.loads(b"{" + text)
        if kernel := self.kernel_of.get(event["args"]["launch"]):
            event["args"] |= {"stream": kernel.get("tid"), "correlation": kernel.get("args", {}).get("correlation")}
        return json.dumps(event).encode()[1:]
