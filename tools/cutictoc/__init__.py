"""Records, reads, summarises and draws the captures of the cutictoc profiler."""

import importlib
from typing import TYPE_CHECKING

from ._errors import CaptureWarning, CudaError, Error, FormatError, UsageError

if TYPE_CHECKING:
    from ._capture import Capture as Capture
    from ._check import check as check
    from ._diff import diff as diff
    from ._export import export as export
    from ._include import get_include as get_include
    from ._info import Info as Info
    from ._load import load as load
    from ._load import summarize as summarize
    from ._overlay import overlay as overlay
    from ._plot import plot as plot
    from ._profiler import Profiler as Profiler
    from ._ranks.merge import merge as merge
    from ._report import report as report
    from ._trace import trace as trace

__version__ = "0.1.0"

# Imported on first use, so that `import cutictoc` and `--help` do not wait for pyarrow and Matplotlib.
_MODULE_OF = {
    "Capture": "_capture",
    "Info": "_info",
    "Profiler": "_profiler",
    "check": "_check",
    "diff": "_diff",
    "export": "_export",
    "get_include": "_include",
    "load": "_load",
    "merge": "_ranks.merge",
    "overlay": "_overlay",
    "plot": "_plot",
    "report": "_report",
    "summarize": "_load",
    "trace": "_trace",
}

__all__ = ["CaptureWarning", "CudaError", "Error", "FormatError", "UsageError"]
__all__ += _MODULE_OF


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
