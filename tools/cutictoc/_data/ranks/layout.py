"""How a merged capture holds its ranks: each owns a range of launch ids, and one of measure ids."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from cutictoc._data.columns import Array
from cutictoc._data.info import Device, Info, Rank, join_devices


def places(info: Info, launches: Array | Sequence[int]) -> Array:
    """For each launch id, the index of its rank in `info.ranks`."""
    return np.searchsorted([rank.first_launch for rank in info.ranks], launches, side="right") - 1


def rank_of(info: Info, launches: Array | Sequence[int]) -> Array:
    """The rank of each launch id. A process that has no rank counts as rank 0."""
    if not info.ranks:
        return np.full(len(launches), info.rank or 0, dtype=np.int32)
    ranks: Array = np.array([rank.rank for rank in info.ranks], dtype=np.int32)[places(info, launches)]
    return ranks


def joined_devices(ranks: Iterable[Rank]) -> list[Device]:
    """One device for each id: with the losses of all ranks, and the worst clock of any."""
    return join_devices(device for rank in ranks for device in rank.devices)


def for_launches(info: Info) -> Info:
    """Drops the ranks that have none of `info.launches` and no totals."""
    if not info.ranks:
        return info
    present = set(places(info, [launch.id for launch in info.launches]).tolist())
    totalled = {each.rank for each in info.totals}
    present |= {place for place, rank in enumerate(info.ranks) if rank.rank in totalled}
    kept = [info.ranks[place] for place in sorted(present)]
    owners = places(info, [warp.launch for warp in info.running]).tolist()
    running = [warp for warp, place in zip(info.running, owners, strict=True) if place in present]
    return replace(info, ranks=kept, devices=joined_devices(kept), running=running)
