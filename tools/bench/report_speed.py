#!/usr/bin/env python3
"""Times `cutictoc report` on one million and ten million made-up regions, in several shapes.

Ten million must take at most 5 s of CPU time and three times the file's size in memory.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from processes import CUTICTOC, cost_of, write_apart

SHAPES = ("loop", "nested", "short_blocks", "many_launches", "frames", "shuffled")
MOST_SECONDS = 5
MOST_MEMORY = 3


def write(shape: str, size: int, path: Path) -> None:
    import numpy as np

    import captures
    from cutictoc._data.capture import columns_of, make_capture

    if shape == "frames":
        capture = captures.frames(size)
    elif shape == "short_blocks":
        capture = captures.loop({"copy": 2000}, blocks=size // 8, warps=8, iterations=1, sms=132)
    elif shape == "many_launches":
        capture = captures.loop(launches=size // 1000, blocks=25, warps=4, iterations=5, sms=25)
    else:
        regions = {"load": 400, "math": 1000, "store": 300, "tile": 100}
        capture = captures.loop(regions, blocks=500, warps=8, iterations=size // 16_000, sms=125, noise=0.2)
    columns = columns_of(capture)
    if shape == "nested":
        start, duration = columns.start_ns.copy(), columns.duration_ns.copy()
        duration[3::4] += start[3::4] - start[::4]
        start[3::4] = start[::4]
        columns = columns._replace(start_ns=start, duration_ns=duration)
    elif shape == "shuffled":
        columns = columns.take(np.random.default_rng(0).permutation(len(capture)))
    make_capture(capture.info, columns).save(path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `cutictoc report`.")
    parser.add_argument("--shape", action="append", choices=SHAPES)
    args, options = parser.parse_known_args()
    met = True
    print(f"{'shape':14} {'regions':>11} {'wall s':>7} {'CPU s':>7} {'peak MB':>8} {'of file':>8}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "capture.arrows")
        for shape in args.shape or SHAPES:
            for size in (1_000_000, 10_000_000):
                write_apart(write, shape, size, path)
                wall, cpu, peak = cost_of(*CUTICTOC, "report", path, *options)
                ratio = peak / path.stat().st_size
                print(f"{shape:14} {size:11,} {wall:7.2f} {cpu:7.2f} {peak / 1e6:8.0f} {ratio:8.2f}", flush=True)
            met &= cpu <= MOST_SECONDS and ratio <= MOST_MEMORY
    print("all targets met" if met else "a target was missed")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
