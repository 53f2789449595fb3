"""Times loading and plotting a large capture, each in a new process, and gives its peak memory.

Usage: python tools/bench/python_views.py [MILLIONS_OF_REGIONS]

The captures are synthetic. The page's target is 10 s for ten million regions; the exit status is 1 if that is missed.
"""

import os
import sys
import tempfile

from processes import ROOT, cost_of

TESTS = ROOT / "tests" / "python"
TARGET_S = 10

#: Expressions in `n`, the number of regions.
CAPTURES = {
    "2 regions": "loop(blocks=1056, warps=8, sms=132, iterations=-(-n // 16896))",
    "30 regions": "loop({f'r{i}': 90 * (i + 1) for i in range(30)}, blocks=264, sms=132, iterations=-(-n // 31680))",
    "short blocks": "loop(blocks=n // 16, warps=8, sms=132, iterations=1)",
    "frames": "frames(n)",
}


def main() -> int:
    count = round(1e6 * float(sys.argv[1])) if len(sys.argv) > 1 else 10_000_000
    idle = cost_of(sys.executable, "-c", "import cutictoc; cutictoc.load").peak_bytes
    print(f"{count:,} regions. Memory is the peak over an idle {idle / 1e6:.0f} MB, as a multiple of the file's size.")
    print(f"{'capture':14}{'step':10}{'wall s':>8}{'CPU s':>8}{'memory':>8}")
    slowest = 0.0
    with tempfile.TemporaryDirectory() as folder:
        path, picture = f"{folder}/capture.arrows", f"{folder}/page.png"
        for name, expression in CAPTURES.items():
            setup = f"import sys; sys.path.append({str(TESTS)!r}); from captures import *; n = {count}"
            cost_of(sys.executable, "-c", f"{setup}; {expression}.save({path!r})")
            steps = {
                "load": ("-c", f"import cutictoc; cutictoc.load({path!r}).samples"),
                "plot": ("-m", "cutictoc", "plot", path, "-o", picture),
            }
            for step, arguments in steps.items():
                wall, cpu, peak = cost_of(sys.executable, *arguments)
                memory = (peak - idle) / os.path.getsize(path)
                print(f"{name:14}{step:10}{wall:8.2f}{cpu:8.2f}{memory:8.2f}", flush=True)
                slowest = max(slowest, wall)
    return int(count <= 10_000_000 and slowest > TARGET_S)


if __name__ == "__main__":
    sys.exit(main())
