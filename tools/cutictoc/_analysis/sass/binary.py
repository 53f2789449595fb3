"""The cubins of a binary and the code of their functions, through cuobjdump and nvdisasm."""

import os
import re
import shutil
import struct
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cutictoc._base.errors import Error, FormatError
from cutictoc._base.site import SIGNATURE
from cutictoc._data.info import Binary

from .sites import Site, SiteTable, read_sites

_SECTION = re.compile(r"^\s*\.section\s+([^,\s]+).*$", re.MULTILINE)
_USAGE = re.compile(r"Function (\S+):\s+REG:(\d+) STACK:(\d+)")
_EXTRACTED = re.compile(r"ELF file\s+\d+: (.*)")
#: Where an ELF file's tables of segments and of sections start, and for each the size and number of its entries.
_ELF_TABLES = struct.Struct("<32xQQ6xHHHH")


class Function(NamedTuple):
    symbol: str
    name: str
    registers: int
    stack_bytes: int


def _run(tool: str, *arguments: str | Path, cwd: str | None = None, text: str = "") -> str:
    if shutil.which(tool) is None:
        source = "binutils" if tool == "c++filt" else f"the CUDA toolkit, and in conda-forge's cuda-{tool}"
        raise Error(f"{tool} is not on the PATH; it comes with {source}")
    done = subprocess.run([tool, *arguments], input=text, capture_output=True, errors="replace", cwd=cwd, check=False)
    if done.returncode != 0:
        raise FormatError(" ".join((done.stderr or done.stdout or f"{tool} failed").split()))
    return done.stdout


class Cubin:
    """The code of one translation unit for one architecture."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.arch = path.suffixes[-2][1:]
        #: Such as 90 for sm_90 and sm_90a.
        self.capability = int(re.sub(r"\D", "", self.arch))
        self.content = path.read_bytes()
        self.has_sites = SIGNATURE in self.content

    def runs_on(self, capability: int) -> bool:
        return self.capability // 10 == capability // 10 and self.capability <= capability

    @cached_property
    def functions(self) -> list[Function]:
        usage = _USAGE.findall(_run("cuobjdump", "-res-usage", self._path))
        # By default c++filt gives up on a name as long as a CUTLASS kernel's.
        names = _run(
            "c++filt", "--no-recurse-limit", text="".join(f"{symbol}\n" for symbol, _, _ in usage)
        ).splitlines()
        return [
            Function(symbol, name, int(registers), int(stack))
            for (symbol, registers, stack), name in zip(usage, names, strict=True)
        ]

    def code(self, function: Function) -> str:
        return self._sections.get(f".text.{function.symbol}", "")

    @property
    def sites(self) -> dict[str, Site]:
        return self.site_table.sites

    @cached_property
    def site_table(self) -> SiteTable:
        with open(self._path, "rb") as file:
            return read_sites(file)

    @cached_property
    def _sections(self) -> dict[str, str]:
        _, *parts = _SECTION.split(_run("nvdisasm", "--no-dataflow", "--print-line-info-inline", self._path))
        return dict(zip(parts[::2], parts[1::2], strict=True))


def unchanged(binary: Binary) -> Binary:
    """Raises unless the file is still the one that the capture came from."""
    status = os.stat(binary.path)
    if (status.st_size, status.st_mtime_ns) != (binary.bytes, binary.modified_ns):
        raise Error(f"{binary.path} has changed since the capture was made")
    return binary


def _extract_namesakes(binary: Path, name: str) -> None:
    """With -lineinfo, cuobjdump names a cubin after its source, so cubins overwrite those of sources with their name.

    Here that name leads to a pipe, from which the cubins come one after another.
    """
    path = binary.with_name(name)
    path.unlink()
    path.symlink_to("/dev/stderr")
    command = ["cuobjdump", "-xelf", "all", binary.name]
    joined = subprocess.run(command, cwd=binary.parent, capture_output=True, check=True).stderr
    path.unlink()
    end = 0
    while (start := joined.find(b"\x7fELF", end)) >= 0:
        segments, sections, *sizes = _ELF_TABLES.unpack_from(joined, start)
        end = start + max(segments + sizes[0] * sizes[1], sections + sizes[2] * sizes[3])
        # The name must not be one that a later extraction writes to.
        path.with_name(f"{start} {name}").write_bytes(joined[start:end])


@contextmanager
def cubins(path: str | os.PathLike[str]) -> Iterator[Sequence[Cubin]]:
    """Extracts the cubins of an executable, a library, an object file, a fatbin or a cubin."""
    with open(path, "rb"), tempfile.TemporaryDirectory() as folder:
        # The link has a plain name, since cuobjdump names what it extracts after its input.
        link = Path(folder, "input")
        link.symlink_to(Path(path).resolve())
        try:
            listing = _run("cuobjdump", "-xelf", "all", link.name, cwd=folder)
        except FormatError as error:
            cause = re.sub(rf"(File )?'[^']*{link.name}'", "it", str(error).split(" : ", 1)[-1])
            raise FormatError(f"{os.fspath(path)}: {cause}") from None
        for name, count in Counter(_EXTRACTED.findall(listing)).items():
            if count > 1:
                _extract_namesakes(link, name)
        found = [Cubin(each) for each in sorted(Path(folder).glob("*.sm_*.cubin"))]
        if not found:
            raise FormatError(f"{os.fspath(path)}: it has no SASS, at most PTX; compile it with -arch=sm_XX")
        yield found
