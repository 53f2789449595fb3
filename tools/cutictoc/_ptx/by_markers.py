"""Places probes at the comments `// cutictoc tic NAME`, `// cutictoc toc NAME` and `// cutictoc lap NAME`."""

from .effects import closed_gaps, effect
from .flow import Flow
from .plan import Cursor, Plan, Probe, Region
from .sources import own_frame
from .syntax import RefusedError, Statement


def plan_by_markers(flow: Flow, cursors: list[Cursor]) -> Plan | None:
    """Returns None if there are no markers."""
    markers = [each for each in flow.body if each.kind == "marker"]
    if not markers:
        return None
    _check_pairs(flow, markers)
    # As in C++, a region's line is that of its end. The compiler's copies of a marker are one region.
    regions: dict[str, Region] = {}
    for marker in sorted(markers, key=lambda each: each.word == "tic"):
        regions.setdefault(marker.operands, Region(marker.operands, *(own_frame(marker.frames) or ("", 0))))
    plan = Plan(cursors)
    for number in sorted(flow.reached):
        block = flow.blocks[number]
        closed = closed_gaps(flow, block)
        probe: Probe | None = None  # The last one, while no work has followed it.
        taken = -1
        for step in block.steps:
            marker = flow.body[step]
            if marker.kind != "marker":
                probe = None if effect(marker).cycles else probe
                continue
            region = regions[marker.operands]
            if probe is None or (marker.word != "tic" and (probe.begins or probe.lap or region in probe.ends)):
                taken = max(step, taken + 1)
                while taken in closed:
                    taken += 1
                if taken not in block.steps:
                    raise RefusedError(f"its marker {region.name!r} stands among instructions that must stay together")
                probe = plan.before[taken] = Probe()
            if marker.word == "lap":
                probe.lap = region
            elif marker.word == "tic":
                probe.begins = [*probe.begins, region]
            else:
                probe.ends = [*probe.ends, region]
            _note_line(plan, region, marker)
    return plan


def _note_line(plan: Plan, region: Region, marker: Statement) -> None:
    frame = own_frame(marker.frames)
    if frame and frame.file == region.file:
        first, last = sorted((frame.line, region.line))
        plan.lines[region] |= {(region.file, line) for line in range(first, min(last, first + 10_000) + 1)}


def _check_pairs(flow: Flow, markers: list[Statement]) -> None:
    """Every path to a `toc` must pass its `tic`, with no other `toc` of that name between the two."""
    ended = {each.operands for each in markers if each.word == "toc"}
    if lone := next((each.operands for each in markers if each.word == "tic" and each.operands not in ended), None):
        raise RefusedError(f"its tic {lone!r} has no toc")
    open_at: dict[int, frozenset[str]] = {0: frozenset()}
    pending = [0]
    while pending:
        block = flow.blocks[pending.pop()]
        names = open_at[block.number]
        for marker in (flow.body[step] for step in block.steps if flow.body[step].kind == "marker"):
            if marker.word == "tic":
                names |= {marker.operands}
            elif marker.word == "toc":
                if marker.operands not in names:
                    raise RefusedError(f"its toc {marker.operands!r} can be reached without its tic")
                names -= {marker.operands}
        for successor in block.successors:
            common = names & open_at.get(successor, names)
            if successor in flow.reached and open_at.get(successor) != common:
                open_at[successor] = common
                pending.append(successor)
