"""What lies between a region's two clock reads, and whether that is what its author meant."""

from collections import Counter
from collections.abc import Iterator

from cutictoc._analysis.sass.flow import Flow
from cutictoc._analysis.sass.probes import Probes, Span
from cutictoc._base.graphs import closure
from cutictoc._base.text import listed

from .result import Problem, Region

#: Address arithmetic drifts across clock reads, so this many integer instructions are not yet work.
_STRAY_INTEGERS = 3
#: A region with more arithmetic than this for each load is about the arithmetic, and its loads are a prefetch.
_WORK_A_LOAD = 8


def examine(probes: Probes) -> tuple[list[Region], list[Problem]]:
    """Describes the regions of one function, and warns of those that do not time what they seem to."""
    flow = probes.usual
    regions = []
    warnings: list[Problem] = []
    for span in probes.spans:
        work = [index for index in span.inside - probes.own if flow.code[index].kind not in ("move", "control")]
        regions.append(_region(flow, span, work))
        warnings += _judge(flow, regions[-1], span.site.kind, span.inside, work)
    traced = {span.site for span in probes.spans}
    if lost := sorted(site for site in probes.sites - traced if site.name and site.kind in ("region", "token")):
        names = listed(dict.fromkeys(site.name for site in lost))
        text = (
            f"The clock reads of {names} cannot be told apart in this code, so only the figures of the whole kernel "
            "are given. That happens with -G, and with a token that is chosen at run time or leaves its function."
        )
        warnings.append(Problem("untraced", "", lost[0].file, lost[0].line, text))
    return regions, [*dict.fromkeys(warnings)]


def _region(flow: Flow, span: Span, work: list[int]) -> Region:
    kinds = Counter(flow.code[index].kind for index in sorted(work))
    shown = sorted(span.inside, key=lambda index: (index < span.start, index))
    return Region(
        name=span.site.name,
        file=span.site.file,
        line=span.site.line,
        bare=span.bare,
        start_address=flow.code[span.start].address,
        end_address=flow.code[span.end].address,
        work=dict(kinds.most_common()),
        overhead=len(span.inside) - len(work),
        loops=flow.has_cycle(span.inside),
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
