"""Copies of the project outside the checkout, for the tests that build it as a user would."""

import os
import shutil

from toolchain import ROOT, run, tool

#: With these, a copy's objects are those of the main build, wherever the compiler's cache has them.
CHEAP = {"CUTICTOC_WITH_CUDA": "OFF", "CUTICTOC_WITH_OPENCL": "OFF", "CUTICTOC_WERROR": "ON"}


def copy_project(folder):
    """A git repository of the working tree, on branch `main`."""
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "build*", "*.so", "__pycache__", "data"))
    git = [tool("git"), "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    run(*git, "init", "--initial-branch=main")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message=copy")
    return folder


def use_cache(monkeypatch, base):
    """Builds under `base` go through ccache, and hit what the checkout's did if they have `build` beside `host`."""
    monkeypatch.setenv("CMAKE_GENERATOR", "Ninja")
    monkeypatch.setenv("CMAKE_BUILD_PARALLEL_LEVEL", os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count())))
    if shutil.which("ccache"):
        monkeypatch.setenv("CMAKE_CXX_COMPILER_LAUNCHER", "ccache")
        monkeypatch.setenv("CCACHE_BASEDIR", str(base))
        monkeypatch.setenv("CCACHE_SLOPPINESS", "locale")
        monkeypatch.setenv("CXX", os.environ.get("CXX", "c++"))  # Or pip takes the name that built Python.
