"""Whether a change made each region, and each kernel as a whole, faster or slower.

The warps of one launch share its clock rate, its caches and its neighbours, so however many there are, they make one
observation: the launch's mean. A timer's intervals are each their own.
"""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from ._capture import Capture
from ._errors import UsageError, require_one_of
from ._info import CPU_DEVICE, Device, Info, Note
from ._load import Source, load
from ._select import Choice
from ._student import critical_value
from ._table import table
from ._text import duration, listed, one_line

_FEWEST_LAUNCHES = 3
#: Two runs of one program differ by up to about this much in ways that no launch within a run shows.
_RUN_TO_RUN = 0.02
#: A region that waits for memory varies from launch to launch, and from process to process with where its data happens
#: to lie. So this part of its launches' spread, up to a limit, counts for the run as a whole too.
_RUN_SHARE = 0.7
_MOST_RUN_SPREAD = 0.04
_OTHER_RATE = 0.02
_OTHER_COUNT = 0.02

Gate = Literal["regions", "kernels"]
Verdict = Literal["slower", "faster", "same", "unclear", "too few launches", "only before", "only after"]


@dataclasses.dataclass(frozen=True)
class Side:
    """One region in one capture."""

    launches: int  # or a timer's intervals
    samples: int
    mean: float  # of the launches' means, in the comparison's unit
    stddev: float  # between launches
    timer: bool = False


@dataclasses.dataclass(frozen=True)
class Change:
    name: str  # of a region or a kernel
    part: str  # the label or kernel, where both captures ran the region under several
    before: Side | None
    after: Side | None
    change: float | None  # 0.1 is 10% slower
    low: float | None
    high: float | None
    verdict: Verdict

    @property
    def _title(self) -> str:
        return f"{self.name} ({self.part})" if self.part else self.name


@dataclasses.dataclass(frozen=True, repr=False)
class Diff:
    """What `cutictoc.diff` gives. It prints as the command does."""

    unit: Literal["ns", "cycles"]
    confidence: float  # that all the regions' intervals hold together, and likewise the kernels'
    regions: list[Change]
    kernels: list[Change]  # of a launch from start to end, whatever part of it the filters keep
    notes: list[Note]

    def above(self, limit: float, *, gate: Gate = "regions") -> list[Change]:
        """The regions, or kernels, that are more than `limit` slower with confidence: 0.05 for 5%."""
        return [each for each in self._gated(gate) if each.low is not None and each.low > limit]

    def undecided(self, limit: float, *, gate: Gate = "regions") -> list[Change]:
        """Those of both captures that may or may not be more than `limit` slower."""
        return [
            each
            for each in self._gated(gate)
            if each.before and each.after
            if each.low is None or each.high is None or each.low <= limit < each.high
        ]

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def __repr__(self) -> str:
        tables = [self._table("region", self.regions), *([self._table("kernel", self.kernels)] if self.kernels else [])]
        return "\n".join(["\n\n".join(tables), *(f"Note: {one_line(note.text)}" for note in self.notes)])

    def _gated(self, gate: Gate) -> list[Change]:
        require_one_of("gate", gate, ("regions", "kernels"))
        return self.regions if gate == "regions" else self.kernels

    def _table(self, title: str, changes: list[Change]) -> str:
        def mean(side: Side | None) -> str:
            return "-" if side is None else duration(side.mean) if self.unit == "ns" else f"{side.mean:,.0f} cycles"

        rows = [
            [
                each._title,
                mean(each.before),
                mean(each.after),
                "-" if each.change is None else f"{each.change:+.1%}",
                "-" if each.low is None else f"{each.low:+.1%} to {each.high:+.1%}",
                ", ".join(f"{side.launches if side else 0:,}" for side in (each.before, each.after)),
                each.verdict,
            ]
            for each in changes
        ]
        header = [title, "before", "after", "change", f"{100 * self.confidence:g}% interval", "launches", "verdict"]
        return table(header, rows, "<>>>>><")


def diff(
    before: Source,
    after: Source,
    *,
    confidence: float = 0.99,
    unit: Literal["time", "cycles"] = "time",
    **filters: Choice | None,
) -> Diff:
    """Compares the mean time of a pass through each region and of each kernel's launch.

    `filters` are those of `Capture.filter`, and apply to both. Raises `UsageError` if no region is in both.
    """
    require_one_of("unit", unit, ("time", "cycles"))
    cycles = unit == "cycles"
    if not 0 < confidence < 1:
        raise UsageError(f"the confidence must lie between 0% and 100%, not at {100 * confidence:g}%")
    (old_info, old), (new_info, new) = (
        _observe(source, name, cycles, filters) for source, name in ((before, "before"), (after, "after"))
    )
    if not old.keys() & new.keys():
        raise UsageError(f"the captures have no region in common: before has {listed(old)}, after has {listed(new)}")
    changes = _changes(old, new, confidence)
    kernels = _changes(_kernel_runs(old_info, cycles), _kernel_runs(new_info, cycles), confidence)
    notes = [*_device_notes(old_info, new_info, cycles), *_sample_notes(changes)]
    return Diff("cycles" if cycles else "ns", confidence, changes, kernels, notes)


@dataclasses.dataclass
class _Runs:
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
    labels = {measure.id: measure.label for measure in info.measures}
    return {
        each.id: ("" if each.measure is None else labels.get(each.measure, ""), each.kernel) for each in info.launches
    }


def _kernel_runs(info: Info, cycles: bool) -> dict[str, _Runs]:
    names = _launch_names(info)
    per_ns = {gpu.id: (gpu.measured_hz or gpu.nominal_hz) / 1e9 if cycles else 1 for gpu in _gpus(info)}
    runs: dict[str, _Runs] = defaultdict(_Runs)
    for each in info.launches:
        if each.kernel and each.device in per_ns:
            runs[each.kernel].launches.append((*names[each.id], 1, (each.end_ns - each.start_ns) * per_ns[each.device]))
    return runs


def _observe(
    source: Source, name: str, cycles: bool, filters: dict[str, Choice | None]
) -> tuple[Info, dict[str, _Runs]]:
    try:
        capture = source if isinstance(source, Capture) else load(source, launch=filters.get("launch"))
        capture = capture.filter(**filters)
    except UsageError as error:
        raise UsageError(f"{name if isinstance(source, Capture) else source}: {error}") from None
    info = capture.info
    if cycles:
        capture = capture._with_columns(duration_ns=capture._columns.cycles.astype(np.float64))

    names = _launch_names(info)
    timed = {site.region for site in info.sites if site.kind == "timer"}
    lasting = {site.region for site in info.sites if site.kind != "mark"}
    runs: dict[str, _Runs] = defaultdict(_Runs)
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
    arrays = capture._statistics_arrays(keys)
    names = (*keys, "count", "mean_ns", "stddev_ns")
    return (dict(zip(names, row, strict=True)) for row in zip(*(arrays[name].tolist() for name in names), strict=True))


def _pair(old: _Runs, new: _Runs) -> list[tuple[str, Side | None, Side | None]]:
    """Keeps labels apart, or else kernels, where both captures have several in common: they are different work."""
    for field in (0, 1):
        first, second = old.split(field), new.split(field)
        common = first.keys() & second.keys()
        # Labels such as "step 17" name single launches.
        if len(common) > 1 and any(first[part].launches > 1 for part in common):
            return [(part, first.get(part), second.get(part)) for part in first | second]
    return [("", old.split(None).get(""), new.split(None).get(""))]


def _changes(old: dict[str, _Runs], new: dict[str, _Runs], confidence: float) -> list[Change]:
    pairs = [(name, *rest) for name in old | new for rest in _pair(old.get(name, _Runs()), new.get(name, _Runs()))]
    compared = max(1, sum(1 for _, _, first, second in pairs if first and second))
    return [_compare(*pair, confidence=1 - (1 - confidence) / compared) for pair in pairs]


def _variance(side: Side) -> float:
    """Of the logarithm of its mean, over runs."""
    spread = side.stddev / side.mean
    # A timer's spread is mostly its few late frames, which say nothing about the next run.
    between_runs = 0 if side.timer else min(_RUN_SHARE * spread, _MOST_RUN_SPREAD)
    return spread**2 / side.launches + between_runs**2


def _compare(name: str, part: str, before: Side | None, after: Side | None, *, confidence: float) -> Change:
    if before is None or after is None:
        return Change(name, part, before, after, None, None, None, "only before" if before else "only after")
    if before.mean <= 0 or after.mean <= 0:
        return Change(name, part, before, after, None, None, None, "unclear")
    ratio = after.mean / before.mean
    if min(before.launches, after.launches) < _FEWEST_LAUNCHES:
        return Change(name, part, before, after, ratio - 1, None, None, "too few launches")

    # Welch's interval on the logarithm of the ratio.
    variances = [(_variance(side), side.launches - 1) for side in (before, after)]
    variance = sum(each for each, _ in variances)
    spread = sum(each**2 / degrees for each, degrees in variances)
    margin = critical_value(confidence, variance**2 / spread) * math.sqrt(variance) if spread else 0.0
    factor = math.exp(min(math.hypot(margin, _RUN_TO_RUN), 20))
    low, high = ratio / factor - 1, ratio * factor - 1
    verdict: Verdict = "slower" if low > 0 else "faster" if high < 0 else "same" if factor < 1.05 else "unclear"
    return Change(name, part, before, after, ratio - 1, low, high, verdict)


def _gpus(info: Info) -> list[Device]:
    used = {launch.device for launch in info.launches}
    return [device for device in info.devices if device.id in used - {CPU_DEVICE}]


def _device_notes(before: Info, after: Info, cycles: bool) -> Iterator[Note]:
    old, new = _gpus(before), _gpus(after)
    models = [" and ".join(sorted({f"{gpu.name} with {gpu.sm_count} SMs" for gpu in gpus})) for gpus in (old, new)]
    if models[0] != models[1]:
        yield Note("gpus_differ", f"The GPUs differ: {models[0] or 'none'} before, {models[1] or 'none'} after.")
    if old and new:
        first, second = (np.mean([gpu.measured_hz or gpu.nominal_hz for gpu in gpus]) for gpus in (old, new))
        if abs(second - first) > _OTHER_RATE * first:
            effect = "Time spent on memory takes more cycles at the higher rate."
            effect = effect if cycles else "That alone changes the times; --unit cycles leaves it out."
            text = f"The clock rates differ: {first / 1e6:,.0f} MHz before, {second / 1e6:,.0f} MHz after. {effect}"
            yield Note("clocks_differ", text)
        if not cycles and {gpu.model for gpu in old} != {gpu.model for gpu in new}:
            yield Note(
                "clock_models_differ", "One capture's times use the measured clock rate, the other's the nominal."
            )
    for name, info in (("before", before), ("after", after)):
        if lost := sum(device.losses.total for device in info.devices):
            yield Note("losses", f"The capture {name} lost {lost:,} regions; its means are over those that it kept.")


def _sample_notes(changes: list[Change]) -> Iterator[Note]:
    if few := [each._title for each in changes if each.verdict == "too few launches"]:
        text = (
            f"Too few launches to judge {listed(few)}. The warps of one launch are not independent samples: record at "
            f"least {_FEWEST_LAUNCHES} launches on each side, and better 10."
        )
        yield Note("too_few_launches", text)
    names = defaultdict(list)
    for each in changes:
        if each.before and each.after:
            old, new = (side.samples / side.launches for side in (each.before, each.after))
            if abs(new - old) > _OTHER_COUNT * old:
                names[f"{old:,.0f} to {new:,.0f}"].append(each._title)
    for counts, group in names.items():
        text = f"The passes a launch went from {counts} in {listed(group)}. The change shown is that of one pass."
        yield Note("passes_differ", text)
