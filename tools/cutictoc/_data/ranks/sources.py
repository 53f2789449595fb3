"""Takes files and captures, merged or not, apart into the captures of single processes."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from cutictoc._base.errors import UsageError
from cutictoc._data.capture import Capture, StrPath, columns_of, make_capture
from cutictoc._data.columns import Columns
from cutictoc._data.load import Source, load
from cutictoc._data.select import Choice

from . import layout
from .job import Process, ranks_text

Loader = Callable[[StrPath], Capture]

#: The codes of notes that describe a merge as a whole, and none of its ranks.
_OF_THE_MERGE = {"ranks_aligned", "ranks_unaligned", "ranks_missing"}


def as_sources(given: Source | Iterable[Source]) -> list[Source]:
    sources = [given] if isinstance(given, Capture | str | os.PathLike) else list(given)
    if not sources:
        raise UsageError("no capture was given")
    return sources


def load_part(path: StrPath, from_ns: float | None, to_ns: float | None, launch: Choice | None) -> Capture:
    """`load` for one of several files: an error says which file it is about."""
    try:
        return load(path, from_ns=from_ns, to_ns=to_ns, launch=launch)
    except UsageError as error:
        raise UsageError(f"{os.fspath(path)}: {str(error).removeprefix(f'{os.fspath(path)}: ')}") from None


def one_process(capture: Capture) -> Capture:
    """`capture` on its process's own clocks. Raises `UsageError` if it holds several ranks."""
    if len(capture.info.ranks) > 1:
        have = ranks_text(each.rank for each in capture.info.ranks)
        raise UsageError(f"this takes one process, and the capture has {have}; choose one with --rank")
    return next(_split(capture)) if capture.info.ranks else capture


def processes(source: Source, place: int, opened: Loader = load) -> Iterator[tuple[Process, Capture]]:
    """Yields each process of `source`. `place` is the index of `source`, by which messages name a capture object."""
    name = f"capture {place}" if isinstance(source, Capture) else os.fspath(source)
    whole = source if isinstance(source, Capture) else opened(source)
    for capture in _split(whole) if whole.info.ranks else [whole]:
        info = capture.info
        content = (info.origin_unix_ns, len(capture), float(columns_of(capture).duration_ns.sum()))
        yield Process(name, info.rank, info.world_size, info.host, info.pid, content), capture


def _split(merged: Capture) -> Iterator[Capture]:
    """Yields a capture for each rank, with the times and ids of `merged`. They share its memory if it is sorted."""
    info, columns = merged.info, columns_of(merged)
    if np.any(columns.launch[1:] < columns.launch[:-1]):
        place = layout.places(info, columns.launch)
        if np.any(place[1:] < place[:-1]):
            columns = columns.take(np.argsort(place, kind="stable"))
        del place
    # Rows rise by rank, if not by launch, and that is all that this search needs.
    first_launches = np.array([rank.first_launch for rank in info.ranks], dtype=np.uint32)
    rows = [*np.searchsorted(columns.launch, first_launches).tolist(), None]
    launches = [*np.searchsorted([each.id for each in info.launches], first_launches).tolist(), None]
    first_measures = [rank.first_measure for rank in info.ranks]
    measures = [*np.searchsorted([each.id for each in info.measures], first_measures).tolist(), None]
    of_ranks = {note for rank in info.ranks for note in rank.notes}
    later_notes = [note for note in info.notes if note.code not in _OF_THE_MERGE and note not in of_ranks]
    running = layout.places(info, [warp.launch for warp in info.running]).tolist()
    for index, rank in enumerate(info.ranks):
        own = replace(
            info,
            host=rank.host,
            pid=rank.pid,
            rank=rank.rank,
            origin_steady_ns=rank.origin_steady_ns,
            origin_unix_ns=rank.origin_unix_ns,
            devices=rank.devices,
            launches=info.launches[launches[index] : launches[index + 1]],
            measures=info.measures[measures[index] : measures[index + 1]],
            running=[warp for warp, place in zip(info.running, running, strict=True) if place == index],
            notes=rank.notes + later_notes,
            ranks=[],
            totals=[replace(each, rank=None) for each in info.totals if each.rank == rank.rank],
        )
        yield make_capture(own, Columns._make(column[rows[index] : rows[index + 1]] for column in columns))
