"""Records, reads, summarises and draws the captures of the cutictoc profiler."""

import importlib as _importlib
import typing as _typing

from ._errors import CaptureWarning, CudaError, Error, FormatError, UsageError

__version__ = "0.1.0"

__all__ = ["Capture", "CaptureWarning", "CudaError", "Error", "FormatError", "Profiler", "UsageError"]
__all__ += ["check", "diff", "export", "get_include", "load", "merge", "overlay", "plot", "report", "summary", "trace"]

if _typing.TYPE_CHECKING:
    from ._capture import Capture
    from ._check import check
    from ._diff import diff
    from ._export import export
    from ._include import get_include
    from ._load import load
    from ._overlay import overlay
    from ._plot import plot
    from ._profiler import Profiler
    from ._ranks.merge import merge
    from ._report import report
    from ._summary import summary
    from ._trace import trace
else:
    #: Any other name is in the module that is named after it.
    _MODULE_OF = {"get_include": "_include", "merge": "_ranks.merge"}

    def __getattr__(name: str) -> object:
        """Imports on first use, so that `import cutictoc` and `--help` do not wait for pyarrow and Matplotlib."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_importlib.import_module(f".{_MODULE_OF.get(name, '_' + name.lower())}", __name__), name)

    def __dir__() -> list[str]:
        return sorted(__all__)
