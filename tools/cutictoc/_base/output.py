"""Output files: their format, and writing one without ever leaving half of it under its name."""

import os
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

from cutictoc import _native

from .errors import UsageError


def format_of(path: str | os.PathLike[str], known: Collection[str]) -> str:
    """The format among `known` that the ending of `path` names."""
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in known:
        raise UsageError(f"{os.fspath(path)}: its ending must be one of {', '.join(f'.{each}' for each in known)}")
    return kind


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends without an error.

    The rule is that of host/io/output_file.hpp, which also saves captures and traces.
    """
    with closing(_native.OutputFile(path)) as output:
        try:
            with open(output.fileno(), "wb", closefd=False) as file:
                yield file
        except OSError as error:
            raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
        output.commit()
