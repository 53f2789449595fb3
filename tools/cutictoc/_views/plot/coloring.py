"""Which colour each sample gets: its region's, or its value's."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from cutictoc._base.errors import UsageError
from cutictoc._data.capture import columns_of
from cutictoc._data.columns import Array, Columns
from cutictoc._data.select import has_value

from .style import OTHER, PALETTE
from .subject import Page, Subject

_DISTINCT_VALUES = 20
_VALUE_RANGES = 12


@dataclass(frozen=True)
class Coloring:
    #: Each class's name and colour. The last class, which is grey, takes what has no colour of its own.
    classes: list[tuple[str, str]]
    of: Callable[[Columns], Array]


def _by_region(subject: Subject, page: Page) -> Coloring:
    named = [region for region in page.regions[: len(PALETTE)] if region in subject.sampled]
    table = np.full(len(subject.info.regions), len(named))
    table[[subject.index[region] for region in named]] = np.arange(len(named))
    classes = [(region, page.color(region)) for region in named]
    return Coloring([*classes, ("other regions", OTHER)], lambda columns: table[columns.region])


def _value_label(subject: Subject, value: int) -> str:
    names = dict.fromkeys(entry.name for entry in subject.info.value_names if entry.value == value)
    return " / ".join(names) or str(value)


def _by_value(subject: Subject, page: Page) -> Coloring:
    carried = [columns_of(each.capture).value[has_value(each.info, columns_of(each.capture))] for each in page.subjects]
    values = np.unique(np.concatenate(carried)).astype(np.int64)
    if len(values) == 0:
        raise UsageError("cannot colour by value: no sample has one; record it with TOC(name, cutictoc::value(v))")
    if len(values) <= _DISTINCT_VALUES:
        firsts = values
        classes = [(_value_label(subject, value), color) for value, color in zip(values, PALETTE, strict=False)]
    else:
        parts = np.array_split(values, _VALUE_RANGES)
        firsts = np.array([part[0] for part in parts])
        shades = colormaps["viridis"](np.linspace(0, 0.95, len(parts)))
        classes = [(f"{part[0]}–{part[-1]}", to_hex(shade)) for part, shade in zip(parts, shades, strict=True)]

    def of(columns: Columns) -> Array:
        place = np.searchsorted(firsts, columns.value, side="right") - 1
        return np.where(has_value(subject.info, columns), place, len(classes))

    return Coloring([*classes, ("no value", OTHER)], of)


def coloring(subject: Subject, page: Page) -> Coloring:
    return (_by_value if page.by_value else _by_region)(subject, page)
