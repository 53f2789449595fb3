"""Puts wrappers into other packages, now or when they are imported."""

import functools
import importlib.abc
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Wrapper = Callable[..., Any]


def wrap_method(owner: Any, name: str, wrapper: Wrapper) -> None:
    """From now on a call goes to `wrapper`, with the original as its first argument."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*arguments: Any, **named: Any) -> Any:
        return wrapper(original, *arguments, **named)

    setattr(owner, name, wrapped)


def wrap_function(module: ModuleType, name: str, wrapper: Wrapper) -> None:
    """The same, also in each module that has imported the function by its name."""
    original = getattr(module, name)
    wrap_method(module, name, wrapper)
    for other in list(sys.modules.values()):
        if isinstance(other, ModuleType) and object.__getattribute__(other, "__dict__").get(name) is original:
            setattr(other, name, getattr(module, name))


class _Watcher(importlib.abc.MetaPathFinder):
    def __init__(self) -> None:
        self.waiting: dict[str, list[Callable[[ModuleType], None]]] = {}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self.waiting:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec, self.waiting)
        return spec


class _Loader(importlib.abc.Loader):
    """Stands in for a module's loader only until the module runs."""

    def __init__(self, spec: ModuleSpec, waiting: dict[str, list[Callable[[ModuleType], None]]]) -> None:
        self._spec, self._waiting = spec, waiting
        self._real: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        made: ModuleType | None = self._real.create_module(spec)
        return made

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._real
        self._real.exec_module(module)
        for act in self._waiting.pop(self._spec.name, ()):
            act(module)


_watcher = _Watcher()


def when_imported(name: str, act: Callable[[ModuleType], None]) -> None:
    if name in sys.modules:
        act(sys.modules[name])
        return
    _watcher.waiting.setdefault(name, []).append(act)
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)
