"""The names of kernels in C++ programs."""

import ctypes
from functools import cache

from .data import KernelName


@cache
def _runtime() -> ctypes.CDLL:
    return ctypes.CDLL("libstdc++.so.6")


def name_of(symbol: str) -> KernelName:
    """A symbol that is not mangled is its own name."""
    if not symbol.startswith("_Z"):
        return KernelName(symbol)
    demangle = _runtime()["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    address = demangle(symbol.encode(errors="replace"), None, None, None)
    if not address:
        return KernelName(symbol)
    full = ctypes.string_at(address).decode(errors="replace")
    _runtime().free(ctypes.c_void_p(address))
    depth, outside = 0, ""
    for character in full:
        depth += character in "(<["
        outside += character if depth == 0 else ""
        depth -= character in ")>]"
    return KernelName((outside.split() or [symbol])[-1].rpartition("::")[2], full)
