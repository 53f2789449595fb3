"""Chooses the cursors that record their passes in batches, one pass in each lane."""

import math
import re
from collections.abc import Iterator

from .flow import Edge, Flow, Loop
from .lanes import Together, together
from .plan import Cursor, Plan, Probe

#: A batch keeps room for all the passes that a cursor's probes end. This is `most_regions` of kernels/pasted/.
_MOST_PASSES = 23
#: The search for lanes that part takes a time that grows with the square of the blocks.
_MOST_BLOCKS = 500
_FIXED_BLOCK = re.compile(r"\.reqntid\s+([\d\s,]{1,60})")


def plan_batches(flow: Flow, plan: Plan, header: str) -> None:
    """A cursor gets batches if it has passes in a loop, and all 32 lanes surely run the same passes."""
    fixed = _FIXED_BLOCK.search(header)
    if not fixed or math.prod(map(int, re.findall(r"\d+", fixed[1]))) % 32 or len(flow.blocks) > _MOST_BLOCKS:
        return
    lanes = together(flow)
    for cursor in plan.cursors:
        places = list(_passes(flow, plan, cursor))
        loops = [loop for loop in flow.loops if any(loop.blocks.issuperset(place) for place in places)]
        if not loops or len(places) > _MOST_PASSES or not all(loop.blocks.issubset(cursor.blocks) for loop in loops):
            continue
        if _run_together(flow, lanes, cursor, places, loops):
            cursor.batch_room = len(places)
            for edge in (edge for loop in loops for edge in flow.back_edges(loop)):
                plan.on_edge.setdefault(edge, Probe()).checks_batch = True


def _passes(flow: Flow, plan: Plan, cursor: Cursor) -> Iterator[tuple[int] | Edge]:
    """The block or the edge of each pass that a probe ends."""
    for number in cursor.blocks:
        for step in flow.blocks[number].steps:
            yield from [(number,)] * len(plan.before.get(step, Probe()).ended)
    for edge, probe in plan.on_edge.items():
        yield from [edge] * len(probe.ended) * (edge[0] in cursor.blocks)


def _run_together(
    flow: Flow, lanes: Together, cursor: Cursor, places: list[tuple[int] | Edge], loops: list[Loop]
) -> bool:
    borders = [edge for edge in flow.edges() if (edge[0] in cursor.blocks) != (edge[1] in cursor.blocks)]
    checks = [edge for loop in loops for edge in flow.back_edges(loop)]
    return all(
        lanes.has_edge(place) if len(place) == 2 else place[0] in lanes.blocks for place in [*places, *checks, *borders]
    )
