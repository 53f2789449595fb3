"""Joins Nsight Compute's counters of each instruction to a capture's regions."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from cutictoc._analysis.sass.binary import Cubin, cubins, unchanged
from cutictoc._base.errors import CaptureWarning, Error, UsageError
from cutictoc._base.text import listed
from cutictoc._data.capture import Capture, StrPath, counters_of, kernel_rows, with_counters
from cutictoc._data.counters import KernelCounters
from cutictoc._data.info import CPU_DEVICE
from cutictoc._data.load import Source, as_capture
from cutictoc._data.names import short_kernels

from . import ncu
from .functions import Code, kernel_code
from .join import is_of, join
from .pages import Profile

_MOST_KERNELS = 8


def explain(capture: Source, ncu_report: StrPath, *, binary: StrPath | None = None) -> Capture:
    """Returns the capture with the counters of a report of Nsight Compute, which `report` and `view` then use.

    `ncu_report` is a .ncu-rep file, or the CSV that ncu printed from one. `binary` is the program or library with the
    kernels, if that no longer lies where the capture was made. Needs cuobjdump and nvdisasm, and no GPU.
    """
    capture = as_capture(capture)
    profiles = ncu.read_report(ncu_report)
    with _code_of(capture, binary) as codes:
        return _joined(capture, codes, profiles)


def explain_program(
    capture: Capture, command: Sequence[str], launches: Sequence[str] | None = None, binary: StrPath | None = None
) -> Capture:
    """Runs the program under ncu. `launches` are ncu's options that choose some; by default the longest kernels'."""
    ncu.require_ncu()
    with _code_of(capture, binary) as codes:
        if launches is None:
            time_ns: Counter[str] = Counter()
            for row in kernel_rows(capture):
                time_ns[row.kernel] += 0 if row.kept_only else round(row.total_ns)
            longest = sorted({each.kernel for each in codes}, key=lambda name: -time_ns[name])[:_MOST_KERNELS]
            launches = ncu.first_launches_of({each.function.symbol for each in codes if each.kernel in longest})
        return _joined(capture, codes, ncu.profile(command, launches))


@contextmanager
def _code_of(capture: Capture, binary: StrPath | None) -> Iterator[list[Code]]:
    info = capture.info
    if info.ranks:
        raise UsageError("a merged capture cannot hold counters; explain the capture of one rank")
    if {each.device for each in info.launches} | {each.device for each in info.totals} <= {CPU_DEVICE}:
        raise UsageError("the capture has no regions of a GPU kernel")
    with ExitStack() as stack:
        units: list[Cubin] = [] if binary is None else list(stack.enter_context(cubins(binary)))
        problems = []
        for each in info.binaries if binary is None else ():
            try:
                units += stack.enter_context(cubins(unchanged(each).path))
            except (Error, OSError) as error:  # noqa: PERF203
                problems.append(f"{each.path}: {error.strerror}" if isinstance(error, OSError) else str(error))
        codes = list(kernel_code(info, units))
        if not codes and binary is not None:
            raise UsageError(f"{os.fspath(binary)} has no SASS of the capture's kernels for the capture's GPU")
        if not codes:
            cause = problems[0] if problems else "the capture names no file with the SASS of its kernels"
            raise Error(f"{cause}; --binary names the file that has the kernels")
        yield codes


def _joined(capture: Capture, codes: list[Code], profiles: list[Profile]) -> Capture:
    """Earlier counters stay for the kernels that get no new ones."""
    found: dict[str, KernelCounters] = {}
    differing = set()
    time_ns: Counter[tuple[object, ...]] = Counter()
    for launch in capture.info.launches:
        time_ns[(launch.kernel, *launch.grid, *launch.block)] += round(launch.end_ns - launch.start_ns)

    def weight(profile: Profile) -> int:
        """Of a kernel's launches, the one is used whose grid and block take most of the capture's time."""
        return sum(time_ns[(code.kernel, *profile.grid, *profile.block)] for code in codes if is_of(profile, code))

    for profile in sorted(profiles, key=weight, reverse=True):
        named = [code for code in codes if is_of(profile, code) and code.kernel not in found]
        if counters := next(filter(None, (join(profile, code) for code in named)), None):
            found[counters.kernel] = counters
        elif len(named) == sum(is_of(profile, code) for code in codes):
            differing |= {code.kernel for code in named}

    def names(kernels: Iterable[str]) -> str:
        return listed(sorted(map(short_kernels(capture.info).__getitem__, kernels)), 4)

    if differing := differing - found.keys():
        text = f"Nsight Compute measured other instructions for {names(differing)}; use one build for both tools"
        if not found:
            raise UsageError(text)
        warnings.warn(text, CaptureWarning, stacklevel=3)
    if not found:
        measured = listed(dict.fromkeys(each.name for each in profiles), 4)
        raise UsageError(f"Nsight Compute measured {measured}, and the capture has {names({c.kernel for c in codes})}")
    if not all(each.usage for each in found.values()):
        text = "findings from counters need the section SpeedOfLight, which a CSV holds in the page raw"
        warnings.warn(text, CaptureWarning, stacklevel=3)
    kept = [each for each in counters_of(capture) if each.kernel not in found]
    return with_counters(capture, [*found.values(), *kept])
