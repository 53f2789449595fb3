"""The `cutictoc` command.

Each subcommand is a module of this package, with a docstring whose first line is its entry in `--help`,
`configure(parser)` and `run(args)`, which returns the exit status. It imports what is slow to import inside `run`.
"""

import argparse
import importlib
import io
import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from cutictoc import __version__
from cutictoc._base import progress
from cutictoc._base.errors import CaptureWarning, Error, UsageError
from cutictoc._base.text import one_line

COMMANDS: tuple[str, ...] = (
    # One a line, in the order of `--help`.
    "run",
    "explain",
    "report",
    "summary",
    "view",
    "plot",
    "trace",
    "overlay",
    "diff",
    "merge",
    "export",
    "check",
    "instrument",
)

#: Status 1 is left for a command's verdict, such as a regression.
_FAILED = 2
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would stand in the way of tomorrow's option.
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see `{self.prog} --help`)")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="cutictoc",
        description="Profiles programs, and reads the captures. Reading needs no GPU.",
        epilog="`cutictoc COMMAND --help` has each command's options. An error exits with status 2.",
    )
    parser.add_argument("--version", action="version", version=f"cutictoc {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = importlib.import_module(f"{__name__}.{name}")
        text = module.__doc__ or ""
        command = commands.add_parser(name, help=text.partition("\n")[0], description=text)
        module.configure(command)
        command.set_defaults(run=module.run)
    return parser


def _say(level: str, message: object) -> None:
    print(f"cutictoc: {level}: {one_line(str(message))}", file=sys.stderr)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, Error | OSError | ImportError):
        return str(error)
    return f"{type(error).__name__}: {error} (a fault of cutictoc; `python -X dev -m cutictoc` shows where)"


class _Terminated(BaseException):
    """Holds the number of the signal."""


def _terminate(number: int, _: object) -> NoReturn:
    raise _Terminated(number)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Lets a half-written output be removed before SIGTERM or SIGHUP ends the process."""
    numbers = [each for each in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) == signal.SIG_DFL]
    for each in numbers:
        signal.signal(each, _terminate)
    try:
        try:
            yield
        finally:
            for each in numbers:
                signal.signal(each, signal.SIG_DFL)
    except _Terminated as ended:
        signal.raise_signal(ended.args[0])


def main(argv: Sequence[str] | None = None) -> int:
    # No command multiplies large matrices, and NumPy's idle BLAS threads would spin on every core as it is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # Units and names are not ASCII, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with _unwinding_on_signals(), warnings.catch_warnings(), progress.shown():
            warnings.simplefilter("always", CaptureWarning)
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            args = _parser().parse_args(argv)
            status: int = args.run(args)
            print(end="", flush=True)
            return status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes again at exit, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        _say("error", _describe(error))
        return _FAILED
