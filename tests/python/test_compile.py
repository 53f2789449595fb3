"""The headers as a user's compiler meets them: no warning on good code, and a readable error on bad."""

import re
from pathlib import Path

import pytest

import join_header
from toolchain import INCLUDE, SOURCES, compiler, nvrtc, run

ENABLED_AND_DISABLED = pytest.mark.parametrize("switch", [[], ["-DCUTICTOC_DISABLE"]], ids=["enabled", "disabled"])
PUBLIC_HEADERS = sorted(path.name for path in (INCLUDE / "cutictoc").iterdir() if path.is_file())


def compile_text(text, name, folder, *flags, check=True):
    source = folder / "user_code"
    source.write_text(text)
    return run(*compiler(name), *flags, "-c", source, "-o", folder / "user_code.o", check=check)


@pytest.mark.parametrize("header", PUBLIC_HEADERS)
def test_each_public_header_compiles_alone(header, tmp_path):
    names = {".h": ["gcc", "g++"], ".hpp": ["g++"], ".cuh": ["nvcc"]}[Path(header).suffix]
    for name in names:
        assert compile_text(f"#include <cutictoc/{header}>\n" * 2, name, tmp_path).stdout == ""


@ENABLED_AND_DISABLED
@pytest.mark.parametrize("name", ["g++", "nvcc"])
def test_awkward_code_builds_without_warning_and_runs_without_the_library(name, switch, tmp_path):
    built = run(*compiler(name), *switch, SOURCES / "awkward_code.cu", "-o", tmp_path / "program")

    assert built.stdout == ""
    assert run(tmp_path / "program").stdout == "3493161\n"


@pytest.mark.thorough
@ENABLED_AND_DISABLED
@pytest.mark.parametrize("source", ["awkward_code.cu", "every_macro.cu"])
def test_cuda_12_4_builds_the_headers(source, switch, tmp_path):
    text = "#include <cutictoc/cutictoc.hpp>\n" + (SOURCES / source).read_text()

    assert compile_text(text, "nvcc-12.4", tmp_path, *switch).stdout == ""


@pytest.mark.thorough
@pytest.mark.parametrize("flags", [["-G"], ["-rdc=true"], ["-std=c++20"], ["-DCUTICTOC_TOTALS_ONLY"]], ids=" ".join)
def test_other_build_modes(flags, tmp_path):
    command = [word for word in compiler("nvcc") if not (word == "-std=c++17" and "-std=c++20" in flags)]

    assert run(*command, *flags, "-c", SOURCES / "awkward_code.cu", "-o", tmp_path / "a.o").stdout == ""


@ENABLED_AND_DISABLED
def test_no_short_names_leaves_only_prefixed_macros(switch, tmp_path):
    def macros(*flags):
        listing = run(
            *compiler("g++"), *switch, *flags, "-E", "-dD", INCLUDE / "cutictoc" / "cutictoc.cuh", "-Wno-error"
        )
        ours = re.findall(r'^# \d+ "[^"]*/include/cutictoc/.*\n((?:(?!# \d).*\n)*)', listing.stdout, re.MULTILINE)
        return set(re.findall(r"^#define (\w+)", "".join(ours), re.MULTILINE))

    assert {"TIC", "TOC"} <= macros()
    assert {name for name in macros("-DCUTICTOC_NO_SHORT_NAMES") if not name.startswith("CUTICTOC_")} == set()

    text = (SOURCES / "every_macro.cu").read_text().replace("TICTOC_", "CUTICTOC_")
    text = "#define TIC the users own\n#define TOC the users own\n" + re.sub(r"\b(T[IO]C)\(", r"CUTICTOC_\1(", text)
    assert compile_text(text, "nvcc", tmp_path, *switch, "-DCUTICTOC_NO_SHORT_NAMES").stdout == ""


@pytest.mark.parametrize("name", ["g++", "nvcc"])
@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("TOC(load);", r"TIC.*load"),
        ('TIC("wait full"); TOC("wait full");', r"identifier"),
        ("TIC(recv); TOC(recv, expert);", r"cutictoc::value.*cutictoc::tie"),
        ("TIC(recv, expert); TOC(recv);", r"cutictoc::tie"),
        ("TICTOC_MARK(recv, expert);", r"cutictoc::value"),
        ("TICTOC_LAP(load);", r"TICTOC_LAP needs TICTOC_KERNEL\(\) or TICTOC_USE\(cursor\) in scope"),
    ],
)
def test_misuse_is_an_error_that_says_what_to_write(name, body, advice, tmp_path):
    qualifier = "__global__" if name == "nvcc" else ""
    text = f"#include <cutictoc/cutictoc.cuh>\n{qualifier} void f([[maybe_unused]] int expert) {{ {body} }}\n"

    result = compile_text(text, name, tmp_path, check=False)

    assert result.returncode != 0
    assert re.search(advice, next(line for line in result.stdout.splitlines() if " error" in line)), result.stdout


def test_the_probe_takes_at_most_256_bytes_of_a_files_constant_memory(tmp_path):
    text = """#include <cutictoc/cutictoc.cuh>
    __constant__ unsigned char table[BYTES];
    __global__ void look_up(unsigned* x) { TIC(look); *x = table[*x]; TOC(look); }"""

    assert compile_text(text, "nvcc", tmp_path, f"-DBYTES={65536 - 256}").stdout == ""
    assert compile_text(text, "nvcc", tmp_path, "-DBYTES=65536", "-DCUTICTOC_DISABLE").stdout == ""
    full = compile_text(text, "nvcc", tmp_path, "-DBYTES=65536", check=False)
    assert full.returncode != 0
    assert "File uses too much global constant data" in full.stdout


@pytest.mark.parametrize(
    ("name", "error"),
    [("g++", "'goto' in 'constexpr' function"), ("nvcc", "statement may not appear in a constexpr function")],
)
def test_a_constexpr_function_cannot_hold_a_probe_but_can_be_called_in_a_region(name, error, tmp_path):
    start = f"#include <cutictoc/cutictoc.cuh>\n#define BOTH {'__host__ __device__' if name == 'nvcc' else ''}\n"
    inside = start + "BOTH constexpr int square(int x) { TIC(math); x *= x; TOC(math); return x; }\n"
    around = start + "BOTH constexpr int square(int x) { return x * x; }\n"
    around += "BOTH int timed(int x) { TIC(math); x = square(x); TOC(math); return x; }\n"

    result = compile_text(inside, name, tmp_path, check=False)

    assert result.returncode != 0
    assert error in next(line for line in result.stdout.splitlines() if " error" in line), result.stdout
    assert compile_text(inside + "static_assert(square(3) == 9);", name, tmp_path, "-DCUTICTOC_DISABLE").stdout == ""
    assert compile_text(around, name, tmp_path).stdout == ""


def test_the_copy_for_nvrtc_is_up_to_date():
    assert join_header.HEADER.read_text(encoding="utf-8") == join_header.joined(), "run tools/join_header.py"


@ENABLED_AND_DISABLED
def test_nvrtc_needs_no_header_but_ours(switch):
    log, _ = nvrtc(SOURCES / "every_macro.cu", *switch)

    assert log == ""


@pytest.mark.parametrize(
    ("names", "left"),
    [
        ("load", {"load_a", "reload", "wait full", "full"}),
        ("load_a:full", {"load", "reload", "wait full"}),
        ('"wait full, reload"', {"load", "load_a", "full"}),
        ("", {"load", "load_a", "reload", "wait full", "full"}),
    ],
)
def test_only_whole_names_are_switched_off(names, left, tmp_path):
    text = """#include <cutictoc/cutictoc.cuh>
    void f(int only_used_here) {
      TIC(load); TOC(load, cutictoc::value(only_used_here));
      TICTOC_MARK(load_a); TICTOC_MARK(reload); TICTOC_SCOPE("wait full"); TICTOC_SCOPE(full);
    }"""

    assert compile_text(text, "g++", tmp_path, f"-DCUTICTOC_DISABLE_REGIONS={names}").stdout == ""
    sites = re.findall(rb"CTICTOC..{8}([^\0]*)", (tmp_path / "user_code.o").read_bytes(), re.DOTALL)
    assert {name.decode() for name in sites} == left
