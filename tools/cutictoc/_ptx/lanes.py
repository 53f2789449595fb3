"""Finds the blocks and edges that a warp's lanes take all together or not at all.

A register *varies* unless it is computed from what is the same in all lanes. Lanes part at a branch on such a register,
until the first block that lies on each of their ways to the kernel's end.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from cutictoc._base.graphs import closure

from .effects import polls
from .flow import ENTRY, EXIT, Block, Edge, Flow, is_jump, opcode
from .syntax import NAME, Statement

#: These give every lane the same result from the same operands. No load of a thread's own memory is among them.
_PURE = re.compile(
    r"(mov|add|sub|mul|mad|fma|div|rem|min|max|abs|neg|and|or|xor|not|shl|shr|shf|bfe|bfi|prmt|setp|selp|cvt|cvta)\."
    r"|ld\.(param|const|global|shared)\b"
)
_OWN_OF_LANE = re.compile(r"%(tid|laneid|lanemask_\w+|clock\w*|globaltimer\w*|pm\d\w*)")
#: Lane 0's value for every lane, which is how a compiler says that a warp's number is the warp's.
_BROADCAST = re.compile(r"[^,|]+,[^,]+,\s*0\s*,\s*(31|0x1f)\s*,\s*(-1|0xffffffff)", re.IGNORECASE)
_RESULTS = re.compile(r"\{[^}]*\}|\([^)]*\)|[^,\[]*")
_VARIES = "*"


class Together(NamedTuple):
    blocks: set[int]
    #: The blocks at whose end the lanes may part.
    forks: set[int]

    def has_edge(self, edge: Edge) -> bool:
        """The way into the kernel counts as such an edge."""
        return edge[0] == ENTRY or (edge[0] in self.blocks and edge[0] not in self.forks)


def together(flow: Flow) -> Together:
    feeds: dict[str, set[str]] = defaultdict(set)
    for each in flow.instructions(flow.reached):
        for source in _sources(each):
            feeds[source].update(_results(each))
    for each in flow.body:  # Lanes may part in a scope that has branches of its own.
        if each.kind == "scope" and any(map(is_jump, each.instructions())):
            feeds[_VARIES].update(name for inner in each.instructions() for name in _results(inner))
    always_later = _always_later(flow)
    apart: set[int] = set()
    forks: set[int] = set()
    while True:
        varying = closure([_VARIES], feeds.__getitem__)
        new = {n for n in flow.reached - forks if not varying.isdisjoint(_deciders(flow, flow.blocks[n]))}
        if not new:
            return Together(flow.reached - apart, forks)
        forks |= new
        parted = set().union(*(flow.reachable(flow.blocks[n].successors, always_later[n] - {n}) for n in new))
        feeds[_VARIES].update(name for each in flow.instructions(parted - apart) for name in _results(each))
        apart |= parted


def _results(instruction: Statement) -> list[str]:
    """The names in its first operand, unless that is an address or the instruction only reads it."""
    found = _RESULTS.match(instruction.operands)
    only_reads = is_jump(instruction) or (opcode(instruction) in ("bar", "barrier") and ".red" not in instruction.word)
    return NAME.findall(found[0]) if found and not only_reads else []


def _sources(instruction: Statement) -> list[str]:
    """What makes its results vary."""
    guard = NAME.findall(instruction.guard)
    if instruction.word == "shfl.sync.idx.b32" and _BROADCAST.fullmatch(instruction.operands):
        return guard
    if not _PURE.match(instruction.word) or polls(instruction):
        return [_VARIES]
    return _names(instruction.operands) + guard


def _deciders(flow: Flow, block: Block) -> list[str]:
    """The registers that choose the next block."""
    if len(block.successors) < 2:
        return []
    jump = flow.body[block.steps[-1]]
    return _names(f"{jump.guard} {jump.operands}")


def _names(operands: str) -> list[str]:
    return [_VARIES if _OWN_OF_LANE.fullmatch(name) else name for name in NAME.findall(operands)]


def _always_later(flow: Flow) -> dict[int, set[int]]:
    """For each block, those on every way from it to the kernel's end. A block with no such way has only itself."""
    last = [number for number in flow.reached if EXIT in flow.blocks[number].successors]
    ending = closure(last, lambda number: flow.blocks[number].predecessors)
    later = {number: ending if number in ending else {number} for number in flow.reached}
    later[EXIT] = set()
    pending = sorted(ending)
    while pending:
        block = flow.blocks[pending.pop()]
        onward = [later[each] for each in block.successors if each in ending or each == EXIT]
        if (found := set.intersection(*onward) | {block.number}) != later[block.number]:
            later[block.number] = found
            pending += block.predecessors
    return later
