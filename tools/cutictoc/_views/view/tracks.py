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
from cutictoc._data.columns import Array, Columns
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
#: A part has whole units with about this many samples.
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
    samples: Packed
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
        samples = self._columns.take(self._rows[bounds[0] : bounds[-1]])
        unit = np.repeat(self._unit[pairs], np.diff(bounds))
        is_token = self._is_token[samples.site]
        whole = samples.launch.astype(np.uint64) << np.uint64(32) | samples.block
        row = samples.warp.astype(np.uint16) << 1 | is_token
        order = np.lexsort((row, whole, unit))
        samples, unit, is_token = samples.take(order), unit[order], is_token[order]
        opens_block = run_heads(unit) | run_heads(whole[order])
        start, duration = to_ticks(samples.start_ns), to_ticks(samples.duration_ns)
        level = _first_free(start, start + duration, np.flatnonzero(opens_block | run_heads(row[order])), MOST_LEVELS)
        level += MOST_LEVELS * is_token

        firsts = np.flatnonzero(opens_block)
        begin, end = np.minimum.reduceat(start, firsts), np.maximum.reduceat(start + duration, firsts)
        slot = _first_free(begin, end, run_starts(unit[firsts]), _MOST_SLOTS)
        launch = self._launches.place(samples.launch)
        blocks = Blocks(
            launch[firsts], samples.block[firsts], unit[firsts], slot, *np.array([begin, end]) / TICKS_PER_NS
        )

        def with_blocks(of_samples: Array, of_blocks: Array | int) -> Array:
            return np.concatenate([of_samples, np.broadcast_to(of_blocks, len(firsts))], dtype=np.int64)

        rate = self._rates[int(samples.device[0])]
        keys = {
            "unit": with_blocks(unit, blocks.unit),
            "slot": with_blocks(np.repeat(slot, run_lengths(firsts, len(unit))), slot),
            "warp": with_blocks(samples.warp, _BLOCKS),
            "level": with_blocks(level, 0),
        }
        columns = {
            "start": with_blocks(start, begin),
            "duration": with_blocks(duration, end - begin),
            "launch": with_blocks(launch, blocks.launch),
            "block": with_blocks(samples.block, blocks.id),
            "cycles": with_blocks(samples.cycles - np.floor(duration / TICKS_PER_NS * rate + 0.5).astype(np.int64), 0),
        } | {name: with_blocks(getattr(samples, name), 0) for name in ("site", "role", "iteration", "value")}
        return Part(*_packed(keys, columns, blocks), *_by_site(samples, len(self._is_token)))


def _first_free(start: Array, end: Array, firsts: Array, most: int) -> Array:
    """The first lane that is free at each start, within each run of rows. Rounding can add a tick to an end."""
    start, end = start.copy(), np.maximum(end - 1, start)
    lay_end_to_end(start, end, firsts)
    return np.minimum(lane_numbers(start, end), most - 1)


def _packed(
    keys: dict[str, Array], columns: dict[str, Array], blocks: Blocks
) -> tuple[Packed, Packed, Blocks, dict[tuple[int, int], int]]:
    row = (keys["warp"] - _BLOCKS) * 2 * MOST_LEVELS + keys["level"]
    track = (keys["unit"] * _MOST_SLOTS + keys["slot"]) * (int(row.max()) + 1) + row
    order = np.lexsort((columns["duration"], columns["start"], track))
    firsts = run_starts(track[order])
    tracks = {name: key[order[firsts]] for name, key in keys.items()} | {"count": run_lengths(firsts, len(order))}
    columns = {name: column[order] for name, column in columns.items()}
    # The time since the previous end has fewer digits than the start.
    columns["start"][1:] -= (columns["start"] + columns["duration"])[:-1]

    # Regions with no cursor have no role, even in a warp that has one.
    role = np.maximum.reduceat(columns["role"], firsts)
    roles = dict(zip(zip(tracks["warp"].tolist(), tracks["level"].tolist(), strict=True), role.tolist(), strict=True))
    return pack(tracks), pack(columns, rising=("launch", "block", "iteration", "value")), blocks, roles


def _by_site(samples: Columns, sites: int) -> tuple[Array, Array, Array]:
    least, most = np.full((3, sites), np.inf), np.full((3, sites), -np.inf)
    columns: list[Array] = [samples.duration_ns, samples.iteration, samples.launch]
    for number, column in enumerate(columns):
        figures = column.astype(np.float64)
        np.minimum.at(least[number], samples.site, figures)
        np.maximum.at(most[number], samples.site, figures)
    return np.bincount(samples.site, samples.duration_ns, sites), least, most
