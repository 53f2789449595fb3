"""The summary of rank files of any size."""

import os
from collections.abc import Iterator, Sequence
from functools import reduce
from pathlib import Path

from .. import _info, _native
from .._batches import reading
from .._load import summarize
from .roster import Member, take_roll


def summarize_ranks(paths: Sequence[Path]) -> _native.Summary:
    members = [(member, path) for path in paths for member in _members(path)]
    roster = take_roll([member for member, _ in members])
    chosen = dict.fromkeys(members[place][1] for place in roster.places.values())
    return reduce(_native.Summary._merged, map(summarize, chosen))


def _members(path: Path) -> Iterator[Member]:
    """From its header alone."""
    with reading(path) as reader:
        info = _info.from_native(reader.header)
    content = (info.origin_unix_ns, reader.size, tuple(launch.end_ns for launch in info.launches[-1:]))
    processes: Sequence[_info.Rank | _info.Info] = info.ranks or [info]
    for each in processes:
        yield Member(os.fspath(path), each.rank, info.world_size, each.host, each.pid, reader.format_version, content)
