"""What the Python benchmarks share: the cost of a process, and made-up captures that leave no trace in it."""

import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
CUTICTOC = (sys.executable, "-m", "cutictoc")


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_bytes: int


def cost_of(*command: str | Path) -> Cost:
    """Runs it with this checkout's package, and drops what it prints."""
    began = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | {"PYTHONPATH": str(ROOT / "tools")})
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def write_apart(write: Callable[..., None], *arguments: object) -> None:
    """Calls `write` in a process of its own, since a child's peak memory starts at its parent's.

    There it can import the package, and the tests' `captures`.
    """
    sys.path[:0] = [folder for folder in (f"{ROOT}/tools", f"{ROOT}/tests/python") if folder not in sys.path]
    writer = multiprocessing.Process(target=write, args=arguments)
    writer.start()
    writer.join()
    if writer.exitcode != 0:
        raise SystemExit("could not write the captures")
