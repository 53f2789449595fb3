"""Finds the kernel events of another tool's trace that are our launches, and the line between the two clocks.

Host clocks can be off by more than the distance between two launches, so they only say where to look. Every time
here is in nanoseconds, and an offset is what to add to ours.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutictoc._data.columns import MISSING, Array
from cutictoc._native import plain_kernel_name

#: How far the host clocks may be off, and how fast they may drift apart.
REACH_NS = 100e6
_MOST_DRIFT = 1e-3
#: A launch that sticks out of a kernel by more than this is not that kernel's.
_MOST_MISFIT_NS = 50e3
#: About what a kernel takes before its first warp records, and after its last.
_MARGIN_NS = 500.0
#: Fewer launches could not show a drift to be wrong.
_LAUNCHES_FOR_DRIFT = 4


class Spans(NamedTuple):
    names: Sequence[str]
    start: Array
    end: Array
    grids: Sequence[tuple[int, ...]] = ()  #: Each is zero where it is not known.


class Line(NamedTuple):
    """The offset at time zero, and its slope."""

    offset: float = 0.0
    drift: float = 0.0

    def at(self, time: Array) -> Array:
        return self.offset + self.drift * time


@dataclass(frozen=True)
class Alignment:
    line: Line
    kernel: Array  #: For each launch, its kernel's index or MISSING.
    misfit: Array  #: For each launch that has a kernel, how far it sticks out of it on `line`, ...
    raw_misfit: Array  #: ... and with no offset.
    ambiguous: Array  #: For each launch, whether it could as well swap kernels with another.


def align(launches: Spans, kernels: Spans) -> Alignment:
    """Matches one device's launches to its kernels. One line moves all launches; none is moved on its own."""
    if not kernels.names:
        return Alignment(
            Line(), np.full(len(launches.names), MISSING), np.zeros(0), np.zeros(0), np.zeros(len(launches.names), bool)
        )
    search = _Search(launches, kernels)
    line = search.likeliest_line()
    for _ in range(3):
        kernel = search.match(line)
        ours, theirs = np.flatnonzero(kernel != MISSING), kernel[kernel != MISSING]
        time = launches.start[ours]
        least, most = kernels.start[theirs] - time, kernels.end[theirs] - launches.end[ours]
        line = _fit(time, least, most)
    misfits = _misfit(line.at(time), least, most), _misfit(0.0, least, most)
    return Alignment(line, kernel, *misfits, search.ambiguous(line, kernel))


def _misfit(offset: Array | float, least: Array, most: Array) -> Array:
    """A launch lies inside its kernel with any offset from `least` to `most`."""
    outside: Array = np.maximum(np.maximum(least - offset, offset - most), 0)
    return outside


def _fit(time: Array, least: Array, most: Array) -> Line:
    """The line that sticks out least in all, and of several such the one nearest to the host clocks."""
    if len(time) == 0:
        return Line()
    margin = np.minimum((most - least) / 2, _MARGIN_NS)
    least, most = least + margin, most - margin
    middle = float(time.mean())
    since = time - middle

    def offset_for(drift: float) -> float:
        return float(np.median(np.concatenate([least - drift * since, most - drift * since, [0]])))

    def cost(drift: float) -> float:
        sticking_out = _misfit(offset_for(drift) + drift * since, least, most).sum()
        return float(sticking_out + abs(drift) * np.ptp(time) / 100)

    low, high = (-_MOST_DRIFT, _MOST_DRIFT) if len(time) >= _LAUNCHES_FOR_DRIFT else (0.0, 0.0)
    while (high - low) * np.ptp(time) > 1:  # The cost is convex.
        third = (high - low) / 3
        low, high = (low, high - third) if cost(low + third) < cost(high - third) else (low + third, high)
    drift = (low + high) / 2
    return Line(offset_for(drift) - drift * middle, drift)


def _spread(items: Array, count: int) -> Array:
    return items if len(items) <= count else items[np.linspace(0, len(items) - 1, count).astype(int)]


class _Search:
    """A launch's candidates are the kernels of its name, and of its grid if both sides know that.

    A launch that is named after a device function has them all.
    """

    def __init__(self, launches: Spans, kernels: Spans) -> None:
        self._ours, self._theirs = launches, kernels
        functions = {name: plain_kernel_name(name) for name in {*launches.names, *kernels.names}}
        named: dict[object, list[int]] = {}
        by_start = np.argsort(kernels.start, kind="stable").tolist()
        for index in by_start:
            function = functions[kernels.names[index]]
            named.setdefault(function, []).append(index)
            if kernels.grids and any(kernels.grids[index]):
                named.setdefault((function, kernels.grids[index]), []).append(index)
        named[None] = by_start
        group_of = {name: group for group, name in enumerate(named)}
        self._group = np.array(
            [
                group_of.get((functions[name], grid), group_of.get(functions[name], group_of[None]))
                for name, grid in itertools.zip_longest(launches.names, launches.grids)
            ]
        )

        # One array holds all groups, each by start, so that one search serves launches of any names.
        self._sorted = np.concatenate(list(named.values()))
        sizes = [len(members) for members in named.values()]
        self._bounds = np.cumsum([0, *sizes])
        self._starts = kernels.start[by_start]
        self._keys = self._key(np.repeat(np.arange(len(sizes)), sizes), kernels.start[self._sorted])

    def likeliest_line(self) -> Line:
        """Tries the offsets that fit around a few launches, and the lines through any two of them."""
        start, end = self._ours.start, self._ours.end
        by_start = np.argsort(start, kind="stable")
        first, last = self._theirs.start.min(), self._theirs.end.max()
        inside, near = (by_start[((end >= first - r) & (start <= last + r))[by_start]] for r in (0, REACH_NS))
        if len(near) == 0:
            return Line()
        points = []
        for anchor in np.union1d(_spread(inside, 6), _spread(near, 6)):
            place = np.searchsorted(start[near], start[anchor])
            around = near[max(place - 12, 0) : place + 12]
            offsets = self._theirs.start[self._candidates(anchor, start[anchor], 256)] - start[anchor]
            offsets = np.unique(offsets[np.abs(offsets) <= REACH_NS])
            points += [(start[anchor], best) for best in offsets[np.argsort(self._cost(around, offsets[:, None]))[:3]]]

        lines = [Line(), *(Line(offset) for _, offset in points)]
        for (time, offset), (later, later_offset) in itertools.combinations(points, 2):
            if abs(later_offset - offset) < _MOST_DRIFT * abs(later - time):
                drift = (later_offset - offset) / (later - time)
                lines.append(Line(offset - drift * time, drift))
        judges = np.union1d(_spread(inside, 96), _spread(near, 96))
        return lines[np.argmin(self._cost(judges, np.array([line.at(start[judges]) for line in lines])))]

    def match(self, line: Line) -> Array:
        """Each launch's kernel. Where several claim one, it goes to the nearest, and the others try again."""
        matched, waiting = np.full(len(self._group), MISSING), np.arange(len(self._group))
        taken = np.zeros(len(self._starts), bool)
        while len(waiting):
            kernel, late, early = self._nearest(waiting, line.at(self._ours.start[waiting]), taken)
            claims = np.argsort(np.abs(late) + np.abs(early), kind="stable")
            reach = _MARGIN_NS if taken.any() else _MOST_MISFIT_NS
            claims = claims[((np.minimum(late, early) >= -reach) & ~taken[kernel])[claims]]
            winners = claims[np.unique(kernel[claims], return_index=True)[1]]
            matched[waiting[winners]], taken[kernel[winners]] = kernel[winners], True
            waiting = waiting[np.setdiff1d(claims, winners)]
        return matched

    def ambiguous(self, line: Line, kernel: Array) -> Array:
        """Whether each launch also lies in another kernel, which has no launch or one that would fit this one's."""
        everyone, offset = np.arange(len(kernel)), line.at(self._ours.start)
        start, end = self._ours.start + offset, self._ours.end + offset

        def fits(launch: Array, inside: Array) -> Array:
            late, early = start[launch] - self._theirs.start[inside], self._theirs.end[inside] - end[launch]
            fitting: Array = np.minimum(late, early) >= -_MARGIN_NS
            return fitting

        owner = np.full(len(self._starts), MISSING)
        owner[kernel[kernel != MISSING]] = everyone[kernel != MISSING]
        others, own = self._candidates(everyone, start, 6), kernel[:, None]
        swaps = fits(everyone[:, None], others) & ((owner[others] == MISSING) | fits(owner[others], own))
        result: Array = (swaps & (others != own)).any(axis=1) & (kernel != MISSING)
        return result

    def _cost(self, launches: Array, offsets: Array) -> Array:
        """How badly each row of `offsets` fits. In a steady loop, only jitter tells one period from the next."""
        _, late, early = self._nearest(launches, offsets)
        sticking_out = np.minimum(np.maximum(-np.minimum(late, early) - _MARGIN_NS, 0), 10e3)
        jitter = np.minimum(np.abs(late), _MARGIN_NS)
        doubt = _MARGIN_NS * np.log1p(np.abs(offsets).mean(axis=-1) / _MOST_MISFIT_NS)
        cost: Array = (sticking_out + jitter).sum(axis=-1) + doubt
        return cost

    def _nearest(self, launches: Array, offsets: Array, taken: Array | None = None) -> tuple[Array, Array, Array]:
        """The kernel that fits each launch best, and by how much the launch starts later and ends earlier."""
        start, end = self._ours.start[launches] + offsets, self._ours.end[launches] + offsets
        kernels = self._candidates(launches, start, 6)
        late, early = start[..., None] - self._theirs.start[kernels], self._theirs.end[kernels] - end[..., None]
        # A launch in which only some warps recorded is much shorter than its kernel, but never longer.
        distance = np.maximum(-np.minimum(late, early), 0) + np.minimum(np.sqrt(late**2 + early**2) / 1000, 1000)
        best = np.argmin(distance if taken is None else np.where(taken[kernels], np.inf, distance), axis=-1)[..., None]
        kernel, late, early = (np.take_along_axis(each, best, axis=-1)[..., 0] for each in (kernels, late, early))
        return kernel, late, early

    def _candidates(self, launches: Array, time: Array, each_side: int) -> Array:
        group = self._group[launches]
        places = np.searchsorted(self._keys, self._key(group, time))[..., None] + np.arange(-each_side, each_side)
        kernels: Array = self._sorted[
            places.clip(self._bounds[group][..., None], self._bounds[group + 1][..., None] - 1)
        ]
        return kernels

    def _key(self, group: Array, time: Array) -> Array:
        key: Array = group * (len(self._starts) + 1) + np.searchsorted(self._starts, time)
        return key
