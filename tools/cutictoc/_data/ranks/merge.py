"""Joins the captures of a job's ranks into one."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import numpy as np

from cutictoc._base.errors import UsageError
from cutictoc._data.capture import Capture, columns_of, make_capture
from cutictoc._data.columns import DTYPES, Array, Columns
from cutictoc._data.info import CPU_DEVICE, Info, KernelTotal, Launch, Measure, Rank, RunningWarp, Sampling, Site
from cutictoc._data.load import Source

from . import clocks, layout
from .job import identify_job, ranks_text
from .sources import as_sources, processes

_Item = TypeVar("_Item", bound=Hashable)
_MOST_NAMES = 2**16


def merge(captures: Iterable[Source], *, barrier: str | None = None, mark: str | None = None) -> Capture:
    """Joins the captures of a job's ranks, or their files, on one timeline. `info.ranks` says how well.

    Ranks of one host share a clock. Hosts are aligned by `barrier`, the name of a region around a barrier of all
    ranks, or by `mark`, that of a mark or region right after one. With neither they are labelled unaligned.
    A missing rank and a duplicate each give a `CaptureWarning`. Raises `UsageError` for captures of different jobs.
    """
    if barrier is not None and mark is not None:
        raise UsageError("give a region around a barrier, or a mark after one, but not both")
    region = mark if barrier is None else barrier
    found, infos, columns, passes = [], [], [], []
    for place, source in enumerate(as_sources(captures)):
        for process, capture in processes(source, place):
            found.append(process)
            infos.append(capture.info)
            columns.append(columns_of(capture)._asdict())
            if region is not None:
                passes.append(clocks.find_passes(capture, region))
            del capture
    job = identify_job(found)
    by_rank = {rank: infos[place] for rank, place in job.places.items()}
    rank_passes = {rank: passes[place] for rank, place in job.places.items() if passes}
    placements = clocks.place(by_rank, rank_passes, region, around=barrier is not None)

    whole = _MergedInfo()
    for rank, place in job.places.items():
        whole.add(rank, infos[place], columns[place], placements[rank])
    notes = [*clocks.describe(whole.ranks, region), *job.notes]
    notes += dict.fromkeys(note for rank in whole.ranks for note in rank.notes)
    home = whole.ranks[0]
    info = Info(
        host=home.host,
        world_size=job.world_size,
        origin_steady_ns=home.origin_steady_ns,
        origin_unix_ns=home.origin_unix_ns,
        regions=whole.regions.items(),
        roles=whole.roles.items() or [""],
        sites=whole.sites.items(),
        devices=layout.joined_devices(whole.ranks),
        launches=whole.launches,
        measures=whole.measures,
        value_names=list(dict.fromkeys(name for each in by_rank.values() for name in each.value_names)),
        sampling=_sampling(by_rank),
        streamed=any(each.streamed for each in by_rank.values()),
        thinned=any(each.thinned for each in by_rank.values()),
        cut_launches=whole.cut_launches,
        running=whole.running,
        binaries=list(dict.fromkeys(binary for each in by_rank.values() for binary in each.binaries)),
        sources=list(dict.fromkeys(source for each in by_rank.values() for source in each.sources)),
        line_spans=list(dict.fromkeys(span for each in by_rank.values() for span in each.line_spans)),
        notes=notes,
        ranks=whole.ranks,
        totals=whole.totals if whole.all_have_totals else [],
    )
    # Each column is let go once it is copied, so the samples are never held twice.
    parts = [columns[place] for place in job.places.values()]
    return make_capture(info, Columns._make(np.concatenate([part.pop(name) for part in parts]) for name in DTYPES))


def _sampling(infos: dict[int, Info]) -> Sampling:
    """The sampling that the ranks with a GPU share. CPU threads are never sampled."""
    rules = {rank: info.sampling for rank, info in infos.items() if any(each.id != CPU_DEVICE for each in info.devices)}
    # A rank that kept every block agrees with one that drew unasked, since each launch has its own draw.
    if any(rule.one_block_in == 0 for rule in rules.values()):
        rules |= {rank: replace(rule, one_block_in=0) for rank, rule in rules.items() if rule.one_block_in == 1}
    first = next(iter(rules.values()), Sampling())
    if others := [rank for rank, rule in rules.items() if rule != first]:
        raise UsageError(
            f"the sampling of {ranks_text(others)} is not that of rank {next(iter(rules))}, and a capture has only "
            "one; `cutictoc report` takes the files as they are"
        )
    return first


class _Numbering(Generic[_Item]):
    """Gives the names or sites of all processes one numbering, in order of first appearance."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._numbers: dict[_Item, int] = {}

    def number(self, items: Iterable[_Item]) -> Array:
        numbers = [self._numbers.setdefault(item, len(self._numbers)) for item in items]
        if len(self._numbers) > _MOST_NAMES:
            raise UsageError(f"the ranks have more than {_MOST_NAMES:,} {self._what}, which one capture cannot hold")
        return np.array(numbers, dtype=np.uint16)

    def items(self) -> list[_Item]:
        return list(self._numbers)


@dataclass
class _MergedInfo:
    regions: _Numbering[str] = field(default_factory=lambda: _Numbering("regions"))
    roles: _Numbering[str] = field(default_factory=lambda: _Numbering("roles"))
    sites: _Numbering[Site] = field(default_factory=lambda: _Numbering("sites"))
    launches: list[Launch] = field(default_factory=list)
    measures: list[Measure] = field(default_factory=list)
    running: list[RunningWarp] = field(default_factory=list)
    cut_launches: list[int] = field(default_factory=list)
    ranks: list[Rank] = field(default_factory=list)
    totals: list[KernelTotal] = field(default_factory=list)
    #: Totals that left out a rank's samples would be taken for those of the whole job.
    all_have_totals: bool = True
    next_launch: int = 0

    def add(self, rank: int, info: Info, columns: dict[str, Array], placement: clocks.Placement) -> None:
        """Adds one rank's `info`, and replaces those of its `columns` that hold an index, a launch id or a start."""
        shift_ns, first_launch, first_measure = placement.shift_ns, self.next_launch, len(self.measures)
        regions, roles = self.regions.number(info.regions), self.roles.number(info.roles)
        sites = self.sites.number(replace(site, region=int(regions[site.region])) for site in info.sites)
        own_ids = sorted({*(launch.id for launch in info.launches), *(warp.launch for warp in info.running)})
        launch_ids = {own: number for number, own in enumerate(own_ids, first_launch)}
        self.next_launch += len(own_ids)
        for name, numbers in (("region", regions), ("role", roles), ("site", sites)):
            columns[name] = numbers[columns[name]]
        columns["launch"] = (first_launch + np.searchsorted(own_ids, columns["launch"])).astype(np.uint32)
        columns["start_ns"] = columns["start_ns"] + shift_ns

        measure_ids: dict[int | None, int] = {each.id: at for at, each in enumerate(info.measures, first_measure)}
        self.measures += (
            replace(each, id=measure_ids[each.id], start_ns=each.start_ns + shift_ns, end_ns=each.end_ns + shift_ns)
            for each in info.measures
        )
        self.launches += (
            replace(
                each,
                id=launch_ids[each.id],
                measure=measure_ids.get(each.measure),
                start_ns=each.start_ns + shift_ns,
                end_ns=each.end_ns + shift_ns,
                roles=[replace(time, role=int(roles[time.role])) for time in each.roles],
            )
            for each in info.launches
        )
        self.cut_launches += (launch_ids[own] for own in info.cut_launches if own in launch_ids)
        self.running += (
            replace(
                each,
                launch=launch_ids[each.launch],
                role=int(roles[each.role]),
                site=None if each.site is None else int(sites[each.site]),
            )
            for each in info.running
        )
        self.totals += (
            replace(
                each,
                rank=rank,
                role=int(roles[each.role]),
                regions=[replace(total, region=int(regions[total.region])) for total in each.regions],
            )
            for each in info.totals
        )
        self.all_have_totals &= bool(info.totals) or not len(columns["region"])
        self.ranks.append(
            Rank(
                rank=rank,
                host=info.host,
                pid=info.pid,
                origin_steady_ns=info.origin_steady_ns - shift_ns,
                origin_unix_ns=info.origin_unix_ns - shift_ns,
                alignment=placement.alignment,
                error_ns=placement.error_ns,
                first_launch=first_launch,
                first_measure=first_measure,
                devices=info.devices,
                notes=info.notes,
            )
        )
