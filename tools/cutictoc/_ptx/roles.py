"""Finds the partitions of a kernel that Triton or Gluon has specialised by warp, and names their roles.

The workers wait in a loop at barrier 1, read a byte of shared memory, and jump to the partition that it names.
"""

from collections import Counter
from functools import cache

from cutictoc._base.graphs import closure

from .effects import effect
from .flow import Flow, opcode
from .plan import Cursor
from .sources import Sources


def cursors_of(flow: Flow, sources: Sources) -> list[Cursor]:
    """One for each partition that has work, or else one for the whole kernel."""
    switch = next((number for number in sorted(flow.reached) if _is_switch(flow, number)), None)
    if switch is None:
        return [Cursor("", flow.reached)]
    flow.drop_loop_at(switch)
    # The default warps have the code from which there is no way to the switch.
    before = closure([switch], lambda number: flow.blocks[number].predecessors)
    parts = [flow.reachable([0], [switch]) - before, *(flow.reachable([n], [switch]) for n in _entries(flow, switch))]
    owners = Counter(number for part in parts for number in part)
    parts = [{number for number in part if owners[number] == 1} for part in parts]
    parts = [
        part
        for part in parts
        if any(effect(each).kind != "wait" and effect(each).cycles > 1 for each in flow.instructions(part))
    ]
    return [Cursor(role, part) for role, part in zip(_roles(flow, parts, sources), parts, strict=True)]


def _is_switch(flow: Flow, number: int) -> bool:
    words = " ".join(f"{each.word} {each.operands};" for each in flow.instructions([number]))
    _, barrier, rest = words.partition("barrier.sync 1;")
    is_head = any(number in loop.heads for loop in flow.loops) if barrier else False
    return is_head and any(f" ld.shared.{kind} " in rest for kind in ("b8", "u8"))


def _entries(flow: Flow, switch: int) -> list[int]:
    """The blocks that the switch's comparisons lead to."""
    entries, seen, pending = [], {switch}, flow.blocks[switch].successors
    while pending:
        number = pending.pop()
        if number in seen or number not in flow.reached:
            continue
        seen.add(number)
        if all(opcode(each) in ("setp", "bra", "brx", "cvt", "and", "mov") for each in flow.instructions([number])):
            pending += flow.blocks[number].successors
        else:
            entries.append(number)
    return sorted(entries)


def _roles(flow: Flow, parts: list[set[int]], sources: Sources) -> list[str]:
    """Gluon's partitions are functions. Triton's are all one function, split into loading and computing."""
    function_at = cache(sources.function_at)
    calls = [
        [[function_at(frame) for frame in each.frames[::-1]] for each in flow.instructions(part)] for part in parts
    ]
    common = set.intersection(*({name for chain in part for name in chain} for part in calls)) if parts else set()
    own = [Counter(next((n for n in chain if n and n not in common), "") for chain in part) for part in calls]
    functions = [next((name for name, _ in each.most_common(2) if name), "") for each in own]
    if all(functions):
        return functions
    repeated = [{number for number in part if flow.blocks[number].loop} or part for part in parts]
    computes = [any(effect(each).kind == "mma" for each in flow.instructions(part)) for part in repeated]
    loads = [any(effect(each).kind == "load" for each in flow.instructions(part)) for part in repeated]
    return [
        "consumer" if mma else "producer" if load and any(computes) else f"partition {number}"
        for number, (mma, load) in enumerate(zip(computes, loads, strict=True))
    ]
