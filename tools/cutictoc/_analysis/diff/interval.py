"""The change between two sets of observations, with its confidence interval."""

import math

from .pairs import Pair
from .result import Change, Side, Verdict
from .student import critical_value

FEWEST_LAUNCHES = 3
#: Two runs of one program differ by up to about this much in ways that no launch within a run shows.
_RUN_TO_RUN = 0.02
#: A region that waits for memory varies from launch to launch, and from process to process with where its data happens
#: to lie. So this part of its launches' spread, up to a limit, counts for the run as a whole too.
_RUN_SHARE = 0.7
_MOST_RUN_SPREAD = 0.04


def compare_all(pairs: list[Pair], confidence: float) -> list[Change]:
    compared = max(1, sum(1 for pair in pairs if pair.before and pair.after))
    return [_compare(*pair[:4], confidence=1 - (1 - confidence) / compared) for pair in pairs]


def _variance(side: Side) -> float:
    """The variance of the logarithm of the side's mean, from run to run."""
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
    if min(before.launches, after.launches) < FEWEST_LAUNCHES:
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
