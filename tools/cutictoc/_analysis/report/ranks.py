"""One report on many ranks, from their results."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from functools import cached_property, reduce
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from cutictoc import _native
from cutictoc._analysis.findings.finding import Finding
from cutictoc._analysis.findings.roles import Overlap, Wait
from cutictoc._base.errors import NoMatchError, UsageError
from cutictoc._base.table import table
from cutictoc._base.text import counted, listed, one_line, qualified
from cutictoc._data.info import Note
from cutictoc._data.names import LAUNCH_KEYS
from cutictoc._data.ranks.job import identify_job, ranks_text
from cutictoc._data.select import as_list, as_typed, select_numbers
from cutictoc._native import time_text

from . import slowest, text
from .load_waits import LoadWait
from .rank_result import RankResult, SourceResult
from .request import Request
from .slowest import Slowest

_Line = TypeVar("_Line", Wait, Overlap)


@dataclass(frozen=True, repr=False)
class RanksReport:
    """What `cutictoc.report` gives for several captures, or a merged one. It prints as the command does."""

    _by: tuple[str, ...] | None
    summary: _native.Summary  # of all ranks together
    slowest: list[Slowest]
    findings: list[Finding]  # of all ranks, most time at stake first
    notes: list[Note]
    _results: dict[int, RankResult]

    @property
    def ranks(self) -> list[int]:
        return list(self._results)

    @property
    def waits(self) -> list[Wait]:
        """Each rank's `Report.waits`, one rank after another."""
        return [wait for each in self._results.values() for wait in each.waits]

    @property
    def load_waits(self) -> list[LoadWait]:
        """Those of the first rank that has any, since ranks mostly share their code."""
        return next((each.load_waits for each in self._results.values() if each.load_waits), [])

    @cached_property
    def groups(self) -> pa.Table:
        """Each rank's `Report.groups`, after a `rank` column."""
        return pa.concat_tables(
            self._with_keys(each.groups, each.summary).add_column(0, "rank", [np.full(len(each.groups), rank)])
            for rank, each in self._results.items()
            if each.groups is not None and each.summary is not None
        )

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "samples": sum(each.samples for each in self._results.values()),
            "by": list(self._keys),
            "kernels": text.kernels_json(self.summary),
            "kept_only": self._kept_only,
            "groups": self.groups.to_pylist(),
            "slowest": [asdict(each) for each in self.slowest],
            "findings": [asdict(each) for each in self.findings],
            "ranks": [
                {"rank": rank, "host": each.process.host, "pid": each.process.pid, "samples": each.samples}
                | text.details(each, each.info)
                for rank, each in self._results.items()
            ],
            "notes": [asdict(each) for each in self.notes],
        }

    def _text(self, top: int = 40) -> str:
        """The printed report. It shows the `top` groups with the most time."""
        parts = [str(self.summary).rstrip(), self._ranks_text()]
        if self.summary.rows:
            waits = self._worst(
                lambda each: each.waits, lambda wait: (wait.role, wait.region), lambda wait: -wait.share
            )
            overlaps = self._worst(
                lambda each: each.overlaps, lambda pair: (pair.first, pair.second), lambda pair: pair.of_shorter
            )
            parts += [self._slowest_text(), "" if self._by is None else self._groups_text(top)]
            parts += [
                text.load_waits_text(self.load_waits, []),
                text.roles_text(waits, overlaps),
                text.findings_text(self._distinct_findings(), self.summary, self._with_gaps),
            ]
        return "\n\n".join(filter(None, parts))

    def __repr__(self) -> str:
        return self._text()

    @property
    def _keys(self) -> tuple[str, ...]:
        tables = [each.groups for each in self._results.values() if each.groups is not None]
        usual = (*(key for key in LAUNCH_KEYS if any(key in each.column_names for each in tables)), "region")
        return tuple(dict.fromkeys(("rank", *(usual if self._by is None else self._by))))

    @property
    def _with_gaps(self) -> list[str]:
        return sorted({name for each in self._results.values() for name in each.with_gaps})

    @property
    def _kept_only(self) -> bool:
        return any(each.kept_only for each in self._results.values())

    def _with_keys(self, groups: pa.Table, summary: _native.Summary) -> pa.Table:
        """Adds the kernel or the label where other ranks need that key, and this one's regions have only one each."""
        for place, key in enumerate(self._keys[1:]):
            if key not in groups.column_names:
                named = {row.region: getattr(row, key) for row in summary.rows}
                texts = [named[region] for region in groups["region"].to_pylist()]
                groups = groups.add_column(place, key, pa.array(texts, pa.string()))
        return groups

    def _ranks_text(self) -> str:
        """The summary pools the ranks, so these lines say which ranks each of its caveats is about."""
        hosts = counted(len({each.process.host for each in self._results.values()}), "host")
        lines = [f"{ranks_text(self._results).capitalize()}, on {hosts}.", *(note.text for note in self.notes)]
        caveats: dict[str, list[int]] = {}
        for rank, each in self._results.items():
            codes = [f"The note {note.code} is about" for note in each.info.notes]
            if any(device.losses.total for device in each.info.devices):
                codes += ["Samples were lost on" if each.info.totals else "Regions were lost, so totals are short, on"]
            codes += ["No samples on"] if not each.samples else []
            for code in dict.fromkeys(codes):
                caveats.setdefault(code, []).append(rank)
        lines += [f"{code} {ranks_text(ranks)}." for code, ranks in caveats.items() if len(ranks) < len(self._results)]
        return "\n".join(map(one_line, lines))

    def _slowest_text(self) -> str:
        def cells(rank: int, own_ns: float, others_ns: float | None) -> list[str]:
            return [f"rank {rank}", time_text(own_ns), f"{own_ns / others_ns - 1:+.0%}" if others_ns else "-"]

        kernels = {each.kernel: each.name for each in self.summary.kernels}
        rows = [
            [
                *(qualified(row.region, kernels.get(row.kernel, "")), f"{row.ranks:,}"),
                *cells(row.rank, row.mean_ns, row.others_mean_ns),
                *cells(row.busiest_rank, row.sum_ns, row.others_sum_ns),
            ]
            for row in self.slowest
        ]
        header = ["region", "ranks", "slowest", "mean", "over others", "busiest", "total", "over others"]
        sampled = any(row.estimated_count > row.duration.count for row in self.summary.rows)
        remark = "\nA GPU's totals are estimates, from the warps that were sampled." if sampled else ""
        return table(header, rows, "<><>><>>") + remark if rows else ""

    def _groups_text(self, top: int) -> str:
        results = self._results
        count = sum(each.group_count for each in results.values())
        rows = text.top_rows(self.groups, count, top)
        nests = any(each.nests for each in results.values())
        shown = text.groups_text(
            self._keys, rows, count, nests, lambda row: results[row["rank"]].info.sites, self.summary
        )
        return shown + text.KEPT_ONLY * self._kept_only

    def _worst(
        self,
        lines: Callable[[RankResult], list[_Line]],
        kind: Callable[[_Line], tuple[str, str]],
        merit: Callable[[_Line], float],
    ) -> list[_Line]:
        """For each kernel and kind of line, keeps the line of the rank with the least merit."""
        worst: dict[object, _Line] = {}
        for rank, each in self._results.items():
            for line in lines(each):
                key = (line.kernel, kind(line))
                if key not in worst or merit(line) < merit(worst[key]):
                    worst[key] = replace(line, kernel=f"{line.kernel} (worst: rank {rank})")
        return list(worst.values())

    def _distinct_findings(self) -> list[Finding]:
        """Lists a finding that several ranks share only once, since it would otherwise fill the list."""
        alike: dict[object, list[Finding]] = {}
        for each in self.findings:
            alike.setdefault((each.code, each.kernel, each.region, each.file, each.line), []).append(each)
        distinct = []
        for worst, *rest in alike.values():
            others = {each.rank for each in rest if each.rank is not None and each.rank != worst.rank}
            distinct.append(replace(worst, text=f"{worst.text} Also on {ranks_text(others)}.") if others else worst)
        return distinct


def combine(sources: Iterable[SourceResult], request: Request) -> RanksReport:
    """Works in order of rank, so neither the order of the files nor who read them changes a digit."""
    found: list[RankResult] = []
    for source in sources:
        found += source.results
        for warning in source.warnings:
            warnings.warn(warning, stacklevel=3)
    job = identify_job([each.process for each in found])
    _require_names(found)
    ranks = np.array(list(job.places))
    if "rank" in request.filters:
        choice = as_list(request.filters["rank"])
        ranks = ranks[select_numbers(ranks, "rank", choice)]
        if not len(ranks):
            have = ranks_text(job.places)
            raise NoMatchError(f"the filter matches nothing: no sample has rank {as_typed(choice)}; there are {have}")
    results = {rank: found[job.places[rank]] for rank in ranks.tolist()}
    summaries = [each.summary for each in results.values() if each.summary is not None]
    if not summaries:
        raise NoMatchError(f"on every rank, {next(iter(results.values())).no_match}")

    rows = slowest.compare(results)
    findings = [replace(finding, rank=rank) for rank, each in results.items() for finding in each.findings]
    findings += slowest.findings(rows, results, request.waits)
    findings.sort(key=lambda each: -each.stake_ns)
    return RanksReport(request.keys, reduce(_native.merge_summaries, summaries), rows, findings, job.notes, results)


def _require_names(results: list[RankResult]) -> None:
    for what, name in sorted(set.intersection(*(each.unknown for each in results))):
        known = {
            name: None
            for each in results
            for name in (each.info.roles if what == "role" else each.info.regions)
            if name
        }
        hint = f"the ranks have {listed(known)}" if what in ("region", "role") else "give numbers, ranges or names"
        hint = "no rank has it" if what in LAUNCH_KEYS else hint
        raise UsageError(f"unknown {what} {name!r}; {hint}")
