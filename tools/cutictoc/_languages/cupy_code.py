"""Attaches CuPy's instrumented modules, and under `auto` points its functions at their copies.

CuPy launches from compiled code, so a function's handle is switched whenever a profiler opens or closes. CuPy keeps no
PTX, so its source is compiled once more.
"""

import gc
import sys
import threading
import zlib
from dataclasses import dataclass, field
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

from cutictoc._ptx.names import name_of
from cutictoc._ptx.rewrite import Request, copy_with_probes
from cutictoc._ptx.sources import Sources, read_file
from cutictoc._ptx.syntax import Module, RefusedError, parse

from . import driver, probing
from .kernels import NO_PTX
from .patches import Wrapper, wrap_method
from .probing import Copies, Loaded, Original


class _Recipe(NamedTuple):
    source: str
    options: tuple[str, ...]
    name_expressions: tuple[str, ...] | None


class _RecipeTakenError(Exception):
    """Ends a compile that was begun only to learn its arguments."""


@dataclass(eq=False)
class _Function:
    held: Any
    original: int
    context: int
    #: A recipe, a RawKernel that can tell one, or None.
    origin: Any
    copies: Copies = field(default_factory=Copies)


_functions: list[_Function] = []
_probed_modules: dict[int, tuple[int, Any]] = {}
_thread = threading.local()


def install(cupy: ModuleType) -> None:
    wrap_method(cupy.cuda.compiler, "_compile_module_with_cache", _compile)
    wrap_method(cupy._core.raw, "_get_raw_module", _load_raw)
    everything = gc.get_objects()
    raw = [each for each in everything if type(each) is cupy.RawKernel]
    for held in [each for each in everything if type(each) is cupy.cuda.function.Function]:
        symbol = driver.symbol_of(held.ptr)
        origin = next((each for each in raw if each.name == symbol and each.kernel is held), None)
        if not _note_module(held.module) and origin is not None:
            _functions.append(_Function(held, held.ptr, driver.context_id(), origin))
    probing.listeners.append(_switch_all)
    _switch_all()


def _note_module(module: Any) -> bool:
    """Returns whether the module has the probe."""
    if module.ptr not in _probed_modules and driver.has_probe(module.ptr):
        _probed_modules[module.ptr] = driver.context_id(), module
    if module.ptr in _probed_modules and (recording := probing.current()):
        probing.found(recording, module.ptr, module)
    return module.ptr in _probed_modules


def _load_raw(original: Wrapper, /, *arguments: Any, **named: Any) -> Any:
    module = original(*arguments, **named)
    _note_module(module)
    return module


@cache
def _watched_module() -> type:
    class Watched(sys.modules["cupy"].cuda.function.Module):  # type: ignore[misc]
        recipe: _Recipe | None

        def get_function(self, name: str) -> Any:
            held = super().get_function(name)
            _functions.append(_Function(held, held.ptr, driver.context_id(), self.recipe))
            _switch(_functions[-1])
            return held

    return Watched


def _compile(original: Wrapper, source: str, options: tuple[str, ...] = (), **named: Any) -> Any:
    expressions = named.get("name_expressions")
    by_nvrtc = named.get("backend", "nvrtc") == "nvrtc" and not named.get("jitify")
    recipe = _Recipe(source, tuple(options), expressions and tuple(expressions)) if by_nvrtc else None
    if getattr(_thread, "takes_recipe", False):
        raise _RecipeTakenError(recipe)
    module = original(source, options, **named)
    if named.get("to_ltoir") or _note_module(module):
        return module
    watched = _watched_module()()
    watched.recipe, watched.ptr, module.ptr = recipe, module.ptr, 0
    watched._set_mapping(module.mapping)
    return watched


def _switch_all() -> None:
    if not (_functions or _probed_modules):
        return
    context = driver.context_id()
    for own, module in list(_probed_modules.values()):
        if own == context:
            _note_module(module)
    for each in _functions:
        if each.context == context or each.held.ptr != each.original:
            _switch(each)


def _switch(function: _Function) -> None:
    recording, loaded = probing.current(), None

    def original() -> Original:
        name = name_of(driver.symbol_of(function.original)).plain
        return Original(name, function.original, driver.attribute(function.original, driver.MOST_THREADS), 0)

    if recording and recording.auto and function.context == driver.context_id():
        loaded = function.copies.choose(recording, original, lambda request: _load_copy(function, request))
    wanted = loaded.function if loaded else function.original
    if wanted != function.held.ptr:
        driver.take_attributes(wanted, function.held.ptr)
        function.held.ptr = wanted


def _recipe_of(origin: Any) -> _Recipe | None:
    if origin is None or isinstance(origin, _Recipe):
        return origin
    state = origin.__getstate__()
    if state["code"] is None:
        return None
    passed = {name: state[name] for name in ("backend", "translate_cucomplex", "name_expressions")}
    _thread.takes_recipe = True
    try:
        compile_source = sys.modules["cupy"]._core.core.compile_with_cache
        compile_source(
            state["code"], state["options"], prepend_cupy_headers=False, jitify=bool(state["jitify"]), **passed
        )
    except _RecipeTakenError as taken:
        recipe: _Recipe | None = taken.args[0]
        return recipe
    finally:
        _thread.takes_recipe = False
    return None


@cache
def _ptx_of(recipe: _Recipe, architecture: str, file: str) -> Module:
    """With the options that CuPy adds to each compile."""
    compiler = sys.modules["cupy"].cuda.compiler
    options = ("-ftz=true", "--device-as-default-execution-space", f"-arch=compute_{architecture}", "-lineinfo")
    program = compiler._NVRTCProgram(recipe.source, file, name_expressions=recipe.name_expressions)
    ptx, _ = program.compile((*recipe.options, *options))
    return parse(ptx.decode(), lambda _, path: file if path.endswith(file) else path)


def _load_copy(function: _Function, request: Request) -> Loaded | None:
    recipe = _recipe_of(function.origin)
    if recipe is None:
        raise RefusedError(NO_PTX)
    symbol = driver.symbol_of(function.original)
    file = f"cupy_{zlib.crc32(recipe.source.encode()):08x}.cu"
    module = _ptx_of(recipe, sys.modules["cupy"].cuda.compiler._get_arch(), file)
    request.sources = Sources(lambda path: recipe.source if path == file else read_file(path))
    request.address_of = lambda name: driver.variable_address(function.held.module.ptr, name)
    copy = copy_with_probes(module, symbol, request)
    if copy is None:
        return None
    if copy.constants:
        raise RefusedError(f"its __constant__ variable {copy.constants[0]} cannot be shared with a copy")
    handle = driver.load_function(driver.readable(copy.ptx), symbol)
    return Loaded(handle, handle)
