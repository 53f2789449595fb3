"""Runs Nsight Compute's command, `ncu`."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from cutictoc._base.errors import Error, FormatError

from .pages import DRAM_READS, Profile, read_pages

#: Nsight Compute replays each launch over ten times, so a program with many launches needs a limit.
_MOST_LAUNCHES = 16
_REPORT_MAGIC = b"NVR\0"
#: A user's own configuration could rename kernels, choose other launches or change the output.
_PLAIN = ["--config-file", "off"]
#: The capture was made at the GPU's own clock rates, which ncu would otherwise lower.
_COLLECT = [
    "--section",
    "SourceCounters",
    "--section",
    "SpeedOfLight",
    "--metrics",
    DRAM_READS,
    "--clock-control",
    "none",
]
_PRINT = ["--csv", "--print-units", "base", "--print-kernel-base", "mangled"]
_PAGES = (["--page", "source", "--print-source", "sass"], ["--page", "raw"])


def require_ncu() -> None:
    if shutil.which("ncu") is None:
        raise Error("ncu is not on the PATH; it comes with the CUDA toolkit, and in conda-forge's nsight-compute")


def first_launches_of(symbols: Collection[str]) -> list[str]:
    """The options that choose each of these kernels' first launch with each grid and block."""
    names = "|".join(map(re.escape, sorted(symbols)))
    chosen = ["--kernel-name-base", "mangled", "--kernel-id", f"::regex:^({names})$:1"]
    return [*chosen, "--launch-count", str(_MOST_LAUNCHES)]


def counted_launches(kernel: str | None, skip: int, count: int | None) -> list[str]:
    """The options that choose the launches which `cutictoc run` records with these options of its own."""
    named = [] if kernel is None else ["--kernel-name", f"regex:{kernel}"]
    return [*named, "--launch-skip", str(skip), "--launch-count", str(min(count or _MOST_LAUNCHES, _MOST_LAUNCHES))]


def profile(command: Sequence[str], launches: Sequence[str]) -> list[Profile]:
    """Runs the program with no input, and discards what the program prints."""
    require_ncu()
    with tempfile.TemporaryDirectory(prefix="cutictoc-explain-") as folder:
        report = Path(folder, "counters.ncu-rep")
        # A program's name must not pass for an option of ncu.
        program = os.path.abspath(shutil.which(command[0]) or command[0])
        status, log = _ncu(*_COLLECT, *launches, "--export", str(report), program, *command[1:])
        if not report.exists():
            raise Error(_cause(log, status))
        return read_pages(_printed(report))


def read_report(path: str | os.PathLike[str]) -> list[Profile]:
    """Reads a report of Nsight Compute, or the CSV that was printed from one."""
    with open(path, "rb") as file:
        content = file.read(len(_REPORT_MAGIC))
        content += b"" if content == _REPORT_MAGIC else file.read()
    try:
        if content == _REPORT_MAGIC:
            return read_pages(_printed(Path(path).absolute()))
        return read_pages(content.decode("utf-8-sig", errors="replace"))
    except FormatError as error:
        raise FormatError(f"{os.fspath(path)}: {error}") from None


def _printed(report: Path) -> str:
    require_ncu()
    pages = []
    for page in _PAGES:
        status, text = _ncu("--import", str(report), *_PRINT, *page)
        if status != 0:
            raise FormatError(_cause(text, status))
        pages.append(text)
    return "\n".join(pages)


def _ncu(*arguments: str) -> tuple[int, str]:
    """Returns the exit status, and what ncu itself printed. ncu writes a log far faster than its standard output."""
    with tempfile.NamedTemporaryFile(prefix="cutictoc-ncu-") as log, tempfile.TemporaryFile() as errors:
        command = ["ncu", *_PLAIN, "--log-file", log.name, *arguments]
        status = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors)
        # The part of ncu that runs inside the program shares the program's standard error.
        errors.seek(0)
        own = b"".join(line for line in errors if line.startswith(b"==ERROR=="))
        return status, (own + Path(log.name).read_bytes()).decode(errors="replace")


def _cause(log: str, status: int) -> str:
    if "ERR_NVGPUCTRPERM" in log:
        return (
            "this user may not read the GPU's counters; run as root, or allow it as "
            "https://developer.nvidia.com/ERR_NVGPUCTRPERM describes"
        )
    said = re.findall(r"^==ERROR== (.*)", log, re.MULTILINE) or re.findall(r"^==WARNING== (.*)", log, re.MULTILINE)
    return f"ncu says: {' '.join(dict.fromkeys(said))}" if said else f"ncu ended with status {status}, and no result"
