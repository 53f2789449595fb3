"""A capture's samples by kernel, with what follows from reading each warp's in order: lives, gaps and self time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cutictoc._base.text import qualified
from cutictoc._data.capture import Capture, Coverage, columns_of, coverage_of, launch_groups
from cutictoc._data.columns import Array
from cutictoc._data.info import CPU_DEVICE, Launch, launch_labels
from cutictoc._data.key_runs import run_heads, run_lengths, run_starts
from cutictoc._data.names import short_kernels

from . import intervals
from .intervals import TICKS_PER_NS

#: Rows scanned at a time, so that the working arrays stay in the cache.
_CHUNK = 1 << 16
_WARP_BITS = 8
#: What needs a closer look at a larger kernel takes a random choice of its blocks with about this many samples.
_CHOSEN_ROWS = 200_000


class _Rows(NamedTuple):
    in_capture: Array | slice
    opens_block: Array
    opens_warp: Array


class Blocks(NamedTuple):
    """One entry a block of a launch, in that order. A block lives from its first start to its last end."""

    first_row: Array
    launch: Array
    id: Array
    sm: Array
    start_ns: Array
    end_ns: Array


class Kernel:
    """The launches of one kernel under one label on one device. Rows are in order of launch, block and warp."""

    def __init__(
        self, capture: Capture, name: str, launches: list[Launch], rows: _Rows, coverage: dict[int, Coverage]
    ) -> None:
        self.info = capture.info
        self.name = name
        self.launches = launches
        self.device = next(device for device in self.info.devices if device.id == launches[0].device)
        self.on_cpu = self.device.id == CPU_DEVICE
        self._columns = columns_of(capture)
        self.rows = rows.in_capture
        self.opens_warp = rows.opens_warp
        self.site = self.column("site")
        # Gathering scattered rows is slow, and most captures have one role.
        alike = not isinstance(self.rows, slice) and len(self.info.roles) == 1
        self.role = self._columns.role[: len(self.site)] if alike else self.column("role")
        self.duration_ns = self.column("duration_ns")
        self.size = len(self.site)

        sites, roles = len(self.info.sites), len(self.info.roles)
        #: Each row's duration less the regions inside it. None where nothing nests.
        self.self_ns: Array | None = None
        # By site:
        self.count = np.zeros(sites, dtype=np.int64)
        self.site_self_ns = np.zeros(sites)
        self.gap_after_ns = np.zeros(sites)
        # By role:
        self.warps = np.zeros(roles, dtype=np.int64)
        self.span_ns = np.zeros(roles)

        # Tokens and a GPU's timers run beside the warp's own work, not inside it.
        nesting = ("region", "timer") if self.on_cpu else ("region",)
        self._nests = np.array([site.kind in nesting for site in self.info.sites])
        firsts = np.flatnonzero(rows.opens_block).astype(np.uint32)
        self.blocks = Blocks(
            firsts, *(self.column(name, firsts) for name in ("launch", "block", "sm")), *np.empty((2, len(firsts)))
        )
        for blocks, chunk in self.chunks():
            self._scan(blocks, chunk)

        self.life_ns = self._lifetimes()
        #: The first block of each launch.
        self.launch_firsts = run_starts(self.blocks.launch)
        #: The coverage of each launch that has samples.
        self.coverage = np.array([coverage[launch] for launch in self.blocks.launch[self.launch_firsts].tolist()])
        starts = np.minimum.reduceat(self.blocks.start_ns, self.launch_firsts)
        self.launch_end_ns = np.maximum.reduceat(self.blocks.end_ns, self.launch_firsts)
        stated = sum(launch.end_ns - launch.start_ns for launch in launches)
        #: The kernel's time, summed over its launches.
        self.time_ns = max(float((self.launch_end_ns - starts).sum()), stated)
        #: Whether the samples are intervals between host calls, and not the work of warps.
        self.is_timer = any(self.info.sites[site].kind == "timer" for site in np.flatnonzero(self.count))

    def column(self, name: str, rows: Array | slice = slice(None)) -> Array:
        column: Array = getattr(self._columns, name)
        return column[self.rows][rows] if isinstance(self.rows, slice) else column.take(self.rows[rows])

    def own_ns(self, rows: Array | slice = slice(None)) -> Array:
        """Self time, which is the duration where nothing nests."""
        return (self.duration_ns if self.self_ns is None else self.self_ns)[rows]

    def mean_cycles(self, sites: list[int]) -> Array:
        cycles: Array = np.bincount(self.site, self.column("cycles"))[sites] / self.count[sites]
        return cycles

    def ticks(self, rows: Array | slice) -> tuple[Array, Array]:
        start = self.column("start_ns", rows)
        return intervals.to_ticks(start), intervals.to_ticks(start + self.duration_ns[rows])

    def chunks(self) -> Iterator[tuple[slice, slice]]:
        """Yields runs of blocks that are short enough for the cache, each with its rows."""
        firsts = self.blocks.first_row
        cuts = np.unique(np.searchsorted(firsts, np.arange(0, self.size, _CHUNK), side="right") - 1)
        for first, last in pairwise([*cuts.tolist(), len(firsts)]):
            yield slice(first, last), slice(int(firsts[first]), int(firsts[last]) if last < len(firsts) else self.size)

    @cached_property
    def some_blocks(self) -> tuple[Array, Array, Array]:
        """A fixed random choice of whole blocks: their rows, where each block begins among those, and the blocks."""
        blocks = len(self.blocks.id)
        wanted = min(blocks, max(1, blocks * _CHOSEN_ROWS // self.size))
        chosen = np.sort(np.random.default_rng(0).choice(blocks, wanted, replace=False))
        sizes = self.block_rows()[chosen]
        firsts = np.cumsum(sizes) - sizes
        return np.arange(sizes.sum()) + np.repeat(self.blocks.first_row[chosen] - firsts, sizes), firsts, chosen

    def _scan(self, blocks: slice, rows: slice) -> None:
        """Adds some blocks to the sums, and works out their rows' self time."""
        site = self.site[rows]
        start, end = self.ticks(rows)
        warp_rows = np.flatnonzero(self.opens_warp[rows])
        opens, closes = intervals.lay_end_to_end(start, end, warp_rows)

        block_warps = np.searchsorted(warp_rows, self.blocks.first_row[blocks] - rows.start)
        self.blocks.start_ns[blocks] = np.minimum.reduceat(opens, block_warps) / TICKS_PER_NS
        self.blocks.end_ns[blocks] = np.maximum.reduceat(closes, block_warps) / TICKS_PER_NS
        # Bare regions have no role, even in a warp that has one.
        role = np.maximum.reduceat(self.role[rows], warp_rows)
        self.warps += np.bincount(role, minlength=len(self.warps))
        self.span_ns += np.bincount(role, (closes - opens) / TICKS_PER_NS, len(self.warps))

        order = intervals.closing_order(start, end)
        start, end, closing_site = start[order], end[order], site[order]
        gaps = intervals.gaps_after(start, end)
        gaps[warp_rows - 1] = 0
        self.gap_after_ns += np.bincount(closing_site, gaps, len(self.count)) / TICKS_PER_NS
        del gaps

        nests = self._nests[closing_site]
        if not nests.all():
            order = np.flatnonzero(nests) if isinstance(order, slice) else order[nests]
            start, end = start[nests], end[nests]
        # Regions that merely touch can overlap by a tick of rounding.
        if np.any(start[1:] + 1 < end[:-1]):
            if self.self_ns is None:
                self.self_ns = self.duration_ns.copy()
            own = self.self_ns[rows]
            own[order] -= intervals.covered_time(start, end) / TICKS_PER_NS
            np.maximum(own, 0, out=own)
        self.count += np.bincount(site, minlength=len(self.count))
        self.site_self_ns += np.bincount(site, self.own_ns(rows), len(self.count))

    def _lifetimes(self) -> Array:
        """The warps' summed lifetime by role: as recorded if that covers just these warps, or else their spans."""
        warps, lifetime = np.zeros_like(self.warps), np.zeros_like(self.span_ns)
        for launch in self.launches:
            for time in launch.roles:
                warps[time.role] += time.warps
                lifetime[time.role] += time.lifetime_ns
        return np.where(warps == self.warps, np.maximum(lifetime, self.span_ns), self.span_ns)

    def block_rows(self) -> Array:
        """How many rows each block has."""
        return run_lengths(self.blocks.first_row, self.size)


def _by_kernel(capture: Capture, launches: Iterable[Launch]) -> Iterator[tuple[str, list[Launch]]]:
    """Yields the name and the launches of each group. The name has the label if the kernel has several."""
    info = capture.info
    group_of = dict(zip((each.id for each in info.launches), launch_groups(capture).tolist(), strict=True))
    groups_of: dict[tuple[int, str], set[int]] = defaultdict(set)
    for launch in info.launches:
        groups_of[launch.device, launch.kernel].add(group_of[launch.id])
    groups: dict[int, list[Launch]] = defaultdict(list)
    for launch in launches:
        groups[group_of[launch.id]].append(launch)
    labels, short = launch_labels(info), short_kernels(info)
    for group in groups.values():
        first = group[0]
        label = labels.get(first.id, "") if len(groups_of[first.device, first.kernel]) > 1 else ""
        yield qualified(short[first.kernel], label), group


def _sort(key: Array) -> Array | None:
    """Sorts `key` in place. Returns where each entry was, or None if none moved."""
    if np.all(key[1:] >= key[:-1]):
        return None
    index_bits = len(key).bit_length()
    if int(key.max()).bit_length() + index_bits > 63:
        order = np.argsort(key)
        key[:] = key[order]
        return order
    # Several times faster than argsort.
    for first in range(0, len(key), _CHUNK):
        part = key[first : first + _CHUNK]
        part <<= index_bits
        part |= np.arange(first, first + len(part))
    key.sort()
    order = key & ((1 << index_bits) - 1)
    key >>= index_bits
    return order


def kernels(capture: Capture, launches: Iterable[Launch]) -> Iterator[Kernel]:
    """Yields the kernels of `launches` that have samples. The capture's rows may be in any order."""
    groups = list(_by_kernel(capture, launches))
    ranks = {launch.id: rank for rank, launch in enumerate(launch for _, group in groups for launch in group)}
    ids = np.array([launch.id for launch in capture.info.launches], dtype=np.uint32)
    rank_of = np.array([ranks.get(launch.id, len(ranks)) for launch in capture.info.launches], dtype=np.int64)

    columns = columns_of(capture)
    block_bits = int(columns.block.max(initial=0)).bit_length()
    key = np.empty(len(capture), dtype=np.int64)
    for first in range(0, len(key), _CHUNK):
        rows = slice(first, first + _CHUNK)
        launch = columns.launch[rows]
        runs = run_starts(launch)
        rank = np.repeat(rank_of[np.searchsorted(ids, launch[runs])], run_lengths(runs, len(launch)))
        key[rows] = (rank << block_bits | columns.block[rows]) << _WARP_BITS | columns.warp[rows]
    order = _sort(key)
    bounds = np.searchsorted(key, np.cumsum([0, *(len(group) for _, group in groups)]) << block_bits + _WARP_BITS)
    opens_warp = run_heads(key)
    key >>= _WARP_BITS
    opens_block = run_heads(key)
    del key

    coverage = coverage_of(capture)
    for (name, group), (first, last) in zip(groups, pairwise(bounds.tolist()), strict=True):
        if first < last:
            rows = slice(first, last)
            chosen = rows if order is None else order[rows]
            yield Kernel(capture, name, group, _Rows(chosen, opens_block[rows], opens_warp[rows]), coverage)
