"""Code that was compiled with the headers of another release."""

import re
import shutil

import pytest

import cutictoc
from toolchain import BUILD, INCLUDE, ROOT, run, tool

OWN = """
#include <dlfcn.h>
#include <cutictoc/cutictoc.cuh>
#include <cutictoc/cutictoc.hpp>
#include <iostream>
extern "C" [[gnu::weak]] void extension();
int main(int count, char** words) try {
  cutictoc::profiler profiler;
  if (count > 1) {
    void* library = dlopen(words[1], RTLD_NOW);
    reinterpret_cast<void (*)()>(dlsym(library, "extension"))();
    dlclose(library);
  } else {
    extension();
  }
  TICTOC_KERNEL();
  TICTOC_MARK(own);
  const cutictoc::capture capture = profiler.collect();
  for (const auto& region : capture.info().regions) std::cout << "region " << region << '\\n';
  for (const auto& note : capture.info().notes) std::cout << note.code << ": " << note.text << '\\n';
} catch (const cutictoc::usage_error& error) {
  std::cout << error.what();
}
"""
EXTENSION = '#include <cutictoc/cutictoc.cuh>\nextern "C" void extension() { TICTOC_KERNEL(); TICTOC_MARK(theirs); }\n'


def headers(folder, **numbers):
    """A copy of the headers with other numbers in version.hpp."""
    include = shutil.copytree(INCLUDE, folder / "include")
    path = include / "cutictoc" / "version.hpp"
    for name, number in numbers.items():
        path.write_text(re.sub(rf"(_{name}) \d+", rf"\1 {number}", path.read_text()))
    return include


def compile_text(text, include, output, *flags):
    source = output.with_suffix(".cpp")
    source.write_text(text)
    run(tool("g++"), "-std=c++17", "-fPIC", "-I", include, source, "-o", output, *flags)
    return output


def link(folder, *objects):
    if not (BUILD / "libcutictoc.a").exists():
        pytest.skip("nothing is built; tools/test builds it")
    run(tool("nvcc"), *objects, BUILD / "libcutictoc.a", "-Xlinker=--export-dynamic", "-o", folder / "app")
    return folder / "app"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return compile_text(OWN, INCLUDE, tmp_path_factory.mktemp("own") / "own.o", "-c")


def test_the_package_and_the_headers_state_one_version():
    text = (ROOT / "include" / "cutictoc" / "version.hpp").read_text()

    assert ".".join(re.findall(r"_VERSION_\w+ (\d+)", text)) == cutictoc.__version__


@pytest.mark.parametrize("how", ["linked", "opened and closed"])
def test_probes_of_another_protocol_are_passed_over_by_name(how, own, tmp_path):
    other = headers(tmp_path, MINOR=9, PROTOCOL=7)
    if how == "linked":
        culprit = link(tmp_path, compile_text(EXTENSION, other, tmp_path / "theirs.o", "-c"), own)
        output = run(culprit).stdout
    else:
        culprit = compile_text(EXTENSION, other, tmp_path / "theirs.so", "-shared", "-fno-gnu-unique")
        output = run(link(tmp_path, own), culprit).stdout

    assert re.findall(r"region (\w+)", output) == ["own"]
    (note,) = re.findall(r"other_version: (.*)", output)
    assert str(culprit) in note
    assert re.search(rf"0\.9\.\d \(ring protocol 7\).*{cutictoc.__version__}", note)


def test_probes_of_another_release_with_the_same_protocol_are_recorded(own, tmp_path):
    theirs = compile_text(EXTENSION, headers(tmp_path, MINOR=9), tmp_path / "theirs.so", "-shared")

    output = run(link(tmp_path, own), theirs).stdout

    assert re.findall(r"region (\w+)", output) == ["theirs", "own"]
    assert "other_version" not in output


@pytest.mark.parametrize("program_flags", [[], ["-Xcompiler=-no-pie"]])
def test_a_program_and_a_library_record_after_patchelf_has_moved_their_notes(program_flags, own, tmp_path):
    patchelf = tool("patchelf")
    library = compile_text(EXTENSION, INCLUDE, tmp_path / "theirs.so", "-shared")
    program = link(tmp_path, own, *program_flags)
    for each in (library, program):
        run(patchelf, "--set-rpath", "/long" * 2000, each)

    assert re.findall(r"region (\w+)", run(program, library).stdout) == ["theirs", "own"]


def test_host_headers_of_another_release_are_refused(tmp_path):
    program = link(tmp_path, compile_text(OWN, headers(tmp_path, MINOR=9), tmp_path / "own.o", "-c"))

    assert (
        f"headers of version 0.9 and is linked to the library of version {cutictoc.__version__}" in run(program).stdout
    )
