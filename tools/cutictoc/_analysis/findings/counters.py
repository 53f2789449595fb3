"""Faults that hardware counters show, and the time that each has at stake.

Mending a fault takes work off some of the GPU's units. The kernel can then be no faster than the busiest of the units
allows, which gives the time at stake. docs/explain.md says how the rules were checked against mended kernels.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from cutictoc._analysis.counted import by_line, grouped, samples
from cutictoc._data.counters import Counted, KernelCounters
from cutictoc._data.info import Info

from .finding import Finding, Gain

CODES = {"uncoalesced", "bank_conflicts", "divergence", "barriers", "load_latency", "low_reuse"}
_LEAST_STAKE = 0.15
#: The kinds whose range held on the kernels that were set aside. The others get no range.
_WITH_GAIN = {"low_reuse"}
#: The lower end of a gain, as a part of the upper. Few mended kernels reach the limit of a unit.
_LOW = 0.5
#: A kernel takes this long to fill and drain the chip, whatever is mended.
_RAMP_NS = 2500
#: DRAM delivers at most this part of its peak, and a cache that is as busy as `_SATURATED` sets the kernel's pace.
_BEST_DRAM, _SATURATED = 0.9, 0.75
_WARP, _SECTOR_BYTES, _WAVEFRONT_BYTES = 32, 32, 128
_LOADS = ("global load", "shared load")


class _Fault(NamedTuple):
    code: str
    saved: float  # at most, as a part of the kernel's time
    line: Sequence[Counted]  # where it is worst
    text: str
    figures: dict[str, Any]


def _total(instructions: Sequence[Counted], member: str, *kinds: str) -> int:
    return sum(getattr(each, member) for each in instructions if each.kind in kinds or not kinds)


def _worst_line(instructions: Sequence[Counted], badness: Callable[[Sequence[Counted]], float]) -> Sequence[Counted]:
    return max(by_line(instructions), key=badness)


def _place(line: Sequence[Counted]) -> str:
    return f"in {line[0].region!r}" if line[0].region else "in no region"


class _Launch:
    def __init__(self, counters: KernelCounters, sm_count: int) -> None:
        self.code, self.usage, self.dram_bytes = counters.instructions, counters.usage, counters.dram_read_bytes
        self.is_small = math.prod(counters.grid) <= sm_count / 2
        self.warps = math.prod(counters.grid) * math.ceil(math.prod(counters.block) / _WARP)
        self._ramp = _RAMP_NS / counters.duration_ns
        self._samples = max(samples(self.code), 1)
        #: Instructions that ran equally often in one region are taken for one straight run of code.
        self.runs = list(grouped(self.code, lambda each: (each.region, each.executed)).values())
        floats = _total(self.code, "executed", "float")
        #: The part of the time that the kernel's own arithmetic needs, without that on addresses and indices.
        self.math = self.usage["arithmetic"]
        if not _total(self.code, "executed", "tensor"):
            self.math *= floats / max(floats + _total(self.code, "executed", "integer"), 1)
        self.math = max(self.math, self.usage["issue"] * floats / _total(self.code, "executed"))

    def share(self, instructions: Sequence[Counted], *reasons: str) -> float:
        return samples(instructions, *reasons) / self._samples

    def room(self, *busy: float) -> float:
        """What can be saved while DRAM and the arithmetic keep their work, and other units stay as `busy`."""
        return 1 - self._ramp - max(self.usage["dram"] / _BEST_DRAM, self.math, *busy)


def _uncoalesced(launch: _Launch) -> Iterator[_Fault]:
    sectors, ideal = _total(launch.code, "sectors"), _total(launch.code, "ideal_sectors")
    if sectors <= ideal or not ideal:
        return
    left, caches = ideal / sectors, max(launch.usage["l1"], launch.usage["l2"])
    saved = launch.room(caches * left, launch.usage["issue"])
    # In a small grid the caches are never busy. There, giving one thread's work to a warp also fills the chip.
    if not launch.is_small or left > 1 / 2:
        saved = min(saved, caches / _SATURATED * (1 - left))
    line = _worst_line(launch.code, lambda each: _total(each, "sectors") - _total(each, "ideal_sectors"))
    worst = max(line, key=lambda each: each.sectors - each.ideal_sectors)
    line = [each for each in line if each.kind == worst.kind]
    ratio = _total(line, "sectors") / max(_total(line, "ideal_sectors"), 1)
    access = {"global load": "loads", "global store": "stores"}.get(worst.kind, "accesses")
    text = (
        f"The {access} {_place(line)} touch {ratio:.1f} times the ideal number of sectors. Let neighbouring lanes "
        "access neighbouring addresses, through shared memory if need be."
    )
    yield _Fault("uncoalesced", saved, line, text, {"access": access, "ratio": ratio})


def _bank_conflicts(launch: _Launch) -> Iterator[_Fault]:
    def excess(instructions: Sequence[Counted]) -> int:
        return _total(instructions, "wavefronts") - _total(instructions, "ideal_wavefronts")

    if excess(launch.code) <= 0:
        return
    # Global accesses go through the same unit.
    work = _total(launch.code, "wavefronts") + _total(launch.code, "sectors") * _SECTOR_BYTES / _WAVEFRONT_BYTES
    wasted = launch.usage["l1"] * excess(launch.code) / work
    saved = min(launch.room(launch.usage["l1"] - wasted, launch.usage["l2"], launch.usage["issue"]), wasted)
    line = _worst_line(launch.code, excess)
    ratio = _total(line, "wavefronts") / max(_total(line, "ideal_wavefronts"), 1)
    text = (
        f"Bank conflicts make the accesses of shared memory {_place(line)} take {ratio:.1f} times the ideal number of "
        "passes. Pad or swizzle the array, so that a warp's lanes use different banks."
    )
    yield _Fault("bank_conflicts", saved, line, text, {"ratio": ratio})


def _lanes_at_work(run: Sequence[Counted]) -> float:
    """The mean lanes of a warp that has work here. The compiler turns a short branch into predicates, which every
    warp runs, so there only accesses of shared memory show how the working lanes are spread over the warps."""
    lanes = _total(run, "lanes") / _total(run, "executed")
    accesses = [each for each in run if each.ideal_wavefronts]
    with_work = sum(min(each.ideal_wavefronts, each.executed) for each in accesses)
    if 2 * with_work > _total(accesses, "executed") and 20 * with_work > _total(run, "executed"):
        return min(lanes, _total(accesses, "working_lanes") / with_work)
    return lanes


def _divergence(launch: _Launch) -> Iterator[_Fault]:
    runs = [run for run in launch.runs if _lanes_at_work(run) <= _WARP / 2]
    # Idle lanes cost only issue slots, so they are no fault while those are mostly free.
    if not runs or launch.usage["issue"] < 1 / 2:
        return
    idle = sum(_total(run, "executed") * (1 - _lanes_at_work(run) / _WARP) for run in runs)
    wasted = launch.usage["issue"] * idle / _total(launch.code, "executed")
    worst = max(runs, key=lambda run: _total(run, "executed"))
    line, lanes = _worst_line(worst, lambda each: _total(each, "executed")), _lanes_at_work(worst)
    text = (
        f"Warps run the code {_place(line)} for {lanes:.1f} of their 32 lanes on average. Give that work to "
        "neighbouring threads, so that fewer warps have to run it."
    )
    saved = min(1 - launch.usage["dram"] / _BEST_DRAM, wasted)
    yield _Fault("divergence", saved, line, text, {"lanes": lanes})


def _barriers(launch: _Launch) -> Iterator[_Fault]:
    def is_tree(run: Sequence[Counted]) -> bool:
        barriers = sum(each.text.startswith("BAR") for each in run)
        accesses = [each for each in run if each.kind.startswith("shared")]
        mostly_idle = 2 * _total(accesses, "working_lanes") < _total(accesses, "lanes")
        return barriers > 0 and run[0].executed >= 4 * launch.warps and len(run) <= 32 * barriers and mostly_idle

    code = [each for run in filter(is_tree, launch.runs) for each in run]
    barriers = [each for each in code if each.text.startswith("BAR")]
    if barriers:
        line, count = _worst_line(barriers, samples), _total(barriers, "executed") / launch.warps
        text = (
            f"A warp passes {count:.0f} barriers between which most threads have nothing to do, as {_place(line)}. "
            "Combine values within a warp by shuffles, and only the warps' results through shared memory."
        )
        # Shuffles cost about half as much as the steps that they replace.
        saved = min(launch.room(launch.usage["l2"]), launch.share(code) / 2)
        yield _Fault("barriers", saved, line, text, {"barriers": count})


def _loads(launch: _Launch) -> Iterator[_Fault]:
    loads = [each for each in launch.code if each.kind in _LOADS]
    if not loads or not launch.dram_bytes:
        return
    loaded = _total(loads, "ideal_sectors") * _SECTOR_BYTES + _total(loads, "ideal_wavefronts") * _WAVEFRONT_BYTES
    floats, count = _total(launch.code, "executed", "float"), _total(loads, "executed")
    if loaded > 16 * launch.dram_bytes and count / 4 < floats:
        if floats < 8 * count and launch.share(launch.code, "long_sb", "short_sb", "lg", "mio") > 1 / 2:
            line = _worst_line(loads, lambda each: _total(each, "executed"))
            text = (
                f"The kernel loads its data {loaded / launch.dram_bytes:,.0f} times over, mostly {_place(line)}, and "
                f"does only {floats / count:.1f} float instructions a load. Compute several results a thread, or share "
                "tiles in shared memory, to halve the loads at least."
            )
            figures = {"rereads": loaded / launch.dram_bytes, "floats_per_load": floats / count}
            yield _Fault("low_reuse", min(launch.room(), 1 / 2), line, text, figures)
        return
    loads = [each for each in loads if each.kind == "global load"]
    waiting = launch.share(loads, "long_sb")
    is_coalesced = _total(launch.code, "sectors") < 1.5 * _total(launch.code, "ideal_sectors")
    is_idle = max(launch.usage[unit] for unit in ("dram", "l2", "l1")) < 0.6
    if waiting >= 0.3 and is_coalesced and is_idle and not launch.is_small:
        line = _worst_line(loads, samples)
        size = max(each.access_bytes for each in line)
        text = (
            f"Warps spend {waiting:.0%} of their time waiting for loads, mostly those of {size} bytes a lane "
            f"{_place(line)}, while DRAM is only {launch.usage['dram']:.0%} busy. Keep more bytes on their way: load "
            f"{'16 bytes a lane, or ' * (size < 16)}several values before using the first."
        )
        yield _Fault("load_latency", launch.room(), line, text, {"waiting": waiting, "bytes": size})


def find(info: Info, counters: KernelCounters, name: str) -> Iterator[Finding]:
    """The time at stake is that of the launches of `info` which have the grid and block of the measured one."""
    shape = counters.grid, counters.block
    own = [each for each in info.launches if each.kernel == counters.kernel]
    alike = [each for each in own if (each.grid, each.block) == shape or not any(each.grid)]
    time_ns, alike_ns = (sum(each.end_ns - each.start_ns for each in launches) for launches in (own, alike))
    if not (alike_ns and counters.usage and counters.duration_ns and counters.instructions):
        return
    device = next(each for each in info.devices if each.id == alike[0].device)
    launch, part = _Launch(counters, device.sm_count), alike_ns / time_ns
    kinds = _uncoalesced, _bank_conflicts, _divergence, _barriers, _loads
    for fault in (each for kind in kinds for each in kind(launch)):
        if fault.saved >= _LEAST_STAKE:
            where, share = fault.line[0], fault.saved * part
            place = where.region, where.file, where.line
            gain = Gain(_LOW * share, share) if fault.code in _WITH_GAIN else None
            yield Finding(
                fault.code, name, device.id, *place, share * time_ns, share, fault.text, fault.figures, gain=gain
            )
