"""`cutictoc explain` with a real GPU and Nsight Compute."""

import os
import sys
from pathlib import Path

import pytest
from pytest import approx

import captures
import cutictoc
from toolchain import ROOT, compiler, run, tool


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    if not Path("/dev/nvidiactl").exists() and os.environ.get("CUTICTOC_REQUIRE_GPU") != "1":
        pytest.skip("no GPU")
    tool("ncu"), tool("nvdisasm")
    program = tmp_path_factory.mktemp("explain") / "explained"
    run(*compiler("nvcc", "native"), "-lineinfo", ROOT / "tests" / "python" / "kernels" / "explained.cu", "-o", program)
    return program


def explain(folder, *arguments):
    done = captures.run_cli("explain", *arguments, cwd=folder, env={"PYTHONPATH": os.pathsep.join(sys.path)})
    assert done.returncode == 0, done.stderr
    if "may not read the GPU's counters" in done.stderr:
        pytest.skip("no permission for counters")
    assert "no new counters" not in done.stderr, done.stderr
    return done.stdout, cutictoc.report(folder / "explained.arrows")


def test_a_naive_transposes_stores_are_named_first(program, tmp_path):
    printed, report = explain(tmp_path, "--", program, "scatter")
    first = report.findings[0]
    assert (first.code, first.region, first.figures) == ("uncoalesced", "store", {"access": "stores", "ratio": 8})
    assert "1. uncoalesced" in printed


def test_the_options_choose_the_same_launch_for_both_tools(program, tmp_path):
    _, report = explain(tmp_path, "--kernel", "tiled", "--skip", "1", "--count", "1", "--", program)
    (counters,) = report.counters
    assert counters.kernel == "tiled<1>"
    assert [each.wavefronts / each.ideal_wavefronts for each in counters.regions if each.region] == approx([1, 1])
