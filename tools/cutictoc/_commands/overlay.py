"""Put a capture's regions into the trace of PyTorch's profiler, under their kernels.

Both must be of the same run. Launches are matched to the trace's kernels, and a line for each GPU says how
well they fit. A name that ends in .gz means gzip.

example:
  cutictoc overlay step.arrows step.pt.trace.json -o both.json.gz --sm 0-3
"""

import argparse
from pathlib import Path

from .._text import counted
from . import _options


def configure(parser: argparse.ArgumentParser) -> None:
    _options.add_file(parser)
    parser.add_argument("trace", metavar="TRACE", type=Path, help="what export_chrome_trace wrote (.json or .json.gz)")
    _options.add_output(parser, "the trace with both (.json or .json.gz)")
    _options.add_tracks_and_cap(parser)
    _options.add_filters(parser)


def run(args: argparse.Namespace) -> int:
    from .._overlay import overlay

    _options.refuse_to_overwrite(args.output, args.file, args.trace)
    capture = _options.load_filtered(args.file, args)
    result = overlay(capture, args.trace, args.output, tracks=args.tracks, max_slices=args.max_slices)
    outside = f"; {counted(result.outside, 'sample')} from outside the trace's time left out" if result.outside else ""
    added = f"{counted(result.slices, 'slice')} added{outside}"
    _options.tell_written(args.output, added, *result.fits, notes=result.notes)
    return 0
