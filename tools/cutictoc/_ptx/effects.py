"""What instructions do and roughly cost, and between which of them a probe would change the result."""

import re
from functools import cache
from typing import Literal, NamedTuple

from .flow import Block, Flow, opcode
from .syntax import NAME, Statement

Kind = Literal["wait", "mma", "load", "store", "atomic", "math"]


class Effect(NamedTuple):
    kind: Kind
    #: About how many cycles one warp's instruction takes of its scheduler or its unit.
    cycles: int


_BARRIER = re.compile(r"bar(rier)?(\.cta)?\.(sync|red)|barrier\.cluster\.wait")
_WAIT = re.compile(
    r"mbarrier\.(try|test)_wait|cp\.async\.(bulk\.)?wait|wgmma\.wait|tcgen05\.wait|griddepcontrol\.wait|nanosleep"
)
_EFFECTS = [
    (_BARRIER, Effect("wait", 16)),
    (_WAIT, Effect("wait", 16)),
    (
        re.compile(r"mov\.|ld\.param|cvta\.|cp\.async\.(bulk\.)?commit|wgmma\.(fence|commit)|ret|exit"),
        Effect("math", 0),
    ),
    (re.compile(r"tcgen05\.mma"), Effect("mma", 64)),
    (re.compile(r"w?mma\.(sync|sp|mma)"), Effect("mma", 16)),
    (re.compile(r"cp\.(reduce\.)?async\.bulk\.(tensor\.\dd\.)?global"), Effect("store", 16)),
    (re.compile(r"(ld|st)\.(\S+\.)?(shared|local|const)|(ld|st)matrix|shfl\.|tcgen05\.(ld|st)"), Effect("math", 4)),
    (re.compile(r"(ldu?|tex|suld|cp\.async|wmma\.load)\."), Effect("load", 16)),
    (re.compile(r"(st|sust|wmma\.store)\."), Effect("store", 16)),
    (re.compile(r"(atom|red)\."), Effect("atomic", 16)),
    (re.compile(r"(ex2|lg2|sin|cos|tanh|rcp|rsqrt|sqrt|div|rem)\."), Effect("math", 8)),
    (re.compile(r"call"), Effect("math", 64)),
]
_WIDE_MMA = re.compile(r"wgmma\.mma_async\S*\.m64n(\d{1,3})k")
_POLL = re.compile(r"ld\.(\S+\.)?(volatile|acquire|relaxed|cv|cg)\b|atom\.")
#: With no rounding mode, ptxas may fuse a multiplication with the additions that take its result.
_FUSIBLE = re.compile(r"(mul|add|sub|neg|mov)(\.ftz|\.sat)*\.(b?f16(x2)?|f32(x2)?|f64|b16|b32|b64)")


@cache
def effect_of(word: str) -> Effect:
    if wide := _WIDE_MMA.match(word):
        return Effect("mma", int(wide[1]) // 2)
    return next((effect for pattern, effect in _EFFECTS if pattern.match(word)), Effect("math", 1))


def effect(statement: Statement) -> Effect:
    """A scope is of the kind of its costliest instruction that is no arithmetic."""
    if statement.kind == "instruction":
        return effect_of(statement.word)
    inner = [effect_of(each.word) for each in statement.instructions()]
    main = max(inner, key=lambda each: (each.kind != "math", each.cycles), default=Effect("math", 0))
    return Effect(main.kind, sum(each.cycles for each in inner))


def takes_unknown_time(statement: Statement) -> bool:
    """Whether it waits for data or for a unit, or may be made to. A barrier only passes on other warps' delays."""
    only_issues = statement.word.startswith(("cp.async", "cp.reduce")) and "wait" not in statement.word
    return effect(statement).kind != "math" and not only_issues and not is_barrier(statement)


def starts_load(statement: Statement) -> bool:
    return statement.word.startswith("cp.async") and effect(statement).kind == "load"


def waits_for_copy(statement: Statement) -> bool:
    return any(each.word.startswith(("mbarrier.try_wait", "cp.async.wait")) for each in statement.instructions())


def is_barrier(statement: Statement) -> bool:
    return any(_BARRIER.match(each.word) for each in statement.instructions())


def polls(instruction: Statement) -> bool:
    """Whether it reads memory that other threads may be changing."""
    return bool(_POLL.match(instruction.word))


def may_wait_for_blocks(flow: Flow) -> bool:
    """Whether a loop polls global memory, as blocks do that count on running at the same time."""
    looping = {number for loop in flow.loops for number in loop.blocks}
    scopes = (each for each in flow.body if any(opcode(inner) == "bra" for inner in each.inner))
    polled = [*flow.instructions(looping), *(each for scope in scopes for each in scope.instructions())]
    return any(polls(each) and ".shared" not in each.word for each in polled)


def closed_gaps(flow: Flow, block: Block) -> set[int]:
    """The steps of a block before which no probe may stand."""
    closed: set[int] = set()
    reach: dict[int, int] = {}  # From a step to the last step that must stay with it.
    products: dict[str, int] = {}
    carry = batch = None
    for step in block.steps:
        for each in flow.body[step].instructions():
            if opcode(each) in ("addc", "subc", "madc") and carry is not None:  # The probe sets the carry flag too.
                reach[carry] = step
            if ".cc" in each.word:
                carry = step
            if each.word.startswith(("wgmma.fence", "wgmma.mma")) and batch is None:
                batch = step
            if each.word.startswith(("wgmma.mma", "wgmma.commit")) and batch is not None:
                reach[batch] = step
                batch = None if "commit" in each.word else batch
            if _FUSIBLE.fullmatch(each.word):
                _follow_product(each, step, products, reach)
    until = -1
    for step in block.steps:
        if step <= until or flow.body[step].word in ("branchtargets", "callprototype", "calltargets"):
            closed.add(step)
        until = max(until, reach.get(step, -1))
    return closed


def _follow_product(instruction: Statement, step: int, products: dict[str, int], reach: dict[int, int]) -> None:
    result, *inputs = NAME.findall(instruction.operands) or [""]
    origins = [products[name] for name in inputs if name in products]
    products.pop(result, None)
    if opcode(instruction) == "mul":
        products[result] = step
    elif opcode(instruction) in ("add", "sub"):
        reach.update(dict.fromkeys(origins, step))
    elif origins:
        products[result] = min(origins)
