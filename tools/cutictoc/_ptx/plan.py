"""Where the probes of a kernel stand. The three ways of placing regions all end in a `Plan`."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from .effects import closed_gaps
from .flow import Block, Edge, Flow, Loop


class Region(NamedTuple):
    name: str
    file: str = ""
    line: int = 0


#: Regions in each other, from the outermost.
Nest = tuple[Region, ...]


@dataclass(eq=False)
class Cursor:
    """The blocks that warps of one role run. A warp begins the cursor as it enters them, and ends it as it leaves."""

    role: str
    blocks: Collection[int]
    #: If it records in batches, the most passes that a warp can end between two checks of the batch. Or else zero.
    batch_room: int = 0


@dataclass(eq=False)
class Probe:
    """One reading of the clock, which ends some regions and begins others."""

    ends: Sequence[Region] = ()
    begins: Sequence[Region] = ()
    #: The start of a lap is the last lap's end, whichever that was.
    lap: Region | None = None
    #: Whether it then records the cursor's batch, if that lacks room.
    checks_batch: bool = False

    @property
    def ended(self) -> list[Region]:
        return [*self.ends, *filter(None, [self.lap])]


@dataclass
class Plan:
    cursors: list[Cursor]
    #: By the step that they stand before.
    before: dict[int, Probe] = field(default_factory=dict)
    on_edge: dict[Edge, Probe] = field(default_factory=dict)
    #: The source lines whose instructions lie in each region.
    lines: dict[Region, set[tuple[str, int]]] = field(default_factory=lambda: defaultdict(set))


def _shared(a: Nest, b: Nest) -> Nest:
    size = next((i for i, pair in enumerate(zip(a, b, strict=False)) if pair[0] != pair[1]), min(len(a), len(b)))
    return a[:size]


def _change(before: Nest, after: Nest, kept: int | None = None) -> Probe:
    kept = min(len(_shared(before, after)), len(before) if kept is None else kept)
    return Probe(before[kept:][::-1], after[kept:])


def plan_nests(
    flow: Flow, cursors: list[Cursor], nests: Mapping[int, Sequence[Nest]], around: Mapping[Loop, Nest]
) -> Plan:
    """Puts a probe wherever the regions change.

    `nests` has the regions of each step of some blocks. Any other block adds no pass: it stays in the regions of
    its predecessors, or where those differ enters the regions that follow it anyway. In a loop, each iteration
    ends all regions but those `around` the loop.
    """
    cursor_of = {number: cursor for cursor in cursors for number in cursor.blocks}
    states = _fill(flow, cursor_of, nests)
    plan = Plan(cursors)
    kept: dict[Edge, int] = {}
    for loop, outer in around.items():
        kept |= _restarts(flow, loop, states, outer)
    for number, steps in states.items():
        block = flow.blocks[number]
        for step, before, after in zip(block.steps[1:], steps, steps[1:], strict=False):
            if before != after:
                plan.before[step] = _change(before, after)
    for edge in flow.edges():
        source, target = edge
        keeps = kept.get(edge) if cursor_of.get(source) is cursor_of.get(target) else 0
        probe = _change(states.get(source, [()])[-1], states.get(target, [()])[0], keeps)
        if probe.ends or probe.begins:
            plan.on_edge[edge] = probe
    for cursor in cursors:
        for number in cursor.blocks:
            _join_probes(flow, plan, cursor, flow.blocks[number])
    return plan


def _join_probes(flow: Flow, plan: Plan, cursor: Cursor, block: Block) -> None:
    """Where every way into a block has the same probe, one in the block does. Lanes that had parted meet there."""
    edges = [(source, block.number) for source in block.predecessors]
    if len(edges) < 2 or block.number == 0 or not all(e in plan.on_edge and e[0] in cursor.blocks for e in edges):
        return
    first = next((step for step in block.steps if flow.body[step].kind != "label"), None)
    if first is None or first in plan.before or first in closed_gaps(flow, block):
        return
    if len({(plan.on_edge[edge].ends, plan.on_edge[edge].begins) for edge in edges}) == 1:
        for edge in edges:
            plan.before[first] = plan.on_edge.pop(edge)


def _fill(
    flow: Flow, cursor_of: Mapping[int, Cursor], nests: Mapping[int, Sequence[Nest]]
) -> dict[int, Sequence[Nest]]:
    states = {number: steps for number, steps in nests.items() if number in cursor_of}
    light = cursor_of.keys() - states.keys()
    ahead = _ahead(flow, cursor_of, states)
    joins: set[int] = set()
    pending = sorted(light, reverse=True)
    while pending:
        block = flow.blocks[pending.pop()]
        entered = block.number == 0 or any(cursor_of.get(n) is not cursor_of[block.number] for n in block.predecessors)
        incoming = {states[n][-1] for n in block.predecessors if n in states} | ({()} if entered else set())
        if not incoming:
            continue
        if len(incoming) > 1:
            joins.add(block.number)
        nest = ahead.get(block.number, ()) if block.number in joins else min(incoming)
        if states.get(block.number) != [nest]:
            states[block.number] = [nest]
            pending += [n for n in block.successors if n in light]
    return states


def _ahead(flow: Flow, cursor_of: Mapping[int, Cursor], states: Mapping[int, Sequence[Nest]]) -> dict[int, Nest]:
    """For each block, the regions that the next work is in on every way on. Ways out of its loop do not count."""
    ahead = {number: steps[0] for number, steps in states.items()}
    pending = sorted(cursor_of.keys() - states.keys())
    while pending:
        block = flow.blocks[pending.pop()]
        onward = [n for n in block.successors if not block.loop or n in block.loop.blocks]
        own = [n for n in onward if cursor_of.get(n) is cursor_of[block.number]]
        known = [ahead[n] for n in own if n in ahead] + ([()] if len(own) < len(onward) else [])
        if known and ahead.get(block.number) != (nest := reduce(_shared, known)):
            ahead[block.number] = nest
            pending += [n for n in block.predecessors if n in cursor_of and n not in states]
    return ahead


def _restarts(flow: Flow, loop: Loop, states: Mapping[int, Sequence[Nest]], outer: Nest) -> dict[Edge, int]:
    """For each back edge that an iteration can reach without leaving a region of the loop, the regions that go on."""
    found: dict[Edge, int] = {}
    for latch, head in flow.back_edges(loop):
        if latch not in states or head not in states:
            continue
        nest = _shared(states[latch][-1], states[head][0])
        depth = len(_shared(nest, outer))
        inner = nest[: depth + 1]
        leaving = {n for n in loop.blocks if any(each[: depth + 1] != inner for each in states.get(n, [()]))}
        outside = {s for n in loop.blocks for s in flow.blocks[n].successors if s not in loop.blocks}
        if depth < len(nest) and latch in flow.reachable([head], leaving | outside):
            found[latch, head] = depth
    return found
