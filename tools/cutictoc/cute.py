"""Markers for kernels in CuTe DSL: `tic("name")`, `toc("name")` and `lap("name")`. docs/languages.md is the manual."""

import typing as _typing

from cutlass._mlir.dialects import llvm as _llvm
from cutlass.cutlass_dsl import dsl_user_op as _dsl_user_op

from cutictoc._languages import cute_launches as _launches
from cutictoc._languages import front_ends as _front_ends
from cutictoc._ptx.syntax import marker_text as _marker_text

__all__ = ["lap", "tic", "toc"]


def _marker(verb: str, doc: str) -> _typing.Any:
    def emit(name: str, *, loc: object = None, ip: object = None) -> None:
        _launches.tracing.has_markers = True
        _llvm.inline_asm(None, [], _marker_text(verb, name), "~{memory}", has_side_effects=True, loc=loc, ip=ip)

    emit.__name__, emit.__doc__ = verb, doc
    return _dsl_user_op(emit)


tic = _marker("tic", "Begins a region.")
toc = _marker("toc", "Ends the region that `tic` began under this name.")
lap = _marker("lap", "Ends a region that began at the last `lap`, or at the kernel's start.")

_front_ends.install()  # A function may be compiled before any profiler opens.
_front_ends.follow_run()
_front_ends.tell_of_unwrapped()
