"""Regions for kernels in Triton and Gluon: `with cutictoc.triton.region("name"):`. docs/languages.md is the manual."""

import typing as _typing

from cutictoc._languages import front_ends as _front_ends
from cutictoc._languages.inductor import keep_regions as _keep_regions
from cutictoc._languages.patches import when_imported as _when_imported

__all__ = ["region"]


class region:
    """Times the instructions that the lines of its `with` block become, while a profiler is open.

    It adds nothing to the kernel. The profiler finds the block in the source, so write the name as a literal string.
    """

    __triton_builtin__ = True

    def __init__(self, name: str, _semantic: _typing.Any = None) -> None:
        pass

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        pass


_when_imported("torch._inductor.codegen.wrapper", _keep_regions)
_front_ends.follow_run()
_front_ends.tell_of_unwrapped()
