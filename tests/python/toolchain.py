"""Runs the compilers and cuobjdump, for the tests of what the headers compile to."""

import ctypes
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
INCLUDE = ROOT / "include"
SOURCES = ROOT / "tests" / "compile"
WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Werror"]


def run(*command, check=True, cwd=None):
    """The finished process, with all its output in `stdout`."""
    done = subprocess.run(
        [str(word) for word in command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        cwd=cwd,
        env={**os.environ, "LC_ALL": "C"},
        check=False,
    )
    assert not check or done.returncode == 0, f"{' '.join(done.args)}\n{done.stdout}"
    return done


def tool(name):
    path = shutil.which(name)
    if path is None:
        pytest.skip(f"no {name}; tools/test installs it")
    return path


def compiler(name, arch="sm_90"):
    """The start of a command line on which any warning is an error. `name` is gcc, g++, nvcc or nvcc-12.4."""
    if name == "gcc":
        return [tool("gcc"), "-x", "c", "-std=c99", "-Wpedantic", *WARNINGS, "-I", INCLUDE]
    if name == "g++":
        return [tool("g++"), "-x", "c++", "-std=c++17", "-O2", *WARNINGS, "-I", INCLUDE]
    if name == "nvcc":
        nvcc = [tool("nvcc")]
    else:
        old = BUILD / "toolkits" / "cuda-12.4" / "bin"
        nvcc = [tool(old / "nvcc"), "-ccbin", tool(old / f"{os.uname().machine}-conda-linux-gnu-g++")]
    host = ",".join(WARNINGS)
    return [
        *nvcc,
        "-x",
        "cu",
        "-std=c++17",
        "-O2",
        f"-arch={arch}",
        "-Werror=all-warnings",
        "-Xcompiler",
        host,
        "-I",
        INCLUDE,
    ]


@dataclass(frozen=True)
class Instruction:
    text: str

    @property
    def opcode(self):
        """Without its predicate and modifiers: STG for `@P0 STG.E.128 ...`."""
        return re.match(r"(?:@\S+\s+)?(\w+)", self.text)[1]

    @property
    def registers(self):
        return re.findall(r"\bU?R\d+", self.text)

    @property
    def reads_clock(self):
        return "SR_CLOCK" in self.text


def nvrtc(source, *flags):
    """The log and the cubin. NVRTC gets cutictoc.cuh as one string, and no other header."""
    toolkit = Path(tool("nvcc")).resolve().parents[1]
    library = ctypes.CDLL(str(min(toolkit.glob("lib*/libnvrtc.so*"))))
    program = ctypes.c_void_p()

    def fetch(what):
        size = ctypes.c_size_t()
        getattr(library, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        found = ctypes.create_string_buffer(size.value + 1)
        getattr(library, f"nvrtcGet{what}")(program, found)
        return found

    options = [option.encode() for option in ["-std=c++17", "-arch=sm_90", *flags]]
    text, name = source.read_bytes(), source.name.encode()
    header = ctypes.c_char_p((INCLUDE / "cutictoc" / "cutictoc.cuh").read_bytes())
    headers = [1, ctypes.byref(header), ctypes.byref(ctypes.c_char_p(b"cutictoc/cutictoc.cuh"))]
    assert library.nvrtcCreateProgram(ctypes.byref(program), text, name, *headers) == 0
    status = library.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
    log, cubin = fetch("ProgramLog").value.decode(), fetch("CUBIN").raw[:-1]
    library.nvrtcDestroyProgram(ctypes.byref(program))
    assert status == 0, log
    return log, cubin


def sass(source, cubin, arch, *flags):
    """Compiles `source` to `cubin`, and returns each kernel's instructions by its name."""
    run(*compiler("nvcc", arch), *flags, "-cubin", source, "-o", cubin)
    return disassemble(cubin)


def disassemble(cubin):
    tool("nvdisasm")
    _, *pieces = re.split(r"Function : (\S+)", run(tool("cuobjdump"), "-sass", cubin).stdout)
    return {
        name: [Instruction(text) for text in re.findall(r"/\*[0-9a-f]{4,}\*/\s+(.*?)\s*;", listing)]
        for name, listing in zip(pieces[::2], pieces[1::2], strict=True)
    }
