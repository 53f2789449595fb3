"""Each documented way to build against the library, by a user's project outside the checkout."""

import json
import re
import shlex
import shutil

import pytest

from copies import CHEAP, copy_project, use_cache
from toolchain import BUILD, ROOT, run, tool

pytestmark = pytest.mark.thorough

PRIVATE = ["fmt", "flatbuffers", "protozero", "nlohmann", "cccl", "internals"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that was moved afterwards, to a path with a space."""
    if not (BUILD / "CMakeCache.txt").exists():
        pytest.skip("nothing is built; tools/test builds it")
    folder = tmp_path_factory.mktemp("install")
    run(tool("cmake"), "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def test_only_the_library_is_installed(prefix):
    assert {path.name for path in prefix.iterdir()} == {"include", "lib", "share"}
    assert [path.name for path in (prefix / "include").iterdir()] == ["cutictoc"]
    package = "".join(path.read_text() for path in prefix.glob("lib/cmake/cutictoc/*"))
    assert "cutictoc::cutictoc" in package
    for private in [str(ROOT), *PRIVATE]:
        assert private not in package


def check_records(program, folder):
    assert run(program, cwd=folder).stdout.startswith("3 steps\n")
    assert (folder / "consumer.arrows").stat().st_size > 0


def build_consumer(folder, build, **options):
    """Builds and runs the consumer, sees that nothing reached it, and returns the other files that were compiled."""
    source = shutil.copytree(ROOT / "tests" / "consumer", folder / "consumer", dirs_exist_ok=True)
    options = {"CMAKE_EXPORT_COMPILE_COMMANDS": "ON", **options}
    run(
        tool("cmake"), "-S", source, "-B", build, "-G", "Ninja", *(f"-D{key}={value}" for key, value in options.items())
    )
    run(tool("cmake"), "--build", build)
    check_records(build / "consumer", folder)

    commands = {each["file"]: each["command"] for each in json.loads((build / "compile_commands.json").read_text())}
    own = commands.pop(str(source / "main.cpp")).replace(" -DNDEBUG", "")
    for leak in [" -W", " -D", " -fPIC", "extended-lambda", str(ROOT / "include")]:
        assert leak not in own
    assert "AS_CUDA" in options or len(re.findall(r" -I| -isystem", own)) == 1
    assert "Total Tests: 0" in run(tool("ctest"), "--test-dir", build, "-N").stdout
    run(tool("cmake"), "--install", build, "--prefix", build / "installed")
    assert [path.name for path in (build / "installed").rglob("*") if path.is_file()] == ["consumer"]
    return commands


@pytest.mark.parametrize("options", [{}, {"AS_CUDA": "ON", "CMAKE_CUDA_ARCHITECTURES": 75}], ids=["CXX", "CUDA"])
def test_find_package(prefix, options, tmp_path):
    assert build_consumer(tmp_path, tmp_path / "build", CMAKE_PREFIX_PATH=prefix, **options) == {}


def test_the_documented_nvcc_line(prefix, tmp_path):
    (line,) = re.findall(r"^nvcc .*-lcutictoc.*", (ROOT / "docs" / "install.md").read_text(), re.MULTILINE)
    shutil.copy(ROOT / "tests" / "consumer" / "main.cpp", tmp_path / "app.cu")

    run(tool("nvcc"), *(word.replace("$PREFIX", str(prefix)) for word in shlex.split(line)[1:]), cwd=tmp_path)

    check_records(tmp_path / "app", tmp_path)


def test_add_subdirectory_static_and_without_cuda(tmp_path, monkeypatch):
    project = copy_project(tmp_path / "cutictoc")
    use_cache(monkeypatch, tmp_path)
    options = {"FROM_FOLDER": project, "CMAKE_BUILD_TYPE": "Release", "CMAKE_CUDA_COMPILER": "/no/such/nvcc", **CHEAP}

    compiled = build_consumer(tmp_path, project / "build", **options)

    assert str(project / "host" / "arrays" / "host_backend.cpp") in compiled
    assert not [file for file in compiled if re.search(r"\.cu$|/host/cuda/|/tests/|/examples/|/tools/", file)]
    assert not [command for command in compiled.values() if re.search(r"cccl|/cuda", command)]
    symbols = run(tool("nm"), "--demangle", project / "build" / "cutictoc" / "libcutictoc.a").stdout
    assert not re.search(r"\b(flatbuffers|protozero)::", symbols)


def test_fetch_content_shared_and_then_find_package(tmp_path, monkeypatch):
    url = copy_project(tmp_path / "origin").as_uri()
    use_cache(monkeypatch, tmp_path)
    build = tmp_path / "build"

    build_consumer(tmp_path, build, FROM_GIT=url, BUILD_SHARED_LIBS="ON", **CHEAP)

    assert "libcutictoc.so" in run("ldd", build / "consumer").stdout
    exported = run(tool("nm"), "-D", "--defined-only", "-j", next(build.rglob("libcutictoc.so"))).stdout.split()
    assert exported and not [name for name in exported if not re.match(r"_Z\w{1,3}8cutictoc|cutictoc_", name)]

    run(tool("cmake"), build, "-DCUTICTOC_INSTALL=ON")
    run(tool("cmake"), "--build", build)
    run(tool("cmake"), "--install", build, "--prefix", tmp_path / "prefix")
    shutil.rmtree(build)
    build_consumer(tmp_path, tmp_path / "second", CMAKE_PREFIX_PATH=tmp_path / "prefix")
    assert str(tmp_path / "prefix") in run("ldd", tmp_path / "second" / "consumer").stdout


def test_a_parent_keeps_its_own_cuda_architectures(tmp_path):
    source = shutil.copytree(ROOT / "tests" / "consumer", tmp_path / "consumer")
    options = [f"-DFROM_FOLDER={ROOT}", "-DAS_CUDA=ON", f"-DCMAKE_CUDA_COMPILER={tool('nvcc')}"]
    for _ in range(2):  # The second time, the cache holds the compiler's default.
        run(
            "env",
            "-u",
            "CUDAARCHS",
            tool("cmake"),
            "-S",
            source,
            "-B",
            tmp_path,
            "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
            *options,
        )

        commands = {
            each["file"]: each["command"] for each in json.loads((tmp_path / "compile_commands.json").read_text())
        }
        assert "sm_90" in commands[str(ROOT / "kernels" / "gpu_sort.cu")]
        assert "sm_90" not in commands[str(source / "main.cpp")]
        assert not [command for command in commands.values() if "-Werror" in command]
