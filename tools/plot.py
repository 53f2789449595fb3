#!/usr/bin/env python3
"""`cutictoc plot`, from a checkout: tools/plot.py FILE -o OUT.

Where this Python lacks the packages or the native module, it hands over to the one that tools/demo set up.
"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / "build" / "venv"
NEEDED = ("numpy", "pyarrow", "matplotlib", "tqdm", "cutictoc._native")


def main() -> int:
    missing = [name for name in NEEDED if find_spec(name) is None]
    if not missing:
        from cutictoc._command import main as run

        return run(["plot", *sys.argv[1:]])
    python = ENVIRONMENT / "bin" / "python"
    if python.exists() and Path(sys.prefix).resolve() != ENVIRONMENT.resolve():
        os.execv(python, [str(python), __file__, *sys.argv[1:]])
    print(
        f"cutictoc: error: {', '.join(missing)} not found. Run {ROOT / 'tools' / 'demo'} once to set them up, "
        f"or `pip install {ROOT}` and use `cutictoc plot`.",
        file=sys.stderr,
    )
    return 2


if __name__ == "__main__":
    sys.exit(main())
