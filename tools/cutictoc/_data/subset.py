"""Adjusts a capture's `info` after some of its rows are removed.

A region's share is its time over its warps' lifetime. With rows gone, that lifetime must cover only the warps that
remain, or one SM of 132 would seem to spend 99% of its time in no region.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from .columns import Columns
from .info import Info, RoleTime
from .ranks import layout
from .totals import rank_of_total

#: For each launch and role: its warps, and the sum of their spans from first start to last end.
Spans = dict[tuple[int, int], tuple[int, float]]


def warp_spans(columns: Columns) -> Spans:
    keys = ["launch", "role", "block", "warp"]
    times = {"start": columns.start_ns, "end": columns.start_ns + columns.duration_ns}
    rows = pa.table({key: getattr(columns, key) for key in keys} | times)
    warps = rows.group_by(keys).aggregate([("start", "min"), ("end", "max")])
    warps = warps.append_column("span", [warps["end_max"].to_numpy() - warps["start_min"].to_numpy()])
    roles = warps.group_by(keys[:2]).aggregate([("span", "count"), ("span", "sum")])
    return {(row["launch"], row["role"]): (row["span_count"], row["span_sum"]) for row in roles.to_pylist()}


def _rescale(time: RoleTime, kept: tuple[int, float], whole: tuple[int, float] | None) -> RoleTime:
    warps, span = kept
    if whole is not None and whole[1] > 0:
        return replace(time, warps=warps, lifetime_ns=time.lifetime_ns * span / whole[1])
    return replace(time, warps=warps, lifetime_ns=max(span, time.lifetime_ns * warps / max(time.warps, warps)))


def for_warps(info: Info, kept: Spans, whole: Spans) -> Info:
    """Scales the lifetimes to the warps of `kept`: by their spans where `whole` has those, or else by their number."""
    launches = []
    for launch in info.launches:
        keyed = (((launch.id, time.role), time) for time in launch.roles)
        roles = [_rescale(time, kept[key], whole.get(key)) for key, time in keyed if key in kept]
        launches.append(replace(launch, roles=roles))
    return replace(info, launches=launches)


def for_launches(info: Info, columns: Columns) -> Info:
    """Drops the launches that have neither a row in `columns` nor totals, with their measures and ranks."""
    present = set(np.unique(columns.launch).tolist())
    totalled = {(rank_of_total(info, each), each.device, each.kernel) for each in info.totals}
    ranks = layout.rank_of(info, [launch.id for launch in info.launches]).tolist()
    launches = [
        launch
        for launch, rank in zip(info.launches, ranks, strict=True)
        if launch.id in present or (rank, launch.device, launch.kernel) in totalled
    ]
    measured = {launch.measure for launch in launches}
    return layout.for_launches(
        replace(info, launches=launches, measures=[m for m in info.measures if m.id in measured])
    )
