"""The observations in a capture.

The warps of one launch share its clock rate, its caches and its neighbours, so however many there are, they make one
observation: the launch's mean. A timer's intervals are each their own. Where samples were lost, the mean over all
launches comes from the totals.
"""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from cutictoc._base.errors import UsageError
from cutictoc._data.capture import (
    Capture,
    Coverage,
    columns_of,
    coverage_of,
    kernel_rows,
    launch_groups,
    statistics_arrays,
    with_columns,
)
from cutictoc._data.info import (
    CPU_DEVICE,
    Device,
    Info,
    Launch,
    RegionTotal,
    cycles_per_ns,
    launch_labels,
    launch_weights,
    sampling_weight,
)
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

    def kernels(self) -> list[str]:
        """A total with no kernel is of regions that ran under no cursor."""
        named = (total.kernel for total in self.totals if total.kernel)
        return list(dict.fromkeys([*(each.kernel for each in self.launches), *named]))

    def of_kernel(self, kernel: str) -> "Runs":
        if self.kernels() == [kernel]:
            return self
        totals = [each for each in self.totals if each.kernel == kernel]
        return Runs([each for each in self.launches if each.kernel == kernel], totals, self.partial)

    def renamed(self, names: Mapping[str, str]) -> "Runs":
        launches = [each._replace(kernel=names[each.kernel]) for each in self.launches]
        return Runs(
            launches, [each._replace(kernel=names[each.kernel]) for each in self.totals], self.partial, self.timer
        )

    def split(self, by_label: bool, with_totals: bool) -> dict[str, Side]:
        if self.timer is not None:
            return {"": self.timer}
        groups = defaultdict(list)
        for launch in self.launches:
            groups[launch.label if by_label else ""].append(launch)
        sides = {name: _side(group) for name, group in groups.items()}
        if with_totals and self.totals:
            parts = self._totals_by_label() if by_label else {"": self.totals}
            sides |= {name: _by_totals(sides.get(name), totals) for name, totals in parts.items()}
        return sides

    def _totals_by_label(self) -> dict[str, list[Total]]:
        """The totals of a kernel that ran under several labels cannot be told apart, so those labels get none."""
        if not all(total.labels and total.all_launches for total in self.totals):
            return {}  # Some passes belong to no known launch.
        groups, mixed = defaultdict(list), set()
        for total in self.totals:
            if len(set(total.labels)) > 1:
                mixed |= set(total.labels)
            groups[min(total.labels)].append(total)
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


class Observed(NamedTuple):
    info: Info
    regions: dict[str, Runs]
    kernels: Runs  # with a launch's duration as its mean
    probe_effects: dict[str, float]  # by kernel


def _timed_launches(capture: Capture) -> list[Launch]:
    """A launch that lost whole warps may have begun earlier, or ended later, than its kept warps say."""
    info, coverage = capture.info, coverage_of(capture)
    warps = {each.id: each.one_block_in * sum(time.warps for time in each.roles) for each in info.launches}
    alike: dict[tuple[int, str, int], list[Launch]] = defaultdict(list)
    for launch, group in zip(info.launches, launch_groups(capture).tolist(), strict=True):
        alike[launch.device, launch.kernel, group].append(launch)
    lossy = {device.id for device in info.devices if device.losses.total}
    unlisted: Counter[tuple[int, str]] = Counter()
    for total in info.totals:
        unlisted[total.device, total.kernel] += total.warps
    for launch in info.launches:
        unlisted[launch.device, launch.kernel] -= sum(time.warps for time in launch.roles)
    timed = []
    for (device, kernel, _), launches in alike.items():
        if device in lossy and (unlisted[device, kernel] > 0 or not info.totals):
            # Launches that agree in their number of warps are taken to have all of them.
            least = max(warps[each.id] for each in launches) * (0.9 if launches[0].one_block_in > 1 else 1)
            full = {each.id for each in launches if warps[each.id] >= least}
            launches = [
                each for each in launches if coverage[each.id] != Coverage.GAPS or (each.id in full and len(full) > 1)
            ]
        timed += launches
    return timed


def _kernel_runs(capture: Capture, cycles: bool) -> Runs:
    names = _launch_names(capture.info)
    per_ns = {gpu.id: cycles_per_ns(gpu) if cycles else 1 for gpu in used_gpus(capture.info)}
    launches = [each for each in _timed_launches(capture) if each.kernel and each.device in per_ns]
    return Runs(
        [Observation(*names[each.id], 1, (each.end_ns - each.start_ns) * per_ns[each.device], 1) for each in launches]
    )


def observe(source: Source, name: str, cycles: bool, filters: dict[str, Choice | None]) -> Observed:
    try:
        whole = source if isinstance(source, Capture) else load(source, launch=filters.get("launch"))
        capture = whole.filter(**filters)
    except UsageError as error:
        raise UsageError(f"{name if isinstance(source, Capture) else source}: {error}") from None
    info, kernels = capture.info, _kernel_runs(capture, cycles)
    effects: dict[str, float] = {}
    chosen = {each.kernel for each in info.launches} | {each.kernel for each in info.totals}
    for each in kernel_rows(whole):
        if each.kernel in chosen:
            effects[each.kernel] = max(effects.get(each.kernel, 0), each.probe_effect or 0)
    if cycles:
        capture = with_columns(capture, duration_ns=columns_of(capture).cycles.astype(np.float64))

    names = _launch_names(info)
    weights = dict(zip((each.id for each in info.launches), launch_weights(info), strict=True))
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
    return Observed(info, runs, kernels, effects)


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


def used_gpus(info: Info) -> list[Device]:
    used = {launch.device for launch in info.launches}
    return [device for device in info.devices if device.id in used - {CPU_DEVICE}]
