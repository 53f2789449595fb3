"""Reasons why a comparison may mislead."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from cutictoc._base.text import counted, listed
from cutictoc._data.info import Info, Note

from .interval import FEWEST_LAUNCHES
from .pairs import Pair
from .result import Change
from .runs import used_gpus

_OTHER_RATE = 0.02
_OTHER_COUNT = 0.02


def device_notes(before: Info, after: Info, cycles: bool) -> Iterator[Note]:
    old, new = used_gpus(before), used_gpus(after)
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
            effect = "its means are over those that it kept"
            if info.totals:
                effect = (
                    "its means come from its totals, except where a kernel's labels are compared apart, and its "
                    "intervals from the samples that it kept"
                )
            yield Note("losses", f"The capture {name} lost {counted(lost, 'region')}; {effect}.")


def sample_notes(changes: list[Change]) -> Iterator[Note]:
    unjudged = [each for each in changes if each.verdict == "too few launches"]
    unsampled = [each for each in unjudged if not all(side and side.samples for side in (each.before, each.after))]
    if unsampled:
        text = (
            f"A capture has totals but no samples of {listed(each._title for each in unsampled)}. Totals do not show "
            "how launches differ, so the change has no interval."
        )
        yield Note("no_samples", text)
    if few := [each._title for each in unjudged if each not in unsampled]:
        text = (
            f"Too few launches to judge {listed(few)}. The warps of one launch are not independent samples: record at "
            f"least {FEWEST_LAUNCHES} launches on each side, and better 10."
        )
        yield Note("too_few_launches", text)
    names = defaultdict(list)
    for each in changes:
        old, new = (side.passes_per_launch if side else None for side in (each.before, each.after))
        if old and new and abs(new - old) > _OTHER_COUNT * old:
            names[f"{old:,.0f} to {new:,.0f}"].append(each._title)
    for counts, group in names.items():
        text = f"The passes a launch went from {counts} in {listed(group)}. The change shown is that of one pass."
        yield Note("passes_differ", text)


def probe_notes(pairs: list[Pair], changes: list[Change], effects: dict[str, float]) -> Iterator[Note]:
    """`effects` has each kernel's slowdown by the probe, in the capture where that is greater."""
    doubtful = [
        (change._title, effect)
        for pair, change in zip(pairs, changes, strict=True)
        if change.verdict in ("slower", "faster")
        if (effect := max((effects.get(kernel, 0) for kernel in pair.kernels), default=0)) >= abs(change.change or 0)
    ]
    if doubtful:
        text = (
            f"The probe's own effect, of up to {max(effect for _, effect in doubtful):.0%}, is as large as the change "
            f"in {listed(title for title, _ in doubtful)}. Confirm the change on builds with -DCUTICTOC_DISABLE."
        )
        yield Note("probe_effect", text)
