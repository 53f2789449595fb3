"""cutictoc.Profiler on CPU threads, which needs no GPU. test_gpu.py has the rest."""

import ctypes
import gc
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import captures
import cutictoc
from cutictoc import _native
from cutictoc._data.info import Note
from cutictoc._recording import handles
from toolchain import INCLUDE, ROOT, run, tool

SOURCE = """
#include <cutictoc/cutictoc.cuh>
extern "C" void steps(int count) {
  for (int i = 0; i < count; ++i) {
    TIC(step);
    TOC(step, cutictoc::value(i));
  }
}
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    (folder / "steps.cpp").write_text(SOURCE)
    run(tool("g++"), "-std=c++17", "-shared", "-fPIC", "-I", INCLUDE, "steps.cpp", "-o", "steps.so", cwd=folder)
    return folder / "steps.so"


@pytest.fixture
def steps(library):
    return ctypes.CDLL(library).steps


def python(code, *arguments):
    code = f"import sys; sys.path[:0] = [{str(Path(cutictoc.__file__).parents[1])!r}]\n{code}"
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_measures_label_what_ran_in_them(steps):
    with cutictoc.Profiler() as profiler:
        profiler.name_value("step", 1, "one")
        with profiler.measure("第一"):
            steps(3)
        with profiler.label("second"):
            steps(2)
        capture = profiler.collect()
    assert capture.filter(launch="第一")._columns.value.tolist() == [0, 1, 2]
    assert len(capture.filter(launch="second", value="one")) == 1
    assert [row.label for row in capture.summary().measures] == ["第一", "second"]


def test_a_capture_outlives_its_profiler_and_equals_its_file(steps, tmp_path):
    with cutictoc.Profiler(groupings=["value", ("region", "block")]) as profiler:
        steps(1000)
    capture = profiler.collect()
    capture.save(tmp_path / "run.arrows")
    loaded = cutictoc.load(tmp_path / "run.arrows")
    assert capture.samples.equals(loaded.samples)
    assert (capture.info, str(capture.summary())) == (loaded.info, str(loaded.summary()))
    assert capture.statistics("value").equals(loaded.statistics("value"))

    values = capture._columns.value
    assert np.shares_memory(values, capture._native.columns()[-1]) and not values.flags.writeable
    del capture, profiler
    gc.collect()
    assert values.tolist() == list(range(1000))


def test_closing_keeps_the_rest_for_one_collect(steps):
    with cutictoc.Profiler() as profiler:
        steps(2)
        assert (len(profiler.snapshot()), len(profiler.collect()), len(profiler.collect())) == (2, 2, 0)
        steps(5)
    steps(1)
    profiler.close()
    assert len(profiler.collect()) == 5
    for call in (profiler.collect, profiler.snapshot, profiler.pause, profiler.measure("late").__enter__):
        with pytest.raises(cutictoc.UsageError, match="closed"):
            call()


def test_a_snapshot_takes_a_cap_and_empties_nothing(steps):
    with cutictoc.Profiler() as profiler:
        steps(5)
        assert len(profiler.snapshot(max_regions=100)) == 5
        with pytest.raises(cutictoc.UsageError, match="max_regions cannot be negative"):
            profiler.snapshot(max_regions=-1)
    assert len(profiler.collect()) == 5


def test_an_exception_passes_through_and_loses_nothing(steps):
    with pytest.raises(KeyError, match="mine"), cutictoc.Profiler() as profiler, profiler.measure("failing"):
        steps(4)
        raise KeyError("mine")
    assert len(profiler.collect().filter(launch="failing")) == 4


def test_only_one_is_open_and_a_dropped_one_is_not():
    profiler = cutictoc.Profiler()
    with pytest.raises(cutictoc.UsageError, match="only one"):
        cutictoc.Profiler()
    del profiler
    cutictoc.Profiler().close()


def test_at_a_prompt_a_new_one_closes_the_last_unless_that_is_in_a_with_block(steps, monkeypatch):
    monkeypatch.setattr(sys, "ps1", ">>> ", raising=False)
    first = cutictoc.Profiler()
    steps(2)
    with cutictoc.Profiler() as second:
        steps(3)
        with pytest.raises(cutictoc.UsageError, match="only one"):
            cutictoc.Profiler()
    assert (len(first.collect()), len(second.collect())) == (2, 3)


class Stalled:
    """A native profiler whose device never ends its work. Ctrl-C comes during the first wait without end."""

    def __init__(self, native):
        self._native = native

    def __getattr__(self, name):
        assert name not in ("collect", "close"), f"{name} would never return"
        return getattr(self._native, name)

    def begin_wait(self):
        return SimpleNamespace(ends_within=lambda seconds: seconds < 1 and signal.raise_signal(signal.SIGINT))


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("when", ["in the block", "at its end", "in collect"])
def test_ctrl_c_during_a_stalled_kernel_keeps_what_was_recorded(steps, tmp_path, streaming, when):
    path = tmp_path / "run.arrows"
    with pytest.raises(KeyboardInterrupt), cutictoc.Profiler(streaming=streaming and path) as profiler:
        profiler._native = Stalled(profiler._native)
        steps(5)
        if when == "in the block":
            raise KeyboardInterrupt
        if when == "in collect":
            profiler.collect()
    kept = cutictoc.load(path) if streaming else profiler.collect()
    assert (len(kept), "cut_file" in [note.code for note in kept.info.notes]) == (5, False)


@pytest.mark.parametrize(("keep", "kept"), [("latest", [6, 7, 8, 9]), ("first", [0, 1, 2, 3])])
def test_options_and_pauses_reach_the_library(steps, keep, kept):
    with cutictoc.Profiler(regions_per_warp=4, keep=keep) as profiler:
        profiler.pause()
        steps(100)
        profiler.resume()
        steps(10)
    capture = profiler.collect()
    assert capture._columns.value.tolist() == kept
    assert "Lost: 6 regions" in capture._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(bytes=-1), "bytes"),
        (dict(bytes=1e9), "bytes"),
        (dict(regions_per_warp=0), "regions_per_warp"),
        (dict(keep="last"), "choose from latest, first"),
        (dict(clock="wall"), "choose from measured, nominal"),
        (dict(memory="pinned"), "choose from device, host"),
        (dict(groupings=["thread"]), "'thread'"),
        (dict(one_block_in=2**21), "^one_block_in is"),
        (dict(streaming=True, keep="first"), 'needs keep="latest"'),
        (dict(one_launch_in=2**32), "one_launch_in"),
        (dict(blocks=[-1]), "blocks"),
        (dict(streaming=""), "empty"),
        (dict(watchdog=(float("nan"), "hang.arrows")), "limit"),
        (dict(watchdog=(1e30, "hang.arrows")), "limit"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(cutictoc.UsageError, match=message):
        cutictoc.Profiler(**options)


@pytest.mark.parametrize("to_file", [True, False])
def test_streaming_keeps_the_whole_run(steps, tmp_path, to_file):
    path = tmp_path / "run é.arrows"
    with cutictoc.Profiler(streaming=path if to_file else True) as profiler:
        steps(30)
        profiler.flush()
        assert profiler.summary().rows[0].duration.count == 30
        with pytest.raises(cutictoc.UsageError, match="stream"):
            profiler.collect()
        steps(12)
    assert profiler.summary().rows[0].duration.count == 42
    assert "<td" in profiler.summary()._repr_html_()
    assert len(cutictoc.load(path)) == 42 if to_file else not path.exists()


def test_a_stream_that_cannot_be_written_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        cutictoc.Profiler(streaming=tmp_path / "absent" / "run.arrows")


def test_a_library_loaded_later_records_and_exit_ends_the_stream(library, tmp_path):
    code = "import ctypes, cutictoc; p = cutictoc.Profiler(streaming=sys.argv[2]); ctypes.CDLL(sys.argv[1]).steps(7)"
    python(code, library, tmp_path / "run.arrows")
    assert len(cutictoc.load(tmp_path / "run.arrows")) == 7


def test_closing_while_other_threads_call_is_safe(steps):
    def watch():
        with pytest.raises(cutictoc.UsageError, match="closed") as raised:
            while time.monotonic() < deadline:
                profiler.snapshot()
        ends.append(raised)

    ends, deadline = [], time.monotonic() + 60
    profiler = cutictoc.Profiler()
    steps(1000)
    profiler.snapshot()
    threads = [threading.Thread(target=watch) for _ in range(3)]
    for thread in threads:
        thread.start()
    profiler.close()
    for thread in threads:
        thread.join()
    assert (len(ends), len(profiler.collect())) == (3, 1000)


def test_importing_loads_no_driver_and_nothing_slow():
    loaded = python("from cutictoc import Profiler; print(*sys.modules, open('/proc/self/maps').read())")
    assert "cutictoc._native" in loaded
    for heavy in ("libcuda.so", "numpy", "pyarrow", "matplotlib", "cupy"):
        assert heavy not in loaded


def test_headers_are_found_in_a_checkout_and_in_an_installed_package(tmp_path):
    package = tmp_path / "site" / "cutictoc"
    shutil.copytree(ROOT / "include", package / "include")
    shutil.copytree(ROOT / "tools" / "cutictoc", package, ignore=shutil.ignore_patterns("*.so"), dirs_exist_ok=True)
    code = "sys.path[0] = sys.argv[1]; import cutictoc; print(cutictoc.get_include())"
    assert python(code, package.parent) == f"{package / 'include'}\n"
    assert cutictoc.get_include() == str(ROOT / "include")


def stream(handle, version=0):
    return SimpleNamespace(__cuda_stream__=lambda: (version, handle))


def test_streams_of_every_kind_give_their_handle():
    old_cupy = type("Stream", (), {"__module__": "cupy.cuda.stream", "ptr": 7})()
    for each in (stream(7), SimpleNamespace(cuda_stream=7), old_cupy, 7, ctypes.c_void_p(7)):
        assert handles.stream_handle(each) == 7
    for wrong in ("0", True, np.zeros(1), SimpleNamespace(ptr=7)):
        with pytest.raises(TypeError, match="not a stream"):
            handles.stream_handle(wrong)
    for wrong in (-1, stream(7, version=1)):
        with pytest.raises(cutictoc.UsageError):
            handles.stream_handle(wrong)


def test_the_default_stream_is_the_one_that_a_framework_made_current(monkeypatch):
    def current(of_torch, of_cupy):
        cuda = SimpleNamespace(
            is_initialized=lambda: of_torch is not None,
            current_stream=lambda: stream(of_torch),
            get_current_stream=lambda: stream(of_cupy),
        )
        for name in ("torch", "cupy"):
            monkeypatch.setitem(sys.modules, name, SimpleNamespace(cuda=cuda))
        return handles.current_stream()

    assert [current(None, 0), current(5, 0), current(0, 6), current(5, 5)] == [0, 5, 6, 5]
    with pytest.raises(cutictoc.UsageError, match="different current streams"):
        current(5, 6)


def test_an_empty_capture_says_that_nothing_was_attached(steps):
    with cutictoc.Profiler() as profiler:
        pass
    profiler._has_gpu = True
    if _native.any_library_has_kernels():
        pytest.skip("an earlier test loaded instrumented kernels")
    text = str(profiler.collect().summary())
    assert "Profiler.attach()" in text and "Likely causes" not in text


def test_attach_says_what_it_takes():
    with cutictoc.Profiler() as profiler:
        with pytest.raises(TypeError, match="RawKernel"):
            profiler.attach("kernel.cubin")
        for handle, kind, message in [(1234, None, "kind='module'"), (0, "module", "null"), (1234, "cubin", "choose")]:
            with pytest.raises(cutictoc.UsageError, match=message):
                profiler.attach(handle, kind=kind)


def test_a_cuda_error_survives_a_trip_to_another_process():
    error = pickle.loads(pickle.dumps(cutictoc.CudaError("an illegal address", 700)))
    assert (str(error), error.code) == ("an illegal address", 700)


def test_in_a_notebook_names_stay_text():
    class Page(HTMLParser):
        def handle_starttag(self, tag, attrs):
            tags.add(tag)

        def handle_data(self, data):
            texts.append(data)

    tags, texts = set(), []
    odd = '</td><script>alert("$x$")</script> &amp; 加载'
    capture = captures.build([odd, odd, "math"], [1000, 3000, 500], role=odd, info=dict(notes=[Note("x", odd)]))
    Page().feed(capture._repr_html_())
    assert tags == {"iframe", "div", "table", "thead", "tbody", "tr", "th", "td", "p", "details", "summary", "pre"}
    assert texts[11:19] == ["GPU 0", "kernel", "run", odd, odd, "88.9%", "2", "2.00 µs"]
    assert texts[-3:] == [odd, "The whole summary", str(capture.summary())]
