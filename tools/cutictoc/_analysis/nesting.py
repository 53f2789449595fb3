"""Which sample lies directly inside which."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from cutictoc._data.columns import Array, Columns
from cutictoc._data.key_runs import run_heads, run_lengths

from . import intervals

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


def _parents(start: Array) -> tuple[Array, Array]:
    """For intervals in closing order: those inside another, and for each the first later one that starts no later."""
    inner = np.flatnonzero(np.minimum.accumulate(start[::-1])[-2::-1] <= start[:-1])
    candidate = np.arange(1, len(start) + 1)
    searching = inner
    # What a rejected candidate has passed over starts later still, so its own candidate is the next to try.
    while len(searching := searching[start[candidate[searching]] > start[searching]]):
        candidate[searching] = candidate[candidate[searching]]
    return inner, candidate[inner]


def nested_pairs(columns: Columns) -> Iterator[tuple[Array, Array]]:
    """Rows that lie inside another of their warp, and the innermost such row for each; some thousands at a time."""
    order, warps = _by_warp(columns)
    cuts = np.unique(np.searchsorted(warps, np.arange(0, len(order), _CHUNK), side="right") - 1)
    bounds = np.append(warps, len(order))
    for first, last in pairwise([*cuts, len(warps)]):
        rows = order[bounds[first] : bounds[last]]
        start_ns = columns.start_ns[rows]
        start, end = intervals.to_ticks(start_ns), intervals.to_ticks(start_ns + columns.duration_ns[rows])
        intervals.lay_end_to_end(start, end, warps[first:last] - warps[first])
        closing = intervals.closing_order(start, end)
        inner, outer = _parents(start[closing])
        if len(inner):
            yield rows[closing][inner], rows[closing][outer]
