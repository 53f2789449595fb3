"""Say why a kernel's regions are slow, from Nsight Compute's counters.

Runs the program twice: once as `cutictoc run` does, and once under ncu, with no input and its output discarded. The
counters are saved in the capture, where `report` and `view` find them. If there are no counters to be had, the command
says why, and prints the report without them.

  cutictoc explain -- ./transpose
  cutictoc explain -o step.arrows --kernel attention --skip 24 --count 1 -- ./train
  cutictoc explain --capture gemm.arrows --ncu-report gemm.ncu-rep
"""

import argparse
import signal
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from cutictoc._base.errors import CaptureWarning, Error, UsageError
from cutictoc._base.text import counted, one_line

from . import common
from . import run as run_command

if TYPE_CHECKING:
    from cutictoc._data.capture import Capture

_OUTPUT = Path("explained.arrows")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    common.add_output(parser, f"the capture with its counters (default: --capture, or {_OUTPUT})", required=False)
    add("--kernel", metavar="REGEX", help="only kernels whose name has a match (default: the 8 longest)")
    add("--skip", metavar="N", type=int, help="leave out the first N launches of those kernels")
    add("--count", metavar="N", type=common.count, help="take only the next N launches of those kernels")
    add("--capture", metavar="FILE", type=Path, help="use this capture, and do not record one")
    add("--ncu-report", metavar="FILE", type=Path, help="use this .ncu-rep file or its CSV, and do not run ncu")
    add("--binary", metavar="FILE", type=Path, help="the program or library with the kernels, if it has moved")
    add("command", nargs=argparse.REMAINDER, metavar="-- PROGRAM ...", help="and its arguments")


def _record(args: argparse.Namespace, command: list[str], output: Path) -> int:
    """Does what `cutictoc run` does, with that command's defaults."""
    parser = argparse.ArgumentParser(exit_on_error=False)
    run_command.configure(parser)
    options = {"output": output, "kernel": args.kernel, "skip": args.skip, "count": args.count}
    flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    try:
        return run_command.run(parser.parse_args([*flags, "--", *command]))
    except argparse.ArgumentError as error:
        raise UsageError(str(error)) from None
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _explained(args: argparse.Namespace, command: list[str], capture: "Capture") -> "Capture | None":
    from cutictoc._analysis.explain import explain, explain_program, ncu

    if args.ncu_report is not None:
        return explain(capture, args.ncu_report, binary=args.binary)
    # A saved capture may have any kernels, whereas one that was just recorded has only those of --kernel.
    is_counted = args.skip or args.count or (args.capture and args.kernel)
    launches = ncu.counted_launches(args.kernel, args.skip or 0, args.count) if is_counted else None
    try:
        return explain_program(capture, command, launches, args.binary)
    except Error as error:
        warnings.warn(f"there are no new counters: {error}", CaptureWarning, stacklevel=1)
        return None


def _check(args: argparse.Namespace, command: list[str], output: Path) -> None:
    """Refuses what cannot work before the program runs."""
    both_saved = args.capture is not None and args.ncu_report is not None
    if both_saved and (command or args.kernel or args.skip or args.count):
        raise UsageError("with --capture and --ncu-report nothing is run, so give no program and choose no launches")
    if not both_saved and not command:
        raise UsageError(
            "no program to run; write `cutictoc explain -- PROGRAM ...`, or give --capture and --ncu-report"
        )
    if (args.skip or 0) < 0:
        raise UsageError(f"--skip must not be negative, not {args.skip}")
    inputs = [each for each in (args.ncu_report, args.binary) if each is not None]
    for each in inputs:
        each.stat()
    common.refuse_to_overwrite(output, *inputs, *filter(Path.is_file, map(Path, command[:1])))


def run(args: argparse.Namespace) -> int:
    from cutictoc._analysis.report.request import Request
    from cutictoc._analysis.report.single import analyse
    from cutictoc._data.capture import counters_of
    from cutictoc._data.counters import copy_with_counters
    from cutictoc._data.load import load

    command = common.program_of(args)
    output = args.output or args.capture or _OUTPUT
    _check(args, command, output)
    if args.capture is None:
        if status := _record(args, command, output):
            warnings.warn(f"the program ended with status {status}, so it was not run again", stacklevel=1)
            return status
        if not output.exists():
            raise Error(f"there is no {output} to explain")
    source = args.capture or output
    capture = load(source)
    if (explained := _explained(args, command, capture)) is not None:
        capture = explained
        copy_with_counters(source, output, counters_of(capture))
        held = counted(len(counters_of(capture)), "kernel")
        print(one_line(f"cutictoc: the counters of {held} are in {output}"), file=sys.stderr)
    # Recording has printed the summary already.
    print(analyse(capture, Request.of(None, None, (), (), {}))._text(with_summary=args.capture is not None))
    return 0
