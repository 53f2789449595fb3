"""Places the ranks on the steady clock of the first of them, and says how well."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from cutictoc._base.errors import UsageError
from cutictoc._base.text import counted
from cutictoc._data.capture import Capture, columns_of
from cutictoc._data.columns import MISSING, Array
from cutictoc._data.info import Info, Note, Rank
from cutictoc._data.key_runs import run_heads
from cutictoc._native import time_text

from .job import ranks_text

#: How fast the steady clocks of two hosts may part, with a margin over what quartz does.
DRIFT = 100e-6
#: Processes on one host work out the same boot time, apart from the delay between their reads of two clocks.
_SAME_BOOT_NS = 50_000_000
#: A system clock that is further off was never set, and a shift by it would cost the times their precision.
_DAY_NS = 86_400 * 10**9


class Passes(NamedTuple):
    """When each pass through a region began and ended, in order. True to within `error_ns`."""

    start_ns: Array
    end_ns: Array
    error_ns: float


@dataclass(frozen=True)
class Placement:
    shift_ns: int  # added to the rank's times
    alignment: Literal["steady_clock", "barrier", "mark", "unaligned"]
    error_ns: float | None


def find_passes(capture: Capture, region: str) -> Passes:
    """The passes through `region`. The nth passes of all warps or threads of a launch count as one."""
    info, columns = capture.info, columns_of(capture)
    rows = np.flatnonzero(columns.region == info.regions.index(region)) if region in info.regions else np.arange(0)
    if not len(rows):
        return Passes(np.empty(0), np.empty(0), 0)
    rows = rows[np.lexsort((columns.iteration[rows], columns.launch[rows]))]
    iteration = columns.iteration[rows]
    firsts = np.flatnonzero(run_heads(columns.launch[rows]) | run_heads(iteration) | (iteration == MISSING))
    start = np.minimum.reduceat(columns.start_ns[rows], firsts)
    end = np.maximum.reduceat(columns.start_ns[rows] + columns.duration_ns[rows], firsts)
    used = set(np.unique(columns.device[rows]).tolist())
    order = np.argsort(start)
    return Passes(start[order], end[order], max(each.host_error_ns for each in info.devices if each.id in used))


def place(infos: dict[int, Info], passes: dict[int, Passes], region: str | None, around: bool) -> dict[int, Placement]:
    """Places each rank. `infos` and `passes` are by rising rank.

    If `around`, the passes through `region` enclose a barrier. Otherwise they start right after one.
    """
    groups = _clock_groups(infos)
    home = infos[groups[0][0]]
    if region is not None:
        _check_passes(passes, region, same_number=len(groups) > 1)
    placements = {}
    for group in groups:
        first = infos[group[0]]
        if group is groups[0]:
            found = Placement(0, "steady_clock", 0)
        elif region is None:
            apart_ns = first.origin_unix_ns - home.origin_unix_ns
            found = Placement(apart_ns if abs(apart_ns) < _DAY_NS else 0, "unaligned", None)
        else:
            here, there = (_passes_of_group(each, infos, passes, around) for each in (groups[0], group))
            span = _span(group, infos)
            found = _by_barrier(here, there, span, region) if around else _by_mark(here, there, span)
        for rank in group:
            info = infos[rank]
            own_ns = max((device.host_error_ns for device in info.devices), default=0)
            error_ns = None if found.error_ns is None else found.error_ns + own_ns
            shift_ns = found.shift_ns + info.origin_steady_ns - first.origin_steady_ns
            placements[rank] = Placement(shift_ns, found.alignment, error_ns)
    return placements


def _clock_groups(infos: dict[int, Info]) -> list[list[int]]:
    """The ranks that share a steady clock. A host's name alone is no proof: it reboots, and containers share names."""
    by_host: dict[str, list[tuple[int, list[int]]]] = {}
    for rank, info in infos.items():
        boot_ns = info.origin_unix_ns - info.origin_steady_ns
        known = by_host.setdefault(info.host, [])
        same = [ranks for at_ns, ranks in known if info.host and abs(at_ns - boot_ns) <= _SAME_BOOT_NS]
        if same:
            same[0].append(rank)
        else:
            known.append((boot_ns, [rank]))
    return sorted(ranks for known in by_host.values() for _, ranks in known)


def _check_passes(passes: dict[int, Passes], region: str, same_number: bool) -> None:
    by_count: dict[int, list[int]] = {}
    for rank, each in passes.items():
        by_count.setdefault(len(each.start_ns), []).append(rank)
    if 0 in by_count:
        raise UsageError(
            f"cannot align on {region!r}: {ranks_text(by_count[0])} recorded no region or mark of that name"
        )
    if same_number and len(by_count) > 1:
        counts = "; ".join(f"{ranks_text(ranks)}: {count:,}" for count, ranks in list(by_count.items())[:4])
        raise UsageError(f"cannot align on {region!r}: the ranks kept different numbers of passes ({counts})")


def _passes_of_group(group: list[int], infos: dict[int, Info], passes: dict[int, Passes], around: bool) -> Passes:
    """Joins the passes of ranks that share a clock, in the time of the first of those ranks.

    A barrier opens after the last rank enters it, and before the first rank leaves.
    """
    shifts = np.array([[infos[rank].origin_steady_ns - infos[group[0]].origin_steady_ns] for rank in group])
    starts = np.array([passes[rank].start_ns for rank in group]) + shifts
    ends = np.array([passes[rank].end_ns for rank in group]) + shifts
    error_ns = max(passes[rank].error_ns for rank in group)
    return Passes(starts.max(axis=0) if around else starts.min(axis=0), ends.min(axis=0), error_ns)


def _span(group: list[int], infos: dict[int, Info]) -> tuple[float, float]:
    times = [
        time + (infos[rank].origin_steady_ns - infos[group[0]].origin_steady_ns)
        for rank in group
        for launch in infos[rank].launches
        for time in (launch.start_ns, launch.end_ns)
    ]
    return min(times), max(times)


def _by_barrier(here: Passes, there: Passes, span: tuple[float, float], region: str) -> Placement:
    """Nobody leaves a barrier before all have entered, which bounds the offset from both sides at each pass."""
    # Each bound holds from entry to exit, give or take the drift in between.
    slack = here.error_ns + there.error_ns + DRIFT * np.abs(there.end_ns - there.start_ns)
    at_ns = np.maximum.accumulate(there.end_ns)
    upper = _tightened(at_ns, here.end_ns - there.start_ns + slack)
    minus_lower = _tightened(at_ns, there.end_ns - here.start_ns + slack)
    if np.any(upper + minus_lower < 0):
        raise UsageError(
            f"cannot align on {region!r}: no offset between the clocks has all ranks in it at once in every pass, "
            "so it does not enclose a barrier, or the ranks kept different passes"
        )
    high, low = _peak(at_ns, upper, span), -_peak(at_ns, minus_lower, span)
    return Placement(round((high + low) / 2), "barrier", (high - low) / 2 + 1)


def _tightened(at_ns: Array, bound: Array) -> Array:
    """An upper bound at one pass holds at the others too, loosened by the drift between them."""
    drift = DRIFT * at_ns
    forward = np.minimum.accumulate(bound - drift) + drift
    backward = np.minimum.accumulate((bound + drift)[::-1])[::-1] - drift
    tight: Array = np.minimum(forward, backward)
    return tight


def _peak(at_ns: Array, bound: Array, span: tuple[float, float]) -> float:
    """The highest value of a tightened bound, which lies between two passes or at an end of the recording."""
    between = (bound[1:] + bound[:-1] + DRIFT * np.diff(at_ns)) / 2
    ends = (bound[0] + DRIFT * max(at_ns[0] - span[0], 0), bound[-1] + DRIFT * max(span[1] - at_ns[-1], 0))
    return float(between.max(initial=max(ends)))


def _by_mark(here: Passes, there: Passes, span: tuple[float, float]) -> Placement:
    """Assumes that ranks leave a barrier at the same moment, and estimates the error from the scatter of the passes."""
    offsets = here.start_ns - there.start_ns
    shift_ns = round(float(np.median(offsets)))
    if len(offsets) == 1:
        return Placement(shift_ns, "unaligned", None)
    beyond_ns = max(there.start_ns[0] - span[0], span[1] - there.start_ns[-1], 0)
    scatter_ns = np.abs(offsets - shift_ns).max()
    return Placement(shift_ns, "mark", float(scatter_ns + DRIFT * beyond_ns + here.error_ns + there.error_ns + 1))


def describe(ranks: Sequence[Rank], region: str | None) -> list[Note]:
    ways = {
        "steady_clock": "by the steady clock of their host",
        "barrier": f"by the barrier in {region!r}",
        "mark": f"by {region!r}, as estimated from the scatter of its passes",
    }
    clauses = []
    for alignment, way in ways.items():
        if alike := [rank for rank in ranks if rank.alignment == alignment]:
            error_ns = max(rank.error_ns or 0 for rank in alike)
            within = f"within {time_text(error_ns)}" if error_ns else "exactly"
            clauses.append(f"{ranks_text(rank.rank for rank in alike)} {within}, {way}")
    hosts = counted(len({rank.host for rank in ranks}), "host")
    text = f"{counted(len(ranks), 'rank')} on {hosts}. Aligned to the CPU clock of rank {ranks[0].rank}: "
    notes = [Note("ranks_aligned", text + "; ".join(clauses) + ".")]
    if unaligned := [rank.rank for rank in ranks if rank.alignment == "unaligned"]:
        how = "by the hosts' system clocks at best, with an unknown error; merge with --barrier or --mark"
        if region is not None:
            how = f"by one pass of {region!r}, whose error cannot be measured; pass it twice, or use --barrier"
        notes.append(Note("ranks_unaligned", f"Unaligned: {ranks_text(unaligned)}, placed {how}."))
    return notes
