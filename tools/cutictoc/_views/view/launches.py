"""A capture's launches as arrays, and which of their samples fit into a page."""

from collections.abc import Iterable

import numpy as np

from cutictoc._base.text import counted, ranges_text
from cutictoc._data.capture import Capture, columns_of
from cutictoc._data.columns import Array
from cutictoc._data.info import launch_weights
from cutictoc._data.key_runs import run_lengths, run_starts
from cutictoc._data.names import for_rows
from cutictoc._data.ranks.layout import rank_of

_MOST_RANGES = 40


class Launches:
    """Each array has an entry for each of `info.launches`."""

    def __init__(self, capture: Capture) -> None:
        info, columns = capture.info, columns_of(capture)
        self._capture = capture
        self.id = np.array([each.id for each in info.launches], dtype=np.uint32)
        self.rank = rank_of(info, self.id)
        self.device = np.array([each.device for each in info.launches], dtype=np.int64)
        #: How many passes each sample stands for.
        self.weight = np.array(launch_weights(info))

        runs = run_starts(columns.launch)
        owners = self.place(columns.launch[runs])
        self.samples = np.bincount(owners, run_lengths(runs, len(capture)), len(self.id)).astype(np.int64)
        stated = np.array([(each.start_ns, each.end_ns) for each in info.launches], np.float64).reshape(-1, 2)
        # A timer's launch may state no times.
        stated[(stated[:, 0] >= stated[:, 1]) & (self.samples > 0)] = np.inf, -np.inf
        self.start_ns, self.end_ns = stated.T.copy()
        if len(runs):
            np.minimum.at(self.start_ns, owners, np.minimum.reduceat(columns.start_ns, runs))
            np.maximum.at(self.end_ns, owners, np.maximum.reduceat(columns.start_ns + columns.duration_ns, runs))
        #: The page lacks the samples that start from this time on. It is infinite for a launch that is all there.
        self.cut_ns = np.full(len(self.id), np.inf)

    def place(self, ids: Array | int) -> Array:
        return np.asarray(np.searchsorted(self.id, ids))

    def keep_at_most(self, limit: int, wanted: Iterable[int]) -> None:
        """Keeps the launches with the `wanted` ids, in that order, and then those nearest in time to the first.

        Only if not even the first launch fits is a launch cut, after the samples that start first.
        """
        if self.samples.sum() <= limit:
            return
        places = [place for each in dict.fromkeys(wanted) if self.samples[place := int(self.place(each))]]
        first = places[0] if places else int(np.flatnonzero(self.samples)[0])
        self.cut_ns = np.where(self.samples > 0, -np.inf, np.inf)
        if self.samples[first] > limit:
            columns = columns_of(self._capture)
            self.cut_ns[first] = np.partition(columns.start_ns[columns.launch == self.id[first]], limit)[limit]
            return
        for place in places or [first]:
            if self.samples[place] <= limit:
                self.cut_ns[place] = np.inf
                limit -= int(self.samples[place])
        nearest = np.argsort(np.abs(self.start_ns - self.start_ns[first]), kind="stable")
        nearest = nearest[self.cut_ns[nearest] < np.inf]
        self.cut_ns[nearest[np.cumsum(self.samples[nearest]) <= limit]] = np.inf

    def kept_rows(self) -> Array | None:
        """The rows of the capture that the page has, or None for all."""
        if np.all(self.cut_ns == np.inf):
            return None
        columns = columns_of(self._capture)
        return np.flatnonzero(columns.start_ns < for_rows(self._capture.info, self.cut_ns, columns.launch))

    def kept_text(self) -> str:
        """Names the launches whose samples the page has."""
        if len(cut := self.id[np.isfinite(self.cut_ns)]):
            return f"the start of launch {cut[0]}"
        kept = [range(each, each + 1) for each in self.id[(self.cut_ns == np.inf) & (self.samples > 0)].tolist()]
        return f"{counted(len(kept), 'whole launch')} of {len(self.id):,}: {ranges_text(kept, _MOST_RANGES)}"
