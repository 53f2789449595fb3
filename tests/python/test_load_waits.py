"""The report reads the profiled binary, and says which region holds the wait for a load. Needs nvcc, and no GPU."""

import dataclasses
import os
import shutil

import pytest
from pytest import approx

import captures
import cutictoc
from cutictoc._data.info import Binary
from toolchain import ROOT, compiler, run, tool

SOURCE = ROOT / "tests" / "python" / "kernels" / "loads.cu"
HISTOGRAM = "void demo::histogram(const unsigned int *, unsigned int *, int) [with int Bins = 64]"


def line_of(text):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    tool("nvdisasm")
    folder = tmp_path_factory.mktemp("loads")
    for name, flags in (("lines.o", ["-lineinfo"]), ("plain.o", [])):
        run(*compiler("nvcc"), *flags, "-c", SOURCE, "-o", folder / name)
    return folder


def capture_of(binary, kernel=HISTOGRAM, capability=90):
    gpu = dataclasses.replace(captures.GPU, compute_capability=capability)
    capture = captures.program((captures.loop({"load": 160, "atomics": 840}, noise=0, gpu=gpu), kernel, None))
    status = binary.stat()
    return captures.with_info(capture, binaries=[Binary(str(binary), status.st_size, status.st_mtime_ns)])


@pytest.mark.parametrize(("name", "line"), [("lines.o", "is waited for"), ("plain.o", "TOC(load)")])
def test_a_wait_is_put_down_to_its_load(built, name, line, tmp_path):
    report = cutictoc.report(capture_of(built / name).save(tmp_path / "a.arrows"))
    (wait,) = report.to_dict()["load_waits"]
    assert "histogram" in wait.pop("kernel")
    assert wait == dict(region="atomics", share=approx(0.84), load_region="load", file=str(SOURCE), line=line_of(line))
    text = " ".join(str(report).split())
    assert f"84%, includes the wait for the load at {SOURCE}:{line_of(line)}, in 'load'." in text


@pytest.mark.parametrize("kernel", ["tied", "prefetching"])
def test_a_load_that_has_landed_is_not_blamed(built, kernel):
    report = cutictoc.report(capture_of(built / "lines.o", kernel))
    assert (report.load_waits, "not traced" in str(report)) == ([], False)


def test_the_code_of_another_architecture_is_not_read(built):
    assert cutictoc.report(capture_of(built / "lines.o", capability=80)).load_waits == []


def test_a_binary_that_changed_or_is_gone_or_cannot_be_read_is_named(built, tmp_path, monkeypatch):
    copy = tmp_path / "program"
    shutil.copy(built / "plain.o", copy)
    capture = capture_of(copy)

    def told():
        report = cutictoc.report(capture)
        assert (report.load_waits, len(report.summary.rows)) == ([], 2)
        return " ".join(str(report).split())

    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        assert "not traced to their loads: cuobjdump is not on the PATH" in told()
    os.utime(copy, ns=(0, 0))
    assert "has changed since the capture was made" in told()
    copy.unlink()
    assert "No such file" in told()
