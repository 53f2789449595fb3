"""Places the regions of `with region(...)` around the instructions that their lines have become.

The compiler mixes the cheap instructions of neighbouring lines. So each block is cut where the least work lands in a
wrong region, at a price for each cut.
"""

import re
from collections import Counter, defaultdict

from .effects import closed_gaps, effect, starts_load, takes_unknown_time, waits_for_copy
from .flow import Block, Flow, Loop
from .plan import Cursor, Nest, Plan, Region, plan_nests
from .sources import Sources

#: In cycles of work.
_PRICE_OF_CUT = 40
#: What takes an unknown time is always worth a region's two cuts.
_SURELY_KEPT = 3 * _PRICE_OF_CUT
_ON_FLOATS = re.compile(r"\.b?f(16|32|64)")


def plan_by_lines(flow: Flow, cursors: list[Cursor], sources: Sources) -> Plan | None:
    """Returns None if no instruction stands in a region."""
    wanted = [sources.nest(each.frames) for each in flow.body]
    if not any(wanted):
        return None
    unplaced = _lend_waits(flow, wanted, sources)
    around = {loop: _around(flow, loop, wanted) for loop in flow.loops}
    nests: dict[int, list[Nest]] = {}
    for cursor in cursors:
        weights = _weights(flow, cursor, wanted, around, unplaced)
        for number in cursor.blocks:
            block = flow.blocks[number]
            if sum(weights[step] for step in block.steps) > 2 * _PRICE_OF_CUT:
                nests[number] = _cut(flow, block, wanted, weights)
    plan = plan_nests(flow, cursors, nests, around)
    for region, last in sources.last_lines().items():
        plan.lines[region] = {(region.file, line) for line in range(region.line, last + 1)}
    return plan


def _lend_waits(flow: Flow, wanted: list[Nest], sources: Sources) -> set[int]:
    """The waits that Triton adds to a loop have the loop's line or the kernel's.

    A wait for a copy goes to the region that starts the loop's copies, if there is just one. Any other wait goes to the
    work after it. Returns the other steps of loops that have such lines, which may lie in any region.
    """
    unplaced = set()
    copying: dict[Loop | None, set[Nest]] = defaultdict(set)
    for block in flow.blocks:
        copying[block.loop] |= {wanted[step] for step in block.steps if starts_load(flow.body[step])}
    for block in flow.blocks:
        following: Nest | None = None
        for step in reversed(block.steps if block.loop else ()):
            statement = flow.body[step]
            kind = effect(statement).kind
            if not statement.frames or not sources.is_head(statement.frames[0]):
                following = wanted[step] if statement.frames and kind != "math" else following
            elif following is not None and kind == "wait":
                is_for_copy = len(copying[block.loop]) == 1 and waits_for_copy(statement)
                wanted[step] = min(copying[block.loop]) if is_for_copy else following
            else:
                unplaced.add(step)
    return unplaced


def _around(flow: Flow, loop: Loop, wanted: list[Nest]) -> Nest:
    """The regions that hold the loop's own line, which is that of the branch that ends an iteration."""
    steps = (step for latch, _ in flow.back_edges(loop) for step in reversed(flow.blocks[latch].steps))
    return next((wanted[step] for step in steps if flow.body[step].frames), ())


def _weights(
    flow: Flow, cursor: Cursor, wanted: list[Nest], around: dict[Loop, Nest], unplaced: set[int]
) -> Counter[int]:
    """How much it matters that each step lies in its own region."""
    weights: Counter[int] = Counter()
    depths: dict[int, int] = {}
    steps_of: dict[Region, list[int]] = defaultdict(list)
    for number in sorted(cursor.blocks):
        for step in flow.blocks[number].steps:
            cycles = effect(flow.body[step]).cycles
            if not flow.body[step].frames or not cycles or step in unplaced:
                continue
            weights[step] = cycles + _SURELY_KEPT * takes_unknown_time(flow.body[step])
            if wanted[step]:
                steps_of[wanted[step][-1]].append(step)
                depths[step] = _depth(flow.blocks[number].loop, wanted[step][-1], around)
    for steps in steps_of.values():
        deepest = max(depths[step] for step in steps)
        for step in steps:  # What the compiler only prepares before the loop is no pass of the region.
            statement = flow.body[step]
            if depths[step] < deepest and not (takes_unknown_time(statement) or _ON_FLOATS.search(statement.word)):
                weights[step] = 0
        # Even the shortest region is kept once.
        weights[max(steps, key=lambda step: (depths[step], weights[step]))] += _SURELY_KEPT
    return weights


def _depth(loop: Loop | None, region: Region, around: dict[Loop, Nest]) -> int:
    """How many loops hold a region's instruction, and are not themselves in the region."""
    while loop and region in around[loop]:
        loop = loop.parent
    return loop.depth if loop else 0


def _cut(flow: Flow, block: Block, wanted: list[Nest], weights: Counter[int]) -> list[Nest]:
    """The regions of each step, by dynamic programming over the steps."""
    choices = list(dict.fromkeys(wanted[step] for step in block.steps if weights[step]))
    closed = closed_gaps(flow, block)
    losses = dict.fromkeys(choices, 0)
    came_from: list[dict[Nest, Nest]] = []
    for step in block.steps:
        best = min(losses, key=losses.__getitem__)
        limit = losses[best] + _PRICE_OF_CUT
        # Of equal cuts the latest wins, so that a region begins at its first work.
        cuts = {} if step in closed else {nest: best for nest in choices if losses[nest] >= limit}
        came_from.append(cuts)
        for nest in choices:
            losses[nest] = (limit if nest in cuts else losses[nest]) + (0 if nest == wanted[step] else weights[step])
    nest = min(losses, key=losses.__getitem__)
    chosen = []
    for cuts in reversed(came_from):
        chosen.append(nest)
        nest = cuts.get(nest, nest)
    return chosen[::-1]
