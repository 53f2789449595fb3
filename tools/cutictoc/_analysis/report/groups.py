"""The report's table of groups: the statistics of their samples, with what totals and weights say of all passes."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cutictoc._data.capture import Capture, as_table, columns_of, statistics_arrays, with_columns
from cutictoc._data.columns import Array
from cutictoc._data.info import sampling_weight
from cutictoc._data.totals import TOTAL_KEYS
from cutictoc._native import SummaryRow

#: The figures that only samples can give.
_OF_SAMPLES = ("min_ns", "stddev_ns", "p10_ns", "p50_ns", "p90_ns", "p99_ns", "p999_ns", "self_ns")


def groups_table(capture: Capture, keys: Sequence[str], self_ns: Array | None) -> pa.Table:
    """`self_ns` has the self time of each group of `Capture.statistics`, or is None where nothing nests."""
    groups = statistics_arrays(capture, keys)
    groups["self_ns"] = groups["sum_ns"] if self_ns is None else self_ns
    groups["samples"] = groups["count"]
    groups |= _estimates(capture, keys, groups)
    if TOTAL_KEYS.issuperset(keys) and capture.info.totals:
        groups = _with_totals(capture, keys, groups)
    table = as_table(capture, groups)
    for name in _OF_SAMPLES:
        column = pa.array(groups[name], mask=groups["samples"] == 0)
        table = table.set_column(table.column_names.index(name), name, column)
    return table


def _estimates(capture: Capture, keys: Sequence[str], groups: dict[str, Array]) -> dict[str, Array]:
    """Each sample stands for as many passes as its launch's draw and the option `sampling` say."""
    info, columns = capture.info, columns_of(capture)
    by_device = {device.id: sampling_weight(info, device.id) for device in info.devices}
    by_launch = np.array([launch.one_block_in * by_device.get(launch.device, 1.0) for launch in info.launches])
    if len(set(by_launch.tolist())) <= 1:
        weight = by_launch.max(initial=1.0)
        return {"estimated_count": weight * groups["count"], "estimated_total_ns": weight * groups["sum_ns"]}
    weights = by_launch[np.searchsorted([launch.id for launch in info.launches], columns.launch)]
    count, total_ns = (
        statistics_arrays(with_columns(capture, duration_ns=each), keys)["sum_ns"]
        for each in (weights, weights * columns.duration_ns)
    )
    return {"mean_ns": total_ns / count, "estimated_count": count, "estimated_total_ns": total_ns}


def _with_totals(capture: Capture, keys: Sequence[str], groups: dict[str, Array]) -> dict[str, Array]:
    """The summary has already chosen between samples and totals, so each group sums its rows of the summary."""
    info = capture.info
    regions, roles = ({name: index for index, name in enumerate(names)} for names in (info.regions, info.roles))
    members: dict[tuple[int, ...], list[SummaryRow]] = defaultdict(list)
    for row in capture.summary().rows:
        own = {"region": regions[row.region], "role": roles[row.role], "device": row.device, "rank": info.rank or 0}
        members[tuple(own[key] for key in keys)].append(row)
    ordered = sorted(members)
    places = [place for place, group in enumerate(ordered) if any(row.samples for row in members[group])]
    result = {name: np.zeros(len(ordered), array.dtype) for name, array in groups.items()}
    for name, array in groups.items():
        result[name][places] = array
    for place, group in enumerate(ordered):
        rows = members[group]
        if all(row.samples == row.estimated_count for row in rows):
            continue
        count, total_ns = sum(row.estimated_count for row in rows), sum(row.estimated_total_ns for row in rows)
        sum_ns, kept_ns = sum(row.duration.sum_ns for row in rows), result["sum_ns"][place]
        figures = {
            **dict(zip(keys, group, strict=True)),
            "count": sum(row.duration.count for row in rows),
            "sum_ns": sum_ns,
            "mean_ns": total_ns / count,
            "max_ns": max(row.duration.max_ns for row in rows),
            "self_ns": sum_ns * result["self_ns"][place] / kept_ns if kept_ns else sum_ns,
            "estimated_count": count,
            "estimated_total_ns": total_ns,
        }
        for name, figure in figures.items():
            result[name][place] = figure
    return result
