"""Student's t distribution, for whole degrees of freedom."""

import math
from functools import cache

#: Past this the quantile is within half a percent of its limit.
_MOST_DEGREES = 1000


def _central(angle: float, degrees: int) -> float:
    """P(|T| < sqrt(degrees) * tan(angle)), by the finite series in the angle's cosine."""
    odd = degrees % 2
    term, total = math.cos(angle) ** odd, 0.0
    for power in range(odd, degrees - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return (angle + total) * 2 / math.pi if odd else total


@cache
def _quantile(confidence: float, degrees: int) -> float:
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if _central(middle, degrees) < confidence else (low, middle)
    return math.sqrt(degrees) * math.tan(high)


def critical_value(confidence: float, degrees: float) -> float:
    """The t that |T| stays under with this probability. `degrees` is rounded down, which widens an interval."""
    return _quantile(confidence, max(1, min(int(degrees + 1e-9), _MOST_DEGREES)))
