"""Profile a program whose only change is its regions, or with --auto one with no change.

The program needs no host code and no link flag. Each process that records streams to a file of its own: the first to
OUT, a rank of several to OUT with .rank3 before its ending, any other with .pid1234. The command passes signals on,
prints the summary on standard error, and ends with the program's status.

examples:
  cutictoc run -o gemm.arrows -- ./gemm 4096
  cutictoc run -o step.arrows --kernel attention --skip 24 --count 12 -- ./train
  cutictoc run -o serve.arrows --one-block-in 16 --watchdog 2s -- python serve.py
  cutictoc run -o train.arrows --auto --kernel attention -- python train.py
  mpirun -n 8 cutictoc run -o job.arrows -- ./solver
"""

import argparse
import math
import os
import re
import sys
import time
import warnings
from functools import reduce
from typing import TYPE_CHECKING

from cutictoc._base.errors import CaptureWarning, UsageError
from cutictoc._base.text import counted, listed, one_line

from . import common

if TYPE_CHECKING:
    from cutictoc._recording.program import File, Outcome

_LONGEST_LIST = 4096
_RAREST_DRAW = 128
_CPU = -1
_BYTES = {"": 1, "K": 2**10, "M": 2**20, "G": 2**30}


def _positive(amount: float, text: str, example: str) -> list[int]:
    if not 1 <= amount < 2**62:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive amount such as {example}")
    return [round(amount)]


def _size(text: str) -> list[int]:
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([KMG]?)(?:I?B)?", text.strip().upper())
    return _positive(float(found[1]) * _BYTES[found[2]] if found else 0, text, "512M")


def _limit_ns(text: str) -> list[int]:
    return _positive(common.time_ns(text), text, "2s")


def _text(text: str) -> list[str]:
    return [text]


def _count(text: str) -> list[int]:
    return [common.count(text)]


def _count_or_zero(text: str) -> list[int]:
    return [0] if text.strip() == "0" else _count(text)


def _indices(text: str) -> list[int]:
    indices: list[int] = []
    for part in text.split(","):
        found = re.fullmatch(r"(\d+)(?:-(\d+))?", part.strip())
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not span or span[-1] > common.MOST_COUNT or len(indices) + len(span) > _LONGEST_LIST:
            raise argparse.ArgumentTypeError(f"{text!r} is not a list such as 0-3,7 of at most {_LONGEST_LIST} numbers")
        indices += span
    return indices


_OPTIONS = {
    "kernel": (_text, "REGEX", "record only kernels whose name, without namespaces and arguments, has a match"),
    "skip": (_count_or_zero, "N", "leave out the first N launches of those kernels"),
    "count": (_count, "N", "record only the next N launches of those kernels"),
    "bytes": (_size, "SIZE", "memory for each GPU's rings, such as 512M"),
    "regions_per_warp": (_count, "N", "room in each ring"),
    "devices": (_indices, "LIST", "only these CUDA devices (default: each that launches a kernel)"),
    "one_block_in": (
        _count_or_zero,
        "N",
        "record one block in N; 1 keeps every warp (default: 0, a draw only where many warps are short)",
    ),
    "one_launch_in": (_count, "N", "record one launch in N"),
    "blocks": (_indices, "LIST", "record only these blocks, such as 0-3,7"),
    "warps": (_indices, "LIST", "record only these warps of each block"),
    "watchdog": (
        _limit_ns,
        "TIME",
        "when a warp has run this long, save a snapshot as OUT with .hang before its ending",
    ),
}


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_output(parser, "the capture (.arrows)")
    text = "give regions at loops, barriers and waits to each kernel that has PTX and no regions of its own"
    parser.add_argument("--auto", action="store_true", help=text)
    for name, (parse, metavar, text) in _OPTIONS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=parse, metavar=metavar, help=text)
    text = "where the rings lie; on the host they are slow, but outlive a GPU fault (default: device)"
    parser.add_argument("--memory", choices=["device", "host"], default="device", help=text)
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="-- PROGRAM ...", help="and its arguments")


def _advice(file: "File") -> str | None:
    """Names the flags that would have kept the samples that a stream lost."""
    losses = {device: each for device, each in file.losses.items() if each["overflowed"]}
    if not losses:
        return None
    lost = sum(each["overflowed"] for each in losses.values())
    cures = []
    if on_cpu := losses.pop(_CPU, None):
        cures.append(f"for CPU threads, try --regions-per-warp {on_cpu['needed_regions_per_warp']}")
    if losses:
        one_in = 2 ** math.ceil(math.log2(min(2 * (lost + file.samples) / max(file.samples, 1), _RAREST_DRAW)))
        cures.append(f"for kernels, record less with --kernel, --count or --one-block-in {one_in}")
    if needed := max((each["needed_bytes"] for each in losses.values()), default=0):
        cures[-1] += f", or for a short burst try --bytes {math.ceil(needed / _BYTES['M'])}M"
    share = f"{100 * lost / (lost + file.samples):.3g}%"
    return f"{file.path} lacks {share} of its samples, which the totals still count; {'; '.join(cures)}"


def _describe(outcome: "Outcome", began: float) -> None:
    from cutictoc import _native
    from cutictoc._base.option_names import as_flags
    from cutictoc._languages.kernels import describe
    from cutictoc._ptx.rewrite import HAS_PROBE

    def warn(text: str) -> None:
        warnings.warn(text, CaptureWarning, stacklevel=1)

    if summaries := [file.summary for file in outcome.files if file.summary and file.passes]:
        print(as_flags(str(reduce(_native.merge_summaries, summaries))), end="", file=sys.stderr)
    for line in describe(each for each in outcome.kernels if each.reason != HAS_PROBE):
        print(f"cutictoc: {line}", file=sys.stderr)
    for text in dict.fromkeys([*outcome.events.get("foreign", []), *outcome.events.get("error", [])]):
        warn(as_flags(text))
    for file in outcome.files:
        if file.summary is None:
            warn(f"{file.path} was not closed, so it may lack the last regions")
        elif file.samples:
            print(one_line(f"cutictoc: {counted(file.samples, 'sample')} in {file.path}"), file=sys.stderr)
        elif file.passes:
            held = f"no samples, and the totals of {counted(file.passes, 'pass')},"
            print(one_line(f"cutictoc: {held} in {file.path}"), file=sys.stderr)
        if advice := _advice(file):
            warn(advice)
        if file.watchdog and file.watchdog.exists() and os.path.getmtime(file.watchdog) >= began:
            warn(f"a kernel overran; the watchdog saved {file.watchdog}")
    if outcome.set_aside:
        names = listed((path.name for path in outcome.set_aside), 4)
        warn(f"this run did not replace the earlier {names}, so each such name now ends in .old")
    if all(file.summary and not file.passes for file in outcome.files):
        warn(f"nothing was recorded: {outcome.why_nothing()}")
    elif "own_profiler" in outcome.events:
        warn("a process made its own profiler, and its regions from then on went there")


def run(args: argparse.Namespace) -> int:
    from cutictoc._recording import program

    command = common.program_of(args)
    if not command:
        raise UsageError("no program to run; write `cutictoc run -o OUT -- PROGRAM ...`")
    options = {name: getattr(args, name) or [] for name in _OPTIONS}
    options |= {"host_rings": [int(args.memory == "host")], "auto": [int(args.auto)]}
    began = time.time()
    outcome = program.run(command, args.output, options)
    try:
        _describe(outcome, began)
    finally:
        if outcome.status < 0:
            program.end_by_signal(-outcome.status)
    return outcome.status
