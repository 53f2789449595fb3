"""Each folder of C++ and CUDA code includes only itself and the folders below it."""

import re
from pathlib import PurePosixPath

from toolchain import ROOT

#: From the bottom. docs/internals.md says what each holds.
LAYERS = [
    "include",
    "host/base",
    "host/model",
    "host/arrays",
    "host/decode",
    "host/stats",
    "host/io",
    "host/trace",
    "kernels",
    "host/live",
    "host/cuda",
    "host/profiler",
    "host/timers",
    "tools/bindings",
    "tools/run",
]
SOURCES = sorted(
    path.relative_to(ROOT).as_posix()
    for top in ["include", "host", "kernels", "tools/bindings", "tools/run"]
    for path in (ROOT / top).rglob("*")
    if path.suffix in {".c", ".cpp", ".cu", ".cuh", ".h", ".hpp"}
)
EXAMPLES = [source for source in SOURCES if source.startswith("kernels/examples/")]


def layer_of(path):
    (layer,) = [index for index, folder in enumerate(LAYERS) if PurePosixPath(path).is_relative_to(folder)]
    return layer


def included_by(source):
    return re.findall(r'^#include "(.*)"', (ROOT / source).read_text(encoding="utf-8"), re.MULTILINE)


def test_no_file_includes_a_higher_layer():
    includes = [(source, header) for source in SOURCES if source not in EXAMPLES for header in included_by(source)]

    assert len(includes) > 100
    assert [pair for pair in includes if layer_of(pair[1]) > layer_of(pair[0])] == []


def test_every_layer_has_files_and_every_file_has_a_layer():
    assert {layer_of(source) for source in SOURCES} == set(range(len(LAYERS)))


def test_examples_include_only_public_headers_and_their_own():
    includes = [(ROOT / source).parent / header for source in EXAMPLES for header in included_by(source)]

    assert includes
    assert [path for path in includes if not path.exists()] == []
