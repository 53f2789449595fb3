"""Give probes to the kernels of a PTX file.

A kernel with markers, or from Triton with regions, gets those. Any other kernel gets regions at its loops, barriers
and waits. A program that loads the new file records under `cutictoc run`, or once a profiler has attached the module.
A kernel that cannot get probes stays as it is, and a line says why.

examples:
  nvcc -ptx -lineinfo -arch=sm_90 gemm.cu
  cutictoc instrument gemm.ptx -o probed.ptx --kernel gemm
"""

import argparse
import warnings
from pathlib import Path

from cutictoc._base.errors import CaptureWarning, UsageError
from cutictoc._base.text import counted

from . import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ptx", type=Path, metavar="IN", help="the PTX file")
    common.add_output(parser, "the PTX file with probes")
    text = "only kernels whose name, without namespaces and arguments, has a match"
    parser.add_argument("--kernel", default="", metavar="REGEX", help=text)


def run(args: argparse.Namespace) -> int:
    from cutictoc._base.output import replacing
    from cutictoc._languages.front_ends import chooser
    from cutictoc._languages.kernels import ProbedKernel
    from cutictoc._ptx.names import name_of
    from cutictoc._ptx.rewrite import file_with_probes
    from cutictoc._ptx.syntax import MOST_CHARACTERS, RefusedError, parse

    chosen = chooser(args.kernel)
    with args.ptx.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        given = file.read(MOST_CHARACTERS + 1)
    common.refuse_to_overwrite(args.output, args.ptx)
    try:
        text, reasons = file_with_probes(parse(given), True, chosen)
    except RefusedError as error:
        raise UsageError(f"{args.ptx} cannot be read, because {error}") from None
    refused = [str(ProbedKernel(name_of(symbol).plain, reason)) for symbol, reason in reasons.items() if reason]
    if text is None:
        lacking = f"no kernel's name has a match of {args.kernel!r}" if args.kernel else "it has no kernel"
        raise UsageError(f"{args.ptx} got no probes: {refused[0] if refused else lacking}")
    for line in refused:
        warnings.warn(line, CaptureWarning, stacklevel=1)
    with replacing(args.output) as output:
        output.write(text.encode(errors="surrogateescape"))
    print(f"{counted(len(reasons) - len(refused), 'kernel')} got probes in {args.output}")
    return 0
