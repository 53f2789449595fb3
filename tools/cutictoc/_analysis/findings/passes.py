"""Passes through a region that are slower than the rest: by value, at the start, over time, or at random.

The tests run in that order, and each sees only the passes that the ones before it left unexplained. All use self
time, so a slow region does not incriminate those around it.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cutictoc._analysis.kernel import Kernel
from cutictoc._data.columns import Array
from cutictoc._data.key_runs import distinct_keys
from cutictoc._native import time_text

from .finding import LEAST_SHARE, Finding, finding, heaviest_site, region_name, some, value_label

_SLOW = 1.5  # times the usual, for a value or a first iteration
_DRIFT = 1.2  # between the first quarter of the iterations and the last
_OUTLIER = 3.0  # times the median
_MOST_OUTLIERS = 0.02  # of the passes; more are a second kind of pass, not accidents
_FEWEST_ITERATIONS = 8
_FEWEST_OF_A_VALUE = 3
_FEWEST_OF_A_LAUNCH = 8
_MOST_LISTED = 64


def find(kernel: Kernel) -> Iterator[Finding]:
    region_of = np.array([site.region for site in kernel.info.sites], dtype=np.uint16)
    region_ns = np.bincount(region_of, kernel.site_self_ns)
    life_ns = np.where(kernel.warps > 0, kernel.life_ns, kernel.life_ns.sum())
    one_role = kernel.role.min() == kernel.role.max()
    regions = region_of[kernel.site]
    for region in np.flatnonzero((region_ns > 0) & (region_ns >= LEAST_SHARE * life_ns.min())).tolist():
        rows = np.flatnonzero(regions == region)
        roles = kernel.role[rows[:1] if one_role else rows]
        for role in np.flatnonzero(np.bincount(roles)).tolist():
            if life_ns[role] > 0:
                chosen = rows if one_role else rows[roles == role]
                yield from _Passes(kernel, heaviest_site(kernel, region), chosen, float(life_ns[role])).find()


def _means(keys: Array, times: Array) -> tuple[Array, Array, Array, Array]:
    """The distinct keys in order, each row's index into them, and their counts and mean times."""
    distinct, index = distinct_keys(keys)
    counts = np.bincount(index)
    return distinct, index, counts, np.bincount(index, times) / counts


class _Passes:
    """The passes of one role through one region."""

    def __init__(self, kernel: Kernel, site: int, rows: Array, life_ns: float) -> None:
        self._kernel = kernel
        self._site = site
        self._rows = rows
        self._life_ns = life_ns
        self._ns = kernel.own_ns(rows)
        self._region = region_name(kernel, site)
        self._name = repr(self._region)
        if kernel.self_ns is not None and self._ns.sum() < 0.99 * kernel.duration_ns[rows].sum():
            self._name += " itself"

    def find(self) -> Iterator[Finding]:
        # No test can find more at stake than all the time above the fastest pass.
        if not self._matters(self._ns.sum() - len(self._ns) * self._ns.min()):
            return
        yield from self._slow_values()
        yield from self._over_time()
        yield from self._outliers()

    def _matters(self, excess_ns: float) -> bool:
        return excess_ns >= LEAST_SHARE * self._life_ns

    def _finding(self, code: str, excess_ns: float, text: str, **figures: Any) -> Finding:
        return finding(self._kernel, code, self._site, excess_ns / self._life_ns, text, **figures)

    def _drop(self, explained: Array) -> None:
        self._rows, self._ns = self._rows[~explained], self._ns[~explained]

    def _slow_values(self) -> Iterator[Finding]:
        has_value = np.array([site.has_value for site in self._kernel.info.sites])
        if not self._kernel.count[has_value].any():
            return
        valued = has_value[self._kernel.site[self._rows]]
        if not valued.any():
            return
        values, index, counts, means = _means(self._kernel.column("value", self._rows[valued]), self._ns[valued])
        middle = (len(means) - 1) // 2
        usual = np.partition(means, middle)[middle]
        slow = (means > _SLOW * usual) & (counts >= _FEWEST_OF_A_VALUE)
        if not self._matters(((means - usual) * counts)[slow].sum()):
            return
        # One huge pass raises its value's mean too.
        slow &= 2 * np.bincount(index, self._ns[valued] > _SLOW * usual) > counts
        excess = ((means - usual) * counts)[slow]
        if not self._matters(excess.sum()):
            return
        worst = np.flatnonzero(slow)[np.argsort(-excess, kind="stable")]
        shown = worst[:_MOST_LISTED]
        mean_ns = np.average(means[slow], weights=counts[slow])
        labels = [value_label(self._kernel, self._region, value) for value in values[shown[:4]].tolist()]
        named = some("value", labels) + (f" and {len(worst) - len(labels):,} more" if len(worst) > len(labels) else "")
        text = (
            f"{self._name} takes {time_text(mean_ns)} with {named}, against {time_text(usual)} with the median of its "
            f"{len(values):,} values."
        )
        yield self._finding("slow_value", excess.sum(), text, values=values[shown], mean_ns=mean_ns, usual_ns=usual)
        valued[valued] = slow[index]
        self._drop(valued)

    def _over_time(self) -> Iterator[Finding]:
        iterations, index, counts, means = _means(self._kernel.column("iteration", self._rows), self._ns)
        known = int(iterations[0] < 0)
        if len(iterations) - known < _FEWEST_ITERATIONS:
            return
        # The usual time is that of the second quarter, since a drift would distort that of all iterations.
        quarter = (len(iterations) - known) // 4
        usual = np.median(means[known + quarter : known + 2 * quarter + 1])
        cold = int(np.argmin(means[known : known + quarter + 1] > _SLOW * usual)) if iterations[known] == 0 else 0
        head = slice(known, known + cold)
        excess = ((means[head] - usual) * counts[head]).sum()
        if cold and self._matters(excess):
            mean_ns = np.average(means[head], weights=counts[head])
            first = "iteration" if cold == 1 else f"{cold:,} iterations"
            text = f"{self._name} takes {time_text(mean_ns)} in its first {first}, against {time_text(usual)} later."
            yield self._finding("slow_start", excess, text, iterations=cold, mean_ns=mean_ns, usual_ns=usual)
            self._drop((index >= head.start) & (index < head.stop))
        del index
        yield from self._drift(iterations[head.stop :], counts[head.stop :], means[head.stop :])

    def _moves_the_pace(self, iterations: Array, cuts: Array, change_ns: float) -> bool:
        """Where another role sets the pace, time can move between a role's regions at no cost."""
        kernel = self._kernel
        if kernel.on_cpu or np.count_nonzero(kernel.warps) < 2:
            return True
        known, _, _, starts = _means(kernel.column("iteration", self._rows), kernel.column("start_ns", self._rows))
        first, *_, last = (np.diff(each) for each in np.split(starts[np.isin(known, iterations)], cuts))
        return min(len(first), len(last)) == 0 or bool((np.median(last) - np.median(first)) / change_ns >= 0.5)

    def _drift(self, iterations: Array, counts: Array, means: Array) -> Iterator[Finding]:
        # Quarters hold equal numbers of passes, since few warps may reach the last iterations.
        passes = np.cumsum(counts)
        cuts = np.searchsorted(passes, passes[-1] * np.array([0.25, 0.5, 0.75]), side="right")
        quarters = np.split(means, cuts)
        if min(map(len, quarters)) == 0:
            return
        levels = np.array([np.median(quarter) for quarter in quarters])
        rising = levels[-1] > levels[0]
        steady = np.all(np.diff(levels) * (1 if rising else -1) >= -0.02 * levels.max())
        excess = (levels.mean() - levels.min()) * passes[-1]
        if steady and levels.max() > _DRIFT * levels.min() and self._matters(excess):
            if not self._moves_the_pace(iterations, cuts, levels[-1] - levels[0]):
                return
            text = (
                f"{self._name} {'slows' if rising else 'speeds up'} from {time_text(levels[0])} (iterations "
                f"{iterations[0]:,} to {iterations[cuts[0] - 1]:,}) to {time_text(levels[-1])} (from iteration "
                f"{iterations[cuts[-1]]:,} on)."
            )
            yield self._finding("drift", excess, text, first_ns=levels[0], last_ns=levels[-1])

    def _usual_of_their_kind(self, passes: Array) -> Array:
        """The median of each pass's launch, since a launch may simply have more work than the others.

        Launches with too few passes for a median of their own are pooled by their grid and block.
        """
        launches, index = distinct_keys(self._kernel.column("launch", self._rows))
        shapes: dict[object, int] = {}
        shape_of = {
            each.id: shapes.setdefault((*each.grid, *each.block), len(shapes)) for each in self._kernel.launches
        }
        pooled = np.array([shape_of[each] for each in launches.tolist()])
        alone = (np.bincount(index) >= _FEWEST_OF_A_LAUNCH) & (not self._kernel.is_timer)
        kind = np.where(alone, len(shapes) + np.arange(len(launches)), pooled)[index]
        wanted = np.flatnonzero(np.isin(kind, kind[passes], kind="table"))
        wanted = wanted[np.lexsort((self._ns[wanted], kind[wanted]))]
        first, end = (np.searchsorted(kind[wanted], kind[passes], side) for side in ("left", "right"))
        medians: Array = self._ns[wanted[(first + end - 1) // 2]]
        return medians

    def _outliers(self) -> Iterator[Finding]:
        usual = np.median(self._ns)
        far = np.flatnonzero(self._ns > _OUTLIER * usual)
        if len(far) == 0 or not self._matters((self._ns[far] - usual).sum()):
            return
        own_usual = np.maximum(self._usual_of_their_kind(far), usual)
        still = self._ns[far] > _OUTLIER * own_usual
        times, rows = self._ns[far[still]], self._rows[far[still]]
        excess = (times - own_usual[still]).sum()
        if not 0 < len(times) <= _MOST_OUTLIERS * len(self._ns) or not self._matters(excess):
            return
        row = rows[times.argmax() :][:1]
        keys = ("iteration",) if self._kernel.is_timer else ("launch", "block", "warp", "iteration")
        worst = {key: int(self._kernel.column(key, row)[0]) for key in keys}
        place = ", ".join(f"{key} {number}" for key, number in worst.items() if number >= 0)
        text = (
            f"{len(times):,} of {len(self._ns):,} passes through {self._name} "
            f"{'takes' if len(times) == 1 else 'take'} over {_OUTLIER:g} times its median of {time_text(usual)}. "
            f"The longest is {time_text(times.max())}{f' ({place})' if place else ''}."
        )
        figures = dict(count=len(times), min_ns=times.min(), max_ns=times.max(), usual_ns=usual)
        yield self._finding("outliers", excess, text, **figures, **worst)
