#!/usr/bin/env python3
"""Measures the peak memory of `cutictoc report` on one made-up rank file, and on 64 of that size.

The 64 must need at most 1.1 times the memory of one.
"""

import argparse
import dataclasses
import sys
import tempfile
from pathlib import Path

from processes import CUTICTOC, cost_of, write_apart

MOST_RATIO = 1.1


def write(paths: list[Path], size: int) -> None:
    import captures
    from cutictoc._data.capture import columns_of, make_capture

    regions = {"load": 400, "math": 1000, "store": 300, "tile": 100}
    capture = captures.loop(regions, blocks=500, warps=8, iterations=max(size // 16_000, 1), sms=125, noise=0.2)
    for rank, path in enumerate(paths):
        info = dataclasses.replace(capture.info, rank=rank, world_size=len(paths))
        make_capture(info, columns_of(capture)).save(path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `cutictoc report`.")
    parser.add_argument("--ranks", type=int, default=64)
    parser.add_argument("--regions", type=int, default=1_000_000, help="of each rank; each takes 54 bytes of $TMPDIR")
    args, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"run.rank{rank}.arrows") for rank in range(args.ranks)]
        write_apart(write, paths, args.regions)
        print(f"{'files':>5} {'their MB':>9} {'wall s':>7} {'CPU s':>7} {'peak MB':>8}")
        peaks = []
        for given in (paths[:1], paths):
            wall, cpu, peak = cost_of(*CUTICTOC, "report", *given, *options)
            size = sum(path.stat().st_size for path in given)
            print(f"{len(given):5} {size / 1e6:9,.0f} {wall:7.2f} {cpu:7.2f} {peak / 1e6:8.0f}", flush=True)
            peaks.append(peak)
    ratio = peaks[1] / peaks[0]
    print(f"{ratio:.2f} times the memory of one: the target was {'met' if ratio <= MOST_RATIO else 'missed'}")
    return 0 if ratio <= MOST_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
