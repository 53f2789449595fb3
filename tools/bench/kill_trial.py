#!/usr/bin/env python3
"""Kills a streaming program with SIGKILL at random moments, and checks that each file opens with every whole batch.

The program gets the path of its capture as one more argument, and must stream to it until it is killed:

  tools/bench/kill_trial.py build/bench/streaming forever
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

import cutictoc

START_LIMIT_S = 60


class Outcome(NamedTuple):
    samples: int = 0
    inside_a_batch: bool = False
    fault: str = ""


def whole_batches(path: Path) -> tuple[int, int]:
    """Their rows and where they end, as plain pyarrow finds them."""
    with pa.memory_map(str(path)) as file:
        reader = pa.ipc.open_stream(file)
        rows, end = 0, file.tell()
        with suppress(OSError, pa.ArrowInvalid):
            for batch in reader:
                rows, end = rows + batch.num_rows, file.tell()
    return rows, end


def kill(command: list[str], path: Path, delay_s: float) -> str:
    """Counts the delay from the file's appearance. Returns what went wrong before the kill, if anything."""
    with subprocess.Popen([*command, str(path)], stdout=subprocess.DEVNULL) as program:
        deadline = time.monotonic() + START_LIMIT_S
        while not path.exists() and program.poll() is None and time.monotonic() < deadline:
            time.sleep(0.001)
        time.sleep(delay_s)
        status = program.poll()
        program.kill()
    if status is not None:
        return f"the program ended by itself, with status {status}"
    return "" if path.exists() else f"the program made no file in {START_LIMIT_S} s"


def trial(command: list[str], path: Path, delay_s: float) -> Outcome:
    try:
        if fault := kill(command, path, delay_s):
            return Outcome(fault=fault)
        rows, end = whole_batches(path)
        loaded = len(cutictoc.load(path))
        summarised = sum(row.samples for row in cutictoc.summary(path).rows)
        fault = "" if rows == loaded == summarised else f"{rows} rows, {loaded} loaded, {summarised} summarised"
        return Outcome(rows, end < path.stat().st_size, fault)
    except (cutictoc.Error, pa.ArrowException) as error:
        return Outcome(fault=str(error))
    finally:
        path.unlink(missing_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--times", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=1, help="programs at a time")
    parser.add_argument("--longest", type=float, default=0.5, help="seconds from the file's appearance to the kill")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    warnings.simplefilter("ignore", cutictoc.CaptureWarning)
    draw = random.Random(args.seed)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(args.jobs) as pool:
        command = [args.program, *args.arguments]
        plans = [(Path(folder, f"{i}.arrows"), draw.uniform(0, args.longest)) for i in range(args.times)]
        outcomes = list(pool.map(lambda plan: trial(command, *plan), plans))
    faults = [each.fault for each in outcomes if each.fault]
    samples = [each.samples for each in outcomes]
    print(*faults, f"{args.times - len(faults)} of {args.times} files opened with every whole batch", sep="\n")
    print(f"{sum(each.inside_a_batch for each in outcomes)} were cut inside a batch")
    print(f"{sum(map(bool, samples))} had samples, at most {max(samples):,}")
    return 1 if faults or not any(samples) else 0


if __name__ == "__main__":
    sys.exit(main())
