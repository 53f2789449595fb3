"""The package as pip builds it, in new environments outside the checkout. Its dependencies come from build/wheels."""

import os
import re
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
    run(command, "view", recorded, "-o", "a.html", "--no-open", cwd=folder)
    assert "class Timeline" in (folder / "a.html").read_text(encoding="utf-8")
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


@pytest.fixture
def published():
    wheels = list((BUILD / "dist").glob("*-abi3-*.whl"))
    if not wheels:
        pytest.skip("no wheel in build/dist; tools/test --all builds it")
    return max(wheels, key=os.path.getmtime)


def test_the_wheel_to_publish_has_its_tags_its_description_and_the_licences_of_what_it_embeds(published):
    assert published.name.endswith(f"-cp312-abi3-manylinux_2_28_{os.uname().machine}.whl")
    with zipfile.ZipFile(published) as archive:
        texts = {os.path.basename(name): archive.read(name).decode() for name in archive.namelist() if "-info/" in name}
    assert (ROOT / "README.md").read_text(encoding="utf-8").strip() in texts["METADATA"]
    for holder in ["Victor Zverovich", "Niels Lohmann", "Google", "Mapbox", "Wenzel Jakob", "Goetghebuer", "NVIDIA"]:
        assert holder in texts["THIRD_PARTY_NOTICES.txt"]


def test_the_wheel_to_publish_has_small_code_for_every_gpu_and_needs_no_toolkit(published, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    python, environment = BUILD / "toolkits" / "python-3.12" / "bin" / "python", tmp_path / "environment"
    run(python, "-m", "venv", "--without-pip", environment)
    offline = ["--quiet", "--no-index", "--find-links", BUILD / "wheels-3.12", "--no-compile"]
    run(python, "-m", "pip", "--python", environment / "bin" / "python", "install", *offline, published)

    libraries = list(environment.glob("lib/python3.12/site-packages/cutictoc/*.so"))
    assert len(libraries) == 2
    for library in libraries:
        assert library.stat().st_size < 9e6
        assert not re.search(r"libcuda|libstdc\+\+", run("ldd", library).stdout)
        if "CUDAARCHS" not in os.environ:
            code = set(re.findall(r"sm_\d+\.\w+", run(tool("cuobjdump"), "-lelf", "-lptx", library).stdout))
            assert code == {f"sm_{each}.cubin" for each in (75, 80, 90, 100, 120)} | {"sm_80.ptx", "sm_90.ptx"}
    check_main_job(environment, tmp_path)
