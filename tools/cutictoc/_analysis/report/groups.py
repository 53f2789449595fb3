"""The report's table of groups: the statistics of their samples, with what totals and weights say of all passes."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cutictoc._data.capture import Capture, as_table, columns_of, statistics_arrays, with_columns
from cutictoc._data.columns import MISSING, Array
from cutictoc._data.info import launch_weights
from cutictoc._data.names import LAUNCH_KEYS, by_launch
from cutictoc._data.totals import TOTAL_KEYS
from cutictoc._native import Summary, SummaryRow

#: The figures that only samples can give.
_OF_SAMPLES = ("min_ns", "stddev_ns", "p10_ns", "p50_ns", "p90_ns", "p99_ns", "p999_ns", "self_ns")


def default_keys(summary: Summary) -> tuple[str, ...]:
    """The region, after the kernel and the label if some region has rows that differ in those."""
    kernels, labels = defaultdict(set), defaultdict(set)
    for row in summary.rows:
        kernels[row.region].add(row.kernel)
        labels[row.region, row.kernel].add(row.label)
    # Where totals cannot be divided by label, the groups keep the totals.
    split = {"kernel": kernels.values(), "label": () if summary.kept_rows else labels.values()}
    return (*(key for key, names in split.items() if any(len(each) > 1 for each in names)), "region")


def groups_table(capture: Capture, keys: Sequence[str], self_ns: Array | None) -> pa.Table:
    """`self_ns` has the self time of each group of `Capture.statistics`, or is None where nothing nests."""
    groups = statistics_arrays(capture, keys)
    groups["self_ns"] = groups["sum_ns"] if self_ns is None else self_ns
    groups["samples"] = groups["count"]
    groups |= _estimates(capture, keys, groups)
    if _has_totals(capture, keys):
        groups = _with_totals(capture, keys, groups)
    table = as_table(capture, groups)
    for name in _OF_SAMPLES:
        column = pa.array(groups[name], mask=(groups["samples"] == 0) | np.isnan(groups[name]))
        table = table.set_column(table.column_names.index(name), name, column)
    return table


def _estimates(capture: Capture, keys: Sequence[str], groups: dict[str, Array]) -> dict[str, Array]:
    """Each sample stands for as many passes as its launch's draw and the option `sampling` say."""
    info, columns = capture.info, columns_of(capture)
    by_launch = np.array(launch_weights(info))
    if len(set(by_launch.tolist())) <= 1:
        weight = by_launch.max(initial=1.0)
        return {"estimated_count": weight * groups["count"], "estimated_total_ns": weight * groups["sum_ns"]}
    weights = by_launch[np.searchsorted([launch.id for launch in info.launches], columns.launch)]
    count, total_ns = (
        statistics_arrays(with_columns(capture, duration_ns=each), keys)["sum_ns"]
        for each in (weights, weights * columns.duration_ns)
    )
    return {"mean_ns": total_ns / count, "estimated_count": count, "estimated_total_ns": total_ns}


def _has_totals(capture: Capture, keys: Sequence[str]) -> bool:
    """Whether each group is made of whole rows of the summary."""
    if not capture.info.totals or not TOTAL_KEYS.issuperset(set(keys) - {"label"}):
        return False
    summary, info = capture.summary(), capture.info
    # Regions with no cursor can have samples in several kernels, and one total that names none.
    if "kernel" in keys and any(row.samples and not row.kernel for row in summary.rows):
        return False
    if "label" not in keys:
        return True
    labelled = zip(*(by_launch(info, key) for key in LAUNCH_KEYS), strict=True)
    return not summary.kept_rows and {(each.kernel, each.label) for each in summary.kernels}.issuperset(labelled)


def are_kept_only(capture: Capture, keys: Sequence[str]) -> bool:
    """Whether samples were lost, and the groups cover only those that were kept."""
    return any(device.losses.total for device in capture.info.devices) and not _has_totals(capture, keys)


def _with_totals(capture: Capture, keys: Sequence[str], groups: dict[str, Array]) -> dict[str, Array]:
    """The summary has already chosen between samples and totals, so each group sums its rows of the summary."""
    info = capture.info
    regions, roles = ({name: index for index, name in enumerate(names)} for names in (info.regions, info.roles))
    # A kernel or a label is the id of its first launch, and those that kept no launch come after the others.
    ids = [launch.id for launch in info.launches]
    numbers = {key: dict(zip(by_launch(info, key)[::-1], ids[::-1], strict=True)) for key in LAUNCH_KEYS if key in keys}
    numbers.get("label", {})[""] = MISSING
    members: dict[tuple[int, ...], list[SummaryRow]] = defaultdict(list)
    for row in capture.summary().rows:
        own = {"region": regions[row.region], "role": roles[row.role], "device": row.device, "rank": info.rank or 0}
        own |= {key: known.setdefault(getattr(row, key), 2**32 + len(known)) for key, known in numbers.items()}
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
    for key, known in numbers.items():
        name_of = {number: name for name, number in known.items()}
        result[key] = np.array([name_of[number] for number in result[key].tolist()], np.str_)
    return result
