#!/usr/bin/env python3
"""`cutictoc plot`, from a checkout: tools/plot.py FILE -o OUT.

It runs the first of these that is complete: the checkout's package, the package that pip installed for this Python,
and the checkout's package in the environment that tools/demo set up.
"""

import os
import runpy
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
DEMO_ENVIRONMENT = TOOLS.parent / "build" / "venv"
DEPENDENCIES = ("numpy", "pyarrow", "matplotlib", "tqdm")


def has_native_module() -> bool:
    """Whether the package that `import cutictoc` would find is built for this Python. It imports nothing."""
    package = find_spec("cutictoc")
    folders = list(package.submodule_search_locations or ()) if package else []
    return PathFinder.find_spec("cutictoc._native", folders) is not None


def main() -> int:
    if not has_native_module():
        # Python looks in the script's folder first, where the unbuilt package would hide an installed one.
        sys.path[:] = [folder for folder in sys.path if Path(folder).resolve() != TOOLS]
    missing = [name for name in DEPENDENCIES if find_spec(name) is None]
    missing += [] if has_native_module() else ["cutictoc._native"]
    if not missing:
        sys.argv.insert(1, "plot")
        runpy.run_module("cutictoc", run_name="__main__")
        return 0

    python = DEMO_ENVIRONMENT / "bin" / "python"
    if python.exists() and Path(sys.prefix).resolve() != DEMO_ENVIRONMENT.resolve():
        os.execv(python, [str(python), __file__, *sys.argv[1:]])
    print(
        f"cutictoc: error: {', '.join(missing)} not found. Run {TOOLS / 'demo'} or `pip install {TOOLS.parent}` once "
        "to set them up.",
        file=sys.stderr,
    )
    return 2


if __name__ == "__main__":
    sys.exit(main())
