"""Print the summary of a capture of any size.

A streamed file is read a batch at a time, so it may be larger than memory, and may still be growing. `report` says
more, of a capture or a part of one that fits.

example:
  cutictoc summary overnight.arrows
"""

import argparse

from . import _options


def configure(parser: argparse.ArgumentParser) -> None:
    _options.add_file(parser)


def run(args: argparse.Namespace) -> int:
    from .._load import summarize

    print(summarize(args.file), end="")
    return 0
