"""A kernel's hardware counters, summed by region and by source line."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from cutictoc._data.counters import Counted, KernelCounters

_Key = TypeVar("_Key", bound=Hashable)

#: Nsight Compute's reasons for a stall, in plain words. Any other reason keeps the name that Nsight Compute gives it.
_REASONS = {
    "lg": "global queue",
    "drain": "global queue",
    "mio": "shared queue",
    "barrier": "barrier",
    "membar": "fence",
    "gmma": "tensor cores",
    "math": "busy pipe",
    "wait": "dependency",
    "branch_resolving": "branch",
    "no_inst": "instruction fetch",
    "imc": "constants",
    "selected": "ready",
    "not_selected": "ready",
    "dispatch": "ready",
}
_MOST_LINES = 8


@dataclass(frozen=True)
class CounterSum:
    """The counts of a region, or of one line in a region."""

    region: str  # empty for the instructions in no region
    file: str  # the line, or the region's line with the most stall samples
    line: int
    share: float  # of the kernel's stall samples
    instructions: int  # summed over the warps
    lanes: float  # the mean number that an instruction worked on
    sectors: int
    ideal_sectors: int
    wavefronts: int
    ideal_wavefronts: int
    stalls: dict[str, float]  # each reason's part of the samples, the largest first


@dataclass(frozen=True)
class Counters:
    kernel: str
    duration_ns: float  # of the launch that Nsight Compute measured, or zero
    usage: dict[str, float]
    regions: list[CounterSum]  # most stall samples first
    lines: list[CounterSum]  # those with the most stall samples


def samples(instructions: Iterable[Counted], *reasons: str) -> int:
    """The stall samples for these reasons, or for all."""
    return sum(count for each in instructions for name, count in each.stalls.items() if name in reasons or not reasons)


def grouped(instructions: Iterable[Counted], key: Callable[[Counted], _Key]) -> dict[_Key, list[Counted]]:
    groups: dict[_Key, list[Counted]] = defaultdict(list)
    for each in instructions:
        groups[key(each)].append(each)
    return groups


def by_line(instructions: Iterable[Counted]) -> list[list[Counted]]:
    return list(grouped(instructions, lambda each: (each.region, each.file, each.line)).values())


def _in_words(reason: str, cause: Counted) -> str:
    if reason in ("barrier", "mio") and (cause.kind == "tensor" or cause.text.startswith("WARPGROUP")):
        return "tensor cores"
    if reason == "long_sb":
        return "barrier" if cause.kind == "barrier" else "global memory"
    if reason == "short_sb":
        return "shared memory" if cause.wavefronts or cause.kind.startswith("shared") else "slow instruction"
    return _REASONS.get(reason, reason)


def tensor_room(counters: KernelCounters, faster_region: str | None = None) -> float:
    """The most that can be saved while the tensor cores keep their work, which they do unless its region gets faster.

    Hopper's tensor cores run on while their warps wait, so the times of regions do not show this limit.
    """
    regions = {each.region for each in counters.instructions if each.kind == "tensor"}
    return 1 - counters.usage.get("arithmetic", 0) if regions and faster_region not in regions else 1


def summed(group: Sequence[Counted], kernel_samples: int) -> CounterSum:
    stalls: Counter[str] = Counter()
    for each in group:
        for reason, count in each.stalls.items():
            stalls[_in_words(reason, each)] += count
    main = max(by_line(group), key=samples)[0]
    executed = sum(each.executed for each in group)
    return CounterSum(
        main.region,
        main.file,
        main.line,
        share=round(stalls.total() / max(kernel_samples, 1), 4),
        instructions=executed,
        lanes=round(sum(each.lanes for each in group) / max(executed, 1), 2),
        sectors=sum(each.sectors for each in group),
        ideal_sectors=sum(each.ideal_sectors for each in group),
        wavefronts=sum(each.wavefronts for each in group),
        ideal_wavefronts=sum(each.ideal_wavefronts for each in group),
        stalls={reason: part for reason, count in stalls.most_common() if (part := round(count / stalls.total(), 2))},
    )


def summarise(counters: KernelCounters, name: str) -> Counters:
    total = samples(counters.instructions)

    def ranked(groups: Iterable[list[Counted]]) -> list[CounterSum]:
        return sorted((summed(group, total) for group in groups), key=lambda each: -each.share)

    regions = ranked(grouped(counters.instructions, lambda each: each.region).values())
    lines = [each for each in ranked(by_line(counters.instructions)) if each.line][:_MOST_LINES]
    return Counters(name, counters.duration_ns, counters.usage, regions, lines)


def counter_cells(found: CounterSum) -> dict[str, str]:
    """The figures as the report and the viewer print them, by their titles."""

    def ratio(actual: int, ideal: int) -> str:
        return f"{actual / ideal:.1f}×" if ideal else "-"

    reasons = [f"{reason} {part:.0%}" for reason, part in list(found.stalls.items())[:2] if part >= 0.1]
    return {
        "stalls": f"{found.share:.0%}",
        "instructions": f"{found.instructions:,}",
        "lanes": f"{found.lanes:.1f}",
        "sectors": ratio(found.sectors, found.ideal_sectors),
        "banks": ratio(found.wavefronts, found.ideal_wavefronts),
        "main reasons": ", ".join(reasons),
    }
