"""A program that follows the manual of release 0.1.0 keeps working.

tests/release_0_1/ holds that release's examples, Python calls and commands. If a test here fails, mend the product.
"""

import hashlib
import shutil
import sys
from pathlib import Path

import pytest

import cutictoc
from test_snippets import (
    blocks_of,
    build,
    build_cubins,
    enter_with_stand_ins,
    lacks_device,
    need_gpu,
    run_command,
    run_python,
)
from toolchain import ROOT, compiler, run, tool

FROZEN = ROOT / "tests" / "release_0_1"
EXAMPLES = FROZEN / "examples"
BLOCKS = blocks_of(FROZEN / "manual.md")
CHECKSUM = "a11fcb338cee22df43039ed5b68554a9d55d7c36476c7be4d3559c58f674cda0"
NO_DEVICE = 77
#: A newer compiler may warn about code that cannot be edited.
NO_WARNINGS = "-w"
#: These examples save a capture under the name that they are given.
SAVING = {"cpu_threads", "gemm", "hopper_gemm", "reduction"}

#: Stands in for the user's program under `cutictoc run`. It records on the CPU, so it needs no GPU.
UNCHANGED_PROGRAM = """
#include <cutictoc/cutictoc.cuh>
int main() {
  TICTOC_KERNEL();
  TIC(load);
  TOC(load);
}
"""


def parameter(value, name, needs_nvcc):
    return pytest.param(value, id=name, marks=[pytest.mark.thorough] if needs_nvcc else [])


def test_the_copy_is_unchanged():
    digest = hashlib.sha256()
    for path in sorted(FROZEN.rglob("*.*")):
        if "__pycache__" not in path.parts:
            digest.update(path.relative_to(FROZEN).as_posix().encode() + b"\0" + path.read_bytes())
    assert digest.hexdigest() == CHECKSUM


@pytest.mark.parametrize(
    "source",
    [
        parameter(path, path.name, path.suffix == ".cu")
        for path in sorted(EXAMPLES.iterdir())
        if path.suffix in {".c", ".cpp", ".cu"}
    ],
)
def test_an_example_builds_and_checks_its_own_result(source, tmp_path):
    flags, options = [NO_WARNINGS], {}
    if source.stem == "hopper_gemm":
        if not any(Path(tool("nvcc")).resolve().parents[1].glob("lib*/libcublas.so")):
            pytest.skip("no cuBLAS")
        flags.append("-code=sm_90a")
        options = {"arch": "compute_90a", "libraries": ["-lcublas"]}
    program = build(source, tmp_path / "program", *flags, **options)

    done = run(program, *["saved.arrows"] * (source.stem in SAVING), check=False, cwd=tmp_path)

    if done.returncode == NO_DEVICE:
        lacks_device(f"built and linked, but not run: {done.stdout.strip()}")
    assert done.returncode == 0, done.stdout
    if source.stem in SAVING:
        assert len(cutictoc.load(tmp_path / "saved.arrows")) > 0


@pytest.mark.parametrize(
    ("name", "package"),
    [("cupy_kernel.py", "cupy"), pytest.param("pytorch_extension.py", "torch", marks=pytest.mark.thorough)],
)
def test_a_python_example_checks_its_own_result(name, package, tmp_path, monkeypatch):
    need_gpu(package)
    enter_with_stand_ins(tmp_path, monkeypatch)
    assert "samples from 1 launch" in run(sys.executable, EXAMPLES / "python" / name).stdout


def compile_gemm(output, *flags):
    tool("cuobjdump"), tool("nvdisasm")
    run(*compiler("nvcc"), NO_WARNINGS, *flags, "-c", EXAMPLES / "gemm.cu", "-o", output)


@pytest.mark.parametrize(
    "block",
    [parameter(each, str(each), "cutictoc.check(" in each.text) for each in BLOCKS if each.language == "python"],
)
def test_a_documented_python_call(block, tmp_path, monkeypatch):
    enter_with_stand_ins(tmp_path, monkeypatch)
    if "cutictoc.check(" in block.text:
        compile_gemm("gemm.o")
        compile_gemm("gemm_disabled.o", "-DCUTICTOC_DISABLE")
    if "read_all()" in block.text:  # This recipe is for a saved file, and the stand-in is a streamed one.
        shutil.copy("gemm.arrows", "run.arrows")

    # Some blocks go on from an earlier one, or call the user's code.
    run_python(block, {"cutictoc": cutictoc, "capture": cutictoc.load("gemm.arrows"), "launch_kernels": lambda: None})


@pytest.mark.parametrize(
    "line",
    [
        parameter(line, line.partition("#")[0].strip(), line.startswith("cutictoc check"))
        for line in dict.fromkeys(line for block in BLOCKS for line in block.commands)
    ],
)
def test_a_documented_command(line, tmp_path, monkeypatch):
    enter_with_stand_ins(tmp_path, monkeypatch)
    if line.startswith("cutictoc run"):
        Path("gemm.cpp").write_text(UNCHANGED_PROGRAM)
        run(*compiler("g++"), "gemm.cpp", "-o", "gemm")
        run(sys.executable, "-m", *line.split())
        assert cutictoc.load("gemm.arrows").samples["region"].to_pylist() == ["load"]
        return
    if "probed.cubin" in line:
        build_cubins()
    elif line.startswith("cutictoc check"):
        compile_gemm("gemm")
    run_command(line)
