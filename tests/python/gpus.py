"""For tests that need a GPU, or a package that is optional."""

import importlib
import os
import runpy
from types import SimpleNamespace

import pytest

import cutictoc
from toolchain import ROOT


def require_gpu():
    with cutictoc.Profiler() as profiler:
        if not profiler.has_gpu:
            (pytest.fail if os.environ.get("CUTICTOC_REQUIRE_GPU") == "1" else pytest.skip)("no GPU")


def needed(package):
    try:
        return importlib.import_module(package)
    except ImportError:
        pytest.skip(f"no {package}")


def example(name):
    return SimpleNamespace(**runpy.run_path(str(ROOT / "kernels" / "examples" / "python" / f"{name}.py")))


def counts(capture):
    """The passes of each region."""
    found = {}
    for row in capture.summary().rows:
        found[row.region] = found.get(row.region, 0) + row.duration.count
    return found
