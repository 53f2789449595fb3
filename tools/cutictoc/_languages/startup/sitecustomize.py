"""`cutictoc run --auto` puts this folder on PYTHONPATH, so that a program's Python gives its kernels probes.

That Python may have no cutictoc of its own, and may have another sitecustomize, which still runs.
"""

import importlib
import importlib.util
import os
import sys


def _start() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [each for each in sys.path if os.path.abspath(each) != folder]
    this = sys.modules.pop(__name__)
    try:
        if importlib.util.find_spec(__name__):
            importlib.import_module(__name__)
    finally:
        sys.modules.setdefault(__name__, this)
    if sys.version_info < (3, 10):  # noqa: UP036
        return
    if not importlib.util.find_spec("cutictoc"):
        package = os.path.join(os.path.dirname(os.path.dirname(folder)), "__init__.py")
        spec = importlib.util.spec_from_file_location("cutictoc", package)
        assert spec
        assert spec.loader
        sys.modules["cutictoc"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["cutictoc"])
    importlib.import_module("cutictoc._languages.front_ends").follow_run()


_start()
