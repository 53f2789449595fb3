"""What an H200 and Nsight Compute recorded of kernels/explained.cu, for the tests that share it."""

import lzma
import tempfile
from functools import cache
from pathlib import Path

import cutictoc
from toolchain import ROOT, tool

DATA = ROOT / "tests" / "data" / "explained"
CAPTURE = DATA / "explained.arrows"
SOURCE = ROOT / "tests" / "python" / "kernels" / "explained.cu"


def line_of(text):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


@cache
def csv_text():
    return lzma.decompress((DATA / "counters.csv.xz").read_bytes()).decode()


def write_inputs(folder, text=None):
    """Returns the paths of the CSV and the cubin."""
    tool("cuobjdump"), tool("nvdisasm")
    csv, cubin = Path(folder, "counters.csv"), Path(folder, "explained.cubin")
    csv.write_text(csv_text() if text is None else text, encoding="utf-8")
    cubin.write_bytes(lzma.decompress((DATA / "explained.cubin.xz").read_bytes()))
    return csv, cubin


@cache
def capture():
    """The capture with its counters."""
    with tempfile.TemporaryDirectory() as folder:
        csv, cubin = write_inputs(folder)
        return cutictoc.explain(CAPTURE, csv, binary=cubin)
