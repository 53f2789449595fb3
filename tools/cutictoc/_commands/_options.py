"""The options that subcommands share."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING

from .._errors import UsageError
from .._text import NANOSECONDS_IN

if TYPE_CHECKING:
    from .._capture import Capture

_FILTERS = {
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


def add_output(parser: argparse.ArgumentParser, text: str) -> None:
    parser.add_argument("-o", "--output", metavar="OUT", type=Path, required=True, help=text)


def add_unit(parser: argparse.ArgumentParser, text: str) -> None:
    parser.add_argument("--unit", choices=["time", "cycles"], default="time", help=f"{text} (default: time)")


def add_tracks_and_cap(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--tracks", choices=["warp", "role"], default="warp", help="what a track holds (default: warp)")
    add("--max-slices", metavar="N", type=int, default=1_000_000, help="the cap; 0 for none (default: %(default)s)")


def refuse_to_overwrite(output: Path, *captures: Path) -> None:
    if output.exists() and any(output.samefile(capture) for capture in captures):
        raise UsageError(f"{output}: the output would replace the capture that it is made from")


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


def load_window(path: Path, args: argparse.Namespace) -> "Capture":
    """Opens a capture and applies the options that spare reading all of a streamed file."""
    from .._load import load

    return load(path, from_ns=args.from_ns, to_ns=args.to_ns, launch=args.launch)


def load_filtered(path: Path, args: argparse.Namespace) -> "Capture":
    """Opens a capture and applies the options of `add_filters`."""
    return load_window(path, args).filter(**{key: getattr(args, key) for key in _FILTERS if key != "launch"})
