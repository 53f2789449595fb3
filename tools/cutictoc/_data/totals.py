"""A capture's totals, which cover every pass whatever samples were kept: as arrays, and through a filter."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from cutictoc._base.text import counted

from . import names
from .columns import Array
from .info import Info, KernelTotal, RegionTotal
from .select import Item, select_in

#: The keys that tell totals apart. A filter or a grouping by any other key has only the samples.
TOTAL_KEYS = frozenset({"region", "role", "device", "rank", "kernel"})


def each_total(info: Info) -> Iterator[tuple[KernelTotal, RegionTotal]]:
    return ((kernel, total) for kernel in info.totals for total in kernel.regions if total.count)


def count_passes(info: Info) -> int:
    return sum(total.count for _, total in each_total(info))


def loss_effect(info: Info) -> str:
    """What lost samples mean for the figures, as a clause."""
    if info.totals:
        return "counts, totals and shares cover every pass, and distributions only the kept samples"
    return "the figures are over those kept"


def loss_remarks(info: Info) -> list[str]:
    """A remark on the lost samples, if there are any, and the text of each note."""
    lost = sum(device.losses.total for device in info.devices)
    remarks = [f"Lost: {counted(lost, 'region')}. {loss_effect(info).capitalize()}."] if lost else []
    return [*remarks, *(note.text for note in info.notes)]


def rank_of_total(info: Info, kernel: KernelTotal) -> int:
    """A process that has no rank counts as rank 0, as its samples do."""
    return (info.rank or 0) if kernel.rank is None else kernel.rank


def total_arrays(info: Info) -> dict[str, Array]:
    """One entry for each kernel, role and region. Regions and roles are indices."""
    pairs = list(each_total(info))
    of_kernel: dict[str, type] = dict(
        device=np.int64, kernel=np.str_, role=np.int64, warps=np.int64, estimated_lifetime_ns=np.float64
    )
    of_region: dict[str, type] = dict(
        region=np.int64, is_mark=np.bool_, count=np.int64, total_ns=np.float64, max_ns=np.float64
    )
    of_region |= dict(lanes=np.int64, estimated_count=np.float64, estimated_total_ns=np.float64)
    return (
        {"rank": np.array([rank_of_total(info, kernel) for kernel, _ in pairs], np.int64)}
        | {name: np.array([getattr(kernel, name) for kernel, _ in pairs], kind) for name, kind in of_kernel.items()}
        | {name: np.array([getattr(total, name) for _, total in pairs], kind) for name, kind in of_region.items()}
    )


def filtered_totals(info: Info, choices: Mapping[str, list[Item]]) -> list[KernelTotal]:
    """The totals that pass every filter, or none if a filter has a key that totals lack."""
    if not info.totals or not choices.keys() <= TOTAL_KEYS:
        return []
    arrays = total_arrays(info)
    arrays["kernel"] = names.numbers_of(arrays["kernel"].tolist(), names.known(info, "kernel"))
    passing = iter(np.all([select_in(info, arrays[key], key, choice) for key, choice in choices.items()], axis=0))
    kept = [
        replace(kernel, regions=[total for total in kernel.regions if total.count and next(passing)])
        for kernel in info.totals
    ]
    return [kernel for kernel in kept if kernel.regions]
