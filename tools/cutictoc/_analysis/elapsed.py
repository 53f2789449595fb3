"""Each region's part of a kernel's elapsed time, and how much of that no other work hides.

A share of the warps' life undercounts a serial phase, and overcounts work that runs beside other work. The figures here
come from looking at all SMs at many moments, one at a random place in each equal part of the launches' time.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from cutictoc._data.capture import Coverage
from cutictoc._data.columns import Array
from cutictoc._data.key_runs import distinct_keys, run_lengths, run_starts

from .findings.roles import is_waiting
from .kernel import Kernel
from .nesting import covered_in_warps

_FEWEST_MOMENTS, _MOST_MOMENTS = 512, 4096
#: A kernel with many SMs or samples gets fewer moments, which bounds the work.
_CELLS = 1 << 17
_MANY_SAMPLES = 1 << 20
_MOST_REGIONS = 64


@dataclass(frozen=True)
class KernelTime:
    kernel: str
    region: str
    #: Each moment is divided among the warps that work then, or among those that wait if none works.
    share: float
    #: The part of the time in which an SM had a warp in this region and none at work in another, averaged over the SMs.
    exposed: float


class _Moments:
    """The moments on a line that has the kernel's whole launches end to end."""

    def __init__(self, kernel: Kernel, count: int) -> None:
        stated = {each.id: (each.start_ns, each.end_ns) for each in kernel.launches}
        blocks, firsts = kernel.blocks, kernel.launch_firsts
        start, end = np.array([stated[each] for each in blocks.launch[firsts].tolist()]).T
        start = np.minimum(start, np.minimum.reduceat(blocks.start_ns, firsts))
        is_whole = kernel.coverage == Coverage.WHOLE
        length = (np.maximum(end, kernel.launch_end_ns) - start) * is_whole
        self.count, self.step = count, length.sum() / count
        self._times = (np.arange(count) + np.random.default_rng(0).random(count)) * self.step
        #: Added to a block's times, it gives their places on the line. Other launches lie far before it.
        shifts = np.where(is_whole, np.cumsum(length) - length - start, -np.inf)
        self.shift = np.repeat(shifts, run_lengths(firsts, len(blocks.id)))

    def before(self, place: Array) -> Array:
        """How many moments lie before each place."""
        part = np.clip(place / self.step, 0, self.count - 1).astype(np.int64)
        moments: Array = part + (self._times[part] < place)
        return moments


def kernel_times(kernel: Kernel, named_waits: Collection[str]) -> list[KernelTime]:
    """Uses only the launches in which every block recorded, since any other may have had work that is not known."""
    info = kernel.info
    sites = [site for site in np.flatnonzero(kernel.count).tolist() if info.sites[site].kind == "region"]
    regions = sorted({info.sites[site].region for site in sites})
    if kernel.on_cpu or not 0 < len(regions) <= _MOST_REGIONS or not np.any(kernel.coverage == Coverage.WHOLE):
        return []
    sms, sm_of_block = distinct_keys(kernel.blocks.sm.astype(np.int64))
    most = _FEWEST_MOMENTS if kernel.size > _MANY_SAMPLES else _MOST_MOMENTS
    moments = _Moments(kernel, int(np.clip(_CELLS // len(sms), _FEWEST_MOMENTS, most)))
    if moments.step <= 0:
        return []

    place_of_site = np.full(len(info.sites), -1)
    place_of_site[sites] = np.searchsorted(regions, [info.sites[site].region for site in sites])
    steps = np.zeros((len(regions), len(sms), moments.count + 1), dtype=np.int64)
    for site, block, first, last, sign in _stretches(kernel, moments, place_of_site >= 0):
        line = (place_of_site[site] * len(sms) + sm_of_block[block]) * (moments.count + 1)
        np.add.at(steps.ravel(), line + first, sign)
        np.add.at(steps.ravel(), line + last, -sign)
    warps = steps.cumsum(axis=2, out=steps)[..., :-1]

    works = np.array([not is_waiting(info.regions[region], named_waits) for region in regions])
    on_chip = warps.sum(axis=1)
    on_chip[np.ix_(~works, on_chip[works].any(axis=0))] = 0
    shares = (on_chip / np.maximum(on_chip.sum(axis=0), 1)).mean(axis=1)
    present = warps > 0
    exposed = (present & (present[works].sum(axis=0) == works[:, None, None])).mean(axis=(1, 2))
    rows = zip(regions, shares.tolist(), exposed.tolist(), strict=True)
    found = [KernelTime(kernel.name, info.regions[region], *figures) for region, *figures in rows]
    return sorted(found, key=lambda each: -each.share)


def _stretches(kernel: Kernel, moments: _Moments, counts: Array) -> Iterator[tuple[Array, Array, Array, Array, int]]:
    """Yields the sites, blocks, first moments and ends of passes with a sign of 1, and of their inner parts with -1."""
    sizes = kernel.block_rows()
    for blocks, rows in kernel.chunks():
        block = np.repeat(np.arange(blocks.start, blocks.stop), sizes[blocks])
        site, start, duration = kernel.site[rows], kernel.column("start_ns", rows), kernel.duration_ns[rows]
        place = start + moments.shift[block]
        first, last = moments.before(place), moments.before(place + duration)
        seen = np.flatnonzero((first < last) & counts[site])
        yield site[seen], block[seen], first[seen], last[seen], 1
        if kernel.self_ns is not None and len(seen):
            warps = run_starts(np.cumsum(kernel.opens_warp[rows])[seen])
            owner, begin, length = covered_in_warps(start[seen], duration[seen], warps)
            owner = seen[owner]
            place = begin + moments.shift[block[owner]]
            inner = (np.clip(moments.before(each), first[owner], last[owner]) for each in (place, place + length))
            yield site[owner], block[owner], next(inner), next(inner), -1
