"""Write a timeline that https://ui.perfetto.dev opens.

Tracks are by device, SM, block and warp or role. Past the cap, the samples that start first are kept,
and a warning says what was left out.

examples:
  cutictoc trace gemm.arrows -o gemm.pftrace
  cutictoc trace gemm.arrows -o sm0.json --sm 0 --tracks role --from 1.5ms --to 2ms
"""

import argparse
import warnings

from .. import _native
from .._text import counted, one_line
from . import _options


def add_tracks_and_cap(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tracks", choices=["warp", "role"], default="warp", help="what a track holds (default: warp)")
    parser.add_argument(
        "--max-slices",
        metavar="N",
        type=int,
        default=_native.DEFAULT_MAX_SLICES,
        help="the cap; 0 for none (default: %(default)s)",
    )


def configure(parser: argparse.ArgumentParser) -> None:
    _options.add_file(parser)
    _options.add_output(parser, "the trace: .pftrace, or .json for Chrome's format")
    parser.add_argument("--format", choices=["perfetto", "json"], help="(default: as OUT ends)")
    add_tracks_and_cap(parser)
    _options.add_filters(parser)


def run(args: argparse.Namespace) -> int:
    from .._trace import trace

    _options.refuse_to_overwrite(args.output, args.file)
    options = {name: getattr(args, name) for name in ("format", "tracks", "from_ns", "to_ns", "max_slices")}
    result = trace(_options.load_filtered(args.file, args), args.output, **options)
    if result.note:
        warnings.warn(result.note, stacklevel=1)
    print(f"{one_line(str(args.output))}: {counted(result.slices, 'slice')}, {counted(result.bytes, 'byte')}")
    return 0
