"""Times what the profiler costs before it records: importing the package, and including the device header.

Usage: PYTHONPATH=tools python tools/bench/adoption_cost.py

Each figure is the least CPU time of several runs. The target is 0.3 s for each; the exit status is 1 if one is missed,
or if the import loads the CUDA driver, without which there can be no context.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from processes import ROOT, cost_of

INCLUDE = ROOT / "include"
TARGET_S = 0.3
RUNS = 5


def least(*command: str) -> float:
    return min(cost_of(*command).cpu_s for _ in range(RUNS))


def header_cost(compiler: list[str], text: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        plain, including = Path(folder, "plain"), Path(folder, "including")
        plain.write_text(text)
        including.write_text("#include <cutictoc/cutictoc.cuh>\n" + text)
        command = [*compiler, "-std=c++17", "-O2", f"-I{INCLUDE}", "-c", "-o", f"{folder}/out.o"]
        return least(*command, str(including)) - least(*command, str(plain))


def main() -> int:
    costs = {"python -c 'import cutictoc'": least(sys.executable, "-c", "import cutictoc")}
    costs["the header, under g++"] = header_cost(["g++", "-x", "c++"], "void f() {}\n")
    if shutil.which("nvcc"):
        costs["the header, under nvcc"] = header_cost(["nvcc", "-x", "cu", "-arch=sm_90"], "__global__ void f() {}\n")
    for name, seconds in costs.items():
        print(f"{name:30}{seconds:6.3f} s")

    code = "import cutictoc, cutictoc._native; print(open('/proc/self/maps').read())"
    loads_driver = b"libcuda.so" in subprocess.check_output([sys.executable, "-c", code])
    print(f"the import loads the driver: {'yes' if loads_driver else 'no'}")
    return int(loads_driver or max(costs.values()) > TARGET_S)


if __name__ == "__main__":
    sys.exit(main())
