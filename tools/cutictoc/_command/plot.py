"""Draw a capture as PNG, SVG or PDF.

views:
  regions     each region's share, distribution and percentiles
  iterations  duration by iteration, with its spread over warps
  timeline    what each SM or CPU thread was doing when
  pipeline    the warps of one block, role by role
  heatmap     duration by SM and iteration
  breakdown   self time of each role, stacked
  latency     latency by frame, and its jitter histogram

The default page has the first three, or latency for a capture of timers.

examples:
  cutictoc plot gemm.arrows -o gemm.png
  cutictoc plot gemm.arrows -o stall.svg --view pipeline --block 17 --zoom 20us-26us
  cutictoc plot before.arrows after.arrows -o change.png --unit cycles
"""

import argparse
import math
import re
from pathlib import Path

from . import common


def _span_ns(text: str) -> tuple[float, float]:
    ends = re.split(r"[-–]|\.\.", text)
    if len(ends) != 2:
        raise argparse.ArgumentTypeError(f"{text!r} is not a stretch of time, such as 20us-26us or 1.5ms-")
    first, last = (end.strip() for end in ends)
    return common.time_ns(first) if first else 0, common.time_ns(last) if last else math.inf


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_file(parser)
    parser.add_argument("other", metavar="FILE2", type=Path, nargs="?", help="a capture to draw beside it")
    common.add_output(parser, "the picture: .png, .svg or .pdf")
    parser.add_argument("--view", metavar="VIEWS", action="append", help="the views to draw, with commas")
    common.add_unit(parser, "of durations")
    parser.add_argument(
        "--color",
        choices=["region", "value"],
        default="region",
        help="what colours the timeline and the pipeline (default: region)",
    )
    parser.add_argument(
        "--all-launches", action="store_true", help="put every launch on the timeline, not a typical one"
    )
    parser.add_argument(
        "--zoom", metavar="FROM-TO", type=_span_ns, help="a stretch of the timeline's or pipeline's own axis: 20us-26us"
    )
    common.add_filters(parser)


def run(args: argparse.Namespace) -> int:
    from cutictoc._views.plot import plot

    paths = [args.file] if args.other is None else [args.file, args.other]
    common.refuse_to_overwrite(args.output, *paths)
    captures = [common.load_filtered(path, args) for path in paths]
    names = [path.name for path in paths]
    plot(
        captures[0],
        args.output,
        view=common.words(args.view or ()),
        unit=args.unit,
        color=args.color,
        all_launches=args.all_launches,
        zoom_ns=args.zoom,
        beside=captures[1] if args.other else None,
        titles=names if len(set(names)) == len(names) else [str(path) for path in paths],
    )
    return 0
