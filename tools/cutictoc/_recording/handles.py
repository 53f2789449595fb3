"""The CUDA handles inside other packages' objects. None of those packages is ever imported here."""

import ctypes
import sys
from typing import Any, Literal, NamedTuple

from cutictoc._base.errors import UsageError, require_one_of

CodeKind = Literal["module", "library"]


class Code(NamedTuple):
    kind: CodeKind
    handle: int


def stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        version, handle = stream.__cuda_stream__()
        if version != 0:
            raise UsageError(f"the stream has version {version} of __cuda_stream__, and only version 0 is known")
        return int(handle)
    if hasattr(stream, "cuda_stream"):  # Releases of PyTorch that lack __cuda_stream__.
        return int(stream.cuda_stream)
    if _is(stream, "cupy", "Stream", "ExternalStream"):  # Releases of CuPy that lack it.
        return int(stream.ptr)
    if _is(stream, "cuda", "CUstream", "cudaStream_t"):
        return int(stream)
    return _raw(stream, "a stream: one of PyTorch or CuPy, anything with __cuda_stream__, or a raw handle")


def current_stream() -> int:
    """The stream that PyTorch or CuPy would launch in now. In `torch.cuda.graph`, any other breaks the graph."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    chosen = set()
    if torch is not None and torch.cuda.is_initialized():
        chosen.add(stream_handle(torch.cuda.current_stream()))
    if cupy is not None:
        chosen.add(stream_handle(cupy.cuda.get_current_stream()))
    chosen.discard(0)
    if len(chosen) > 1:
        raise UsageError("PyTorch and CuPy have different current streams; say which one with the argument `stream`")
    return chosen.pop() if chosen else 0


def loaded_code(code: Any, kind: CodeKind | None) -> tuple[Code, object]:
    """Returns the handle, and the object that keeps the code loaded. CuPy compiles the code now if it has not yet."""
    if kind is not None:
        require_one_of("kind", kind, ("module", "library"))
    if _is(code, "cupy", "RawKernel"):
        code = code.kernel
    if _is(code, "cupy", "RawModule", "Function"):
        code = code.module
    if _is(code, "cupy", "Module"):
        return Code("module", code.ptr), code
    if _is(code, "cuda", "ObjectCode"):
        return Code("library", int(code.handle)), code
    if _is(code, "cuda", "CUmodule"):
        return Code("module", int(code)), code
    if _is(code, "cuda", "CUlibrary", "cudaLibrary_t"):
        return Code("library", int(code)), code
    handle = _raw(
        code,
        "loaded code: a RawKernel or RawModule of CuPy, an ObjectCode, CUmodule or CUlibrary of cuda-python, "
        "or a raw handle",
    )
    if kind is None:
        raise UsageError("a raw handle needs kind='module' for a CUmodule, or kind='library' for a CUlibrary")
    if handle == 0:
        raise UsageError(f"the {kind}'s handle is null")
    return Code(kind, handle), code


def _is(value: object, package: str, *names: str) -> bool:
    return any(base.__name__ in names and base.__module__.split(".")[0] == package for base in type(value).__mro__)


def _raw(value: object, wanted: str) -> int:
    if isinstance(value, ctypes.c_void_p):
        return value.value or 0
    if not isinstance(value, int) or isinstance(value, bool):
        raise TypeError(f"a {type(value).__name__} is not {wanted}")
    if not 0 <= value < 2**64:
        raise UsageError(f"{value} cannot be a handle")
    return value
