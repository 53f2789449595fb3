"""Summarise a capture, and say what is slow in it.

Prints the summary, the self time of regions that nest, which role waits on which, and findings ranked by the time at
stake. Self time and findings take in all that a launch did, whatever the filters.

  cutictoc report gemm.arrows
  cutictoc report gemm.arrows --by sm --region load --iteration 10-
  cutictoc report moe.arrows --by region,value --name 3=attention
"""

import argparse
import json
import re

from . import _options

_NAME = re.compile(r"(?:(?P<region>[^=]+):)?\s*(?P<value>\d{1,18})\s*=(?P<name>.+)", re.DOTALL)


def _name(text: str) -> tuple[tuple[str, int], str]:
    match = _NAME.fullmatch(text)
    if match is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not like 3=attention or task:3=attention")
    return (match["region"] or "", int(match["value"])), match["name"].strip()


def _positive(text: str) -> int:
    if not text.strip().isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    _options.add_file(parser)
    add = parser.add_argument
    add(
        "--by",
        metavar="KEYS",
        action="append",
        help="add a table grouped by any of region, site, role, launch, device, sm, block, warp, iteration and value",
    )
    add("--top", metavar="N", type=_positive, default=40, help="print at most N groups (default: %(default)s)")
    add("--name", metavar="[REGION:]VALUE=NAME", type=_name, action="append", default=[], help="name a value")
    add("--wait", metavar="REGION", action="append", default=[], help="this region waits, whatever its name")
    add("--overlap", metavar="REGION", nargs=2, action="append", default=[], help="show how far two regions overlap")
    add("--json", action="store_true", help="print every group and finding as JSON")
    _options.add_filters(parser)


def run(args: argparse.Namespace) -> int:
    from .._columns import KEYS
    from .._report import report

    by = args.by and [key.strip().lower() for keys in args.by for key in keys.split(",") if key.strip()]
    filters = {key: choice for key, choice in vars(args).items() if key in KEYS}
    capture = _options.load_window(args.file, args)
    result = report(capture, by, names=dict(args.name), waits=args.wait, overlaps=args.overlap, **filters)
    print(json.dumps(result.to_dict()) if args.json else result.to_text(args.top))
    return 0
