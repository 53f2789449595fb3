"""What the check finds, and how it prints."""

import dataclasses
import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import Any

from cutictoc._base.table import table
from cutictoc._base.text import counted, one_line

_LONGEST_NAME = 300


@dataclasses.dataclass(frozen=True)
class Resources:
    registers: int
    stack_bytes: int
    local_stores: int  # instructions: spills, and arrays that are indexed at run time
    local_loads: int


@dataclasses.dataclass(frozen=True)
class Region:
    """One pair of clock reads. Inlining and unrolling make several of one site."""

    name: str
    file: str
    line: int
    bare: bool
    start_address: int  # of the two reads
    end_address: int
    work: dict[str, int]  # instructions by kind, on all paths, each counted once
    overhead: int  # other instructions: moves, branches, and the probes' own on their usual path
    loops: bool
    sass: list[str]


@dataclasses.dataclass(frozen=True)
class Problem:
    code: str  # emptied, issue_only, spills, occupancy, untraced or no_baseline
    region: str  # empty if it concerns the whole kernel
    file: str
    line: int
    text: str


@dataclasses.dataclass(frozen=True)
class CheckedKernel:
    name: str
    arch: str
    resources: Resources
    baseline: Resources | None
    regions: list[Region]
    warnings: list[Problem]


@dataclasses.dataclass(frozen=True, repr=False)
class Check:
    """What `cutictoc.check` gives. It prints as the command does."""

    kernels: list[CheckedKernel]

    @property
    def warnings(self) -> list[Problem]:
        return [warning for kernel in self.kernels for warning in kernel.warnings]

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def _text(self, sass: bool = False) -> str:
        total = f"{counted(len(self.kernels), 'kernel')}, {counted(len(self.warnings), 'warning')}."
        return "\n\n".join([*("\n".join(_describe(kernel, sass)) for kernel in self.kernels), total])

    def __repr__(self) -> str:
        return self._text()


def _describe(kernel: CheckedKernel, sass: bool) -> Iterator[str]:
    figures = []
    for field, now in vars(kernel.resources).items():
        added = "" if kernel.baseline is None else f" ({now - getattr(kernel.baseline, field):+})"
        figures.append(f"{field.replace('_', ' ')} {now}{added}")
    name = one_line(kernel.name)
    yield f"{name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + '...'}, {kernel.arch}"
    yield "  " + ", ".join(figures)

    # Copies of one site that hold the same work share a row.
    copies = Counter(
        (
            each.name + " (bare)" * each.bare,
            f"{each.file.rpartition('/')[2]}:{each.line}",
            (", ".join(f"{count} {kind}" for kind, count in each.work.items()) or "nothing") + "; loops" * each.loops,
        )
        for each in kernel.regions
    )
    rows = [[name, source, str(count), work] for (name, source, work), count in copies.items()]
    if rows:
        yield textwrap.indent(table(["region", "source", "copies", "between the clock reads"], rows, "<<><"), "  ")
    for each in kernel.warnings:
        yield one_line(f"  warning: {each.code}" + (f" at {each.file}:{each.line}" if each.file else ""))
        yield from textwrap.wrap(one_line(each.text), 100, initial_indent="    ", subsequent_indent="    ")
    for region in kernel.regions if sass else ():
        yield one_line(f"  {region.name}, {region.file}:{region.line}:")
        yield from (f"    {line}" for line in region.sass)
