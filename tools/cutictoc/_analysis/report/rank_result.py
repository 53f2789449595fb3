"""Reduces one rank's capture to what a report on all ranks needs, so that its samples can be freed."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cutictoc import _native
from cutictoc._analysis.counted import Counters
from cutictoc._analysis.elapsed import KernelTime
from cutictoc._analysis.findings.finding import Finding
from cutictoc._analysis.findings.roles import Overlap, Wait
from cutictoc._analysis.replay import WhatIf
from cutictoc._base.errors import CaptureWarning, NoMatchError
from cutictoc._data.capture import Capture
from cutictoc._data.info import Info
from cutictoc._data.load import Source, load
from cutictoc._data.ranks.job import Process
from cutictoc._data.ranks.sources import Loader, processes
from cutictoc._data.select import Choice, as_list, known_part

from . import heap
from .examination import MainSite
from .groups import are_kept_only
from .load_waits import LoadWait
from .request import Request
from .single import analyse
from .text import heaviest


class RegionTime(NamedTuple):
    sum_ns: float  # scaled up, where only a sample of the warps recorded
    mean_ns: float
    share: float | None  # of its warps' lifetime, in the role where that is most
    main_site: MainSite | None


@dataclass
class RankResult:
    """What the report keeps of one rank. It is small, and can be pickled for MPI."""

    process: Process
    info: Info  # without its launches and measures
    #: The names of the request that this rank does not have, each with what it should name.
    unknown: set[tuple[str, str]]
    #: Why the filters left nothing; the fields below are then empty.
    no_match: str = ""
    samples: int = 0
    summary: _native.Summary | None = None
    #: By region, and by the kernel's full name.
    regions: dict[str, dict[str, RegionTime]] = field(default_factory=dict)
    groups: pa.Table | None = None
    group_count: int = 0
    kept_only: bool = False
    with_gaps: list[str] = field(default_factory=list)
    nests: bool = False
    findings: list[Finding] = field(default_factory=list)
    waits: list[Wait] = field(default_factory=list)
    overlaps: list[Overlap] = field(default_factory=list)
    kernel_times: list[KernelTime] = field(default_factory=list)
    what_ifs: list[WhatIf] = field(default_factory=list)
    counters: list[Counters] = field(default_factory=list)
    load_waits: list[LoadWait] = field(default_factory=list)


class SourceResult(NamedTuple):
    """The ranks of one file or capture. The warnings are kept, so that one process can give them all in order."""

    results: list[RankResult]
    warnings: list[Warning]


def analyse_source(
    source: Source, place: int, request: Request, most_groups: int | None = None, opened: Loader = load
) -> SourceResult:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CaptureWarning)
        results = [
            _analyse_rank(process, capture, request, most_groups)
            for process, capture in processes(source, place, opened)
        ]
    heap.release_holes()
    return SourceResult(results, [each.message for each in caught if isinstance(each.message, Warning)])


def _analyse_rank(process: Process, capture: Capture, request: Request, most_groups: int | None) -> RankResult:
    own, unknown = _for_rank(request, capture)
    result = RankResult(process, replace(capture.info, launches=[], measures=[]), unknown)
    try:
        report = analyse(capture, own)
    except NoMatchError as error:
        return replace(result, no_match=str(error))
    result.samples, result.summary = len(report._capture), report._capture.summary()
    result.findings, result.waits, result.overlaps = report.findings, report.waits, report.overlaps
    result.kernel_times, result.load_waits = report.kernel_times, report.load_waits
    result.what_ifs, result.counters = report.what_ifs, report.counters
    result.kept_only, result.with_gaps = are_kept_only(report._capture, report._keys), report._with_gaps
    result.nests = report._self_ns is not None

    groups = report.groups
    alike: dict[tuple[str, str], list[_native.SummaryRow]] = defaultdict(list)
    for row in result.summary.rows:
        alike[row.kernel, row.region].append(row)
    for (kernel, region), rows in alike.items():
        total_ns = sum(row.estimated_total_ns for row in rows)
        mean_ns = total_ns / sum(row.estimated_count for row in rows)
        share = max((row.share for row in rows if row.share is not None), default=None)
        main_site = report._main_sites.get((kernel, region))
        result.regions.setdefault(region, {})[kernel] = RegionTime(total_ns, mean_ns, share, main_site)
    result.group_count = len(groups)
    if most_groups is not None and len(groups) > most_groups:
        groups = groups.take(np.sort(heaviest(groups, most_groups)))
    result.groups = groups
    return result


def _for_rank(request: Request, capture: Capture) -> tuple[Request, set[tuple[str, str]]]:
    """Ranks can run different code, so a name is wrong only if no rank has it."""
    regions = set(capture.info.regions)
    unknown = {("region", name) for name in request.regions() if name not in regions}
    filters: dict[str, Choice] = {}
    for key, choice in request.filters.items():
        if key != "rank":
            filters[key], words = known_part(capture.info, key, as_list(choice))
            unknown |= {(key, word) for word in words}

    def known(names: Iterable[str]) -> bool:
        return regions.issuperset(filter(None, names))

    own = Request(
        keys=None if request.keys is None else tuple(key for key in request.keys if key != "rank"),
        names={key: name for key, name in request.names.items() if known(key[:1])},
        waits=[name for name in request.waits if known([name])],
        pairs=None if request.pairs is None else [pair for pair in request.pairs if known(pair)],
        filters=filters,
    )
    return own, unknown
