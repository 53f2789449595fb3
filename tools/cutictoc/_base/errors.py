"""What the package raises and warns of. Failed file operations raise OSError."""

from collections.abc import Collection


class Error(Exception):
    """The base of this package's errors. The text is one line that names the cause."""


class FormatError(Error):
    """Data that is not a capture, or not one that this version can read."""


class UsageError(Error, ValueError):
    """A call that cannot be right as written: an unknown name, a filter that matches nothing."""


class NoMatchError(UsageError):
    """A filter that leaves no sample."""


class CudaError(Error):
    """A failed CUDA call or launch. `code` is the `cudaError_t`."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message, code)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[0])


class CaptureWarning(UserWarning):
    """A capture could be used, but a part of it is missing or was given twice."""


def require_one_of(what: str, given: object, known: Collection[str]) -> None:
    if given not in known:
        raise UsageError(f"unknown {what} {given!r}; choose from {', '.join(known)}")
