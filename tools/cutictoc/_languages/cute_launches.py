"""Sends the launches of CuTe DSL to the copies of its kernels.

A compiled function launches from machine code, and takes its kernels from a library that it is handed. So the function
is handed the library with probes, or its own, whenever the choice changes.
"""

import ctypes
import importlib
import re
import tempfile
import threading
from ctypes import c_void_p
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from cutictoc._ptx.data import KernelName
from cutictoc._ptx.rewrite import Request, file_with_probes
from cutictoc._ptx.syntax import Module, RefusedError, parse

from . import driver, probing
from .kernels import ProbedKernel
from .patches import Wrapper, wrap_method
from .probing import Copies, Loaded, Original

#: The markers set `has_markers` on it while a function is traced.
tracing = threading.local()
_KEY = "_cutictoc"
_unreachable: list[ProbedKernel] = []


@dataclass
class _Compiled:
    ptx: str
    load_to_device: Any = None
    devices: int = 0
    library_in_use: int | None = None
    copies: Copies = field(default_factory=Copies)


def install(_: ModuleType) -> None:
    executors = importlib.import_module("cutlass.cutlass_dsl.cuda_jit_executor")
    wrap_method(importlib.import_module("cutlass.base_dsl.dsl").BaseDSL, "compile_and_cache", _compile)
    wrap_method(executors.CudaDialectJitCompiledFunction, "to", _load)
    wrap_method(executors.JitExecutor, "run_compiled_program", _run)
    probing.listeners.append(_tell_of_unreachable)


def _tell_of_unreachable() -> None:
    if recording := probing.current():
        for each in _unreachable:
            recording.tell(each)


def _compile(original: Wrapper, dsl: Any, /, *arguments: Any, **named: Any) -> Any:
    """CuTe DSL keeps PTX only on request, and its cache on disk has none."""
    recording = probing.current()
    if not vars(tracing).pop("has_markers", False) and not (recording and recording.auto):
        return original(dsl, *arguments, **named)
    compiler = importlib.import_module("cutlass.base_dsl.compiler")
    options, name = dsl.compile_options, named.get("original_function_name") or arguments[2]
    if options.options[compiler.EnableTVMFFI].value:
        _unreachable.append(ProbedKernel(name, "it is launched through TVM FFI"))
        _tell_of_unreachable()
        return original(dsl, *arguments, **named)
    keep, used_files = options.options[compiler.KeepPTX], dsl.envar.disable_file_caching
    was_kept = keep.value
    with tempfile.TemporaryDirectory(prefix="cutictoc-") as folder:
        if not was_kept:
            keep.value = True
            options._set_artifact_dump_paths(
                keep, folder, "kernels", options.gpu_arch or dsl.envar.arch, "ptx", "full_ptx_path"
            )
        dsl.envar.disable_file_caching = True
        try:
            compiled = original(dsl, *arguments, **named)
        finally:
            keep.value, dsl.envar.disable_file_caching = was_kept, used_files
    compiled.__dict__.setdefault(_KEY, _Compiled(compiled.__ptx__ or ""))
    return compiled


def _load(original: Wrapper, compiled: Any, /, *arguments: Any, **named: Any) -> Any:
    executor = original(compiled, *arguments, **named)
    if (own := vars(compiled).get(_KEY)) and executor.jit_module.cuda_library:
        own.load_to_device, own.devices = compiled._get_cuda_init_and_load()[1], compiled.num_devices
        vars(executor.jit_module)[_KEY] = own
    return executor


def _run(original: Wrapper, executor: Any, arguments: Any) -> Any:
    if own := vars(executor.jit_module).get(_KEY):
        plain = int(executor.jit_module.cuda_library[0])
        recording = probing.current()
        loaded = recording and own.copies.choose(
            recording, lambda: _original(own, plain), lambda request: _load_copy(recording, own, request)
        )
        wanted = loaded.launchable if loaded else plain
        if wanted != (own.library_in_use or plain):
            _hand_over(own, wanted)
    return original(executor, arguments)


def _main_kernel(module: Module) -> str:
    marked = (symbol for symbol, item in module.kernels.items() if "// cutictoc " in item.text)
    return next(marked, next(iter(module.kernels), ""))


def _function_in(library: int, symbol: str) -> int:
    return driver.function_of(driver.handle_from("cuLibraryGetKernel", c_void_p(library), symbol.encode()))


def _original(own: _Compiled, library: int) -> Original:
    symbol = _main_kernel(parse(own.ptx))
    function = _function_in(library, symbol)
    return Original(name_for(symbol).plain, function, driver.attribute(function, driver.MOST_THREADS), 0)


def _load_copy(recording: probing.Probing, own: _Compiled, request: Request) -> Loaded | None:
    module = parse(own.ptx)
    if not request.auto and "// cutictoc " not in own.ptx:
        return None
    text, reasons = file_with_probes(module, request.auto, lambda _: True, name_for)
    main = _main_kernel(module)
    if text is None or reasons[main]:
        raise RefusedError(reasons[main])
    for symbol, reason in reasons.items():
        if reason and (request.auto or "// cutictoc " in module.kernels[symbol].text):
            recording.tell(ProbedKernel(name_for(symbol).plain, reason))
    library = driver.handle_from("cuLibraryLoadData", driver.readable(text), None, None, 0, None, None, 0)
    return Loaded(_function_in(library, main), library)


def name_for(symbol: str) -> KernelName:
    """A symbol is `kernel_cutlass_`, the function's name, and then its arguments."""
    return KernelName(re.split(r"(?<=.)_(?:tensor|ptr|_)", symbol.removeprefix("kernel_cutlass_"))[0])


def _hand_over(own: _Compiled, library: Any) -> None:
    handle, device, status = c_void_p(library), ctypes.c_int32(), ctypes.c_int32()
    pointers: list[Any] = [ctypes.pointer(ctypes.pointer(handle)), ctypes.pointer(device), ctypes.pointer(status)]
    packed = (c_void_p * 3)(*(ctypes.cast(each, c_void_p) for each in pointers))
    for number in range(own.devices):
        device.value = number
        own.load_to_device(packed)
    own.library_in_use = library
