"""Statistics of each region along its iterations, in bins where there are more than can be drawn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutictoc._data.capture import columns_of
from cutictoc._data.columns import MISSING, Array

from .subject import Subject

_KEYS = ("iteration", "block", "launch")


@dataclass(frozen=True)
class Series:
    key: str  # what runs along x
    first: int
    step: int  # how many of them a bin holds
    groups: dict[str, Array]  # the statistics, with each group's bin under "bin"

    @property
    def x(self) -> Array:
        middles: Array = self.first + self.groups["bin"] * self.step + (self.step - 1) / 2
        return middles

    def label(self, name: str) -> str:
        return name if self.step == 1 else f"{name}, {self.step:,} to a point"


def _extent(region: Array, key: Array, size: int) -> tuple[Array, Array]:
    low, high = np.full(size, np.iinfo(key.dtype).max, key.dtype), np.zeros(size, key.dtype)
    if key.dtype == np.int64:
        # Unsigned, an unknown iteration is the largest number, and so never the minimum.
        np.minimum.at(low.view(np.uint64), region, key.view(np.uint64))
    else:
        np.minimum.at(low, region, key)
    np.maximum.at(high, region, key)
    return low.astype(np.int64), high.astype(np.int64)


def series(subject: Subject, regions: Sequence[str], most: int, sm: Array | None = None) -> dict[str, Series]:
    """A region that each warp runs once goes by block instead, or else by launch. `sm` parts the groups further."""
    columns = columns_of(subject.capture)
    size = len(subject.info.regions)
    plans: dict[int, tuple[str, int, int]] = {}
    bins = np.full(len(subject.capture), MISSING, dtype=np.int64)
    for key in _KEYS:
        column = getattr(columns, key)
        low, high = _extent(columns.region, column, size)
        step = np.maximum(high - low, 0) // most + 1
        chosen = np.zeros(size, dtype=np.bool_)
        for index in {subject.index[region] for region in regions} - plans.keys():
            if high[index] > low[index] or key == _KEYS[-1]:
                plans[index] = key, int(low[index]), int(step[index])
                chosen[index] = True
        if chosen.any():
            offset = column - low[columns.region]
            if step[chosen].max() > 1:
                offset //= step[columns.region]
            np.copyto(bins, offset, where=chosen[columns.region] & (offset >= 0))
        if len(plans) == len(regions):
            break

    by_sm = {} if sm is None else {"sm": sm}
    groups = subject.grouped(["region", "iteration", *by_sm], iteration=bins, **by_sm)
    groups["bin"] = groups.pop("iteration")
    result = {}
    for region in regions:
        rows = (groups["region"] == subject.index[region]) & (groups["bin"] != MISSING)
        result[region] = Series(*plans[subject.index[region]], {name: array[rows] for name, array in groups.items()})
    return result
