"""The observations in a capture.

The warps of one launch share its clock rate, its caches and its neighbours, so however many there are, they make one
observation: the launch's mean. A timer's intervals are each their own.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from cutictoc._base.errors import UsageError
from cutictoc._data.capture import Capture, columns_of, statistics_arrays, with_columns
from cutictoc._data.info import CPU_DEVICE, Device, Info, launch_labels
from cutictoc._data.load import Source, load
from cutictoc._data.select import Choice

from .result import Side


@dataclasses.dataclass
class Runs:
    """One region in one capture: each launch's label, kernel, samples and mean; or else a timer's intervals."""

    launches: list[tuple[str, str, int, float]] = dataclasses.field(default_factory=list)
    timer: Side | None = None

    def split(self, field: int | None) -> dict[str, Side]:
        if self.timer is not None:
            return {"": self.timer}
        groups = defaultdict(list)
        for launch in self.launches:
            groups["" if field is None else str(launch[field])].append(launch[2:])
        sides = {}
        for name, group in groups.items():
            counts, means = np.array(group).T
            spread = float(means.std(ddof=1)) if len(group) > 1 else 0.0
            sides[name] = Side(len(group), int(counts.sum()), float(means.mean()), spread)
        return sides


def _launch_names(info: Info) -> dict[int, tuple[str, str]]:
    """Each launch's label and kernel."""
    labels = launch_labels(info)
    return {each.id: (labels.get(each.id, ""), each.kernel) for each in info.launches}


def kernel_runs(info: Info, cycles: bool) -> dict[str, Runs]:
    names = _launch_names(info)
    per_ns = {gpu.id: (gpu.measured_hz or gpu.nominal_hz) / 1e9 if cycles else 1 for gpu in used_gpus(info)}
    runs: dict[str, Runs] = defaultdict(Runs)
    for each in info.launches:
        if each.kernel and each.device in per_ns:
            runs[each.kernel].launches.append((*names[each.id], 1, (each.end_ns - each.start_ns) * per_ns[each.device]))
    return runs


def observe(source: Source, name: str, cycles: bool, filters: dict[str, Choice | None]) -> tuple[Info, dict[str, Runs]]:
    try:
        capture = source if isinstance(source, Capture) else load(source, launch=filters.get("launch"))
        capture = capture.filter(**filters)
    except UsageError as error:
        raise UsageError(f"{name if isinstance(source, Capture) else source}: {error}") from None
    info = capture.info
    if cycles:
        capture = with_columns(capture, duration_ns=columns_of(capture).cycles.astype(np.float64))

    names = _launch_names(info)
    timed = {site.region for site in info.sites if site.kind == "timer"}
    lasting = {site.region for site in info.sites if site.kind != "mark"}
    runs: dict[str, Runs] = defaultdict(Runs)
    for row in _rows(capture, "region", "launch") if lasting - timed else ():
        if row["region"] in lasting - timed:
            runs[info.regions[row["region"]]].launches.append((*names[row["launch"]], row["count"], row["mean_ns"]))
    for row in _rows(capture, "region") if timed else ():
        if row["region"] in timed:
            runs[info.regions[row["region"]]].timer = Side(
                row["count"], row["count"], row["mean_ns"], row["stddev_ns"], timer=True
            )
    return info, runs


def _rows(capture: Capture, *keys: str) -> Iterator[dict[str, Any]]:
    arrays = statistics_arrays(capture, keys)
    names = (*keys, "count", "mean_ns", "stddev_ns")
    return (dict(zip(names, row, strict=True)) for row in zip(*(arrays[name].tolist() for name in names), strict=True))


def comparable_parts(old: Runs, new: Runs) -> list[tuple[str, Side | None, Side | None]]:
    """Keeps labels apart, or else kernels, where both captures have several in common: they are different work."""
    for field in (0, 1):
        first, second = old.split(field), new.split(field)
        common = first.keys() & second.keys()
        # Labels such as "step 17" name single launches.
        if len(common) > 1 and any(first[part].launches > 1 for part in common):
            return [(part, first.get(part), second.get(part)) for part in first | second]
    return [("", old.split(None).get(""), new.split(None).get(""))]


def used_gpus(info: Info) -> list[Device]:
    used = {launch.device for launch in info.launches}
    return [device for device in info.devices if device.id in used - {CPU_DEVICE}]
