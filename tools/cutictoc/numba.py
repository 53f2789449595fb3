"""Markers for kernels in Numba: `tic("name")`, `toc("name")` and `lap("name")`. docs/languages.md is the manual."""

import typing as _typing

from llvmlite import ir as _ir
from numba.cuda import types as _types
from numba.cuda.extending import intrinsic as _intrinsic

from cutictoc._languages import front_ends as _front_ends
from cutictoc._ptx.syntax import marker_text as _marker_text

__all__ = ["lap", "tic", "toc"]


def _marker(verb: str, doc: str) -> _typing.Any:
    def typed(_context: object, name: _typing.Any) -> _typing.Any:
        if not isinstance(name, _types.StringLiteral):
            return None

        def lower(context: _typing.Any, builder: _typing.Any, *_: object) -> object:
            text = _marker_text(verb, name.literal_value)
            builder.asm(_ir.FunctionType(_ir.VoidType(), []), text, "~{memory}", [], side_effect=True)
            return context.get_dummy_value()

        return _types.none(name), lower

    typed.__name__, typed.__doc__ = verb, doc
    return _intrinsic(typed)


tic = _marker("tic", "Begins a region. The name must be a literal string.")
toc = _marker("toc", "Ends the region that `tic` began under this name.")
lap = _marker("lap", "Ends a region that began at the last `lap`, or at the kernel's start.")

_front_ends.follow_run()
_front_ends.tell_of_unwrapped()
