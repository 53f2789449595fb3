"""The options that subcommands share, and what they do with them."""

import argparse
import os
import re
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cutictoc._base.errors import UsageError
from cutictoc._base.text import NANOSECONDS_IN, one_line

if TYPE_CHECKING:
    from cutictoc._data.capture import Capture

MOST_COUNT = 2**31 - 1

_FILTERS = {
    "kernel": ("NAMES", "these kernels: by full or short name, or by function for all its instances"),
    "label": ("NAMES", "the launches with these labels"),
    "region": ("NAMES", "these regions"),
    "role": ("NAMES", "warps of these roles"),
    "rank": ("LIST", "these ranks, of a merged capture or of several files"),
    "launch": ("LIST", "these launches: by number, by the label of their measure, or by kernel"),
    "device": ("LIST", "these CUDA devices, or cpu"),
    "sm": ("LIST", "these SMs"),
    "block": ("LIST", "these blocks (linear, x fastest), or CPU threads"),
    "warp": ("LIST", "these warps of each block"),
    "iteration": ("LIST", "these iterations, or a timer's frames"),
    "value": ("LIST", "regions with these values: by number or by name"),
}


def add_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="a capture (.arrows)")


def _output(text: str) -> Path:
    if text == "-":
        raise argparse.ArgumentTypeError("write /dev/stdout for standard output, or ./- for a file of that name")
    return Path(text)


def add_output(parser: argparse.ArgumentParser, text: str, required: bool = True) -> None:
    parser.add_argument("-o", "--output", metavar="OUT", type=_output, required=required, help=text)


def add_unit(parser: argparse.ArgumentParser, text: str) -> None:
    parser.add_argument("--unit", choices=["time", "cycles"], default="time", help=f"{text} (default: time)")


def add_tracks_and_cap(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--tracks", choices=["warp", "role"], default="warp", help="what a track holds (default: warp)")
    add("--max-slices", metavar="N", type=int, default=1_000_000, help="the cap; 0 for none (default: %(default)s)")


def program_of(args: argparse.Namespace) -> list[str]:
    """The program and its arguments, without the `--` that argparse leaves before them."""
    words: list[str] = args.command
    return words[1:] if words[:1] == ["--"] else words


def refuse_to_overwrite(output: Path, *inputs: Path) -> None:
    if output.exists() and any(map(output.samefile, inputs)):
        raise UsageError(f"{output}: the output would replace a file that it is made from")


def tell_written(output: Path, what: str, *more: object, notes: Iterable[object] = ()) -> None:
    """Says what was written: on standard output, or on standard error if `output` is standard output."""
    for note in notes:
        warnings.warn(str(note), stacklevel=1)
    is_stdout = os.path.samestat(output.stat(), os.fstat(1))
    print(
        *(one_line(str(line)) for line in (f"{output}: {what}", *more)),
        sep="\n",
        file=sys.stderr if is_stdout else None,
    )


def words(lists: Iterable[str]) -> list[str]:
    """The keywords of an option that takes a list with commas, and may be repeated."""
    return [word.strip().lower() for text in lists for word in text.split(",") if word.strip()]


def count(text: str) -> int:
    if not text.strip().isdecimal() or not 1 <= int(text) <= MOST_COUNT:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to {MOST_COUNT}")
    return int(text)


def time_ns(text: str) -> float:
    parts = re.fullmatch(r"\s*(-?(?:\d+\.?\d*|\.\d+))\s*(ns|[uµμ]s|ms|s)\s*", text)
    if parts is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time with a unit, such as 250us or 1.5ms")
    return float(parts[1]) * NANOSECONDS_IN[re.sub("[uμ]", "µ", parts[2])]


def add_filters(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "filters",
        "Keep only the samples that pass every filter. Each takes a list with commas, and may be repeated.\n"
        "Ranges include both ends: 0-3,7,100- is 0 to 3, 7, and 100 onwards.",
    )
    for key, (metavar, text) in _FILTERS.items():
        group.add_argument(f"--{key}", metavar=metavar, action="append", help=text)
    for name, which in (("from", "end before"), ("to", "start after")):
        text = f"leave out samples that {which} this time of the capture, such as 1.5ms"
        group.add_argument(f"--{name}", dest=f"{name}_ns", metavar="TIME", type=time_ns, help=text)


def filters(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `Capture.filter`."""
    return {key: getattr(args, key) for key in _FILTERS}


def load_window(path: Path, args: argparse.Namespace) -> "Capture":
    """Opens a capture and applies the options that spare reading all of a streamed file."""
    from cutictoc._data.load import load

    return load(path, from_ns=args.from_ns, to_ns=args.to_ns, launch=args.launch)


def load_filtered(path: Path, args: argparse.Namespace) -> "Capture":
    """Opens a capture and applies the options of `add_filters`."""
    return load_window(path, args).filter(**filters(args) | {"launch": None})
