"""Recording from Python."""

import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import timedelta
from enum import Enum
from typing import TYPE_CHECKING, ClassVar, Literal, TypeVar

from cutictoc import _native
from cutictoc._base.errors import Error, UsageError, require_one_of
from cutictoc._base.option_names import as_arguments
from cutictoc._languages import driver, front_ends, probing
from cutictoc._languages.kernels import ProbedKernel

from . import handles
from .handles import CodeKind
from .slowdown import slowdown

if TYPE_CHECKING:
    from cutictoc._data.capture import Capture, StrPath

_Choice = TypeVar("_Choice", bound=Enum)

_NOT_ATTACHED = (
    "No kernel could record: nothing was attached, and no loaded library has kernels with this release's probe. "
    "Profiler(auto=True) gives probes to kernels that have no regions. Code that neither CuPy nor cuda-python loads "
    "must be given to Profiler.attach() before it is launched."
)

#: After Ctrl-C, kernels get this long to end.
_GRACE_S = 1.0
#: How often a wait for the device looks for Ctrl-C.
_POLL_S = 0.05


class Profiler:
    """Until it is closed, instrumented kernels and CPU threads of this process record. One can be open at a time.

    Any thread may call it, and no call holds the GIL while it waits. A `stream` is one of PyTorch, CuPy or
    cuda-python, anything with `__cuda_stream__`, or a raw handle. By default it is PyTorch's or CuPy's current stream.
    """

    _latest: "ClassVar[weakref.ref[Profiler] | None]" = None

    def __init__(
        self,
        *,
        bytes: int | None = None,
        regions_per_warp: int | None = None,
        keep: Literal["latest", "first"] = "latest",
        clock: Literal["measured", "nominal"] = "measured",
        groupings: Iterable[str | Iterable[str]] = (),
        devices: Iterable[int] = (),
        memory: Literal["device", "host"] = "device",
        one_block_in: int = 0,
        one_launch_in: int = 1,
        blocks: Iterable[int] = (),
        warps: Iterable[int] = (),
        streaming: "bool | StrPath" = False,
        watchdog: "tuple[float | timedelta, StrPath] | None" = None,
        auto: bool = False,
        kernel: str = "",
    ) -> None:
        """The options are those of C++'s `profiler_options`, which docs/api.md lists.

        `streaming` is the capture file's path, or True for statistics alone. `watchdog` is a limit in seconds and
        the path for a snapshot. With `auto`, kernels from Python that have no regions get some. `kernel` is a regular
        expression, and only such kernels get probes as have a match in their name.
        """
        is_chosen = front_ends.chooser(kernel)
        options = _native.ProfilerOptions()
        numbers = dict(
            bytes=bytes,
            regions_per_warp=regions_per_warp,
            devices=list(devices),
            one_block_in=one_block_in,
            one_launch_in=one_launch_in,
            blocks=list(blocks),
            warps=list(warps),
        )
        for name, value in numbers.items():
            _set_numbers(options, name, value)
        options.keep = _chosen(_native.Keep, "keep", keep)
        options.clock = _chosen(_native.Clock, "clock", clock)
        options.memory = _chosen(_native.Memory, "memory", memory)
        for keys in groupings:
            options.add_grouping([keys] if isinstance(keys, str) else list(keys))
        if streaming is not False:
            if streaming is not True and not os.fspath(streaming):
                raise UsageError("the path for streaming is empty; True streams statistics alone")
            options.set_streaming("" if streaming is True else os.fspath(streaming))
        if watchdog is not None:
            limit, path = watchdog
            options.set_watchdog(limit.total_seconds() if isinstance(limit, timedelta) else limit, os.fspath(path))

        # At a prompt or in a notebook, `p = Profiler()` runs again while `p` still holds the earlier one.
        if hasattr(sys, "ps1") and Profiler._latest and (earlier := Profiler._latest()) and not earlier._in_block:
            with suppress(Error, OSError):
                earlier.close()
        try:
            self._native = _native.Profiler(options)
        except UsageError as error:
            raise UsageError(as_arguments(str(error))) from None
        self._has_gpu = self._native.has_gpu()
        self._streams = streaming is not False
        self._attached: dict[handles.Code, object] = {}
        self._has_attached = False
        self._in_block: bool = False
        self._changing = threading.RLock()
        self._last_capture: _native.Capture | None = None
        self._last_summary: _native.Summary | None = None
        self._kernels: list[ProbedKernel] = []
        own = weakref.proxy(self)
        self._probing = probing.Probing(
            auto,
            is_chosen,
            lambda module, owner: own._attach(handles.Code("module", module), owner),
            lambda module: own.detach(module, kind="module"),
            lambda each: own._note_kernel(each),
            batches=watchdog is None and options.memory != _native.Memory.host,
        )
        # A finalizer also runs at exit, while CUDA and the attached code are still there.
        self._release = weakref.finalize(self, _release, self._native, self._attached, self._probing)
        Profiler._latest = weakref.ref(self)
        if self._has_gpu:
            front_ends.install()
            probing.begin(self._probing)

    def __enter__(self) -> "Profiler":
        self._in_block = True
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self.close()
        else:
            with suppress(Error, OSError):  # The caller's own exception is on its way.
                self._close(interrupted=isinstance(error, KeyboardInterrupt))

    @property
    def has_gpu(self) -> bool:
        """False where there is no GPU, or the package was built without CUDA. Only CPU threads record then."""
        return self._has_gpu

    @property
    def kernels(self) -> list[ProbedKernel]:
        """The kernels from Python that were to get probes: their resources with and without, or why they got none."""
        return list(self._kernels)

    def slowdown(self, launch: Callable[[], object], stream: object = None, *, repeats: int = 9) -> float:
        """Measures how much the probes slow the kernels from Python that `launch` starts in `stream`: 0.05 for 5%.

        It calls `launch` ten times for each repeat. Half of those launches record.
        """
        if repeats < 1:
            raise UsageError(f"repeats must be at least 1, not {repeats}")
        if not (self._has_gpu and self._release.alive):
            raise UsageError("slowdown needs an open profiler that has a GPU")
        return slowdown(launch, self._stream(stream), repeats)

    def measure(self, label: str, stream: object = None) -> AbstractContextManager[None]:
        """Labels what its `with` block launches in `stream`, and times it with cudaEvents. Does not wait."""
        return self._span(label, stream, with_events=True)

    def label(self, label: str, stream: object = None) -> AbstractContextManager[None]:
        """`measure` without the cudaEvents."""
        return self._span(label, stream, with_events=False)

    def pause(self, stream: object = None) -> None:
        """Kernels that start after this point of `stream` record nothing. CPU threads obey at once."""
        self._native.pause(self._stream(stream))

    def resume(self, stream: object = None) -> None:
        self._native.resume(self._stream(stream))

    def name_value(self, region: str, value: int, name: str) -> None:
        """Names a `cutictoc::value` of `region`, or of every region if that is empty, in later captures."""
        if not 0 <= value < 2**32:
            raise UsageError(f"a value has 32 bits and no sign, so it cannot be {value}")
        self._native.name_value(region, value, name)

    def attach(self, code: object, *, kind: CodeKind | None = None) -> None:
        """Lets code that was loaded at run time record, and keeps it alive until `detach` or `close`.

        `code` is CuPy's RawKernel or RawModule, cuda-python's ObjectCode, CUmodule or CUlibrary, or a raw handle,
        whose `kind` must be given. Raises `UsageError` if it has no probe.
        """
        self._attach(*handles.loaded_code(code, kind))

    def _attach(self, loaded: handles.Code, owner: object) -> None:
        with self._changing:
            self._native.attach(loaded.handle, loaded.kind == "library")
            self._attached.setdefault(loaded, owner)
            self._has_attached = True

    def _note_kernel(self, kernel: ProbedKernel) -> None:
        self._kernels.append(kernel)
        probing.say(kernel)

    def detach(self, code: object, *, kind: CodeKind | None = None) -> None:
        """Call it before unloading attached code. Waits for the device; the regions come with the next collect."""
        loaded, _ = handles.loaded_code(code, kind)
        with self._changing:
            module = loaded
            if loaded.kind == "library" and self._has_gpu:  # Its launches may have attached it as a module too.
                with suppress(Error):
                    module = handles.Code("module", driver.module_of_library(loaded.handle))
            self._probing.pass_over(module.handle)
            for each in dict.fromkeys([loaded, module]):
                self._native.detach(each.handle, each.kind == "library")
                self._attached.pop(each, None)

    def collect(self) -> "Capture":
        """Waits for the device, takes everything recorded, and leaves the rings empty.

        After `close`, one more call gives what was left.
        """
        with self._changing:
            last, self._last_capture = self._last_capture, None
            if last is None:
                _wait(self._native.begin_wait())
            return self._wrapped(last or self._native.collect())

    def snapshot(self, *, max_regions: int | None = None) -> "Capture":
        """What the rings hold now, and in `info.running` where each running warp is. It neither waits nor empties.

        `max_regions` makes it quicker: about that many are kept of each device, the latest of each ring.
        """
        if max_regions is not None and max_regions < 0:
            raise UsageError(f"max_regions cannot be negative ({max_regions})")
        return self._wrapped(self._native.snapshot(max_regions))

    def summary(self) -> _native.Summary:
        """The summary of the whole run so far. It needs `streaming`, and still works after `close`."""
        return self._last_summary or self._native.summary()

    def flush(self) -> None:
        """While streaming: drains now, without waiting for the device, and raises what failed in the background."""
        self._native.flush()

    def close(self) -> None:
        """Waits for the device and stops recording, even if it raises. Another profiler can then be made.

        It ends a stream's file, or else keeps what was not collected for one more `collect`. Ctrl-C ends the wait.
        Kernels that are still running a second later are kept as in a `snapshot`.
        """
        self._close(interrupted=False)

    def _close(self, interrupted: bool) -> None:
        with self._changing:
            if not self._release.alive:
                return
            probing.end(self._probing)
            waiting = self._native.begin_wait()
            try:
                if not interrupted:
                    _wait(waiting)
            finally:
                self._end(idle=waiting.ends_within(_GRACE_S))

    def _end(self, idle: bool) -> None:
        try:
            if not self._streams:
                self._last_capture = self._native.collect() if idle else self._native.snapshot(None)
                return
            try:
                self._native.close() if idle else self._native.close_without_waiting()
            finally:
                self._last_summary = self._native.summary()
        finally:
            self._release.detach()
            _let_go(self._native, self._attached, idle)

    def _wrapped(self, native: _native.Capture) -> "Capture":
        # pyarrow is slow to import, and a profiler that streams never needs it.
        from cutictoc._data.capture import capture_from_native, columns_of, make_capture
        from cutictoc._data.info import Note, with_note

        capture = capture_from_native(native)
        recorded = len(capture) or capture.info.totals
        if recorded or not self._has_gpu or self._has_attached or _native.any_library_has_kernels():
            return capture
        return make_capture(
            with_note(capture.info, Note("not_attached", _NOT_ATTACHED)), columns_of(capture), loaded=False
        )

    def _stream(self, stream: object) -> int:
        if stream is None:
            return handles.current_stream() if self._has_gpu else 0
        return handles.stream_handle(stream)

    @contextmanager
    def _span(self, label: str, stream: object, with_events: bool) -> Iterator[None]:
        span = self._native.begin(label, self._stream(stream), with_events)
        try:
            yield
        except BaseException:
            self._native.abandon(span)
            raise
        self._native.end(span)


def _set_numbers(options: _native.ProfilerOptions, name: str, value: object) -> None:
    try:
        setattr(options, name, value)
    except TypeError:
        raise UsageError(f"the option {name} takes whole numbers in its range, not {value!r}") from None


def _chosen(choices: type[_Choice], option: str, name: str) -> _Choice:
    require_one_of(option, name, choices.__members__)
    return choices[name]


def _wait(waiting: _native.DeviceWait) -> None:
    while not waiting.ends_within(_POLL_S):
        pass


def _release(native: _native.Profiler, attached: dict[handles.Code, object], probes: probing.Probing) -> None:
    """Ends a profiler that was never closed."""
    probing.end(probes)
    waiting = native.begin_wait()
    try:
        # At a prompt, `last_value` can be left from long ago.
        if hasattr(sys, "ps1") or not isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
            _wait(waiting)
    finally:
        _let_go(native, attached, idle=waiting.ends_within(_GRACE_S))


#: The code of kernels that outlasted their profiler. Unloading it would wait for them.
_still_running: list[object] = []


def _let_go(native: _native.Profiler, attached: dict[handles.Code, object], idle: bool) -> None:
    """If kernels are running, the thread that waits for them ends the native profiler."""
    native.release()
    if not idle:
        _still_running.extend(attached.values())
    attached.clear()
