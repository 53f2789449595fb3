"""Write a timeline that https://ui.perfetto.dev opens.

Tracks are by device, SM, block and warp or role. Past the cap, the samples that start first are kept,
and a warning says what was left out.

examples:
  cutictoc trace gemm.arrows -o gemm.pftrace
  cutictoc trace gemm.arrows -o sm0.json --sm 0 --tracks role --from 1.5ms --to 2ms
"""

import argparse

from cutictoc._base.text import counted

from . import common


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_file(parser)
    common.add_output(parser, "the trace: .pftrace, or .json for Chrome's format")
    parser.add_argument("--format", choices=["perfetto", "json"], help="(default: as OUT ends)")
    common.add_tracks_and_cap(parser)
    common.add_filters(parser)


def run(args: argparse.Namespace) -> int:
    from cutictoc._views.trace import trace

    common.refuse_to_overwrite(args.output, args.file)
    capture = common.load_filtered(args.file, args)
    result = trace(capture, args.output, format=args.format, tracks=args.tracks, max_slices=args.max_slices)
    size = f"{counted(result.slices, 'slice')}, {counted(result.bytes, 'byte')}"
    common.tell_written(args.output, size, notes=result.notes)
    return 0
