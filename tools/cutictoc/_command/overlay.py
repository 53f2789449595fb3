"""Put a capture's regions into the trace of PyTorch's profiler, under their kernels.

Both must be of the same run. Launches are matched to the trace's kernels, and a line for each GPU says how
well they fit. A name that ends in .gz means gzip.

example:
  cutictoc overlay step.arrows step.pt.trace.json -o both.json.gz --sm 0-3
"""

import argparse
from pathlib import Path

from cutictoc._base.text import counted

from . import common


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_file(parser)
    parser.add_argument("trace", metavar="TRACE", type=Path, help="what export_chrome_trace wrote (.json or .json.gz)")
    common.add_output(parser, "the trace with both (.json or .json.gz)")
    common.add_tracks_and_cap(parser)
    common.add_filters(parser)


def run(args: argparse.Namespace) -> int:
    from cutictoc._views.overlay import overlay

    common.refuse_to_overwrite(args.output, args.file, args.trace)
    capture = common.load_filtered(args.file, args)
    result = overlay(capture, args.trace, args.output, tracks=args.tracks, max_slices=args.max_slices)
    outside = f"; {counted(result.outside, 'sample')} from outside the trace's time left out" if result.outside else ""
    added = f"{counted(result.slices, 'slice')} added{outside}"
    common.tell_written(args.output, added, *result.fits, notes=result.notes)
    return 0
