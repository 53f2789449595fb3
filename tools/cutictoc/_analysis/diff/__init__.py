"""Whether a change made each region, and each kernel as a whole, faster or slower."""

from collections import Counter
from typing import Literal

from cutictoc._base.errors import UsageError, require_one_of
from cutictoc._base.text import listed
from cutictoc._data.load import Source
from cutictoc._data.select import Choice

from .interval import compare_all
from .notes import device_notes, probe_notes, sample_notes
from .pairs import kernel_pairs, region_pairs, shared_names
from .result import Diff
from .runs import Runs, observe


def diff(
    before: Source,
    after: Source,
    *,
    confidence: float = 0.99,
    unit: Literal["time", "cycles"] = "time",
    **filters: Choice | None,
) -> Diff:
    """Compares the mean time of a pass through each region and of each kernel's launch, the longest kernel first.

    `filters` are those of `Capture.filter`, and apply to both. Raises `UsageError` if no region is in both.
    """
    require_one_of("unit", unit, ("time", "cycles"))
    cycles = unit == "cycles"
    if not 0 < confidence < 1:
        raise UsageError(f"the confidence must lie between 0% and 100%, not at {100 * confidence:g}%")
    first, second = observe(before, "before", cycles, filters), observe(after, "after", cycles, filters)
    names = shared_names(first.info, second.info)
    old, new = ({region: runs.renamed(names) for region, runs in side.regions.items()} for side in (first, second))
    if not old.keys() & new.keys():
        raise UsageError(f"the captures have no region in common: before has {listed(old)}, after has {listed(new)}")
    of_regions = [
        pair for name in old | new for pair in region_pairs(name, old.get(name, Runs()), new.get(name, Runs()))
    ]
    of_kernels = list(kernel_pairs(first.kernels.renamed(names), second.kernels.renamed(names)))

    time_of: Counter[str] = Counter()
    for pair in of_kernels:
        time_of[pair.name] += round(max(side.mean * side.launches for side in (pair.before, pair.after) if side))
    for pairs in (of_regions, of_kernels):
        pairs.sort(key=lambda pair: -max((time_of[kernel] for kernel in pair.kernels), default=0))
    changes, kernels = compare_all(of_regions, confidence), compare_all(of_kernels, confidence)
    effects: dict[str, float] = {}
    for kernel, effect in (*first.probe_effects.items(), *second.probe_effects.items()):
        effects[names[kernel]] = max(effects.get(names[kernel], 0), effect)
    notes = [*device_notes(first.info, second.info, cycles), *sample_notes(changes)]
    notes += probe_notes([*of_kernels, *of_regions], [*kernels, *changes], effects)
    return Diff("cycles" if cycles else "ns", confidence, changes, kernels, notes)
