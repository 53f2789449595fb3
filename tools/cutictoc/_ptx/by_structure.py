"""Places regions with no help from the source: at loops, barriers and waits, as far as the work between them pays for
the probes. A region is named by what it mostly does, and by that work's source line."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import PurePath

from .effects import closed_gaps, effect
from .flow import Flow, Loop
from .plan import Cursor, Nest, Plan, Region, plan_nests
from .sources import own_frames
from .syntax import Frame

#: A loop gets one region for this many cycles of its iteration's work.
_CYCLES_A_REGION = 700
#: A loop that waits gets two regions from this many cycles on, and another loop gets its one from `_LONG_ITERATION`.
_WAITING_ITERATION = 200
_LONG_ITERATION = 1000
_ASSUMED_ITERATIONS = 8
#: How much a wait is worth beside work, and the least work that is worth a region.
_WORTH_OF_WAIT = 200
_LEAST_WORK = 12
#: Each region takes two registers or more.
_MOST_REGIONS = 10
_MOST_DIVIDED_LOOPS = 4
_REGIONS_AROUND_LOOPS = 3
_MOST_SEARCHED = 64

#: The lines that lead to an instruction, from the kernel's own inwards.
_Calls = tuple[Frame, ...]


@dataclass(eq=False)
class _Stretch:
    steps: list[int]
    #: The worth of its instructions, by their kind and line.
    worth: Counter[tuple[str, _Calls]] = field(default_factory=Counter)

    @property
    def total(self) -> int:
        return self.worth.total()

    @property
    def main(self) -> tuple[str, _Calls]:
        """The kind and the line that have most of the work of its main kind."""
        kind = self.kinds[0]
        return max(self.worth, key=lambda key: (bool(key[1]), key[0] == kind, self.worth[key]), default=(kind, ()))

    @property
    def kinds(self) -> list[str]:
        """Its main kind, and then `wait` if it has one beside other work."""
        by_kind: Counter[str] = Counter()
        for (kind, _), worth in self.worth.items():
            by_kind[kind] += worth if kind == "math" else 4 * worth  # Such an instruction's latency counts too.
        waits = by_kind.pop("wait", 0)
        work = [kind for kind, worth in by_kind.most_common(1) if not waits or worth >= 4 * _LEAST_WORK]
        return work + ["wait"] * bool(waits) or ["math"]

    def absorb(self, other: "_Stretch") -> None:
        self.steps += other.steps
        self.worth += other.worth


def plan_by_structure(flow: Flow, cursors: list[Cursor]) -> Plan:
    nests: dict[int, list[Nest]] = {}
    lines: dict[Region, set[tuple[str, int]]] = {}
    divided: list[Loop] = []
    names: dict[str, Region] = {}
    for cursor in cursors:
        budgets = _budgets(flow, cursor)
        divided += filter(None, budgets)
        region_of: dict[int, Region] = {}
        stretches = sorted(_stretches(flow, cursor, budgets), key=lambda each: min(each.steps))
        mains = {stretch.main[1] for stretch in stretches}
        for stretch in stretches:
            kinds, calls = "+".join(stretch.kinds), _telling(stretch.main[1], mains)
            frame = calls[-1] if calls else None
            name = f"{kinds} {PurePath(frame.file).name}:{frame.line}" if frame else f"{kinds} {len(names) + 1}"
            region = names.setdefault(name, Region(name, *(frame or ("", 0))))
            region_of |= dict.fromkeys(stretch.steps, region)
            lines.setdefault(region, set()).update(each[: max(len(calls), 1)][-1] for _, each in stretch.worth if each)
        for number in cursor.blocks:
            steps = flow.blocks[number].steps
            if (
                number == min(cursor.blocks)
                or any(effect(flow.body[step]).cycles > 1 for step in steps)
                or (sum(effect(flow.body[step]).cycles for step in steps) >= _LEAST_WORK)
            ):
                nests[number] = [(region_of[step],) for step in steps] or [()]
    plan = plan_nests(flow, cursors, nests, dict.fromkeys(divided, ()))
    plan.lines.update(lines)
    return plan


def _telling(calls: _Calls, others: set[_Calls]) -> _Calls:
    """The first calls, as many as tell these from the others."""
    for depth in range(1, len(calls)):
        if not any(other != calls and other[:depth] == calls[:depth] for other in others):
            return calls[:depth]
    return calls


def _repeats(inner: Loop | None, outer: Loop | None) -> int:
    """How often a block of `inner` is taken to run in one iteration of `outer`."""
    return int(_ASSUMED_ITERATIONS ** ((inner.depth if inner else 0) - (outer.depth if outer else 0)))


def _budgets(flow: Flow, cursor: Cursor) -> dict[Loop | None, int]:
    """How many regions each loop that is divided may have, and under None the code around all loops."""
    cycles = {n: sum(effect(flow.body[step]).cycles for step in flow.blocks[n].steps) for n in cursor.blocks}
    waits = {n for n in cursor.blocks if any(effect(flow.body[step]).kind == "wait" for step in flow.blocks[n].steps)}
    own = [loop for loop in flow.loops if loop.blocks <= cycles.keys()]
    work = {loop: sum(cycles[n] * _repeats(flow.blocks[n].loop, loop) for n in loop.blocks) for loop in own}
    long = [loop for loop in own if work[loop] >= (_WAITING_ITERATION if waits & loop.blocks else _LONG_ITERATION)]
    budgets: dict[Loop | None, int] = {}
    for each in sorted(long, key=lambda loop: -work[loop] * _repeats(loop, None))[:_MOST_DIVIDED_LOOPS]:
        loop: Loop | None = each
        while loop in work:
            assert loop
            budgets[loop] = max(2, round(work[loop] / _CYCLES_A_REGION))
            loop = loop.parent
    whole = sum(cycles[n] * _repeats(flow.blocks[n].loop, None) for n in cycles)
    return budgets | {None: _REGIONS_AROUND_LOOPS if budgets else max(_REGIONS_AROUND_LOOPS, whole // _CYCLES_A_REGION)}


def _stretches(flow: Flow, cursor: Cursor, budgets: dict[Loop | None, int]) -> list[_Stretch]:
    """A row is code of one divided loop with no other between. Its stretches are joined until the budgets hold."""

    def holder(number: int) -> Loop | None:
        loop = flow.blocks[number].loop
        while loop and loop not in budgets:
            loop = loop.parent
        return loop

    rows = [(loop, _divide(flow, list(blocks), loop)) for loop, blocks in groupby(sorted(cursor.blocks), holder)]
    for loop, budget in budgets.items():
        own = [row for held, row in rows if held is loop]
        _join(own, budget, lambda stretch, _: stretch.total, is_ring=loop is not None and len(own) == 1)
    repeats = {id(row): _repeats(loop, None) for loop, row in rows}
    _join([row for _, row in rows], _MOST_REGIONS, lambda stretch, row: stretch.total * repeats[id(row)], is_ring=False)
    return [stretch for _, row in rows for stretch in row]


def _divide(flow: Flow, numbers: list[int], holder: Loop | None) -> list[_Stretch]:
    """Begins a stretch at each inner loop, at each wait of a new line, and at the work that follows either."""
    row = [_Stretch([])]
    last: object = None
    for number in numbers:
        block = flow.blocks[number]
        inner = block.loop if block.loop is not holder else None
        while inner and inner.parent is not holder and inner.parent:
            inner = inner.parent
        closed = closed_gaps(flow, block)
        for step in block.steps:
            kind, cycles = effect(flow.body[step])
            calls = own_frames(flow.body[step].frames)[::-1]
            part = inner or (("wait", calls) if kind == "wait" else "work")
            if part != last and step not in closed and (cycles or step == block.steps[0]):
                row += [_Stretch([])] if row[-1].total else []
                last = part
            row[-1].steps.append(step)
            if cycles:
                repeats = _repeats(block.loop, holder)
                row[-1].worth[kind, calls] += _WORTH_OF_WAIT if kind == "wait" else cycles * repeats
    joined = row[:1]
    for stretch in row[1:]:
        if min(stretch.total, joined[-1].total) < _LEAST_WORK:
            joined[-1].absorb(stretch)
        else:
            joined.append(stretch)
    return joined


def _join(
    rows: list[list[_Stretch]], most: int, worth: Callable[[_Stretch, list[_Stretch]], int], is_ring: bool
) -> None:
    """Joins the neighbours of the least worth, and those of one line first. In a ring the last adjoins the first."""
    for row in rows:  # The search below takes a time that grows with the square of the stretches.
        while len(row) > _MOST_SEARCHED:
            for first, second in zip(row[::2], row[1::2], strict=False):
                first.absorb(second)
            row[:] = row[::2]
    while sum(map(len, rows)) > most:
        pairs = [(row, i) for row in rows if len(row) > 1 for i in range(0 if is_ring else 1, len(row))]
        if not pairs:
            return

        def price(pair: tuple[list[_Stretch], int]) -> tuple[bool, int]:
            row, i = pair
            same_line = bool(row[i].main[1]) and row[i].main[1] == row[i - 1].main[1]
            return not same_line, worth(row[i], row) + worth(row[i - 1], row)

        row, i = min(pairs, key=price)
        row[i - 1].absorb(row[i])
        del row[i]
