"""Attaches instrumented code that cuda-python launches, and detaches it before cuda-python unloads it."""

from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import Any

from cutictoc._base.errors import Error

from . import driver, probing
from .patches import Wrapper, wrap_function

#: The place and the name of each launch function's kernel.
_LAUNCHES = {"cuLaunchKernel": (0, "f"), "cuLaunchCooperativeKernel": (0, "f"), "cuLaunchKernelEx": (1, "f")}

#: The module of each kernel that has been launched under the current recording, or zero if it has no probe.
_modules: dict[int, int] = {}


def install(module: ModuleType) -> None:
    probing.listeners.append(_modules.clear)
    if module.__name__.startswith("cuda.core"):
        wrap_function(module, "launch", partial(_launch, 2, "kernel"))
        return
    for name, place in _LAUNCHES.items():
        wrap_function(module, name, partial(_launch, *place))
    wrap_function(module, "cuModuleUnload", partial(_unload, False))
    wrap_function(module, "cuLibraryUnload", partial(_unload, True))


def _launch(place: int, name: str, original: Wrapper, /, *arguments: Any, **named: Any) -> Any:
    if recording := probing.current():
        kernel = arguments[place] if place < len(arguments) else named.get(name)
        with suppress(Error, TypeError):  # The launch itself says what is wrong with its kernel.
            handle = int(getattr(kernel, "handle", kernel))  # type: ignore[arg-type]
            if handle not in _modules:
                module = driver.module_of(handle)
                _modules[handle] = module if driver.has_probe(module) else 0
            if _modules[handle]:
                probing.found(recording, _modules[handle], kernel)
    return original(*arguments, **named)


def _unload(is_library: bool, original: Wrapper, /, *arguments: Any, **named: Any) -> Any:
    recording = probing.current()
    if recording and any(_modules.values()):
        with suppress(Error, TypeError, ValueError):
            (code,) = (*arguments, *named.values())
            module = driver.module_of_library(int(code)) if is_library else int(code)
            if module in _modules.values():
                recording.detach(module)
                recording.forget(module)
    _modules.clear()
    return original(*arguments, **named)
