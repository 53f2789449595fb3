"""Says which regions hold the wait for another's load, if the profiled program and a disassembler are at hand."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from cutictoc._analysis.sass.binary import cubins, unchanged
from cutictoc._analysis.sass.loads import EarlyLoad, early_loads
from cutictoc._base.errors import Error
from cutictoc._base.text import qualified
from cutictoc._data.info import Binary, Info
from cutictoc._native import Summary, SummaryRow, plain_kernel_name

_LEAST_SHARE = 0.1
#: These keep a report quick. `cutictoc check` has no such limits.
_MOST_KERNELS = 8
_MOST_INSTANCES = 8
_MOST_BINARY_BYTES = 256 << 20
_MOST_CUBIN_BYTES = 4 << 20


@dataclass(frozen=True)
class LoadWait:
    kernel: str
    region: str
    share: float  # of the life of the region's warps
    load_region: str  # empty if the load lies in no region
    file: str
    line: int  # of the load, or without -lineinfo of its region; zero if neither is known

    def __str__(self) -> str:
        place = f" at {self.file}:{self.line}," if self.line else ""
        issuer = repr(self.load_region) if self.load_region else "no region"
        return f"{self.region!r} of {self.kernel}, {self.share:.0%}, includes the wait for the load{place} in {issuer}."


def load_waits(info: Info, summary: Summary) -> tuple[list[LoadWait], list[str]]:
    """Returns the waits in the longest kernels, and why a binary could not be read."""
    if not info.binaries:
        return [], []
    architectures = {device.id: device.compute_capability for device in info.devices}
    entries = [each for each in summary.kernels if not each.kept_only and architectures.get(each.device)]
    entries = sorted(entries, key=lambda each: -each.total_ns)[:_MOST_KERNELS]
    wanted = frozenset((plain_kernel_name(each.kernel), architectures[each.device]) for each in entries if each.kernel)
    loads: dict[tuple[str, int], frozenset[EarlyLoad]] = {}
    problems = []
    for binary in info.binaries if wanted else ():
        try:
            loads |= _read(_small(unchanged(binary)), wanted)
        except (Error, OSError) as error:  # noqa: PERF203
            problems.append(f"{binary.path}: {error.strerror}" if isinstance(error, OSError) else str(error))

    found: list[LoadWait] = []
    for entry in entries:
        own = loads.get((plain_kernel_name(entry.kernel), architectures[entry.device]), frozenset())
        name = qualified(entry.name, entry.label if sum(each.kernel == entry.kernel for each in entries) > 1 else "")
        for row in summary.rows if own else ():
            if (row.device, row.kernel, row.label) == (entry.device, entry.kernel, entry.label):
                found += _waits_of(name, row, own)
    # A file that is missing does not matter if the kernels were in the others.
    return found, [] if wanted <= loads.keys() else list(dict.fromkeys(problems))


def _waits_of(kernel: str, row: SummaryRow, loads: frozenset[EarlyLoad]) -> Iterator[LoadWait]:
    """One wait for each region that issues such loads, at the first of them."""
    places: dict[str, tuple[bool, int, str]] = {}
    for waiter, issuer, line in loads:
        if waiter.name == row.region:
            place = (False, line, waiter.file) if line or not issuer else (True, issuer.line, issuer.file)
            name = issuer.name if issuer else ""
            places[name] = min(places.get(name, place), place)
    if row.share is not None and row.share >= _LEAST_SHARE:
        for name, (_, line, file) in sorted(places.items()):
            yield LoadWait(kernel, row.region, row.share, name, file, line)


def _small(binary: Binary) -> Binary:
    if not 0 < binary.bytes <= _MOST_BINARY_BYTES:
        raise Error(f"{binary.path} is too large to read for every report")
    return binary


@lru_cache(maxsize=16)  # The ranks of a job share their binaries.
def _read(binary: Binary, wanted: frozenset[tuple[str, int]]) -> dict[tuple[str, int], frozenset[EarlyLoad]]:
    """For each wanted function and architecture that the binary has, the loads on which its instances agree."""
    with open(binary.path, "rb") as file:
        whole = file.read()
    # The host's code names every kernel, whereas the GPU's may be compressed.
    named = [(name, capability) for name, capability in wanted if name.encode() in whole]
    del whole
    found: dict[tuple[str, int], frozenset[EarlyLoad]] = {}
    if not named:
        return found
    with cubins(binary.path) as units:
        for name, capability in named:
            holders = [unit for unit in units if unit.has_sites and unit.runs_on(capability)]
            holders = [unit for unit in holders if name.encode() in unit.content]
            newest = max((unit.capability for unit in holders), default=0)
            instances = [
                (unit, function)
                for unit in holders
                if unit.capability == newest and len(unit.content) <= _MOST_CUBIN_BYTES
                for function in unit.functions
                if plain_kernel_name(function.name) == name
            ]
            if 0 < len(instances) <= _MOST_INSTANCES:
                each = (frozenset(early_loads(unit.code(function), unit.sites)) for unit, function in instances)
                found[name, capability] = frozenset.intersection(*each)
    return found
