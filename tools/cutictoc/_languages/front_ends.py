"""The front ends that get wrappers, and the versions of each whose inner workings those were written for."""

import importlib
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from cutictoc._base.errors import UsageError

from . import probing
from .kernels import ProbedKernel
from .patches import when_imported


class FrontEnd(NamedTuple):
    title: str
    #: The module that is wrapped once it has been imported, and the package whose `__version__` counts.
    trigger: str
    package: str
    oldest: tuple[int, int]
    newest: tuple[int, int]
    #: The module of this folder whose `install` takes the trigger.
    adapter: str
    #: The public module whose regions need the wrappers.
    regions: str = ""


FRONT_ENDS = (
    FrontEnd("Triton", "triton", "triton", (3, 5), (3, 9), "triton_launches", "cutictoc.triton"),
    FrontEnd(
        "PyTorch", "torch._inductor.runtime.triton_heuristics", "torch", (2, 11), (2, 11), "inductor", "cutictoc.triton"
    ),
    FrontEnd("CuPy", "cupy", "cupy", (14, 0), (14, 99), "cupy_code"),
    FrontEnd("cuda-python", "cuda.bindings.driver", "cuda.bindings", (12, 0), (13, 99), "cuda_python"),
    FrontEnd("cuda.core", "cuda.core", "cuda.core", (0, 5), (1, 99), "cuda_python"),
    FrontEnd("numba-cuda", "numba.cuda", "numba_cuda", (0, 30), (0, 30), "numba_launches", "cutictoc.numba"),
    FrontEnd("CuTe DSL", "cutlass.cute", "cutlass", (4, 9), (4, 9), "cute_launches", "cutictoc.cute"),
)

#: Why the kernels of a front end that is in use can get no probes.
_unwrapped: dict[FrontEnd, str] = {}


@cache
def install() -> None:
    probing.listeners.append(tell_of_unwrapped)
    for each in FRONT_ENDS:
        when_imported(each.trigger, partial(_install, each))


def _install(front_end: FrontEnd, module: ModuleType) -> None:
    version = str(getattr(sys.modules.get(front_end.package), "__version__", "(of no known version)"))
    if front_end.oldest <= tuple(map(int, re.findall(r"\d+", version)[:2])) <= front_end.newest:
        try:
            importlib.import_module(f"{__package__}.{front_end.adapter}").install(module)
        except (AttributeError, ImportError) as error:
            _unwrapped[front_end] = f"this {front_end.title} {version} differs from the released one: {error}"
    else:
        _unwrapped[front_end] = f"cutictoc does not know {front_end.title} {version}"
    tell_of_unwrapped()


def tell_of_unwrapped() -> None:
    recording = probing.current()
    for front_end, reason in list(_unwrapped.items()):
        if recording and (recording.auto or front_end.regions in sys.modules):
            recording.tell(ProbedKernel(f"each kernel of {front_end.title}", reason))


@cache
def follow_run() -> None:
    """Under `cutictoc run`, gives kernels their probes. The preloaded library attaches them as they are launched.

    tools/run/settings.hpp describes the environment and the journal.
    """
    folder = os.environ.get("CUTICTOC_RUN_FOLDER")
    if not folder or probing.current():
        return
    pattern = os.environ.get("CUTICTOC_RUN_KERNEL", "")

    def report(kernel: ProbedKernel) -> None:
        with suppress(OSError), open(os.open(Path(folder, "journal"), os.O_WRONLY | os.O_APPEND), "wb", 0) as journal:
            journal.write(f"kernel {os.getpid()} {kernel.to_json()}\0".encode())

    auto = os.environ.get("CUTICTOC_RUN_AUTO") == "1"
    batches = not os.environ.get("CUTICTOC_RUN_WATCHDOG") and os.environ.get("CUTICTOC_RUN_HOST_RINGS") != "1"
    install()
    probing.begin(probing.Probing(auto, chooser(pattern), lambda *_: None, lambda _: None, report, batches))


def chooser(pattern: str) -> Callable[[str], bool]:
    """Whether a kernel's plain name has a match."""
    try:
        search = re.compile(pattern).search
    except re.error as error:
        raise UsageError(f"the kernel's pattern {pattern!r} is no regular expression: {error}") from None
    return lambda name: search(name) is not None
