"""Looks at each kernel of a capture in turn, and gathers what the report says of them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from cutictoc._analysis.counted import Counters, summarise, tensor_room
from cutictoc._analysis.elapsed import KernelTime, kernel_times
from cutictoc._analysis.findings import counters, diagnose, diagnose_totals, pauses, trust
from cutictoc._analysis.findings.finding import Finding, region_name
from cutictoc._analysis.findings.grids import SmallGrids
from cutictoc._analysis.findings.roles import LEAST_WAIT, Overlap, Roles, Wait
from cutictoc._analysis.kernel import Kernel, kernels
from cutictoc._analysis.kernel_totals import KernelTotals
from cutictoc._analysis.replay import WhatIf, what_ifs
from cutictoc._base.progress import progress
from cutictoc._base.text import qualified
from cutictoc._data.capture import Capture, Coverage, columns_of, counters_of, coverage_of
from cutictoc._data.columns import Array
from cutictoc._data.counters import KernelCounters
from cutictoc._data.info import Info, Launch
from cutictoc._data.names import short_kernels

from .request import Request

_KernelKey = tuple[int, str]  # the device and the full name
#: A replay is slow, so only a kernel with this part of the launches' time gets one.
_LEAST_REPLAYED = 0.1


class MainSite(NamedTuple):
    """A region's heaviest site in a kernel, under the kernel's longest label."""

    kernel: str
    device: int
    site: int
    time_ns: float


@dataclass
class Examination:
    findings: list[Finding] = field(default_factory=list)
    waits: list[Wait] = field(default_factory=list)
    overlaps: list[Overlap] = field(default_factory=list)
    kernel_times: list[KernelTime] = field(default_factory=list)
    what_ifs: list[WhatIf] = field(default_factory=list)
    counters: list[Counters] = field(default_factory=list)
    #: By the kernel's full name, and the region.
    main_sites: dict[tuple[str, str], MainSite] = field(default_factory=dict)
    #: Each sample's self time. None where nothing nests.
    own_ns: Array | None = None
    #: The kernels of which some launches have gaps.
    with_gaps: list[str] = field(default_factory=list)


def _key(launch: Launch) -> _KernelKey:
    return launch.device, launch.kernel


def _warps(launches: Iterable[Launch]) -> int:
    return sum(time.warps for launch in launches for time in launch.roles)


def examine(whole: Capture, shown: Info, request: Request) -> Examination:
    """Examines all that the launches of `shown` did."""
    result = Examination()
    coverage = coverage_of(whole)
    intact = [each for each in whole.info.launches if coverage[each.id] != Coverage.GAPS]
    with_gaps = {_key(each) for each in whole.info.launches if coverage[each.id] == Coverage.GAPS}
    intact_warps: Counter[_KernelKey] = Counter()
    for launch in intact:
        intact_warps[_key(launch)] += _warps([launch])
    every_row = whole.summary().kernels
    rows = [row for row in every_row if not row.kept_only]
    labels = Counter((row.device, row.kernel) for row in every_row if not row.all_labels)
    totals = {
        key: KernelTotals(whole.info, row)
        for row in rows
        if (key := (row.device, row.kernel)) in with_gaps or row.launches_lost
    }

    replayed_ns = _LEAST_REPLAYED * sum(each.end_ns - each.start_ns for each in shown.launches)
    small_grids = SmallGrids(whole.info)
    with progress("analysing", len(whole), "sample") as advance:
        for kernel in kernels(whole, shown.launches):
            key = _key(kernel.launches[0])
            result.findings += small_grids.find(kernel)
            if key not in totals:
                _add(result, kernel, request, replayed_ns)
            else:
                result.findings += pauses.find(kernel)
            if key in totals and labels[key] == 1:
                roles = Roles(kernel, request.waits, totals[key])
                result.findings += roles.find()
                result.waits += roles.waits
            _add_main_sites(result.main_sites, kernel)
            _add_self_time(result, whole, kernel)
            advance(kernel.size)
            del kernel

    chosen = {each.id for each in shown.launches}
    chosen_kernels = {*map(_key, shown.launches), *((each.device, each.kernel) for each in shown.totals)}
    for key in totals.keys() & chosen_kernels:
        result.findings += diagnose_totals(totals[key])
        result.with_gaps.append(totals[key].name)
    result.with_gaps.sort()
    if some := [each for each in intact if each.id in chosen and _key(each) in totals]:
        for kernel in kernels(whole, some):
            key, own = _key(kernel.launches[0]), _warps(kernel.launches)
            missing = max(totals[key].recorded_warps - intact_warps[key], 0)
            _add(result, kernel, request, replayed_ns, own / max(own + missing, 1))
    for row in rows:
        if (key := (row.device, row.kernel)) in chosen_kernels:
            result.findings += trust.probe_effect(whole.info, row, show_label=labels[key] > 1)
    result.findings = trust.without_hidden_probes(result.findings, rows)
    for measured in counters_of(whole):
        if any(kernel == measured.kernel for _, kernel in chosen_kernels):
            _add_counters(result, shown, measured, short_kernels(whole.info)[measured.kernel])
    return result


def _add_counters(result: Examination, shown: Info, measured: KernelCounters, name: str) -> None:
    """Adds the findings of one kernel's counters, and holds what its roles could gain to what the counters allow."""
    names = {name, *(qualified(name, each.label) for each in shown.measures)}
    room = tensor_room(measured)
    findings = []
    for each in result.findings:
        if each.kernel not in names or each.code not in ("role_wait", "no_overlap") or each.share <= room:
            findings.append(each)
        elif room >= LEAST_WAIT:
            findings.append(replace(each, share=room, stake_ns=each.stake_ns * room / each.share))
    result.findings = [*findings, *counters.find(shown, measured, name)]
    result.what_ifs = [
        replace(each, saved_at_most=min(each.saved_at_most, tensor_room(measured, each.region)))
        if each.kernel in names
        else each
        for each in result.what_ifs
    ]
    result.counters.append(summarise(measured, name))


def _add(result: Examination, kernel: Kernel, request: Request, replayed_ns: float, kept: float = 1) -> None:
    """Adds what follows from launches that have no gaps, unless the kernel's totals have said it already."""
    roles = Roles(kernel, request.waits)
    known = {(each.kernel, each.device, each.code) for each in result.findings if kept < 1}
    found = diagnose(kernel, roles, kept)
    result.findings += [each for each in found if (each.kernel, each.device, each.code) not in known]
    if kept == 1 or all(wait.kernel != kernel.name for wait in result.waits):
        result.waits += roles.waits
    result.kernel_times += kernel_times(kernel, request.waits)
    if kernel.time_ns >= replayed_ns * kept:
        result.what_ifs += what_ifs(kernel, roles.waits, request.waits)
    pairs = request.pairs
    result.overlaps += roles.overlaps if pairs is None else filter(None, (roles.overlap(*pair) for pair in pairs))


def _add_self_time(result: Examination, whole: Capture, kernel: Kernel) -> None:
    if isinstance(kernel.rows, slice) and kernel.size == len(whole):
        result.own_ns = kernel.self_ns
    elif kernel.self_ns is not None:
        if result.own_ns is None:
            result.own_ns = columns_of(whole).duration_ns.copy()
        result.own_ns[kernel.rows] = kernel.self_ns


def _add_main_sites(main_sites: dict[tuple[str, str], MainSite], kernel: Kernel) -> None:
    for site in sorted(np.flatnonzero(kernel.count).tolist(), key=lambda site: -kernel.site_self_ns[site]):
        key = kernel.launches[0].kernel, region_name(kernel, site)
        if kernel.time_ns > (main_sites[key].time_ns if key in main_sites else 0):
            main_sites[key] = MainSite(kernel.name, kernel.device.id, site, kernel.time_ns)
