"""The one recording of the process that kernels get probes for, and the making of their copies."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from cutictoc._base.errors import Error
from cutictoc._ptx.rewrite import Request
from cutictoc._ptx.syntax import RefusedError

from . import driver
from .kernels import NO_PTX, ProbedKernel


class Loaded(NamedTuple):
    """A kernel's copy with probes."""

    function: int
    #: What the front end launches, which also keeps the copy loaded.
    launchable: object


class Original(NamedTuple):
    name: str
    function: int
    threads: int
    shared_bytes: int


#: Makes and loads a copy. It returns None if the kernel has no regions, and may raise anything.
Maker = Callable[[Request], Loaded | None]


class _Made(NamedTuple):
    record: ProbedKernel | None = None
    loaded: Loaded | None = None
    module: int = 0


@dataclass(eq=False)
class Probing:
    auto: bool
    is_chosen: Callable[[str], bool]
    #: Takes a CUmodule, and whatever keeps it loaded.
    attach: Callable[[int, object], None]
    detach: Callable[[int], None]
    report: Callable[[ProbedKernel], None]
    #: Whether Triton's kernels may record in batches, which nothing finds if the kernel hangs or crashes.
    batches: bool
    _seen: set[object] = field(default_factory=set)

    def is_new(self, thing: object) -> bool:
        is_new = thing not in self._seen
        self._seen.add(thing)
        return is_new

    def pass_over(self, module: int) -> None:
        """Keeps a module that the user has detached from being found again."""
        self._seen.add(module)

    def forget(self, thing: object) -> None:
        self._seen.discard(thing)

    def tell(self, kernel: ProbedKernel) -> None:
        if self.is_new(kernel):
            self.report(kernel)


_current: Probing | None = None
_thread = threading.local()
_making = threading.RLock()
#: Each copy's module by its context, since a graph that holds a copy records under every later profiler.
_copies: list[tuple[int, int]] = []
#: Front ends that cannot choose at each launch are told when the choice changes.
listeners: list[Callable[[], None]] = []


def current() -> Probing | None:
    """None while this thread is to launch plain kernels."""
    return None if getattr(_thread, "plain", 0) else _current


def begin(probing: Probing) -> None:
    global _current
    _current = probing
    for context, module in _copies:
        if context == driver.context_id():
            found(probing, module, None)
    _changed()


def end(probing: Probing) -> None:
    global _current
    if _current is probing:
        _current = None
        _changed()


def _changed() -> None:
    for listener in listeners:
        listener()


@contextmanager
def plain() -> Iterator[None]:
    _thread.plain = getattr(_thread, "plain", 0) + 1
    try:
        _changed()
        yield
    finally:
        _thread.plain -= 1
        _changed()


def found(probing: Probing, module: int, owner: object) -> None:
    """Attaches a module that has the probe."""
    if probing.is_new(module):
        try:
            probing.attach(module, owner)
        except Error as error:
            probing.tell(ProbedKernel("a module", f"it could not be attached: {error}"))


class Copies:
    """The copies of one kernel: one for each context, with and without `auto` and `batches`."""

    def __init__(self) -> None:
        self._made: dict[tuple[int, bool, bool], _Made] = {}

    def choose(self, probing: Probing, original: Callable[[], Original], make: Maker) -> Loaded | None:
        """The copy to launch, or None for the plain kernel. Raises nothing."""
        key = (driver.context_id(), probing.auto, probing.batches)
        if not key[0]:
            return None
        with _making:
            if key not in self._made:
                if (made := _make(probing, original, make)) is None:
                    return None
                self._made[key] = made
            record, loaded, module = self._made[key]
            if record:
                probing.tell(record)
            if loaded:
                found(probing, module, loaded.launchable)
        return loaded


def _make(probing: Probing, original: Callable[[], Original], make: Maker) -> _Made | None:
    """None if the kernel is not chosen."""
    name = "a kernel"
    try:
        with driver.during_capture():
            name, function, threads, shared_bytes = original()
            if not probing.is_chosen(name.partition("<")[0]):
                return None
            before = driver.build_of(function, threads, shared_bytes)
            loaded = make(Request(probing.auto, registers=before.registers, threads=threads, blocks=before.blocks))
            if loaded is None:
                return _Made()
            driver.take_attributes(loaded.function, function)
            if driver.attribute(loaded.function, driver.MOST_THREADS) < threads:
                raise RefusedError("with probes its block would need more registers than an SM has")
            after, module = driver.build_of(loaded.function, threads, shared_bytes), driver.module_of(loaded.function)
            _copies.append((driver.context_id(), module))
            return _Made(ProbedKernel(name, "", before, after), loaded, module)
    except RefusedError as error:
        reason = str(error)
    except Exception as error:  # Whatever a front end or its compiler raises, the program's kernel must still run.
        reason = f"its copy could not be made: {_gist(error)}"
    return _Made(ProbedKernel(name, reason))


def _gist(error: Exception) -> str:
    lines = str(error).splitlines() or [type(error).__name__]
    return next((line for line in lines if line.startswith("ptxas") and ("error" in line or "fatal" in line)), lines[0])


def say(kernel: ProbedKernel) -> None:
    """It is no warning, since a filter could turn that into an error inside the program's launch."""
    if kernel.reason not in ("", NO_PTX):
        print(f"cutictoc: {kernel}", file=sys.stderr)
