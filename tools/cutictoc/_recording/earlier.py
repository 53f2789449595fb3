"""Keeps the captures of an earlier run from passing for those of this one."""

import fcntl
import glob
import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_INFIXES = r"(\.rank\d+|\.pid\d+(-\d+|@[^/]+)?|\.hang)*"


def _family(output: Path) -> re.Pattern[str]:
    """Matches the names that the processes of a run make of `output`."""
    stem = r"\d+".join(map(re.escape, str(output.with_suffix("")).split("{rank}")))
    return re.compile(stem + _INFIXES + re.escape(output.suffix) + r"(?<!\.old)")


def _version(path: Path) -> tuple[int, int]:
    found = path.stat()
    return found.st_ino, found.st_mtime_ns


class EarlierFiles:
    """The files that bear a run's names before it starts."""

    def __init__(self, output: Path) -> None:
        self._output = output.absolute()
        self._versions: dict[Path, tuple[int, int]] = {}
        names = glob.glob(glob.escape(str(self._output.with_suffix(""))).replace("{rank}", "*") + "*")
        for path in map(Path, filter(_family(self._output).fullmatch, names)):
            with suppress(OSError):
                if path.is_file():
                    self._versions[path] = _version(path)

    def set_aside(self, written: Collection[Path], of_rank: Path | None) -> list[Path]:
        """Adds .old to the name of each file that nobody has written since, and returns their earlier names.

        A command that is one rank of a job gives that rank's file, and leaves those of the other ranks to them.
        """
        own = _family(of_rank or self._output)
        moved = []
        for path, version in sorted(self._versions.items()):
            if path in written or not (path == self._output or own.fullmatch(str(path))):
                continue
            # Another rank may have moved the file, or a stream that has been idle may hold it.
            with suppress(FileNotFoundError, BlockingIOError):
                if _version(path) == version:
                    _require_unlocked(path)
                    os.replace(path, f"{path}.old")
                    moved.append(path)
        return moved


def _require_unlocked(path: Path) -> None:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        raise
    except OSError:  # Some file systems have no locks.
        pass
