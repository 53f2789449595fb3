"""Write a capture's samples as CSV or Parquet.

One row a sample, with regions and roles by name. An unknown iteration and an absent value are empty.
In CSV, a name that a spreadsheet would run as a formula gets a leading apostrophe.

examples:
  cutictoc export gemm.arrows -o gemm.parquet
  cutictoc export gemm.arrows -o load.csv --region load --sm 0-3
"""

import argparse

from . import common


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_file(parser)
    common.add_output(parser, "the table: .csv or .parquet")
    parser.add_argument("--format", choices=["csv", "parquet"], help="(default: as OUT ends)")
    common.add_filters(parser)


def run(args: argparse.Namespace) -> int:
    from cutictoc._views.export import export

    common.refuse_to_overwrite(args.output, args.file)
    export(common.load_filtered(args.file, args), args.output, format=args.format)
    return 0
