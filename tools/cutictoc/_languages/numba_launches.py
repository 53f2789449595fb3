"""Sends Numba's launches to the copies of its kernels."""

import importlib
import math
import threading
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from cutictoc._ptx.data import KernelName
from cutictoc._ptx.rewrite import Request, copy_with_probes
from cutictoc._ptx.syntax import RefusedError, parse

from . import driver, probing
from .patches import Wrapper, wrap_method
from .probing import Copies, Loaded, Original

_copies: "WeakKeyDictionary[Any, Copies]" = WeakKeyDictionary()
_thread = threading.local()


def install(_: ModuleType) -> None:
    wrap_method(importlib.import_module("numba.cuda.dispatcher")._Kernel, "launch", _launch)
    wrap_method(importlib.import_module("numba.cuda.codegen").CUDACodeLibrary, "get_cufunc", _get_function)


def _get_function(original: Wrapper, library: Any) -> Any:
    """A launch begins by asking for its function."""
    return vars(_thread).pop("chosen", None) or original(library)


def _launch(
    original: Wrapper, kernel: Any, args: Any, griddim: Any, blockdim: Any, stream: Any = 0, sharedmem: int = 0
) -> Any:
    if recording := probing.current():
        library = kernel._codelibrary
        handle = int(library.get_cufunc().handle)
        name = library.name.rpartition(".")[2]
        loaded = _copies.setdefault(library, Copies()).choose(
            recording,
            lambda: Original(name, driver.function_of(handle), math.prod(blockdim), sharedmem or 0),
            lambda request: _load_copy(library, name, request),
        )
        if loaded and math.prod(blockdim) <= driver.attribute(loaded.function, driver.MOST_THREADS):
            _thread.chosen = loaded.launchable
    return original(kernel, args, griddim, blockdim, stream, sharedmem)


def probed_ptx(library: Any, name: str, request: Request, capability: Any = None) -> str | None:
    has_markers = "// cutictoc " in library.get_llvm_str()
    if not (has_markers or request.auto):
        return None
    if library._linking_files or library._setup_functions:
        raise RefusedError("it is linked to other code, whose state a copy would not share")
    ptx = library.get_asm_str(capability)
    if has_markers and "// cutictoc " not in ptx:
        raise RefusedError("the compiler has removed its markers")
    request.name = KernelName(name)
    copy = copy_with_probes(parse(ptx), library._entry_name, request)
    return copy and copy.ptx


def _load_copy(library: Any, name: str, request: Request) -> Loaded | None:
    ptx = probed_ptx(library, name, request)
    if ptx is None:
        return None
    twin = object.__new__(type(library))
    fresh = {"_lto": False, "_cubin_cache": {}, "_linkerinfo_cache": {}, "_cufunc_cache": {}}
    vars(twin).update(vars(library), _ptx_cache={library._ensure_cc(None): [ptx]}, **fresh)
    function = twin.get_cufunc()
    return Loaded(driver.function_of(int(function.handle)), function)
