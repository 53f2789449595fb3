"""Join the captures of a job's ranks into one.

Every command reads the result, and takes --rank to choose among its ranks. Ranks of one host share a clock. Ranks on
other hosts are labelled unaligned, unless --barrier or --mark names something that they all passed.

examples:
  cutictoc merge run.rank*.arrows -o run.arrows
  cutictoc merge run.rank*.arrows -o run.arrows --barrier sync
"""

import argparse
from pathlib import Path

from cutictoc._base.text import counted

from . import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", type=Path, nargs="+", help="the captures, one for each rank")
    common.add_output(parser, "the merged capture (.arrows)")
    clocks = parser.add_mutually_exclusive_group()
    clocks.add_argument("--barrier", metavar="REGION", help="a region around a barrier of all ranks: bounds the error")
    clocks.add_argument("--mark", metavar="NAME", help="a mark or region right after such a barrier: estimates it")


def run(args: argparse.Namespace) -> int:
    from cutictoc._data.ranks.merge import merge

    common.refuse_to_overwrite(args.output, *args.files)
    merged = merge(args.files, barrier=args.barrier, mark=args.mark)
    merged.save(args.output)
    alignment = [note for note in merged.info.notes if note.code.startswith("ranks_")]
    common.tell_written(args.output, counted(len(merged), "sample"), *alignment)
    return 0
