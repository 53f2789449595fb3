"""Summarise a capture, and say what is slow in it.

Prints the summary, the self time of regions that nest, which role waits on which, and findings ranked by the time at
stake. Self time and findings take in all that a launch did, whatever the filters.

Several files, or a merged one, are the ranks of a job: the report then names the slowest rank for each region. One
file is in memory at a time, and under mpirun the processes share the files out.

  cutictoc report gemm.arrows
  cutictoc report gemm.arrows --by sm --region load --iteration 10-
  cutictoc report moe.arrows --by region,value --value-name 3=attention
  mpirun -n 8 cutictoc report run.rank*.arrows
"""

import argparse
import json
import re
from functools import partial
from pathlib import Path

from . import common

_NAME = re.compile(r"(?:(?P<region>[^=]+):)?\s*(?P<value>\d{1,18})\s*=(?P<name>.+)", re.DOTALL)


def _name(text: str) -> tuple[tuple[str, int], str]:
    match = _NAME.fullmatch(text)
    if match is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not like 3=attention or task:3=attention")
    return (match["region"] or "", int(match["value"])), match["name"].strip()


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", metavar="FILE", type=Path, nargs="+", help="a capture (.arrows), or one for each rank")
    add(
        "--by",
        metavar="KEYS",
        action="append",
        help="add a table by any of kernel, label, region, site, role, rank, launch, device, sm, block, warp, "
        "iteration, value",
    )
    add("--top", metavar="N", type=common.count, default=40, help="print at most N groups (default: %(default)s)")
    add("--value-name", metavar="[REGION:]VALUE=NAME", type=_name, action="append", default=[], help="name a value")
    add("--wait", metavar="REGION", action="append", default=[], help="this region waits, whatever its name")
    add("--overlap", metavar="REGION", nargs=2, action="append", default=[], help="show how far two regions overlap")
    add("--json", action="store_true", help="print every group and finding as JSON")
    add(
        "--mpi",
        action=argparse.BooleanOptionalAction,
        help="share the files out through mpi4py (default: if mpirun or srun started this command several times)",
    )
    common.add_filters(parser)


def run(args: argparse.Namespace) -> int:
    from cutictoc._analysis.report import heap, report
    from cutictoc._analysis.report.rank_result import analyse_source
    from cutictoc._analysis.report.ranks import RanksReport, combine
    from cutictoc._analysis.report.request import Request
    from cutictoc._analysis.report.single import Report
    from cutictoc._data.ranks.sources import load_part
    from cutictoc._data.select import as_spans

    from . import mpi

    by = args.by and common.words(args.by)
    filters = common.filters(args)
    names = dict(args.value_name)
    workers = mpi.join({name: given for name, given in vars(args).items() if name != "run"}, args.mpi)
    result: Report | RanksReport
    if len(args.files) > 1:
        heap.keep_large_blocks_apart()
        request = Request.of(by, names, args.wait, args.overlap, filters)
        # Only launches by number spare reading a file; a name may be another rank's.
        launch = args.launch if args.launch and as_spans(args.launch) else None
        opened = partial(load_part, from_ns=args.from_ns, to_ns=args.to_ns, launch=launch)
        most_groups = None if args.json else args.top
        results = workers.map(
            lambda place: analyse_source(args.files[place], place, request, most_groups, opened), args.files
        )
        if not workers.is_leader:
            return 0
        result = combine(results, request)
    elif workers.is_leader:
        capture = common.load_window(args.files[0], args)
        result = report(capture, by=by, value_names=names, waits=args.wait, overlaps=args.overlap, **filters)
    else:
        return 0
    print(json.dumps(result.to_dict()) if args.json else result._text(args.top))
    return 0
