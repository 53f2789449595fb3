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
        start_ns = columns.start_ns[rows]
        start, end = intervals.to_ticks(start_ns), intervals.to_ticks(start_ns + columns.duration_ns[rows])
        intervals.lay_end_to_end(start, end, warps[first:last] - warps[first])
        closing = intervals.closing_order(start, end)
        rows, start_ns, start, end = rows[closing], start_ns[closing], start[closing], end[closing]
        owner, begins, ends = covered_stretches(start, end)
        if len(owner):
            yield rows[owner], start_ns[owner] + (begins - start[owner]) / TICKS_PER_NS, (ends - begins) / TICKS_PER_NS
