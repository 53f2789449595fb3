"""The package as pip builds it, in new environments outside the checkout. Its dependencies come from build/wheels."""

import os
import sys
import zipfile

import nanobind
import pytest

from copies import CHEAP, copy_project, use_cache
from toolchain import BUILD, ROOT, run, tool

pytestmark = pytest.mark.thorough

WHEELS = BUILD / "wheels"
OFFLINE = ["--quiet", "--no-index", "--find-links", WHEELS]
# No toolkit is found, as on a laptop. The rest is for the compiler's cache.
SETTINGS = [
    "--config-settings=cmake.define.CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON",
    "--config-settings=build-dir=build",
    f"--config-settings=cmake.define.nanobind_DIR={nanobind.cmake_dir()}",
    f"--config-settings=cmake.define.CUTICTOC_WERROR={CHEAP['CUTICTOC_WERROR']}",
]


def check_main_job(environment, folder):
    """Records with the package's own headers and command, and then reads, draws, traces and compares."""
    python, command = environment / "bin" / "python", environment / "bin" / "cutictoc"
    include = run(python, "-c", "import cutictoc; print(cutictoc.get_include())", cwd=folder).stdout.strip()
    assert include.startswith(str(environment))
    run(
        tool("g++"),
        "-std=c++17",
        "-I",
        include,
        ROOT / "tests" / "run" / "steps.cpp",
        "-o",
        folder / "steps",
        "-ldl",
        "-pthread",
    )

    run(command, "run", "-o", "own.arrows", "--", "./steps", "record", cwd=folder)
    assert "step" in run(command, "report", "own.arrows", cwd=folder).stdout

    recorded = ROOT / "tests" / "data" / "frame_loop.arrows"
    run(python, "-c", "from cutictoc import *", cwd=folder)  # Each function's dependencies are there.
    assert "H100" in run(command, "report", recorded, cwd=folder).stdout
    assert "+0.0%" in run(command, "diff", recorded, recorded, cwd=folder).stdout
    for name, output in {"plot": "a.png", "trace": "a.pftrace"}.items():
        run(command, name, recorded, "-o", output, cwd=folder)
        assert (folder / output).stat().st_size > 1000


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_new_environment_does_the_main_job(source, tmp_path, monkeypatch):
    if not WHEELS.exists():
        pytest.skip("no build/wheels; tools/test --all downloads them")
    project = copy_project(tmp_path / "project")
    use_cache(monkeypatch, tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    environment = tmp_path / "environment"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin" / "python"]

    if source == "wheel":
        run(*pip, "wheel", *OFFLINE, *SETTINGS, "--no-deps", "--wheel-dir", tmp_path, project)
        (wheel,) = tmp_path.glob("*.whl")
        folders = {name.split(os.sep)[0].partition("-")[0] for name in zipfile.ZipFile(wheel).namelist()}
        assert folders == {"cutictoc"}
        run(*pip, "install", *OFFLINE, "--no-compile", wheel)
    else:
        run(*pip, "install", *OFFLINE, *SETTINGS, "--no-compile", f"git+{project.as_uri()}")

    # The checkout's package has no native module, and lies beside the script.
    recorded = ROOT / "tests" / "data" / "frame_loop.arrows"
    run(environment / "bin" / "python", "tools/plot.py", recorded, "-o", tmp_path / "script.png", cwd=project)
    assert (tmp_path / "script.png").read_bytes().startswith(b"\x89PNG")

    project.rename(tmp_path / "gone")
    check_main_job(environment, tmp_path)
