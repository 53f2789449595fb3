"""Replays the passes of roles that wait for each other, to find the critical path and what a faster region would gain.

A capture does not say what ended a wait. So the passes of a wait are paired, in order, with those of another role's
work, at the least lag that the recorded times allow. In the replay a wait ends once its partner has.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutictoc._data.columns import Array
from cutictoc._data.key_runs import run_lengths, run_starts

from .findings.roles import HANDOVER_NS, Wait, is_waiting
from .kernel import Kernel

#: Blocks are replayed until they have had this many passes. A block with more than the second number is too long.
_ENOUGH_PASSES, _MOST_PASSES = 20_000, 100_000
_MOST_REGIONS = 6
_FEWEST_STEPS, _MOST_LAG = 8, 32
#: A lag must fit this part of a wait's passes. The rest allows for a warp that is slow to read its clock.
_FITTING = 0.95
_HALF = 0.5

_Activity = tuple[int, int]  # a role and a region


@dataclass(frozen=True)
class WhatIf:
    kernel: str
    region: str
    #: The region's part of the chain of passes that sets the length of a block's life.
    critical: float
    #: The part of the kernel's time that is saved if each pass of the region takes half as long. It is an upper bound,
    #: since units that work beside the warps set limits which the replay lacks.
    saved_at_most: float


class _Link(NamedTuple):
    """What a pass of a wait needs before it can end."""

    partners: list[int]  # passes
    look_ns: float  # how long the wait takes if its partners have ended
    handover_ns: float  # from the last partner's end to the wait's


class _Block:
    """The innermost passes of one block, by warp and then by time. Times count from the block's start."""

    def __init__(self, kernel: Kernel, rows: Array) -> None:
        start, warp = kernel.column("start_ns", rows), np.cumsum(kernel.opens_warp[rows])
        end = start + kernel.duration_ns[rows]
        order = np.lexsort((-end, start, warp))
        order = order[end[order] > start[order]]
        # A pass that still runs when its warp's next one starts is an outer one. The slack is for rounding.
        is_outer = np.append((np.diff(warp[order]) == 0) & (end[order][:-1] > start[order][1:] + 1), False)
        order, outer = order[~is_outer[: len(order)]], order[is_outer[: len(order)]]
        region = kernel.column("region", rows)
        self.outer_regions = set(region[outer].tolist())
        self.warp, self.region, self.role = warp[order], region[order], kernel.role[rows][order]
        self.start, self.end = start[order] - start.min(), end[order] - start.min()
        self.firsts = run_starts(self.warp)
        self.life_ns = float(self.end.max(initial=0))
        self.links: dict[int, _Link] = {}

    def link(self, waits: Collection[int], awaited: dict[_Activity, _Activity]) -> None:
        """Pairs each region of `waits` with the work that it is known to wait on, or else the longest that fits."""
        passes: dict[_Activity, list[int]] = defaultdict(list)
        for index, activity in enumerate(zip(self.role.tolist(), self.region.tolist(), strict=True)):
            passes[activity].append(index)
        time_ns = {each: float((self.end - self.start)[own].sum()) for each, own in passes.items()}
        for waiter in (each for each in passes if each[1] in waits):
            works = [each for each in passes if each[0] != waiter[0] and each[1] not in waits]
            for work in sorted(works, key=lambda each: (each != awaited.get(waiter), -time_ns[each])):
                if links := self._links(np.array(passes[waiter]), np.array(passes[work])):
                    self.links |= links
                    break

    def _numberings(self, passes: Array) -> Iterator[Array]:
        """Yields the step of each pass: if all warps take part in each step, and if the warps take turns."""
        firsts = run_starts(self.warp[passes])
        counts = run_lengths(firsts, len(passes))
        within = np.arange(len(passes)) - np.repeat(firsts, counts)
        if counts.min() == counts.max():
            yield within
        if len(counts) > 1 and counts[0] - counts[-1] <= 1 and np.all(np.diff(counts) <= 0):
            yield within * len(counts) + np.repeat(np.arange(len(counts)), counts)

    def _links(self, waits: Array, works: Array) -> dict[int, _Link]:
        numberings = ((own, other) for own in self._numberings(waits) for other in self._numberings(works))
        steps = next(((own, other) for own, other in numberings if own.max() == other.max() >= _FEWEST_STEPS - 1), None)
        if steps is None:
            return {}
        wait_step, work_step = steps
        partners = works[np.argsort(work_step, kind="stable")].reshape(work_step.max() + 1, -1)
        done = self.end[partners].max(axis=1)
        # A warp signals before its region ends, so a wait can end a little before its partner.
        slack = min(HANDOVER_NS, float(np.median(np.diff(done))) / 4)
        for lag in range(min(_MOST_LAG, len(done) // 2)):
            own, step = waits[wait_step >= lag], wait_step[wait_step >= lag] - lag
            handover = self.end[own] - done[step]
            if np.mean(handover >= -slack) >= _FITTING:
                break
        else:
            return {}
        length, blocked = self.end[own] - self.start[own], done[step] > self.start[own]
        usual_handover = max(float(np.median(handover[blocked])), 0) if blocked.any() else 0
        usual_look = float(np.median(length[~blocked])) if not blocked.all() else usual_handover
        look = np.where(blocked, np.minimum(length, usual_look), length)
        handover = np.where(blocked, handover, np.minimum(handover, usual_handover))
        links = map(_Link, partners[step].tolist(), look.tolist(), handover.tolist())
        return dict(zip(own.tolist(), links, strict=True))

    def replay(self, halved: int | None) -> tuple[list[float], dict[int, int]] | None:
        """Each pass's end, and the partner of each wait that had to wait. None if the links form a circle."""
        gap = self.start - np.append(0, self.end[:-1])
        gap[self.firsts] = self.start[self.firsts]
        gaps, lengths = gap.tolist(), ((self.end - self.start) * np.where(self.region == halved, _HALF, 1)).tolist()
        ends = [np.inf] * len(gaps)
        held: dict[int, int] = {}
        running = [(first, last, 0.0) for first, last in zip(self.firsts, [*self.firsts[1:], len(gaps)], strict=True)]
        while running:
            stopped = []
            for first, last, now in running:
                for index in range(first, last):
                    end = now + gaps[index] + lengths[index]
                    if link := self.links.get(index):
                        partner = max(link.partners, key=ends.__getitem__)
                        if ends[partner] == np.inf:
                            stopped.append((index, last, now))
                            break
                        end = now + gaps[index] + link.look_ns
                        if ends[partner] + link.handover_ns > end:
                            end, held[index] = ends[partner] + link.handover_ns, partner
                    ends[index] = now = end
            if stopped == running:
                return None
            running = stopped
        return ends, held

    def critical_passes(self, held: dict[int, int]) -> Iterator[int]:
        """Goes back from the block's end. A wait that was held leads on to its partner, and is not yielded."""
        firsts = set(self.firsts.tolist())
        index = int(self.end.argmax())
        while True:
            while index in held:
                index = held[index]
            yield index
            if index in firsts:
                return
            index -= 1


def what_ifs(kernel: Kernel, found: Sequence[Wait], named_waits: Collection[str]) -> list[WhatIf]:
    """`found` are the kernel's waits. Returns nothing unless they can be paired with work in each block."""
    info = kernel.info
    if np.count_nonzero(kernel.warps) < 2 or info.thinned or info.cut_launches or info.sampling.warps:
        return []

    def activity(role: str, region: str) -> _Activity:
        return info.roles.index(role), info.regions.index(region)

    awaited = {activity(each.role, each.region): activity(each.on_role, each.on_region) for each in found}
    waits = {number for number, name in enumerate(info.regions) if is_waiting(name, named_waits)}
    waits |= {region for _, region in awaited}
    blocks = [_Block(kernel, rows) for rows in _some_blocks(kernel)] if waits else []
    critical_ns, time_ns = np.zeros((2, len(info.regions)))
    for block in blocks:
        block.link(waits, awaited)
        replayed = block.replay(None) if block.links else None
        if replayed is None:
            return []
        path, length = list(block.critical_passes(replayed[1])), block.end - block.start
        critical_ns += np.bincount(block.region[path], length[path], len(info.regions))
        time_ns += np.bincount(block.region, length, len(info.regions))

    life_ns = sum(block.life_ns for block in blocks)
    others = waits.union(*(block.outer_regions for block in blocks))
    works = [region for region in np.lexsort((-time_ns, -critical_ns)).tolist() if time_ns[region]]
    results = []
    for region in [each for each in works if each not in others][:_MOST_REGIONS]:
        saved = 1 - sum(max(each[0]) for block in blocks if (each := block.replay(region))) / life_ns
        results.append(WhatIf(kernel.name, info.regions[region], float(critical_ns[region] / life_ns), max(saved, 0)))
    return results


def _some_blocks(kernel: Kernel) -> Iterator[Array]:
    """Yields the rows of a fixed random choice of blocks."""
    sizes, passes = kernel.block_rows(), 0
    for block in np.random.default_rng(0).choice(len(sizes), min(len(sizes), 16), replace=False).tolist():
        if passes >= _ENOUGH_PASSES or sizes[block] > _MOST_PASSES:
            return
        passes += sizes[block]
        yield np.arange(sizes[block]) + kernel.blocks.first_row[block]
