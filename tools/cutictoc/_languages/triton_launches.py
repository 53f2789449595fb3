"""Sends the launches of Triton and Gluon to the copies of their kernels. Autotuning times the plain kernels."""

import gc
import importlib
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from . import probing, triton_copies
from .patches import Wrapper, wrap_method
from .probing import Copies, Original

#: Each CompiledKernel by its CUfunction, which is all that a launcher is told.
_kernels: "WeakValueDictionary[int, Any]" = WeakValueDictionary()
_copies: "WeakKeyDictionary[Any, Copies]" = WeakKeyDictionary()


def install(_: ModuleType) -> None:
    compiled = importlib.import_module("triton.compiler.compiler").CompiledKernel
    launcher = importlib.import_module("triton.backends.nvidia.driver").CudaLauncher
    wrap_method(importlib.import_module("triton.runtime.autotuner").Autotuner, "_bench", plainly)
    wrap_method(compiled, "_init_handles", _load)
    wrap_method(launcher, "__call__", _launch)
    for each in gc.get_objects():
        if type(each) is compiled and getattr(each, "function", None):
            _kernels[each.function] = each


def plainly(original: Wrapper, /, *arguments: Any, **named: Any) -> Any:
    with probing.plain():
        return original(*arguments, **named)


def _load(original: Wrapper, kernel: Any) -> None:
    original(kernel)
    _kernels[kernel.function] = kernel


def _launch(original: Wrapper, launcher: Any, x: int, y: int, z: int, stream: int, function: int, *rest: Any) -> Any:
    recording = probing.current()
    if recording and triton_copies.is_wanted(recording) and (kernel := _kernels.get(function)):
        function = _choose(recording, kernel) or function
    return original(launcher, x, y, z, stream, function, *rest)


def _choose(recording: probing.Probing, kernel: Any) -> int | None:
    metadata, function = kernel.metadata, getattr(kernel.src, "fn", None)

    def name() -> str:
        constants = {function.arg_names[at[0]]: value for at, value in kernel.src.constants.items()} if function else {}
        constants |= {"num_warps": metadata.num_warps, "num_stages": metadata.num_stages}
        shown = {key: str(getattr(value, "__name__", value)) for key, value in constants.items()}
        return triton_copies.name_for(kernel.name, kernel.hash, shown)

    loaded = _copies.setdefault(kernel, Copies()).choose(
        recording,
        lambda: Original(name(), kernel.function, 32 * metadata.num_warps, metadata.shared),
        lambda request: triton_copies.load_copy(
            kernel.asm["ptx"], name(), function, metadata._asdict(), request, recording.batches
        ),
    )
    return loaded and loaded.function
