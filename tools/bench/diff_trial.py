#!/usr/bin/env python3
"""Counts the false alarms and the catches of `cutictoc diff` on the runs that record_diff_trial saved.

An alarm is a pair of identical runs in which any region is called slower or faster. A catch is a pair with a real
slowdown that fails `--fail-above 5%` in the region that was slowed.
"""

import argparse
import statistics
import sys
from pathlib import Path

import cutictoc

SLOWED = "interact"
LIMIT = 0.05
MOST_ALARMS = 0.02
FEWEST_CATCHES = 0.95


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    same, slower = (
        [
            cutictoc.diff(path, path.with_name(path.name.replace("_before", "_after")))
            for path in sorted(folder.glob(f"{kind}_*_before.arrows"))
        ]
        for kind in ("same", "slower")
    )
    if not same or not slower:
        parser.error(f"{folder} has no runs of record_diff_trial")

    alarms = sum(any(each.verdict in ("slower", "faster") for each in result.regions) for result in same)
    failures = sum(bool(result.above(LIMIT)) for result in same)
    catches = sum(any(each.name == SLOWED for each in result.above(LIMIT)) for result in slower)
    print(f"identical runs: {alarms} alarms in {len(same)} pairs; {failures} fail --fail-above {LIMIT:.0%}")
    print(f"slowed runs:    {catches} caught in {len(slower)} pairs")
    for name, results in (("identical", same), ("slowed", slower)):
        for region in sorted({each.name for result in results for each in result.regions}):
            changes = [each.change or 0 for result in results for each in result.regions if each.name == region]
            middle = statistics.median(changes)
            print(f"  {name} {region}: median {middle:+.2%}, from {min(changes):+.2%} to {max(changes):+.2%}")
    return 0 if alarms <= MOST_ALARMS * len(same) and catches >= FEWEST_CATCHES * len(slower) else 1


if __name__ == "__main__":
    sys.exit(main())
