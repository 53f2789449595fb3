"""Counts of durations, for the rows of a summary."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutictoc._data.capture import columns_of
from cutictoc._data.columns import Array

from .subject import Row, Subject, chunks

_PROBES = 50_000


@dataclass(frozen=True)
class Histogram:
    edges: Array
    counts: Array
    beyond: int  # longer than the last edge


def _row_numbers(subject: Subject, rows: Sequence[Row], device: Array, role: Array, region: Array) -> Array:
    """Each sample's place in `rows`, or `len(rows)`."""
    roles = {name: index for index, name in enumerate(subject.info.roles)}
    codes = np.array([(row.device << 32) + (roles[row.role] << 16) + subject.index[row.region] for row in rows])
    order = np.argsort(codes)
    code = (device.astype(np.int64) << 32) + (role.astype(np.int64) << 16) + region
    found = order[np.minimum(np.searchsorted(codes[order], code), len(rows) - 1)]
    return np.where(codes[found] == code, found, len(rows))


def _step(durations: Array, cycles: Array) -> float:
    """The spacing of the clock's readings. Bins that are no multiple of it show a comb that is not in the data."""
    counted = cycles > 0
    readings = np.unique(cycles if counted.any() else np.rint(durations).astype(np.int64))
    tick = float(np.median(durations[counted] / cycles[counted])) if counted.any() else 1.0
    # The common divisor of a few readings says nothing about the clock.
    return tick * (int(np.gcd.reduce(np.diff(readings))) if len(readings) >= 6 else 1)


def histograms(
    subject: Subject, rows: Sequence[Row], ranges: Sequence[tuple[float, float]], most: int
) -> list[Histogram]:
    """A histogram of at most `most` bins for each row. A range must not start above its row's minimum."""
    columns = columns_of(subject.scaled)
    probe = columns.take(
        np.random.default_rng(0).integers(len(subject.capture), size=min(_PROBES, 4 * len(subject.capture)))
    )
    probed = _row_numbers(subject, rows, probe.device, probe.role, probe.region)
    firsts, widths, sizes = np.zeros(len(rows) + 1), np.ones(len(rows) + 1), np.zeros(len(rows) + 1)
    for index, (row, (low, high)) in enumerate(zip(rows, ranges, strict=True)):
        bins = min(most, max(12, round(2 * math.sqrt(row.duration.count))))
        step = _step(probe.duration_ns[probed == index], probe.cycles[probed == index])
        width = (high - low) / (bins - 1) or max(abs(high) * 1e-3, 1e-3)
        on_grid = step > 0 and high > low
        widths[index] = math.ceil(width / step) * step if on_grid else width
        firsts[index] = low - (step if on_grid else width) / 2
        sizes[index] = min(most, (high - firsts[index]) // widths[index] + 1)

    launches, draws = np.array([(each.id, each.one_block_in) for each in subject.info.launches]).reshape(-1, 2).T
    counts = np.zeros((len(rows) + 1) * (most + 1), dtype=np.int64)
    for part in chunks(columns):
        number = _row_numbers(subject, rows, part.device, part.role, part.region)
        place = np.clip((part.duration_ns - firsts[number]) / widths[number], 0, sizes[number]).astype(np.int64)
        weights = draws[np.searchsorted(launches, part.launch)] if draws.max(initial=1) > 1 else None
        counts += np.bincount(number * (most + 1) + place, weights, len(counts)).astype(np.int64)
    return [
        Histogram(first + width * np.arange(size + 1), row[:size], int(row[size]))
        for first, width, size, row in zip(
            firsts[:-1], widths, sizes.astype(int), counts.reshape(-1, most + 1), strict=False
        )
    ]
