"""tools/cutictoc/_native.pyi is what nanobind's stubgen makes of the built module.

It is checked in, so that mypy and editors need no build. After a change in tools/bindings, build and run:

    PYTHONPATH=tools build/venv/bin/python -m nanobind.stubgen -m cutictoc._native -o tools/cutictoc/_native.pyi
"""

import ast
import sys

from toolchain import ROOT, run


def declarations(path):
    """Without the layout, which varies between releases of nanobind."""
    return ast.unparse(ast.parse(path.read_text(encoding="utf-8"))).splitlines()


def test_the_stub_is_that_of_the_built_module(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tools"))
    run(sys.executable, "-m", "nanobind.stubgen", "-m", "cutictoc._native", "-o", tmp_path / "_native.pyi")
    assert declarations(ROOT / "tools" / "cutictoc" / "_native.pyi") == declarations(tmp_path / "_native.pyi"), __doc__
