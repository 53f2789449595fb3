"""Records, reads, summarises and draws the captures of the cutictoc profiler.

The code is in layers, and each imports only the layers before it: `_native` (built from tools/bindings), `_base`,
`_data`, `_recording`, `_analysis`, `_views`, `_command`. This file names what is public.
"""

import importlib as _importlib
import typing as _typing

from cutictoc._base.errors import CaptureWarning, CudaError, Error, FormatError, UsageError

__version__ = "0.1.0"

__all__ = ["Capture", "CaptureWarning", "CudaError", "Error", "FormatError", "Profiler", "UsageError"]
__all__ += ["check", "diff", "export", "get_include", "load", "merge", "overlay", "plot", "report", "summary", "trace"]
__all__ += ["explain", "view"]

if _typing.TYPE_CHECKING:
    from cutictoc._analysis.check import check
    from cutictoc._analysis.diff import diff
    from cutictoc._analysis.explain import explain
    from cutictoc._analysis.report import report
    from cutictoc._data.capture import Capture
    from cutictoc._data.load import load
    from cutictoc._data.ranks.merge import merge
    from cutictoc._data.summary import summary
    from cutictoc._recording.include import get_include
    from cutictoc._recording.profiler import Profiler
    from cutictoc._views.export import export
    from cutictoc._views.overlay import overlay
    from cutictoc._views.plot import plot
    from cutictoc._views.trace import trace
    from cutictoc._views.view import view
else:
    _MODULE_OF = {
        "Capture": "_data.capture",
        "load": "_data.load",
        "merge": "_data.ranks.merge",
        "summary": "_data.summary",
        "Profiler": "_recording.profiler",
        "get_include": "_recording.include",
        "check": "_analysis.check",
        "diff": "_analysis.diff",
        "explain": "_analysis.explain",
        "report": "_analysis.report",
        "export": "_views.export",
        "overlay": "_views.overlay",
        "plot": "_views.plot",
        "trace": "_views.trace",
        "view": "_views.view",
    }

    def __getattr__(name: str) -> object:
        """Imports on first use, so that `import cutictoc` and `--help` do not wait for pyarrow and Matplotlib."""
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_importlib.import_module(f".{_MODULE_OF[name]}", __name__), name)

    def __dir__() -> list[str]:
        return sorted(__all__)
