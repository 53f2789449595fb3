"""How a merged capture holds its ranks: each owns a range of launch ids, and one of measure ids."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from cutictoc._data.columns import Array
from cutictoc._data.info import Device, Info, Losses, Rank


def places(info: Info, launches: Array | Sequence[int]) -> Array:
    """Where the rank of each launch id stands in `info.ranks`."""
    return np.searchsorted([rank.first_launch for rank in info.ranks], launches, side="right") - 1


def rank_of(info: Info, launches: Array | Sequence[int]) -> Array:
    """The rank of each launch id. A process that has none counts as rank 0."""
    if not info.ranks:
        return np.full(len(launches), info.rank or 0, dtype=np.int32)
    ranks: Array = np.array([rank.rank for rank in info.ranks], dtype=np.int32)[places(info, launches)]
    return ranks


def joined_devices(ranks: Iterable[Rank]) -> list[Device]:
    """One device for each id: with the losses of all ranks, and the worst clock of any."""
    by_id: dict[int, list[Device]] = {}
    for rank in ranks:
        for device in rank.devices:
            by_id.setdefault(device.id, []).append(device)
    return [_worst(by_id[number]) for number in sorted(by_id)]


def _worst(devices: list[Device]) -> Device:
    lost = [device.losses for device in devices]
    return replace(
        min(devices, key=lambda device: (device.model != "nominal", device.measured_hz or np.inf)),
        name=" or ".join(dict.fromkeys(device.name for device in devices)),
        sm_count=max(device.sm_count for device in devices),
        fit_error_ns=max(device.fit_error_ns for device in devices),
        host_error_ns=max(device.host_error_ns for device in devices),
        losses=Losses(
            overflowed=sum(each.overflowed for each in lost),
            no_ring=sum(each.no_ring for each in lost),
            exact=all(each.exact for each in lost),
            needed_bytes=max(each.needed_bytes for each in lost),
            needed_regions_per_warp=max(each.needed_regions_per_warp for each in lost),
        ),
    )


def for_launches(info: Info) -> Info:
    """Drops the ranks that have none of `info.launches`."""
    if not info.ranks:
        return info
    present = set(places(info, [launch.id for launch in info.launches]).tolist())
    kept = [info.ranks[place] for place in sorted(present)]
    owners = places(info, [warp.launch for warp in info.running]).tolist()
    running = [warp for warp, place in zip(info.running, owners, strict=True) if place in present]
    return replace(info, ranks=kept, devices=joined_devices(kept), running=running)
