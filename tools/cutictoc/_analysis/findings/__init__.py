"""What is slow in a kernel, and where. Each module looks for one family of faults.

Time with no sample is not idle time. So where samples are missing, a finding must follow from the totals, or from the
launches that have all their samples whatever the other launches did.
"""

from collections.abc import Iterator

from cutictoc._analysis.kernel import Kernel
from cutictoc._analysis.kernel_totals import KernelTotals

from . import blocks, passes, pauses, trust, warps
from .finding import LEAST_SHARE, Finding
from .roles import LEAST_WAIT, Roles

#: The findings that need more of a kernel's time than `LEAST_SHARE`.
_LEAST = {
    "idle_tail": blocks.LEAST_TAIL,
    "role_wait": LEAST_WAIT,
    "straggler": LEAST_WAIT,
    "serial_tail": warps.LEAST_SERIAL,
    "no_overlap": LEAST_WAIT,
    "no_region": trust.LEAST_UNCOVERED,
}
#: The findings that a pause of the whole GPU would cause.
_OF_PAUSES = {"outliers", "drift", "slow_start"}


def diagnose(kernel: Kernel, roles: Roles, kept: float = 1) -> list[Finding]:
    """The findings of launches that have no gaps. They are the part `kept` of all that ran."""
    if kernel.time_ns <= 0:
        return []
    found = [*blocks.find(kernel), *warps.find(kernel), *roles.find(), *passes.find(kernel), *trust.find(kernel)]
    if paused := list(pauses.find(kernel)):
        found = [*paused, *(each for each in found if each.code not in _OF_PAUSES)]
    return [each for each in found if kept == 1 or each.share * kept >= _LEAST.get(each.code, LEAST_SHARE)]


def diagnose_totals(totals: KernelTotals) -> Iterator[Finding]:
    """The findings of a kernel that lost samples."""
    if totals.life_ns.sum() > 0:
        yield from trust.too_short(totals)
        # A filter by region leaves the totals of the chosen regions alone.
        yield from () if totals.info.thinned else trust.no_region_by_totals(totals)
