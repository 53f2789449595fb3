"""The few calls of the CUDA driver that loading and comparing copies needs. Handles are integers."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from functools import cache

from cutictoc._base.errors import CudaError

from .kernels import Build

MOST_THREADS, _LOCAL_BYTES, _REGISTERS, MOST_SHARED_BYTES = 0, 3, 4, 8
#: The attributes that a program can set: dynamic shared memory, the carve-out, and five of clusters.
_SETTABLE = (MOST_SHARED_BYTES, 9, 11, 12, 13, 14, 15)
_ERROR_LOG, _ERROR_LOG_BYTES = 5, 6
_RELAXED_CAPTURE = 2


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def call(name: str, *arguments: object, log: "ctypes.Array[ctypes.c_char] | None" = None) -> None:
    if status := getattr(_library(), name)(*arguments):
        text = c_char_p()
        _library().cuGetErrorString(status, byref(text))
        detail = (log.value if log else b"") or text.value or b""
        raise CudaError(f"{name} failed: {detail.decode(errors='replace').strip()}", status)


def handle_from(name: str, *arguments: object, log: "ctypes.Array[ctypes.c_char] | None" = None) -> int:
    """Calls a function whose first parameter takes its result."""
    result = c_void_p()
    call(name, byref(result), *arguments, log=log)
    return result.value or 0


def context_id() -> int:
    """Zero if the thread has no context. Unlike a handle, an id is never used again."""
    found = c_uint64()
    return 0 if _library().cuCtxGetId(None, byref(found)) else found.value


def attribute(function: int, which: int) -> int:
    value = c_int()
    call("cuFuncGetAttribute", byref(value), which, c_void_p(function))
    return value.value


def local_bytes(function: int) -> int:
    return attribute(function, _LOCAL_BYTES)


def take_attributes(function: int, original: int) -> None:
    for which in _SETTABLE:
        if (value := attribute(original, which)) != attribute(function, which):
            call("cuFuncSetAttribute", c_void_p(function), which, value)


def build_of(function: int, threads: int, shared_bytes: int) -> Build:
    blocks = c_int()
    arguments = (byref(blocks), c_void_p(function), threads, c_size_t(shared_bytes))
    _library().cuOccupancyMaxActiveBlocksPerMultiprocessor(*arguments)
    return Build(attribute(function, _REGISTERS), local_bytes(function), blocks.value)


def variable_address(module: int, name: str) -> int:
    """Zero if the module has no such variable."""
    address = c_uint64()
    failed = _library().cuModuleGetGlobal_v2(byref(address), byref(c_size_t()), c_void_p(module), name.encode())
    return 0 if failed else address.value


def has_probe(module: int) -> bool:
    return variable_address(module, "cutictoc_anchor") != 0


def function_of(kernel: int) -> int:
    """`kernel` is a CUfunction or a CUkernel."""
    is_function = _library().cuFuncGetModule(byref(c_void_p()), c_void_p(kernel)) == 0
    return kernel if is_function else handle_from("cuKernelGetFunction", c_void_p(kernel))


def module_of(kernel: int) -> int:
    return handle_from("cuFuncGetModule", c_void_p(function_of(kernel)))


def module_of_library(library: int) -> int:
    return handle_from("cuLibraryGetModule", c_void_p(library))


def symbol_of(function: int) -> str:
    return ctypes.string_at(handle_from("cuFuncGetName", c_void_p(function))).decode(errors="replace")


@contextmanager
def during_capture() -> Iterator[None]:
    """Lets the thread load code while a graph is being captured."""
    mode = c_int(_RELAXED_CAPTURE)
    call("cuThreadExchangeStreamCaptureMode", byref(mode))
    try:
        yield
    finally:
        call("cuThreadExchangeStreamCaptureMode", byref(mode))


def readable(ptx: str) -> bytes:
    """A compiler that is newer than the driver states its own version of PTX, though it seldom uses what is new."""
    version = c_int()
    call("cuDriverGetVersion", byref(version))
    major, minor = divmod(version.value // 10, 100)
    newest = (major - 4, minor - (major == 12 and minor > 5))  # CUDA 12.6 brought no new version.

    def lowered(found: re.Match[str]) -> str:
        return ".version {}.{}".format(*min(newest, (int(found[1]), int(found[2]))))

    return re.sub(r"\.version (\d+)\.(\d+)", lowered, ptx, count=1).encode()


def load_function(image: bytes, symbol: str) -> int:
    """`image` is a cubin or PTX. Its module is never unloaded, since a graph may hold the function."""
    log = ctypes.create_string_buffer(1024)
    options = (c_int * 2)(_ERROR_LOG, _ERROR_LOG_BYTES)
    values = (c_void_p * 2)(ctypes.addressof(log), len(log) - 1)
    module = handle_from("cuModuleLoadDataEx", image, 2, options, values, log=log)
    return handle_from("cuModuleGetFunction", c_void_p(module), symbol.encode())
