"""Arithmetic on many warps' intervals at once. Times are whole ticks, so that it is exact."""

import numpy as np

from cutictoc._data.columns import Array
from cutictoc._data.key_runs import run_lengths
from cutictoc._native import covered_stretches

TICKS_PER_NS = 16


def to_ticks(ns: Array) -> Array:
    scaled = ns * TICKS_PER_NS
    ticks: Array = np.rint(scaled, out=scaled).astype(np.int64)
    return ticks


def lay_end_to_end(start: Array, end: Array, firsts: Array) -> tuple[Array, Array]:
    """Shifts each run of rows, in place, to begin after the run before it. Returns each run's former start and end."""
    opens, closes = np.minimum.reduceat(start, firsts), np.maximum.reduceat(end, firsts)
    shift = np.repeat(np.cumsum(closes - opens + 1) - closes, run_lengths(firsts, len(start)))
    start += shift
    end += shift
    return opens, closes


def closing_order(start: Array, end: Array) -> Array | slice:
    """The order of the intervals by their ends. Of two that end together, the inner one comes first."""
    if np.all((end[1:] > end[:-1]) | ((end[1:] == end[:-1]) & (start[1:] <= start[:-1]))):
        return slice(None)
    index_bits = len(end).bit_length()
    if int(np.abs(end).max()).bit_length() + index_bits > 63:
        return np.lexsort((-start, end))
    # Several times faster than argsort.
    order = np.sort(end << index_bits | np.arange(len(end))) & ((1 << index_bits) - 1)
    ends = end[order]
    return np.lexsort((-start, end)) if np.any(ends[1:] == ends[:-1]) else order


def gaps_after(start: Array, end: Array) -> Array:
    """For intervals in closing order: the time after each in which none is open."""
    gaps = np.zeros_like(end)
    np.subtract(np.minimum.accumulate(start[::-1])[-2::-1], end[:-1], out=gaps[:-1])
    np.maximum(gaps, 0, out=gaps)
    return gaps


def covered_time(start: Array, end: Array) -> Array:
    """For intervals in closing order: how much of each belongs to other intervals, by host/trace/nesting.hpp."""
    interval, first, last = covered_stretches(start, end)
    return np.bincount(interval, last - first, len(start))


def union_length(start: Array, end: Array) -> int:
    start, end = np.sort(start), np.sort(end)
    np.maximum(start[1:], end[:-1], out=start[1:])
    return int((end - start).sum())
