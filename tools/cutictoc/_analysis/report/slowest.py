"""Compares the ranks, region by region."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from cutictoc._analysis.findings.finding import LEAST_SHARE, Finding
from cutictoc._analysis.findings.roles import is_waiting
from cutictoc._native import time_text

from .rank_result import RankResult, RegionTime

#: A rank is slow in a region if a pass takes this many times as long as on the others.
_SLOW = 1.15


@dataclass(frozen=True)
class Slowest:
    """One region on the ranks that ran it. "Others" is the median over the other ranks; None if there are none."""

    region: str
    ranks: int
    rank: int  # whose mean pass is the longest
    mean_ns: float
    others_mean_ns: float | None
    busiest_rank: int  # whose total is the longest
    sum_ns: float
    others_sum_ns: float | None
    kernel: str = ""  # the full name, if some rank runs the region in several kernels


def compare(results: dict[int, RankResult]) -> list[Slowest]:
    """A row for each region, by falling time on its busiest rank. Marks have no length, and are left out."""
    rows = []
    for region in dict.fromkeys(region for each in results.values() for region in each.regions):
        for kernel, times in _by_kernel(results, region).items():
            by_mean = _worst({rank: time.mean_ns for rank, time in times.items()})
            by_sum = _worst({rank: time.sum_ns for rank, time in times.items()})
            rows.append(Slowest(region, len(times), *by_mean, *by_sum, kernel))
    return sorted((row for row in rows if row.sum_ns > 0), key=lambda row: -row.sum_ns)


def _by_kernel(results: dict[int, RankResult], region: str) -> dict[str, dict[int, RegionTime]]:
    """Ranks can run different code, so a region that each runs in one kernel is compared whatever that is called."""
    apart = any(len(each.regions.get(region, ())) > 1 for each in results.values())
    times: dict[str, dict[int, RegionTime]] = {}
    for rank, each in results.items():
        for kernel, time in each.regions.get(region, {}).items():
            times.setdefault(kernel if apart else "", {})[rank] = time
    return times


def _worst(figures: dict[int, float]) -> tuple[int, float, float | None]:
    rank = max(figures, key=figures.__getitem__)
    others = [figure for other, figure in figures.items() if other != rank]
    return rank, figures[rank], float(np.median(others)) if others else None


def findings(rows: list[Slowest], results: dict[int, RankResult], waits: Collection[str]) -> Iterator[Finding]:
    """The rank that waits longest is the victim of a slow one, so a region that waits gives no finding."""
    for row in rows:
        result = results[row.rank]
        time = _by_kernel(results, row.region)[row.kernel][row.rank]
        main_site, usual_ns = time.main_site, row.others_mean_ns
        if main_site is None or not usual_ns or row.mean_ns < _SLOW * usual_ns or is_waiting(row.region, waits):
            continue
        share = min(time.share or time.sum_ns / main_site.time_ns, 1) * (1 - usual_ns / row.mean_ns)
        if share < LEAST_SHARE:
            continue
        host = f" on {result.process.host}" if result.process.host else ""
        text = (
            f"Rank {row.rank}{host} takes {time_text(row.mean_ns)} for {row.region!r}, {row.mean_ns / usual_ns:.2f} "
            f"times the {time_text(usual_ns)} of the other {'rank' if row.ranks == 2 else 'ranks'}."
        )
        site = result.info.sites[main_site.site]
        yield Finding(
            code="slow_rank",
            kernel=main_site.kernel,
            device=main_site.device,
            region=row.region,
            file=site.file,
            line=site.line,
            stake_ns=share * main_site.time_ns,
            share=share,
            text=text,
            figures={"mean_ns": row.mean_ns, "usual_ns": usual_ns},
            rank=row.rank,
        )
