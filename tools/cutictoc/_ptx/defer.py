"""Moves the recording of a loop's passes to where the warp would wait for the tensor cores anyway.

Between two matrix products a warp is on the kernel's critical path, so there a probe only reads the clocks. A wait
that leaves a product in flight has no time to spare: the warp has already waited to start that product.
"""

from graphlib import CycleError, TopologicalSorter

from .effects import closed_gaps, effect
from .flow import Flow, Loop
from .plan import Plan, Probe

#: About how many more registers a kernel takes with its records deferred. Spills would cost more than is gained.
REGISTERS_NEEDED = 56


def defer_records(flow: Flow, plan: Plan) -> None:
    for loop in flow.loops:
        waiting = _longest_wait(flow, loop)
        if waiting is None:
            continue
        number, step = waiting
        probes = _probes_from(flow, plan, loop, number, step)
        if not probes or not any(loop.blocks.issubset(cursor.blocks) for cursor in plan.cursors):
            continue
        for probe in probes:
            probe.is_deferred = True
        plan.before.setdefault(step, Probe()).records = probes
        for source in loop.blocks:
            for target in set(flow.blocks[source].successors) - loop.blocks:
                plan.on_edge.setdefault((source, target), Probe()).records = probes


def _longest_wait(flow: Flow, loop: Loop) -> tuple[int, int] | None:
    """The block and the step of the wait that follows the most work of the tensor cores."""
    waits: dict[tuple[int, int], int] = {}
    for number in sorted(loop.blocks):
        block, queued = flow.blocks[number], 0
        for step in block.steps if block.loop is loop else ():
            kind, cycles = effect(flow.body[step])
            queued += cycles * (kind == "mma")
            waits_for_all = flow.body[step].word.startswith("wgmma.wait_group") and flow.body[step].operands == "0"
            if queued and waits_for_all and step not in closed_gaps(flow, block):
                waits[number, step], queued = queued, 0
    return max(waits, key=waits.__getitem__, default=None)


def _probes_from(flow: Flow, plan: Plan, loop: Loop, home: int, step: int) -> list[Probe] | None:
    """The loop's probes that end passes, in the order in which a warp meets them after the step.

    None if a warp could meet one of them twice before it comes to the step again.
    """

    def in_steps(steps: range) -> list[Probe]:
        return [plan.before[each] for each in steps if each in plan.before]

    def on_edges(source: int) -> list[Probe]:
        edges = ((source, target) for target in flow.blocks[source].successors if target in loop.blocks)
        return [plan.on_edge[edge] for edge in edges if edge in plan.on_edge]

    others = loop.blocks - {home}
    graph = {number: [each for each in flow.blocks[number].predecessors if each in others] for number in sorted(others)}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError:
        return None
    steps = flow.blocks[home].steps
    probes = [*in_steps(range(step + 1, steps.stop)), *on_edges(home)]
    for number in order:
        probes += [*in_steps(flow.blocks[number].steps), *on_edges(number)]
    return [probe for probe in [*probes, *in_steps(range(steps.start, step + 1))] if probe.ends or probe.lap]
