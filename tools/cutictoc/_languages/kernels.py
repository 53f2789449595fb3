"""What became of each kernel that was to get probes."""

import dataclasses
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from cutictoc._base.text import counted, one_line

NO_PTX = "it has no PTX"


@dataclass(frozen=True)
class Build:
    registers: int
    #: Of one thread. Spills lie there.
    local_bytes: int
    #: How many blocks of the first launch fit on one SM.
    blocks: int


@dataclass(frozen=True)
class ProbedKernel:
    name: str
    #: Why the kernel runs as it is. Empty if it has probes.
    reason: str = ""
    plain: Build | None = None
    probed: Build | None = None

    def __str__(self) -> str:
        if self.plain is None or self.probed is None:
            return one_line(f"{self.name} gets no probes, because {self.reason}")
        (a, b, c), (x, y, z) = dataclasses.astuple(self.plain), dataclasses.astuple(self.probed)
        return one_line(
            f"{self.name} without and with probes: {a} and {x} registers, {b} and {y} bytes of local memory, "
            f"{c} and {z} blocks on an SM"
        )

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "ProbedKernel":
        fields = json.loads(text)
        return cls(**fields | {name: Build(**fields[name]) for name in ("plain", "probed") if fields[name]})


def describe(kernels: Iterable[ProbedKernel], most: int = 12) -> Iterator[str]:
    """A line for each kernel, and one for all that have no PTX. Those that probes changed most come first."""
    unique = list(dict.fromkeys(kernels))
    probed = sorted((each for each in unique if each.probed), key=_harm, reverse=True)
    yield from map(str, probed[:most])
    if len(probed) > most:
        yield f"{counted(len(probed) - most, 'more kernel')} got probes"
    yield from (str(each) for each in unique if each.reason and each.reason != NO_PTX)
    # The driver also sees the plain kernels of a front end that has their PTX.
    seen = {each.name.partition("<")[0] for each in unique if each.reason != NO_PTX}
    if lacking := list(dict.fromkeys(each.name for each in unique if each.name not in seen and each.reason == NO_PTX)):
        yield one_line(f"{counted(len(lacking), 'kernel')} had no PTX, and got no probes: {', '.join(lacking)}")


def _harm(kernel: ProbedKernel) -> tuple[int, int]:
    assert kernel.plain
    assert kernel.probed
    return kernel.plain.blocks - kernel.probed.blocks, kernel.probed.local_bytes - kernel.plain.local_bytes
