"""Check from the SASS that each region times what it should.

Shows what lies between each region's two clock reads, and warns where the compiler emptied a region or only a load's
issue is timed. With a baseline it also shows the registers and spills that the probes added, and warns of lost
occupancy. Needs cuobjdump and nvdisasm on the PATH, and no GPU.

  cutictoc check ./gemm
  cutictoc check gemm.o --baseline gemm_disabled.o --kernel gemm --sass
"""

import argparse
import json
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("binary", metavar="BINARY", type=Path, help="an executable, library, object file, fatbin or cubin")
    add("--baseline", metavar="DISABLED_BUILD", type=Path, help="the same, built with -DCUTICTOC_DISABLE")
    add("--kernel", metavar="TEXT", help="only kernels with this in their name")
    add("--arch", metavar="SM", help="only this architecture, such as sm_90")
    add("--sass", action="store_true", help="list the instructions of each region")
    add("--strict", action="store_true", help="exit with status 1 if there is a warning")
    add("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    from cutictoc._analysis.check import check

    result = check(args.binary, baseline=args.baseline, kernel=args.kernel, arch=args.arch)
    print(json.dumps(result.to_dict()) if args.json else result._text(args.sass))
    return int(args.strict and bool(result.warnings))
