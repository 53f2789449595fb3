"""Compiles or runs the fenced code of the README and the manual.

- A `c`, `cpp` or `cuda` block whose first line is a comment with a file name is a program, which is built and run.
- A block under the comment `<!-- excerpt of PATH -->` must repeat lines of that file, which other tests cover.
- The other blocks of one language on one page are compiled as one file.
- The `python` blocks of a page run in order. Those that use PyTorch or CuPy run apart, and need a GPU.
- Of `sh` and `console` blocks, the lines that start with `cutictoc` run. A block with `cutictoc run` needs a GPU, and
  all its lines but `pip` run.

Python and commands run in a folder with the files of `STAND_INS`.
"""

import functools
import importlib.util
import json
import os
import re
import runpy
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import cutictoc
from toolchain import BUILD, ROOT, compiler, run, tool

DATA = ROOT / "tests" / "data"
COMPILERS = {"c": "gcc", "cpp": "g++", "cuda": "nvcc"}
GPU_PACKAGES = ["torch", "cupy"]

_MANY_LAUNCHES = ("pytorch/softmax.arrows", {"largest": "load", "sum": "math"})
#: For each file that a snippet reads: a recording in tests/data, and the regions or labels to rename in the copy.
STAND_INS = {
    "gemm.arrows": ("faults/healthy_memory.arrows", {"chunk": "load", "load": "unused"}),
    "moe.arrows": ("faults/slow_value.arrows", {"slow_value": "decode"}),
    "two.arrows": ("faults/hopper_gemm_2_stages.arrows", {}),
    "four.arrows": ("faults/hopper_gemm_4_stages.arrows", {}),
    "main.arrows": _MANY_LAUNCHES,
    "branch.arrows": _MANY_LAUNCHES,
    "before.arrows": _MANY_LAUNCHES,
    "after.arrows": _MANY_LAUNCHES,
    "run.arrows": ("streamed.arrows", {}),
    **{f"run.rank{rank}.arrows": (f"ranks/run.rank{rank}.arrows", {}) for rank in range(3)},
    "step.arrows": _MANY_LAUNCHES,
    "pytorch.json.gz": ("pytorch/trace.json.gz", {}),
}


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    text: str
    excerpt_of: str | None

    def __str__(self):
        return f"{self.page.name}:{self.line}"

    @property
    def program(self):
        """The file name in the first line's comment, if there is one."""
        named = re.match(r"// (\w+\.(?:c|cpp|cu))\n", self.text)
        return named and named[1]

    @property
    def gpu_package(self):
        return next((name for name in GPU_PACKAGES if re.search(rf"\b{name}\b", self.text)), None)

    @property
    def commands(self):
        """The `cutictoc` command lines of a shell block."""
        prompt = {"sh": "", "console": r"\$ "}.get(self.language)
        return [] if prompt is None else re.findall(rf"^{prompt}(cutictoc .*)", self.text, re.MULTILINE)


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    fenced = re.finditer(r"(?:^<!-- excerpt of (\S+) -->\n)?^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    return [Block(page, text.count("\n", 0, each.start(3)) + 1, each[2], each[3], each[1]) for each in fenced]


def grouped(blocks, key):
    """One test parameter for each page and key: the list of its blocks."""
    groups = {}
    for block in blocks:
        groups.setdefault(f"{block.page.name}-{key(block)}", []).append(block)
    return [pytest.param(group, id=name) for name, group in groups.items()]


@functools.cache
def has_gpu():
    with cutictoc.Profiler() as profiler:
        return profiler.has_gpu


def lacks_device(reason):
    if os.environ.get("CUTICTOC_REQUIRE_GPU") == "1":
        pytest.fail(reason)
    pytest.skip(reason)


def need_gpu(package=None):
    if not has_gpu():
        lacks_device("no GPU")
    if package and importlib.util.find_spec(package) is None:
        pytest.skip(f"no {package}")


def build(source, program, *flags, arch=None, libraries=()):
    """Compiles a C, C++ or CUDA file, and links it to the built library."""
    library = BUILD / "libcutictoc.a"
    if not library.exists():
        pytest.skip("the library is not built; tools/test builds it")
    name = {".c": "gcc", ".cpp": "g++", ".cu": "nvcc"}[source.suffix]
    run(*compiler(name, arch or ("native" if has_gpu() else "sm_90")), *flags, "-c", source, "-o", f"{program}.o")
    run(tool("nvcc"), "--no-device-link", f"{program}.o", library, "-lOpenCL", *libraries, "-o", program)
    return program


def copy_renamed(source, target, names):
    """The copy's SMs count from zero, since snippets choose the first few."""
    table = pa.ipc.open_stream(source).read_all()
    table = table.set_column(table.column_names.index("sm"), "sm", pc.subtract(table["sm"], pc.min(table["sm"])))
    info = json.loads(table.schema.metadata[b"cutictoc"])
    info["regions"] = [names.get(region, region) for region in info["regions"]]
    for measure in info["measures"]:
        measure["label"] = names.get(measure["label"], measure["label"])
    table = table.replace_schema_metadata({"cutictoc": json.dumps(info)})
    with pa.ipc.new_stream(target, table.schema) as writer:
        writer.write_table(table)


def enter_with_stand_ins(folder, monkeypatch):
    """Makes `folder` the working folder, from which new processes also import this checkout's package."""
    for name, (source, names) in STAND_INS.items():
        if names:
            copy_renamed(DATA / source, folder / name, names)
        else:
            shutil.copy(DATA / source, folder / name)
    (folder / "tests").symlink_to(ROOT / "tests")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tools"), prepend=os.pathsep)


def status_of(*arguments):
    """Runs `cutictoc` in this process, which saves importing NumPy and Matplotlib for each command."""
    with mock.patch.object(sys, "argv", ["cutictoc", *map(str, arguments)]), pytest.raises(SystemExit) as ended:
        runpy.run_module("cutictoc", run_name="__main__")
    return ended.value.code


def run_command(line):
    words = []
    for word in shlex.split(line, comments=True)[1:]:
        words += sorted(Path().glob(word)) if "*" in word else [word]
    assert status_of(*words) == 0, line
    assert "-o" not in words or Path(words[words.index("-o") + 1]).stat().st_size > 0


def run_python(block, namespace):
    exec(compile("\n" * (block.line - 1) + block.text, block.page, "exec"), namespace)


def build_cubins():
    """The two files that the manual gives to `cutictoc check`."""
    tool("cuobjdump"), tool("nvdisasm")
    source = ROOT / "tests" / "python" / "kernels" / "probed.cu"
    run(*compiler("nvcc"), "-cubin", source, "-o", "probed.cubin")
    run(*compiler("nvcc"), "-cubin", source, "-o", "disabled.cubin", "-DCUTICTOC_DISABLE")


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCKS = [block for page in PAGES for block in blocks_of(page)]
SOURCES = [block for block in BLOCKS if block.language in COMPILERS and not block.excerpt_of]
PYTHON = [block for block in BLOCKS if block.language == "python" and not block.excerpt_of]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    enter_with_stand_ins(tmp_path, monkeypatch)
    return tmp_path


def test_no_block_escapes():
    assert 2 * len(BLOCKS) == sum(page.read_text(encoding="utf-8").count("```") for page in PAGES)
    assert {block.language for block in BLOCKS} <= {*COMPILERS, "python", "sh", "console", "cmake", "text"}
    assert [str(block) for block in SOURCES if "main(" in block.text and not block.program] == []


@pytest.mark.parametrize("block", [block for block in BLOCKS if block.excerpt_of], ids=str)
def test_an_excerpt_is_in_its_file(block):
    def unindented(text):
        return "\n".join(line.strip() for line in text.splitlines())

    assert unindented(block.text) in unindented((ROOT / block.excerpt_of).read_text(encoding="utf-8"))


@pytest.mark.parametrize("blocks", grouped([each for each in SOURCES if not each.program], lambda each: each.language))
def test_functions_compile(blocks, tmp_path):
    source = tmp_path / "page"
    source.write_text("".join(f'#line {block.line} "{block.page}"\n{block.text}' for block in blocks))
    language = blocks[0].language
    stage = ["-ptx", "-o", tmp_path / "page.ptx"] if language == "cuda" else ["-fsyntax-only"]
    run(*compiler(COMPILERS[language]), *stage, source)


@pytest.mark.parametrize("block", [block for block in SOURCES if block.program], ids=str)
def test_a_program_builds_and_runs(block, tmp_path):
    source = tmp_path / block.program
    source.write_text(block.text)
    program = build(source, tmp_path / "program")
    if block.language == "cuda":
        need_gpu()
    run(program, cwd=tmp_path)


@pytest.mark.parametrize("blocks", grouped(PYTHON, lambda each: each.gpu_package or "plain"))
def test_python_runs(blocks, folder):
    package = blocks[0].gpu_package
    if package is None:
        namespace = {}
        for block in blocks:
            run_python(block, namespace)
        return
    script = "".join(block.text for block in blocks)
    compile(script, blocks[0].page, "exec")
    need_gpu(package)
    # In its own process, since an extension stays loaded and other tests would record it.
    (folder / "page.py").write_text(script)  # Triton reads a kernel's source from its file.
    assert "samples from 1 launch" in run(sys.executable, "page.py").stdout


@pytest.mark.parametrize("block", [block for block in BLOCKS if block.commands], ids=str)
def test_commands_run(block, folder):
    if "cutictoc run " in block.text:
        need_gpu()
        for each in SOURCES:
            if each.page == block.page and each.program:
                (folder / each.program).write_text(each.text)
        installed = f'python() {{ {shlex.quote(sys.executable)} "$@"; }}; cutictoc() {{ python -m cutictoc "$@"; }}'
        run("bash", "-ec", f"{installed}; pip() {{ :; }}\n{block.text}")
        return
    if "cutictoc check " in block.text:
        build_cubins()
    for line in block.commands:
        run_command(line)
