"""Output files: their format, and writing one without ever leaving half of it under its name."""

import os
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import UsageError


def format_of(path: str | os.PathLike[str], known: Collection[str]) -> str:
    """The one that the name's ending stands for."""
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in known:
        raise UsageError(f"{os.fspath(path)}: its ending must be one of {', '.join(f'.{each}' for each in known)}")
    return kind


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block ends well. A pipe or a device is written directly."""
    if Path(path).exists() and not Path(path).is_file():
        with open(path, "wb") as file:
            yield file
        return
    target = Path(path).resolve()
    partial = target.with_name(f".cutictoc-{secrets.token_hex(6)}.partial")
    try:
        with open(partial, "xb") as file:
            yield file
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()
