"""Compare two captures, region by region.

Gives the change in each region's mean time, and in each kernel's, with a confidence interval. Each launch counts as
one observation, so record at least 3 on each side, and better 10.

  cutictoc diff main.arrows branch.arrows
  cutictoc diff main.arrows branch.arrows --region math --fail-above 5%
  cutictoc diff main.arrows branch.arrows --gate kernels --fail-above 5%

Exit status with --fail-above: 1 if a region is confidently slower by more than that; 3 if none is, but a region has
too few launches to judge; else 0.
"""

import argparse
import json
import re
from pathlib import Path

from cutictoc._base.errors import UsageError
from cutictoc._base.text import listed

from . import common

_REGRESSED = 1
_CANNOT_JUDGE = 3


def _percent(text: str) -> float:
    match = re.fullmatch(r"\s*\+?(\d{1,9}(?:[.,]\d*)?|[.,]\d+)\s*(%?)\s*", text)
    if match is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage such as 5%")
    number = float(match[1].replace(",", "."))
    if not match[2] and 0 < number < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is ambiguous: write {number:g}% or {100 * number:g}%")
    return number / 100


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("before", metavar="A", type=Path, help="the capture before the change")
    add("after", metavar="B", type=Path, help="the capture after it")
    add("--fail-above", metavar="PERCENT", type=_percent, help="fail if a region is slower by more than this")
    add("--gate", choices=("regions", "kernels"), default="regions", help="what --fail-above judges (default: regions)")
    add(
        "--confidence", metavar="PERCENT", type=_percent, default=0.99, help="of all intervals together (default: 99%%)"
    )
    common.add_unit(parser, "what to compare; cycles suit runs at different clock rates")
    add("--json", action="store_true", help="print JSON")
    common.add_filters(parser)


def run(args: argparse.Namespace) -> int:
    from cutictoc._analysis.diff import diff

    timed = args.from_ns is not None or args.to_ns is not None
    before, after = (common.load_window(path, args) if timed else path for path in (args.before, args.after))
    result = diff(before, after, confidence=args.confidence, unit=args.unit, **common.filters(args))
    if args.fail_above is None:
        print(json.dumps(result.to_dict()) if args.json else result)
        return 0

    limit = f"{100 * args.fail_above:g}%"
    judged = result._gated(args.gate)
    if not any(each.before and each.after for each in judged):
        raise UsageError(f"the captures have no {args.gate} in common to judge")
    failed = [each._title for each in result.above(args.fail_above, gate=args.gate)]
    undecided = [each._title for each in result.undecided(args.fail_above, gate=args.gate)]
    unjudged = [each._title for each in judged if each.verdict == "too few launches"]
    if failed:
        status, outcome = _REGRESSED, f"Failed: more than {limit} slower in {listed(failed)}."
    elif unjudged:
        status, outcome = _CANNOT_JUDGE, f"Not judged: too few launches of {listed(unjudged)}."
    else:
        status, outcome = 0, f"Passed: no {args.gate[:-1]} is confidently more than {limit} slower."
        outcome += f" More launches would settle {listed(undecided)}." if undecided else ""
    gate = {"fail_above": args.fail_above, "failed": failed, "undecided": undecided, "status": status}
    print(json.dumps(result.to_dict() | gate) if args.json else f"{result}\n{outcome}")
    return status
