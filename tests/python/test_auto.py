"""`cutictoc instrument`, and all of `cutictoc run --auto` that needs no GPU."""

import codecs
import os
import subprocess
import sys
from pathlib import Path

import pytest

from cutictoc._command import main
from cutictoc._languages.kernels import NO_PTX, Build, ProbedKernel, describe
from cutictoc._ptx.syntax import RefusedError, parse
from cutictoc._recording.fatbin import ptx_in
from ptx_texts import LOAD, assemble, kernel
from toolchain import ROOT, compiler, run

UNEDITED = Path(__file__).parent / "kernels" / "unedited.cu"
TINY = "__global__ void k(int* x) { for (int i = 0; i < 999; ++i) x[i] += __CUDA_ARCH__; }"


def fatbin(folder, *flags, nvcc="nvcc"):
    (folder / "k.cu").write_text(f"#ifdef __CUDA_ARCH__\n{TINY}\n#endif\n")
    words = [word for word in compiler(nvcc) if word != "-arch=sm_90"]
    run(*words, "-fatbin", *flags, folder / "k.cu", "-o", folder / "k.fatbin")
    return (folder / "k.fatbin").read_bytes()


@pytest.mark.parametrize(
    ("nvcc", "flags", "target"),
    [
        ("nvcc", ["-arch=sm_90"], "sm_90"),
        ("nvcc", ["-arch=sm_90", "-no-compress"], "sm_90"),
        ("nvcc", ["-arch=sm_90a"], "sm_90a"),
        ("nvcc", ["-arch=sm_80"], "sm_80"),
        pytest.param("nvcc-12.4", ["-arch=sm_90a"], "sm_90a", marks=pytest.mark.thorough),
        pytest.param("nvcc-12.4", [], "sm_52", marks=pytest.mark.thorough),
    ],
)
def test_a_fat_binary_gives_the_ptx_of_the_code_that_hopper_would_run(tmp_path, nvcc, flags, target):
    assert parse(ptx_in(fatbin(tmp_path, *flags, nvcc=nvcc), 90)).settings["target"] == target


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["-gencode=arch=compute_90,code=sm_90"], NO_PTX),
        (["-gencode=arch=compute_90,code=sm_90", "-gencode=arch=compute_80,code=compute_80"], "for another target"),
    ],
)
def test_ptx_that_is_other_code_is_not_taken(tmp_path, flags, reason):
    with pytest.raises(RefusedError, match=reason):
        ptx_in(fatbin(tmp_path, *flags), 90)


@pytest.fixture(scope="module")
def unedited(tmp_path_factory):
    path = tmp_path_factory.mktemp("ptx") / "unedited.ptx"
    run(*compiler("nvcc"), "-ptx", "-lineinfo", UNEDITED, "-o", path)
    return path


def instrument(*words):
    return main(["instrument", *map(str, words)])


def test_instrument_changes_only_the_chosen_kernels(unedited, tmp_path, capsys):
    assert instrument(unedited, "-o", tmp_path / "out.ptx", "--kernel", "^multiply$") == 0
    assert capsys.readouterr().out.startswith("2 kernels got probes")
    text = (tmp_path / "out.ptx").read_text()
    before, after = parse(unedited.read_text()).kernels, parse(text).kernels
    assert [name[:11] for name in before if before[name].text != after[name].text] == ["_Z8multiply"] * 2
    assert assemble(text, tmp_path).count("Compiling entry function") == len(before)


@pytest.mark.parametrize("save", [lambda data: codecs.BOM_UTF8 + data, lambda data: data.replace(b"\n", b"\r\n")])
def test_a_file_as_an_editor_saves_it_gives_the_same(unedited, tmp_path, save):
    (tmp_path / "saved.ptx").write_bytes(save(unedited.read_bytes()))
    for given, output in [(unedited, "a.ptx"), (tmp_path / "saved.ptx", "b.ptx")]:
        assert instrument(given, "-o", tmp_path / output) == 0
    assert (tmp_path / "a.ptx").read_bytes() == (tmp_path / "b.ptx").read_bytes()


@pytest.mark.parametrize(
    ("text", "more", "error"),
    [
        ("int main() {}", [], "cannot be read, because line 1 of its PTX has something that is no directive"),
        (kernel(LOAD), ["--kernel", "other"], "no kernel's name has a match of 'other'"),
        (kernel(LOAD), ["--kernel", "("], "is no regular expression"),
        (kernel("// cutictoc tic a"), [], "k gets no probes, because its tic 'a' has no toc"),
    ],
)
def test_instrument_says_why_it_wrote_nothing(tmp_path, capsys, text, more, error):
    (tmp_path / "in.ptx").write_text(text)
    assert instrument(tmp_path / "in.ptx", "-o", tmp_path / "out.ptx", *more) == 2
    assert error in capsys.readouterr().err
    assert not (tmp_path / "out.ptx").exists()


def test_the_list_of_kernels_has_the_worst_first_and_those_with_no_ptx_on_one_line():
    light = ProbedKernel("light", "", Build(20, 0, 8), Build(30, 0, 8))
    heavy = ProbedKernel("heavy", "", Build(255, 0, 2), Build(255, 64, 2))
    lacking = [ProbedKernel(name, NO_PTX) for name in ("light", "gemm", "fill", "gemm")]
    assert list(describe([light, *lacking, ProbedKernel.from_json(heavy.to_json())])) == [
        "heavy without and with probes: 255 and 255 registers, 0 and 64 bytes of local memory, 2 and 2 blocks on an SM",
        "light without and with probes: 20 and 30 registers, 0 and 0 bytes of local memory, 8 and 8 blocks on an SM",
        "2 kernels had no PTX, and got no probes: gemm, fill",
    ]


def run_auto(folder, *command, path="", **variables):
    words = [sys.executable, "-m", "cutictoc", "run", "--auto", "-o", folder / "run.arrows", "--", *command]
    environment = os.environ | {"PYTHONPATH": path} | variables
    return subprocess.run(
        words, capture_output=True, text=True, timeout=60, env=environment, cwd=ROOT / "tools", check=True
    )


def test_a_python_with_no_cutictoc_gets_it_and_keeps_its_own_sitecustomize(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("own = 'kept'")
    (tmp_path / "program.py").write_text(
        "import sitecustomize, sys\n"
        "print(sitecustomize.own, sys.modules['cutictoc._languages.probing'].current().auto)\n"
        "print([each for each in sys.path if each.endswith(('tools', 'startup'))], 'cutictoc._native' in sys.modules)\n"
    )
    assert (
        run_auto(tmp_path, sys.executable, tmp_path / "program.py", path=str(tmp_path)).stdout
        == "kept True\n[] False\n"
    )


def test_a_launch_goes_to_the_copy_by_each_way_to_the_driver_and_to_the_original_if_there_is_none(tmp_path):
    source, driver = ROOT / "tests" / "run" / "loading.cpp", tmp_path / "libcuda.so.1"
    run(*compiler("g++"), "-DDRIVER", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1,-Bsymbolic", source, "-o", driver)
    run(*compiler("g++"), source, "-x", "none", driver, f"-Wl,-rpath,{tmp_path}", "-ldl", "-o", tmp_path / "program")
    files = {"good": kernel(LOAD), "unpaired": kernel("// cutictoc tic a"), "cubin": "\x7fELF"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = run_auto(tmp_path, tmp_path / "program", *(tmp_path / name for name in files))
    assert done.stdout.split() == ["copy"] * 3 + ["original"] * 6
    assert "k without and with probes: 20 and 30 registers" in done.stderr
    assert "k gets no probes, because its tic 'a' has no toc" in done.stderr
