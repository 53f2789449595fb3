"""Print the summary of a capture of any size.

A streamed file is read a batch at a time, so it may be larger than memory, and may still be growing. `report` says
more, of a capture or a part of one that fits. Several files are the ranks of a job, and are summarised together.

example:
  cutictoc summary overnight.arrows
"""

import argparse
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", type=Path, nargs="+", help="a capture (.arrows), or one for each rank")


def run(args: argparse.Namespace) -> int:
    from cutictoc._data.summary import summary

    print(summary(args.files), end="")
    return 0
