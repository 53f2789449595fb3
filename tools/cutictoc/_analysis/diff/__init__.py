"""Whether a change made each region, and each kernel as a whole, faster or slower."""

from typing import Literal

from cutictoc._base.errors import UsageError, require_one_of
from cutictoc._base.text import listed
from cutictoc._data.load import Source
from cutictoc._data.select import Choice

from .interval import compare_all
from .notes import device_notes, sample_notes
from .result import Diff
from .runs import kernel_runs, observe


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
        observe(source, name, cycles, filters) for source, name in ((before, "before"), (after, "after"))
    )
    if not old.keys() & new.keys():
        raise UsageError(f"the captures have no region in common: before has {listed(old)}, after has {listed(new)}")
    changes = compare_all(old, new, confidence)
    kernels = compare_all(kernel_runs(old_info, cycles), kernel_runs(new_info, cycles), confidence)
    notes = [*device_notes(old_info, new_info, cycles), *sample_notes(changes)]
    return Diff("cycles" if cycles else "ns", confidence, changes, kernels, notes)
