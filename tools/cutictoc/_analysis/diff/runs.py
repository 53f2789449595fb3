"""The observations in a capture.

The warps of one launch share its clock rate, its caches and its neighbours, so however many there are, they make one
observation: the launch's mean. A timer's intervals are each their own. Where samples were lost, the mean over all
launches comes from the totals.
"""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from cutictoc._base.errors import UsageError
from cutictoc._data.capture import Capture, columns_of, statistics_arrays, with_columns
from cutictoc._data.info import CPU_DEVICE, Device, Info, RegionTotal, cycles_per_ns, launch_labels, sampling_weight
from cutictoc._data.load import Source, load
from cutictoc._data.ranks.layout import rank_of
from cutictoc._data.select import Choice
from cutictoc._data.totals import each_total, rank_of_total

from .result import Side


class Observation(NamedTuple):
    """The samples of one region in one launch."""

    label: str
    kernel: str
    samples: int
    mean: float
    passes: float  # with those of the blocks that were not drawn


class Total(NamedTuple):
    """The estimated passes of one region in one kernel, and their time."""

    kernel: str
    labels: list[str]  # one for each launch of the kernel
    passes: float
    time: float
    all_launches: bool  # false if the rings lost warps, and so perhaps whole launches


@dataclasses.dataclass
class Runs:
    """One region in one capture: its launches and totals, or else a timer's intervals."""

    launches: list[Observation] = dataclasses.field(default_factory=list)
    totals: list[Total] = dataclasses.field(default_factory=list)
    #: The totals cover passes that the samples do not.
    partial: bool = False
    timer: Side | None = None

    def split(self, by: Literal["label", "kernel"] | None, with_totals: bool) -> dict[str, Side]:
        if self.timer is not None:
            return {"": self.timer}
        groups = defaultdict(list)
        for launch in self.launches:
            groups["" if by is None else getattr(launch, by)].append(launch)
        sides = {name: _side(group) for name, group in groups.items()}
        if with_totals:
            sides |= {name: _by_totals(sides.get(name), totals) for name, totals in self._split_totals(by).items()}
        return sides

    def _split_totals(self, by: Literal["label", "kernel"] | None) -> dict[str, list[Total]]:
        """The totals of a kernel that ran under several labels cannot be told apart, so those labels get none."""
        if by is not None and not all(total.labels for total in self.totals):
            return {}  # Regions that ran under no cursor belong to no known launch.
        groups, mixed = defaultdict(list), set()
        for total in self.totals:
            names = set(total.labels) if by == "label" else {total.kernel if by else ""}
            if len(names) > 1:
                mixed |= names
            groups[min(names)].append(total)
        return {name: group for name, group in groups.items() if name not in mixed}


def _side(group: list[Observation]) -> Side:
    samples, means, passes = np.array([(each.samples, each.mean, each.passes) for each in group]).T
    spread = float(means.std(ddof=1)) if len(group) > 1 else 0.0
    return Side(len(group), int(samples.sum()), float(means.mean()), spread, passes_per_launch=float(passes.mean()))


def _by_totals(sampled: Side | None, totals: list[Total]) -> Side:
    """Totals do not tell launches apart, so the spread between launches is that of the samples, in proportion."""
    sampled = sampled or Side(0, 0, 0, 0)
    passes, launches = sum(each.passes for each in totals), sum(len(each.labels) for each in totals)
    mean = sum(each.time for each in totals) / passes
    spread = sampled.stddev * mean / sampled.mean if sampled.mean > 0 else 0.0
    known = all(each.labels and each.all_launches for each in totals)
    return Side(sampled.launches, sampled.samples, mean, spread, passes_per_launch=passes / launches if known else None)


def _launch_names(info: Info) -> dict[int, tuple[str, str]]:
    """Each launch's label and kernel."""
    labels = launch_labels(info)
    return {each.id: (labels.get(each.id, ""), each.kernel) for each in info.launches}


def kernel_runs(info: Info, cycles: bool) -> dict[str, Runs]:
    names = _launch_names(info)
    per_ns = {gpu.id: cycles_per_ns(gpu) if cycles else 1 for gpu in used_gpus(info)}
    runs: dict[str, Runs] = defaultdict(Runs)
    for each in info.launches:
        if each.kernel and each.device in per_ns:
            length = (each.end_ns - each.start_ns) * per_ns[each.device]
            runs[each.kernel].launches.append(Observation(*names[each.id], 1, length, 1))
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
    weights = {each.id: each.one_block_in * sampling_weight(info, each.device) for each in info.launches}
    timed = {site.region for site in info.sites if site.kind == "timer"}
    lasting = {site.region for site in info.sites if site.kind != "mark"}
    runs: dict[str, Runs] = defaultdict(Runs)
    for row in _rows(capture, "region", "launch") if lasting - timed else ():
        if row["region"] in lasting - timed:
            passes = row["count"] * weights[row["launch"]]
            seen = Observation(*names[row["launch"]], row["count"], row["mean_ns"], passes)
            runs[info.regions[row["region"]]].launches.append(seen)
    for row in _rows(capture, "region") if timed else ():
        if row["region"] in timed:
            runs[info.regions[row["region"]]].timer = Side(
                row["count"], row["count"], row["mean_ns"], row["stddev_ns"], timer=True, passes_per_launch=1
            )
    _add_totals(runs, info, cycles)
    return info, runs


def _add_totals(runs: dict[str, Runs], info: Info, cycles: bool) -> None:
    names = _launch_names(info)
    labels = defaultdict(list)
    unlisted_warps: Counter[tuple[int, int, str]] = Counter()
    for kernel in info.totals:
        unlisted_warps[rank_of_total(info, kernel), kernel.device, kernel.kernel] += kernel.warps
    for launch, rank in zip(info.launches, rank_of(info, list(names)).tolist(), strict=True):
        labels[rank, launch.device, launch.kernel].append(names[launch.id][0])
        unlisted_warps[rank, launch.device, launch.kernel] -= sum(time.warps for time in launch.roles)
    per_ns = {device.id: cycles_per_ns(device) if cycles else 1 for device in info.devices}
    # The roles of one kernel share its launches, so their totals are pooled.
    pooled: dict[tuple[str, int, int, str], list[RegionTotal]] = defaultdict(list)
    for kernel, total in each_total(info):
        if not total.is_mark:
            pooled[info.regions[total.region], rank_of_total(info, kernel), kernel.device, kernel.kernel].append(total)
    recorded: Counter[str] = Counter()
    for (region, rank, device, name), totals in pooled.items():
        weight = sampling_weight(info, device)
        passes = weight * sum(each.estimated_count for each in totals)
        time = weight * per_ns[device] * sum(each.estimated_total_ns for each in totals)
        all_launches = unlisted_warps[rank, device, name] <= 0
        runs[region].totals.append(Total(name, labels[rank, device, name], passes, time, all_launches))
        recorded[region] += sum(each.count for each in totals)
    for region, count in recorded.items():
        runs[region].partial = count > sum(each.samples for each in runs[region].launches)


def _rows(capture: Capture, *keys: str) -> Iterator[dict[str, Any]]:
    arrays = statistics_arrays(capture, keys)
    names = (*keys, "count", "mean_ns", "stddev_ns")
    return (dict(zip(names, row, strict=True)) for row in zip(*(arrays[name].tolist() for name in names), strict=True))


def comparable_parts(old: Runs, new: Runs) -> list[tuple[str, Side | None, Side | None]]:
    """Keeps labels apart, or else kernels, where both captures have several in common: they are different work."""
    # A mean of passes differs from a mean of launches, so both sides use their totals if either needs to.
    with_totals = old.partial or new.partial
    for by in ("label", "kernel"):
        first, second = old.split(by, with_totals), new.split(by, with_totals)
        common = first.keys() & second.keys()
        # Labels such as "step 17" name single launches.
        if len(common) > 1 and any(first[part].launches > 1 for part in common):
            return [(part, first.get(part), second.get(part)) for part in first | second]
    return [("", old.split(None, with_totals).get(""), new.split(None, with_totals).get(""))]


def used_gpus(info: Info) -> list[Device]:
    used = {launch.device for launch in info.launches}
    return [device for device in info.devices if device.id in used - {CPU_DEVICE}]
