"""Lays samples out for the timeline.

A *unit* is an SM, a CPU thread, or the timers of a GPU. Each block of a unit takes the first *slot* that is free at its
start, and each sample of a warp takes the first free *level*, so an inner region lies under the outer one. A *track* is
one level of one warp of one slot. Its samples do not overlap, so the browser finds a time in it by bisection. Each slot
also has a track with one entry for each block's life.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cutictoc._analysis.intervals import TICKS_PER_NS, lay_end_to_end, to_ticks
from cutictoc._data.capture import Capture, columns_of
from cutictoc._data.columns import Array
from cutictoc._data.info import CPU_DEVICE, cycles_per_ns
from cutictoc._data.key_runs import distinct_keys, run_heads, run_lengths, run_starts
from cutictoc._data.names import for_rows
from cutictoc._native import lane_numbers

from .launches import Launches
from .packing import Packed, pack

#: What lies deeper shares the last level or slot. Tokens have as many levels again, after those of the regions.
MOST_LEVELS = 16
_MOST_SLOTS = 64
#: The warp of the track of blocks.
_BLOCKS = -1
#: A part has whole units with about this many samples, and a piece of a part has at most twice as many.
_PART = 1 << 17
_TIMERS = 2**32


class Unit(NamedTuple):
    rank: int
    device: int
    number: int | None  # of the SM or the thread; None for a GPU's timers


class Blocks(NamedTuple):
    launch: Array  # its place among the launches
    id: Array
    unit: Array
    slot: Array
    start_ns: Array
    end_ns: Array


@dataclass(frozen=True)
class Part:
    """Some units of one kernel."""

    tracks: Packed
    #: The rows of all tracks, one track after another, in pieces that the browser can show one by one.
    samples: list[Packed]
    blocks: Blocks
    #: The role of each warp and level that some slot has.
    roles: dict[tuple[int, int], int]
    #: For each site: the summed time, and the least and the greatest duration, iteration and launch.
    site_ns: Array
    least: Array
    most: Array


class Layout:
    def __init__(self, capture: Capture, launches: Launches, kernel_of_launch: Array) -> None:
        info, self._columns = capture.info, columns_of(capture)
        self._launches = launches
        self._rates = {device.id: cycles_per_ns(device) for device in info.devices}
        self._is_token = np.array([site.kind == "token" for site in info.sites])
        rows = launches.kept_rows()

        def kept(column: Array) -> Array:
            return column if rows is None else column[rows]

        launch, on_cpu = kept(self._columns.launch), kept(self._columns.device) == CPU_DEVICE
        self.size = len(launch)
        self.units: list[Unit] = []
        self._rows = self._unit = np.zeros(0, dtype=np.int64)
        self._cuts = [0]
        if self.size == 0:
            return
        number = np.where(on_cpu, kept(self._columns.block), kept(self._columns.sm)).astype(np.int64)
        number[np.array([site.kind == "timer" for site in info.sites])[kept(self._columns.site)] & ~on_cpu] = _TIMERS
        # The GPUs of a rank come before its CPU.
        machines, machine = distinct_keys(launches.rank.astype(np.int64) << 8 | launches.device & 0xFF)
        numbers, number = distinct_keys(number)
        units, unit = distinct_keys(for_rows(info, machine, launch) * len(numbers) + number)
        del number
        for key, own in zip(machines[units // len(numbers)], numbers[units % len(numbers)].tolist(), strict=True):
            self.units.append(Unit(int(key >> 8), int(key.astype(np.int8)), None if own == _TIMERS else own))

        pairs, pair = distinct_keys(for_rows(info, kernel_of_launch, launch) * len(units) + unit)
        del unit
        # NumPy sorts narrow keys in linear time.
        order = np.argsort(pair.astype(np.min_scalar_type(len(pairs))), kind="stable")
        self._rows = order if rows is None else rows[order]
        self._pair_rows = np.cumsum([0, *np.bincount(pair)])
        self._kernel, self._unit = np.divmod(pairs, len(units))
        opens = run_heads(self._kernel) | run_heads(self._pair_rows[:-1] // _PART)
        self._cuts = [*np.flatnonzero(opens).tolist(), len(pairs)]

    def parts(self) -> Iterator[tuple[int, slice]]:
        """Yields the kernel of each part, and the argument that `lay_out` takes for the part."""
        for first, last in pairwise(self._cuts):
            yield int(self._kernel[first]), slice(first, last)

    def lay_out(self, pairs: slice) -> Part:
        bounds = self._pair_rows[pairs.start : pairs.stop + 1]
        rows = self._rows[bounds[0] : bounds[-1]]
        rows, track, blocks = self._assign(rows, np.repeat(self._unit[pairs], np.diff(bounds)))
        columns = self._columns

        # The blocks follow the samples as further rows, until all are sorted by track and time.
        start = np.concatenate([to_ticks(columns.start_ns[rows]), to_ticks(blocks.start_ns)])
        duration = np.concatenate([to_ticks(columns.duration_ns[rows]), to_ticks(blocks.end_ns - blocks.start_ns)])
        track = np.concatenate([track, _track_key(blocks.unit, blocks.slot, _BLOCKS, 0)])
        order = np.lexsort((duration, start, track))
        firsts = run_starts(track[order])
        keys = _track_parts(track[order[firsts]]) | {"count": run_lengths(firsts, len(order))}
        del track

        # Regions with no cursor have no role, even in a warp that has one.
        role = np.maximum.reduceat(np.pad(columns.role[rows], (0, len(blocks.id)))[order], firsts).tolist()
        roles = dict(zip(zip(keys["warp"].tolist(), keys["level"].tolist(), strict=True), role, strict=True))
        pieces = np.array_split(order, max(len(order) // _PART, 1))
        samples = [self._pack(start[each], duration[each], each, rows, blocks) for each in pieces]
        return Part(pack(keys), samples, blocks, roles, *self._by_site(rows))

    def _pack(self, start: Array, duration: Array, chosen: Array, rows: Array, blocks: Blocks) -> Packed:
        """`chosen` counts through the samples' `rows`, and then on through the `blocks`."""
        is_block = chosen >= len(rows)
        own = self._columns.take(rows[np.minimum(chosen, len(rows) - 1)])
        usual_cycles = np.floor(duration / TICKS_PER_NS * self._rates[int(own.device[0])] + 0.5).astype(np.int64)
        table = {name: getattr(own, name) for name in ("block", "site", "role", "iteration", "value")}
        table |= {"launch": self._launches.place(own.launch), "cycles": own.cycles - usual_cycles}
        of_blocks = {"launch": blocks.launch, "block": blocks.id}
        for name, column in table.items():
            column[is_block] = of_blocks[name][chosen[is_block] - len(rows)] if name in of_blocks else 0
        # The time since the previous end has fewer digits than the start.
        table |= {"start": start - np.pad((start + duration)[:-1], (1, 0)), "duration": duration}
        return pack(table, rising=("launch", "block", "role", "iteration", "value"))

    def _assign(self, rows: Array, unit: Array) -> tuple[Array, Array, Blocks]:
        """Returns the rows in another order, the track of each, and their blocks."""
        columns = self._columns
        block = columns.launch[rows].astype(np.uint64) << np.uint64(32) | columns.block[rows]
        # A warp's tokens take their levels apart from its regions.
        family = columns.warp[rows].astype(np.uint16) << 1 | self._is_token[columns.site[rows]]
        order = np.lexsort((family, block, unit))
        rows, unit, family = rows[order], unit[order], family[order]
        opens_block = run_heads(unit) | run_heads(block[order])
        del block, order
        start = to_ticks(columns.start_ns[rows])
        end = start + to_ticks(columns.duration_ns[rows])

        firsts = np.flatnonzero(opens_block)
        lives = np.minimum.reduceat(start, firsts), np.maximum.reduceat(end, firsts)
        times = [each / TICKS_PER_NS for each in lives]
        slot = _first_free(*lives, run_starts(unit[firsts]), _MOST_SLOTS)
        launch = self._launches.place(columns.launch[rows[firsts]])
        level = _first_free(start, end, np.flatnonzero(opens_block | run_heads(family)), MOST_LEVELS)
        level += MOST_LEVELS * (family & 1)
        track = _track_key(unit, np.repeat(slot, run_lengths(firsts, len(rows))), family >> 1, level)
        return rows, track, Blocks(launch, columns.block[rows[firsts]], unit[firsts], slot, *times)

    def _by_site(self, rows: Array) -> tuple[Array, Array, Array]:
        site, sites = self._columns.site[rows], len(self._is_token)
        least, most = np.full((3, sites), np.inf), np.full((3, sites), -np.inf)
        for number, name in enumerate(("duration_ns", "iteration", "launch")):
            figures = getattr(self._columns, name)[rows].astype(np.float64)
            np.minimum.at(least[number], site, figures)
            np.maximum.at(most[number], site, figures)
        return np.bincount(site, self._columns.duration_ns[rows], sites), least, most


def _first_free(start: Array, end: Array, firsts: Array, most: int) -> Array:
    """The first lane that is free at each start, within each run of rows. It changes `start` and `end`."""
    end -= end > start  # Rounding can add a tick.
    lay_end_to_end(start, end, firsts)
    return np.minimum(lane_numbers(start, end), most - 1)


def _track_key(unit: Array, slot: Array, warp: Array | int, level: Array | int) -> Array:
    key: Array = ((unit << 10 | slot) << 10 | warp + 1) << 10 | level
    return key


def _track_parts(key: Array) -> dict[str, Array]:
    return {"unit": key >> 30, "slot": key >> 20 & 1023, "warp": (key >> 10 & 1023) - 1, "level": key & 1023}
