"""Checks that captures are the ranks of one job: each once, and none missing."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from cutictoc._base.errors import CaptureWarning, UsageError
from cutictoc._base.text import listed, ranges_text
from cutictoc._data.info import Note


@dataclass(frozen=True)
class Process:
    """What tells one process's capture from another's. Copies are equal, whatever their names."""

    name: str = field(compare=False)
    rank: int | None
    world_size: int | None
    host: str
    pid: int
    content: tuple[object, ...]


@dataclass(frozen=True)
class Job:
    """The ranks that a set of captures turned out to hold."""

    #: For each rank, in rising order, the index of its process in the list that `identify_job` was given.
    places: dict[int, int]
    world_size: int | None
    notes: list[Note]


def ranks_text(ranks: Iterable[int]) -> str:
    """ "rank 3", or "ranks 0-2, 7"."""
    return _ranges_text([range(rank, rank + 1) for rank in sorted(set(ranks))])


def _ranges_text(ranges: list[range]) -> str:
    return f"{'rank' if sum(map(len, ranges)) == 1 else 'ranks'} {ranges_text(ranges)}"


def identify_job(found: Sequence[Process]) -> Job:
    """Warns of what can be worked around, and raises `UsageError` for captures of different jobs."""
    distinct: dict[Process, int] = {}
    for place, process in enumerate(found):
        first = found[distinct.setdefault(process, place)]
        if distinct[process] != place:
            again = "is given twice" if process.name == first.name else f"is a duplicate of {first.name}"
            _warn(f"{process.name} {again}; it counts once")
    world_size = _world_size(distinct)

    places: dict[int, int] = {}
    for process, place in distinct.items():
        if process.rank is not None and places.setdefault(process.rank, place) != place:
            raise UsageError(_clash(found[places[process.rank]], process))
    notes = _missing(sorted(places), world_size)
    if unranked := {process.name: None for process in distinct if process.rank is None}:
        free = max(world_size or 0, max(places, default=-1) + 1)
        numbered = dict(enumerate((place for process, place in distinct.items() if process.rank is None), free))
        _warn(f"no launcher gave a rank to {listed(unranked, 4)}; taken as {ranks_text(numbered)}, in the order given")
        places |= numbered
    return Job(dict(sorted(places.items())), world_size, notes)


def _warn(text: str) -> None:
    warnings.warn(text, CaptureWarning, stacklevel=2)


def _world_size(found: Iterable[Process]) -> int | None:
    names = {process.world_size: process.name for process in found if process.world_size is not None}
    if len(names) > 1:
        sizes = "; ".join(f"{name} is from one of {size:,}" for size, name in names.items())
        raise UsageError(f"the captures are from jobs with different numbers of ranks: {sizes}")
    return next(iter(names), None)


def _clash(first: Process, second: Process) -> str:
    cause = "of different runs, or collects; give one file for each rank"
    if (first.host, first.pid) == (second.host, second.pid):
        cause = "by one process: two collects, or a file and a merge of it; give one file for each rank"
    return f"{first.name} and {second.name} both hold rank {first.rank}, in captures {cause}"


def _missing(ranks: list[int], world_size: int | None) -> list[Note]:
    if world_size is None:
        return []
    edges = [-1, *(rank for rank in ranks if 0 <= rank < world_size), world_size]
    gaps = [range(before + 1, after) for before, after in pairwise(edges) if after > before + 1]
    if not gaps:
        return []
    absent = f"{_ranges_text(gaps)} of {world_size:,} {'is' if sum(map(len, gaps)) == 1 else 'are'} missing"
    _warn(f"{absent}: its file was not given, or its process ended before it saved one")
    return [Note("ranks_missing", f"{absent.capitalize()}; the figures are over the others.")]
