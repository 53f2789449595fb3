"""Whether the probes time what their author meant, and what they cost the kernel: read from the SASS."""

import dataclasses
import textwrap
from collections import Counter
from collections.abc import Iterator
from os import PathLike
from typing import Any

from ._errors import UsageError
from ._progress import progress
from ._sass.binary import Cubin, Function, cubins
from ._sass.flow import Flow, closure
from ._sass.probes import Probes, Span
from ._table import table
from ._text import counted, listed, one_line

#: Address arithmetic drifts across clock reads, so this many integer instructions are not yet work.
_STRAY_INTEGERS = 3
#: A region with more arithmetic than this for each load is about the arithmetic, and its loads are a prefetch.
_WORK_A_LOAD = 8

_LONGEST_NAME = 300
_OWN_KERNELS = "cutictoc::detail::"  # The library calibrates its probe with instrumented kernels of its own.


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
    overhead: int  # other instructions: the probes' own, moves and branches
    loops: bool
    sass: list[str]


@dataclasses.dataclass(frozen=True)
class Problem:
    code: str  # emptied, issue_only, barrier_missed, spills, untraced or no_baseline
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


def check(
    binary: str | PathLike[str],
    *,
    baseline: str | PathLike[str] | None = None,
    kernel: str | None = None,
    arch: str | None = None,
) -> Check:
    """Looks at each instrumented kernel whose name contains `kernel`. Needs cuobjdump and nvdisasm, and no GPU.

    `baseline` is the same program built with -DCUTICTOC_DISABLE. `arch` is one such as "sm_90"; the default is all.
    """
    with cubins(binary) as units:
        probed = [unit for unit in units if unit.has_sites]
        if not probed:
            raise UsageError(f"{binary} has no TIC or TOC in its device code; was it built with -DCUTICTOC_DISABLE?")
        chosen = [unit for unit in probed if arch is None or unit.arch == "sm_" + arch.removeprefix("sm_")]
        if not chosen:
            raise UsageError(f"{binary} has no code for {arch}, only for {listed(sorted({u.arch for u in probed}))}")
        functions = [(unit, each) for unit in chosen for each in unit.functions if (kernel or "") in each.name]
        functions = [(unit, each) for unit, each in functions if not each.name.startswith(_OWN_KERNELS)]
        checked: list[CheckedKernel] = []
        with progress("checking", len(functions), "kernel") as advance:
            for unit, function in functions:
                checked += _check_function(unit, function)
                advance(1)
    if not checked:
        named = f" with {kernel!r} in its name" if kernel else ""
        raise UsageError(f"{binary} has no instrumented kernel{named}")
    checked.sort(key=lambda each: (each.name, each.arch))
    return Check(checked if baseline is None else _with_baseline(checked, baseline))


def _resources(function: Function, flow: Flow) -> Resources:
    opcodes = Counter(each.opcode for each in flow.code)
    return Resources(function.registers, function.stack_bytes, opcodes["STL"], opcodes["LDL"])


def _check_function(unit: Cubin, function: Function) -> Iterator[CheckedKernel]:
    text = unit.code(function)
    if "c[0x4]" not in text and "32@lo" not in text:
        return
    flow = Flow(text)
    probes = Probes(flow, unit.sites)
    if not probes.sites:
        return
    regions = []
    warnings: list[Problem] = []
    for span in probes.spans:
        inside = flow.between(span.start, span.end)
        if span.site.kind != "mark":
            work = [index for index in inside - probes.own if flow.code[index].kind not in ("move", "control")]
            regions.append(_region(flow, span, inside, work))
            warnings += _judge(flow, regions[-1], span.site.kind, inside, work)
            warnings += _missed_barrier(flow, span, inside)
    traced = {span.site for span in probes.spans}
    if lost := sorted(site for site in probes.sites - traced if site.name and site.kind in ("region", "token")):
        names = listed(dict.fromkeys(site.name for site in lost))
        text = (
            f"The clock reads of {names} cannot be told apart in this code, so only the figures of the whole kernel "
            "are given. That happens with -G, and with a token that is chosen at run time or leaves its function."
        )
        warnings.append(Problem("untraced", "", lost[0].file, lost[0].line, text))
    yield CheckedKernel(function.name, unit.arch, _resources(function, flow), None, regions, [*dict.fromkeys(warnings)])


def _region(flow: Flow, span: Span, inside: set[int], work: list[int]) -> Region:
    kinds = Counter(flow.code[index].kind for index in sorted(work))
    shown = sorted(inside, key=lambda index: (index < span.start, index))
    return Region(
        name=span.site.name,
        file=span.site.file,
        line=span.site.line,
        bare=span.bare,
        start_address=flow.code[span.start].address,
        end_address=flow.code[span.end].address,
        work=dict(kinds.most_common()),
        overhead=len(inside) - len(work),
        loops=flow.has_cycle(inside),
        sass=[
            f"/*{flow.code[index].address:04x}*/ {flow.code[index].text}" for index in (span.start, *shown, span.end)
        ],
    )


def _is_used(flow: Flow, load: int, inside: set[int]) -> bool:
    """Whether an instruction of the region waits for the load."""
    loaded = set(flow.code[load].writes)
    waiting = {index for index in inside if loaded.intersection(flow.code[index].reads)} - {load}
    return bool(
        waiting & closure([load], lambda index: () if index in waiting else inside.intersection(flow.next[index]))
    )


def _judge(flow: Flow, region: Region, kind: str, inside: set[int], work: list[int]) -> Iterator[Problem]:
    def problem(code: str, text: str) -> Problem:
        return Problem(code, region.name, region.file, region.line, text)

    name, counts = region.name, Counter(region.work)
    opening, closing = ("TICTOC_START", "TICTOC_END(token") if kind == "token" else ("TIC", f"TOC({name}")
    if not region.loops and counts.keys() <= {"integer", "local access"} and counts.total() <= _STRAY_INTEGERS:
        text = (
            f"{'Next to no' if counts else 'No'} work lies between the clock reads of {name!r}: the compiler moved or "
            f"removed it. Tie its input to the start and its result to the end: {opening}({name}, "
            f"cutictoc::tie(input)) and {closing}, cutictoc::tie(result))."
        )
        yield problem("emptied", text)
        return

    loads = [index for index in work if flow.code[index].kind == "global load"]
    copies = counts["async copy"]
    arithmetic = counts["float"] + counts["shared load"] + 16 * counts["tensor"]
    if arithmetic > _WORK_A_LOAD * (len(loads) + copies) or any(_is_used(flow, load, inside) for load in loads):
        return
    if copies and not counts["barrier"] and kind != "token":
        text = (
            f"{name!r} starts an asynchronous copy and does not wait for it, so only the issue is timed. To time the "
            f"copy, begin a token with TICTOC_START({name}) and end it after the wait."
        )
        yield problem("issue_only", text)
    elif loads and not counts["call"]:
        text = (
            f"{name!r} ends before anything uses what it loads, so only the issue is timed, and the latency falls on "
            f"the first use. Tie the loaded value to the end: {closing}, cutictoc::tie(loaded))."
        )
        yield problem("issue_only", text)


def _missed_barrier(flow: Flow, span: Span, inside: set[int]) -> Iterator[Problem]:
    """A warp runs on past a BAR.SYNC.DEFER_BLOCKING, and can read the clock before the barrier holds it up."""

    def earlier(index: int) -> set[int]:
        passes = index == span.end or flow.code[index].kind in ("integer", "float", "move")
        return inside.intersection(flow.previous[index]) if passes else set()

    if any({"SYNC", "DEFER_BLOCKING"} <= set(flow.code[index].modifiers) for index in closure([span.end], earlier)):
        name = span.site.name
        text = (
            f"{name!r} ends right after a barrier, and the clock can be read before the barrier blocks, so the wait "
            f"falls outside the region. Write TOC({name}, cutictoc::tie())."
        )
        yield Problem("barrier_missed", name, span.site.file, span.site.line, text)


def _with_baseline(checked: list[CheckedKernel], baseline: str | PathLike[str]) -> list[CheckedKernel]:
    wanted = {(each.name, each.arch) for each in checked}
    before = {}
    with cubins(baseline) as units:
        for unit in units:
            for function in unit.functions:
                if (function.name, unit.arch) in wanted:
                    flow = Flow(unit.code(function))
                    if unit.has_sites and Probes(flow, unit.sites).sites:
                        raise UsageError(f"the baseline {baseline} has probes too; build it with -DCUTICTOC_DISABLE")
                    before[function.name, unit.arch] = _resources(function, flow)
    if not before:
        missing = listed(f"{name} for {arch}" for name, arch in sorted(wanted))
        raise UsageError(f"the baseline {baseline} has none of the instrumented kernels: {missing}")
    return [_compared(each, before.get((each.name, each.arch))) for each in checked]


def _compared(kernel: CheckedKernel, old: Resources | None) -> CheckedKernel:
    new, warnings = kernel.resources, list(kernel.warnings)
    if old is None:
        warnings.append(Problem("no_baseline", "", "", 0, "The baseline does not have this kernel."))
    elif new.stack_bytes > old.stack_bytes and new.local_stores + new.local_loads > old.local_stores + old.local_loads:
        text = (
            f"The probes made this kernel spill: {new.stack_bytes - old.stack_bytes} more bytes of stack. Its times "
            "are not those of the plain kernel. Keep fewer regions open at once, or allow it more registers."
        )
        warnings.append(Problem("spills", "", "", 0, text))
    return dataclasses.replace(kernel, baseline=old, warnings=warnings)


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
