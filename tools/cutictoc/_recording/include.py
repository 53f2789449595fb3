"""Where the C++ headers are."""

from pathlib import Path

from cutictoc._base.errors import Error


def get_include() -> str:
    """The folder to put on a compiler's include path, for `#include <cutictoc/cutictoc.cuh>`."""
    package = Path(__file__).resolve().parents[1]
    for folder in (package / "include", package.parent.parent / "include"):  # Installed, or in a checkout.
        if (folder / "cutictoc" / "cutictoc.cuh").is_file():
            return str(folder)
    raise Error(f"the headers are missing from {package / 'include'}; install cutictoc again")
