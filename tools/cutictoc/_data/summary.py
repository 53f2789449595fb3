"""The summary of capture files of any size."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce

from cutictoc import _native
from cutictoc._base.errors import UsageError
from cutictoc._data.ranks.job import Process, identify_job

from .batches import Reader, joined_metadata, reading
from .capture import Capture, StrPath
from .info import Info, Rank, info_from_native
from .load import read_columns, read_saved, warn_of_damage


def summary(paths: StrPath | Iterable[StrPath]) -> _native.Summary:
    """The summary of a capture file, or of the files of a job's ranks together.

    A streamed file is read a batch at a time, so it may be of any size. Its percentiles are then within 1%, as are
    those of several files. Warns and raises as `load` does.
    """
    if isinstance(paths, Capture):
        raise TypeError("cutictoc.summary reads files; a Capture has its own summary()")
    files = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not files:
        raise UsageError("no capture was given")
    if len(files) > 1:
        found = [(process, path) for path in files for process in _processes_of(path)]
        job = identify_job([process for process, _ in found])
        files = list(dict.fromkeys(found[place][1] for place in job.places.values()))
    return reduce(_native.merge_summaries, map(_of_file, files))


def _of_file(path: StrPath) -> _native.Summary:
    with reading(path) as reader:
        result = _of_batches(reader) if reader.streamed else read_saved(reader).summary()
    warn_of_damage(path, reader)
    return result


def _of_batches(reader: Reader) -> _native.Summary:
    statistics = _native.RunStatistics()
    running, their_launches = reader.fields["running"], b"[]"
    for batch in reader:
        if reader.fields["running"] is not running:
            running, their_launches = reader.fields["running"], batch.launches
        needed = {name: reader.fields[name] for name in ("format_version", "regions", "roles", "sites", "devices")}
        columns = read_columns(reader, [batch], len(batch.rows))
        statistics.add(
            joined_metadata(needed, [batch.launches], [batch.measures], [batch.totals], is_whole=False), columns
        )
    return statistics.summarize(joined_metadata(reader.final_fields, [their_launches]))


def _processes_of(path: StrPath) -> Iterator[Process]:
    """The processes that recorded a file. Only the header is read."""
    with reading(path) as reader:
        info = info_from_native(reader.header)
    content = (info.origin_unix_ns, reader.size, tuple(launch.end_ns for launch in info.launches[-1:]))
    processes: Sequence[Rank | Info] = info.ranks or [info]
    for each in processes:
        yield Process(os.fspath(path), each.rank, info.world_size, each.host, each.pid, content)
