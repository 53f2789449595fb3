"""Makes the copy of a kernel that Triton has compiled, with the ptxas and the options that Triton used."""

import linecache
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath
from types import FunctionType, SimpleNamespace
from typing import Any

from cutictoc._ptx.data import KernelName
from cutictoc._ptx.rewrite import Request, copy_with_probes
from cutictoc._ptx.syntax import RefusedError, parse

from . import driver
from .probing import Loaded, Probing

#: The constants of each specialisation that has had a name, by the kernel's name and then by its hash.
_named: dict[str, dict[str, tuple[str, Mapping[str, str]]]] = {}


def is_wanted(probing: Probing) -> bool:
    return probing.auto or "cutictoc.triton" in sys.modules


def name_for(symbol: str, key: str, constants: Mapping[str, str]) -> str:
    """A kernel's first specialisation has its name. A later one adds the constants in which it differs."""
    known = _named.setdefault(symbol, {})
    if key not in known:
        first = next(iter(known.values()))[1] if known else constants
        differing = ", ".join(f"{name}={value}" for name, value in constants.items() if first.get(name) != value)
        name = f"{symbol}<{differing}>" if differing else symbol
        if any(name == other for other, _ in known.values()):
            name = f"{symbol}<{differing}{', ' * bool(differing)}#{len(known) + 1}>"
        known[key] = name, constants
    return known[key][0]


def probed_ptx(ptx: str, name: str, function: Any, request: Request) -> str | None:
    """`function` is the kernel's JITFunction, or None. Returns None if the kernel has no regions."""
    code = getattr(getattr(function, "fn", None), "__code__", None)

    def locate(number: int, path: str) -> str:
        """Triton's cache can hold the kernel from a copy of its file, or from a notebook's earlier session."""
        if number == 1 and code:
            return str(code.co_filename)
        alike = [each for each in list(linecache.cache) if PurePath(each).name == PurePath(path).name]
        return alike[0] if len(alike) == 1 else path

    module = parse(ptx, locate)
    symbol = name.partition("<")[0]
    request.name = KernelName(symbol, "" if name == symbol else name)
    if code and (request.auto or "region" in function.src):
        first = function.starting_line_number - 1
        now = (request.sources.text(code.co_filename) or "").split("\n")[first : first + len(function.raw_src)]
        is_current = now == [line.removesuffix("\n") for line in function.raw_src]
        if not is_current and "region(" in function.src:
            raise RefusedError(f"{code.co_filename} has changed since it was imported")
    copy = copy_with_probes(module, symbol, request)
    if copy is None and code and "region(" in function.src:
        lacking = "its line table is switched off" if not module.files else "none of its regions holds an instruction"
        raise RefusedError(lacking)
    return copy and copy.ptx


def assemble(ptx: str, metadata: Mapping[str, Any]) -> bytes:
    from triton.backends.compiler import GPUTarget
    from triton.compiler.compiler import make_backend

    target = GPUTarget(**metadata["target"]) if isinstance(metadata["target"], dict) else metadata["target"]
    backend = make_backend(target)
    # If ptxas fails, Triton prints all the PTX.
    loud = type(backend).make_cubin
    quiet = FunctionType(loud.__code__, loud.__globals__ | {"print": lambda *_, **__: None}, closure=loud.__closure__)
    capability = int(str(metadata["arch"]).removeprefix("sm"))
    return bytes(quiet(backend, ptx, dict(metadata), SimpleNamespace(**metadata), capability))


def load_copy(
    ptx: str, name: str, function: Any, metadata: Mapping[str, Any], request: Request, batches: bool
) -> Loaded | None:
    """Recording a batch takes about 30 registers. Where that spills more than single passes do, those are cheaper."""

    def load(text: str) -> int:
        return driver.load_function(assemble(text, metadata), name.partition("<")[0])

    probed = probed_ptx(ptx, name, function, replace(request, batches=batches))
    if probed is None:
        return None
    handle = load(probed)
    single = probed_ptx(ptx, name, function, request) if batches and driver.local_bytes(handle) else None
    if single and single != probed:
        handle = min(handle, load(single), key=driver.local_bytes)
    return Loaded(handle, handle)
