"""What is slow in a kernel, and where. Each module looks for one family of faults."""

from cutictoc._analysis.kernel import Kernel

from . import blocks, passes, trust
from .finding import Finding
from .roles import Roles


def diagnose(kernel: Kernel, roles: Roles) -> list[Finding]:
    if kernel.time_ns <= 0:
        return []
    return [*blocks.find(kernel), *roles.find(), *passes.find(kernel), *trust.find(kernel)]
