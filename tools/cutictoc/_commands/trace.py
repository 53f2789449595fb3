"""Write a timeline that https://ui.perfetto.dev opens.

Tracks are by device, SM, block and warp or role. Past the cap, the samples that start first are kept,
and a warning says what was left out.

examples:
  cutictoc trace gemm.arrows -o gemm.pftrace
  cutictoc trace gemm.arrows -o sm0.json --sm 0 --tracks role --from 1.5ms --to 2ms
"""

import argparse

from .._text import counted
from . import _options


def configure(parser: argparse.ArgumentParser) -> None:
    _options.add_file(parser)
    _options.add_output(parser, "the trace: .pftrace, or .json for Chrome's format")
    parser.add_argument("--format", choices=["perfetto", "json"], help="(default: as OUT ends)")
    _options.add_tracks_and_cap(parser)
    _options.add_filters(parser)


def run(args: argparse.Namespace) -> int:
    from .._trace import trace

    _options.refuse_to_overwrite(args.output, args.file)
    capture = _options.load_filtered(args.file, args)
    result = trace(capture, args.output, format=args.format, tracks=args.tracks, max_slices=args.max_slices)
    size = f"{counted(result.slices, 'slice')}, {counted(result.bytes, 'byte')}"
    _options.tell_written(args.output, size, notes=result.notes)
    return 0
