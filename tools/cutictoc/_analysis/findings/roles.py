"""What the warps of one block do at the same time: which role waits on which, and how far two regions overlap."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cutictoc._analysis import intervals
from cutictoc._analysis.intervals import TICKS_PER_NS, union_length
from cutictoc._analysis.kernel import Kernel
from cutictoc._analysis.kernel_totals import KernelTotals
from cutictoc._data.columns import Array
from cutictoc._data.key_runs import run_starts

from .finding import LEAST_SHARE, Finding, finding, heaviest_site

_BARRIER = re.compile(r"barrier|(?<!a)sync", re.IGNORECASE)
_WAITING = re.compile(rf"{_BARRIER.pattern}|wait|stall|acquire|poll|spin|idle|^full$|^empty$", re.IGNORECASE)
#: From the end of a region until a warp that waited for it ends its own.
HANDOVER_NS = 250
LEAST_WAIT = 0.15
_LEAST_WORK = 0.2
_POOR_OVERLAP = 0.25


@dataclass(frozen=True)
class Wait:
    kernel: str
    role: str
    region: str
    share: float  # of the role's life
    on_role: str
    on_region: str


@dataclass(frozen=True)
class Overlap:
    kernel: str
    first: str
    second: str
    # Parts of the blocks' life in which some warp is in the first region, in the second, and in both.
    first_share: float
    second_share: float
    both_share: float

    @property
    def of_shorter(self) -> float:
        shorter = min(self.first_share, self.second_share)
        return self.both_share / shorter if shorter else 0.0


class _Activity(NamedTuple):
    """The passes of one role through one region."""

    role: int
    region: int
    start: Array
    end: Array
    own_ns: float
    is_token: bool


def is_waiting(region: str, named_waits: Collection[str]) -> bool:
    return region in named_waits or bool(_WAITING.search(region))


def is_barrier(region: str) -> bool:
    return bool(_BARRIER.search(region))


def _together(first: _Activity, second: _Activity) -> tuple[int, int, int]:
    """The ticks in which the first is open, the second, and both."""
    one, other = union_length(first.start, first.end), union_length(second.start, second.end)
    either = union_length(np.concatenate((first.start, second.start)), np.concatenate((first.end, second.end)))
    return one, other, one + other - either


def _ends_with(waiter: _Activity, work: _Activity) -> bool:
    """Whether nearly all of `waiter` ends just after a pass of `work` that did not begin with it."""
    order = np.argsort(work.end)
    latest = order[np.maximum(np.searchsorted(work.end[order], waiter.end, side="right") - 1, 0)]
    length = waiter.end - waiter.start
    slack = np.minimum(length // 10, HANDOVER_NS * TICKS_PER_NS)
    lag = waiter.end - work.end[latest]
    follows = (lag > 0) & (lag <= slack) & (np.abs(waiter.start - work.start[latest]) > 2 * slack)
    return bool(follows.sum() >= 8 and length[follows].sum() > 0.9 * length.sum())


def _blocked_part(waiter: _Activity, work: _Activity) -> float:
    """The part of a wait's time in which it was blocked. Polling an open barrier takes over 100 ns beside wgmma."""
    if _ends_with(waiter, work):
        return 1.0
    length = waiter.end - waiter.start
    quick = length[length <= HANDOVER_NS * TICKS_PER_NS]
    look = np.quantile(quick, 0.1) if len(quick) else 0
    return float(np.maximum(length - look, 0).sum() / max(length.sum(), 1))


class Roles:
    """With `totals`, the samples may have gaps. They then only suggest who waits on whom, and there are no overlaps."""

    def __init__(self, kernel: Kernel, named_waits: Collection[str], totals: KernelTotals | None = None) -> None:
        self._kernel = kernel
        self._totals = totals
        self._regions = kernel.info.regions
        self._roles = kernel.info.roles
        self._is_wait = [is_waiting(name, named_waits) for name in self._regions]
        self._is_token = np.array([site.kind == "token" for site in kernel.info.sites])
        self._life = 0
        concurrent = np.count_nonzero(kernel.warps) > 1 or kernel.count[self._is_token].any()
        activities = list(self._activities()) if concurrent else []
        self._waits = [
            (waiter, work)
            for waiter in activities
            if not waiter.is_token and self._share(waiter) >= LEAST_SHARE
            if (work := self._awaited(waiter, activities)) is not None and self._totals_agree(waiter, work)
        ]
        waiting = {(waiter.role, waiter.region) for waiter, _ in self._waits}
        working = [each for each in activities if not self._is_wait[each.region] and each[:2] not in waiting]
        # Later entries replace earlier ones, which leaves each role's longest region and longest token.
        mains = {(each.role, each.is_token): each for each in sorted(working, key=lambda each: each.own_ns)}
        # A warp that did not record, or whose samples were lost, may have run beside the others.
        if totals is not None or (kernel.info.sampling.warps and not kernel.on_cpu):
            mains = {}
        self._pairs = [
            (first, second, self._overlap(first, second, with_roles=first.role != second.role))
            for (_, first), (_, second) in combinations(sorted(mains.items()), 2)
        ]

    @property
    def waits(self) -> list[Wait]:
        return [self._wait(waiter, work) for waiter, work in self._waits]

    @property
    def overlaps(self) -> list[Overlap]:
        """The overlap of each pair among the roles' longest working regions and longest tokens."""
        return [overlap for _, _, overlap in self._pairs]

    def overlap(self, first: str, second: str) -> Overlap | None:
        """The overlap of two regions, in any role. Returns None unless the kernel runs both."""
        rows, start, end = self._sample
        region = self._kernel.column("region", rows)
        sides = []
        for index in map(self._regions.index, (first, second)):
            chosen = region == index
            if not chosen.any():
                return None
            sides.append(_Activity(0, index, start[chosen], end[chosen], 0, False))
        return self._overlap(*sides, with_roles=False)

    def find(self) -> Iterator[Finding]:
        kernel = self._kernel
        for waiter, work in self._waits:
            wait = self._wait(waiter, work)
            # A few helper warps that run ahead and wait are what a pipeline should look like.
            warps = (self._totals or kernel).warps
            blocked = wait.share * self._blocked_part(waiter, work)
            if blocked >= LEAST_WAIT and warps[waiter.role] >= warps[work.role]:
                text = (
                    f"Role {wait.role!r} spends {wait.share:.0%} of its life in {wait.region!r}, waiting on "
                    f"{wait.on_region!r} of role {wait.on_role!r}."
                )
                figures = {"role": wait.role, "on_role": wait.on_role, "on_region": wait.on_region}
                yield finding(kernel, "role_wait", heaviest_site(kernel, waiter.region), blocked, text, **figures)
        for first, second, overlap in self._pairs:
            shorter = min(overlap.first_share, overlap.second_share)
            if shorter >= _LEAST_WORK and overlap.of_shorter < _POOR_OVERLAP:
                text = (
                    f"{overlap.first!r} and {overlap.second!r} take turns: they fill {overlap.first_share:.0%} and "
                    f"{overlap.second_share:.0%} of a block's life, but run together for {overlap.both_share:.0%}."
                )
                site = heaviest_site(kernel, first.region)
                other = self._regions[second.region]
                share = shorter - overlap.both_share
                yield finding(kernel, "no_overlap", site, share, text, beside=other, of_shorter=overlap.of_shorter)

    @cached_property
    def _sample(self) -> tuple[Array, Array, Array]:
        """Rows of whole blocks, and their starts and ends with the blocks laid end to end."""
        rows, firsts, _ = self._kernel.some_blocks
        start, end = self._kernel.ticks(rows)
        opens, closes = intervals.lay_end_to_end(start, end, firsts)
        self._life = int((closes - opens).sum())
        return rows, start, end

    def _activities(self) -> Iterator[_Activity]:
        """Yields the activities that fill more than 2% of their role's life."""
        rows, start, end = self._sample
        kernel = self._kernel
        key = kernel.role[rows].astype(np.int64) << 16 | kernel.column("region", rows)
        own_ns = kernel.own_ns(rows)
        order = np.argsort(key, kind="stable")
        for chosen in np.split(order, run_starts(key[order])[1:]):
            role, region = divmod(int(key[chosen[0]]), 1 << 16)
            # Scaled from the chosen blocks to all.
            time_ns = float(own_ns[chosen].sum()) * kernel.size / len(rows)
            if kernel.warps[role] and time_ns > 0.02 * kernel.life_ns[role] > 0:
                is_token = bool(self._is_token[kernel.site[rows[chosen[0]]]])
                yield _Activity(role, region, start[chosen], end[chosen], time_ns, is_token)

    def _share(self, activity: _Activity) -> float:
        if self._totals is not None:
            return self._totals.share(activity.role, activity.region)
        return min(activity.own_ns / float(self._kernel.life_ns[activity.role]), 1.0)

    def _blocked_part(self, waiter: _Activity, work: _Activity) -> float:
        if self._totals is None:
            return _blocked_part(waiter, work)
        count, time_ns = self._totals.passes[waiter.role, waiter.region]
        return max(0.0, 1 - HANDOVER_NS * count / time_ns)

    def _totals_agree(self, waiter: _Activity, work: _Activity) -> bool:
        """Whether the region is known to wait, and the work is so long that it must fill over half of the wait."""
        if self._totals is None:
            return True
        return self._is_wait[waiter.region] and self._share(work) > 1 - self._share(waiter) / 2

    def _awaited(self, waiter: _Activity, activities: list[_Activity]) -> _Activity | None:
        """The other role's work that ends `waiter`; or, if its name says that it waits, the work that fills it."""
        others = [each for each in activities if each.role != waiter.role and not self._is_wait[each.region]]
        candidates = [each for each in others if _ends_with(waiter, each)]
        if not candidates and self._is_wait[waiter.region]:
            candidates = others
        work = max(candidates, key=lambda each: _together(waiter, each)[2], default=None)
        if work is None:
            return None
        # If that role is mostly idle too, both wait for something else, such as the next frame.
        starts, ends = zip(*((each.start, each.end) for each in others if each.role == work.role), strict=True)
        length, _, busy = _together(waiter, work._replace(start=np.concatenate(starts), end=np.concatenate(ends)))
        return work if 2 * busy > length else None

    def _wait(self, waiter: _Activity, work: _Activity) -> Wait:
        names = self._roles[waiter.role], self._regions[waiter.region]
        return Wait(self._kernel.name, *names, self._share(waiter), self._roles[work.role], self._regions[work.region])

    def _overlap(self, first: _Activity, second: _Activity, *, with_roles: bool) -> Overlap:
        names = [
            self._regions[each.region] + (f" ({self._roles[each.role]})" if with_roles and each.role else "")
            for each in (first, second)
        ]
        one, other, both = (ticks / max(self._life, 1) for ticks in _together(first, second))
        return Overlap(self._kernel.name, names[0], names[1], one, other, both)
