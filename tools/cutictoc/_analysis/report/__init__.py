"""From a capture to an answer: its summary, a table grouped at will, and what is slow."""

from collections.abc import Iterable, Sequence

from cutictoc._data.load import Source, as_capture
from cutictoc._data.ranks.sources import as_sources
from cutictoc._data.select import Choice

from .rank_result import analyse_source
from .ranks import RanksReport, combine
from .request import Names, Request
from .single import Report, analyse


def report(
    captures: Source | Iterable[Source],
    *,
    by: str | Iterable[str] | None = None,
    value_names: Names | None = None,
    waits: Iterable[str] = (),
    overlaps: Iterable[Sequence[str]] = (),
    **filters: Choice | None,
) -> Report | RanksReport:
    """Summarises a capture, or the file of one, and says what is slow in it.

    Several are the ranks of a job, and only one of their files is in memory at a time. They, or their merge, give a
    `RanksReport`, which names the slowest rank for each region.

    `by` and `filters` are those of `Capture.statistics` and `Capture.filter`. Self time and findings need all that a
    launch did, so they are worked out before any filter but `rank`, `launch` and `device`. `value_names` maps a
    value, or a region and a value, to a name. `waits` marks regions as waiting whatever they are called, and `overlaps`
    lists pairs of regions to compare.
    """
    request = Request.of(by, value_names, waits, overlaps, filters)
    sources = as_sources(captures)
    if len(sources) == 1:
        whole = sources[0] = as_capture(sources[0])
        if not whole.info.ranks:
            return analyse(whole, request)
    return combine([analyse_source(source, place, request) for place, source in enumerate(sources)], request)
