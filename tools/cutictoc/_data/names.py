"""The kernels and labels of a capture's launches, as numbers and as names."""

from collections.abc import Iterable

import numpy as np

from cutictoc import _native

from .columns import Array
from .info import Info, launch_labels
from .key_runs import run_lengths, run_starts

#: The keys that a sample has through its launch.
LAUNCH_KEYS = ("kernel", "label")


def by_launch(info: Info, key: str) -> list[str]:
    """Each launch's kernel or label. A launch with no label has the empty one."""
    if key == "kernel":
        return [launch.kernel for launch in info.launches]
    labels = launch_labels(info)
    return [labels.get(launch.id, "") for launch in info.launches]


def known(info: Info, key: str) -> list[str]:
    """The distinct kernels or labels. A kernel may have totals, and no launch that was kept."""
    totalled = (total.kernel for total in info.totals if key == "kernel")
    return list(dict.fromkeys([*by_launch(info, key), *totalled]))


def numbers_of(names: Iterable[str], among: list[str]) -> Array:
    """Each name's index, in as few bytes as Arrow's dictionaries and pandas allow."""
    index = {name: number for number, name in enumerate(among)}
    return np.array([index[name] for name in names], np.min_scalar_type(-max(len(among), 1)))


def for_rows(info: Info, figures: Array, launch: Array) -> Array:
    """Spreads one figure for each of `info.launches` over a column of launch ids."""
    runs = run_starts(launch)
    ids = np.array([each.id for each in info.launches], dtype=np.uint32)
    return np.repeat(figures[np.searchsorted(ids, launch[runs])], run_lengths(runs, len(launch)))


def column(info: Info, key: str, launch: Array) -> Array:
    """For a column of launch ids, each one's index into `known`."""
    return for_rows(info, numbers_of(by_launch(info, key), known(info, key)), launch)


def short_kernels(*infos: Info) -> dict[str, str]:
    """A short name for each kernel's full one. The rule is that of host/model/kernel_names.hpp."""
    return _native.short_kernel_names([name for info in infos for name in known(info, "kernel")])


def kernel_spellings(info: Info) -> dict[str, set[str]]:
    """What each kernel answers to: its full name, its short one, and that of its function, as all instances do."""
    return {full: {full, short, _native.plain_kernel_name(full)} for full, short in short_kernels(info).items()}
