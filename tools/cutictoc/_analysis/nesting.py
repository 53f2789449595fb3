"""The parts of each sample that belong to other regions of its warp. host/trace/nesting.hpp has the rule."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from cutictoc._data.columns import Array, Columns
from cutictoc._data.key_runs import run_heads, run_lengths
from cutictoc._native import covered_stretches

from . import intervals
from .intervals import TICKS_PER_NS

_CHUNK = 1 << 16


def _run_starts(keys: Iterable[Array]) -> Array:
    return np.flatnonzero(np.any([run_heads(key) for key in keys], axis=0))


def _by_warp(columns: Columns) -> tuple[Array, Array]:
    """An order of the rows that keeps each warp's together, and where each warp starts in it."""
    keys = (columns.launch, columns.block, columns.warp)
    firsts = _run_starts(keys)
    runs = np.lexsort([key[firsts] for key in reversed(keys)])
    lengths = run_lengths(firsts, len(columns.warp))[runs]
    places = np.cumsum(lengths) - lengths
    order = np.arange(len(columns.warp)) + np.repeat(firsts[runs] - places, lengths)
    return order, places[_run_starts(key[firsts[runs]] for key in keys)]


def covered_parts(columns: Columns) -> Iterator[tuple[Array, Array, Array]]:
    """Yields the row, start and length in nanoseconds of each such part, some thousands at a time."""
    order, warps = _by_warp(columns)
    cuts = np.unique(np.searchsorted(warps, np.arange(0, len(order), _CHUNK), side="right") - 1)
    bounds = np.append(warps, len(order))
    for first, last in pairwise([*cuts, len(warps)]):
        rows = order[bounds[first] : bounds[last]]
        firsts = warps[first:last] - warps[first]
        owner, start_ns, length_ns = covered_in_warps(columns.start_ns[rows], columns.duration_ns[rows], firsts)
        if len(owner):
            yield rows[owner], start_ns, length_ns


def covered_in_warps(start_ns: Array, duration_ns: Array, firsts: Array) -> tuple[Array, Array, Array]:
    """`covered_parts` for samples that are in order of their warps, each of which begins at one of `firsts`."""
    start, end = intervals.to_ticks(start_ns), intervals.to_ticks(start_ns + duration_ns)
    intervals.lay_end_to_end(start, end, firsts)
    closing = np.arange(len(start))[intervals.closing_order(start, end)]
    owner, begins, ends = covered_stretches(start[closing], end[closing])
    owner = closing[owner]
    return owner, start_ns[owner] + (begins - start[owner]) / TICKS_PER_NS, (ends - begins) / TICKS_PER_NS
