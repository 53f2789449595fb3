"""Which blocks the lanes of a warp run together. A wrong yes could hang a kernel."""

import random
from itertools import pairwise

import pytest

from cutictoc._ptx.flow import EXIT, Flow
from cutictoc._ptx.lanes import together
from cutictoc._ptx.syntax import parse
from ptx_texts import kernel

OPERATIONS = {"mov.u32": lambda a: a, "add.u32": lambda a, b: (a + b) % 7, "setp.lt.u32": lambda a, b: a < b}


def flow_of(*lines):
    return Flow(parse(kernel(*lines, "ret;")).kernels["k"].body)


def random_lines(chance):
    """%r1 is the lane's number, and the other registers begin the same in all lanes."""
    size = chance.randint(2, 8)
    for block in range(size):
        yield f"B{block}:"
        for _ in range(chance.randint(0, 2)):
            added = chance.choice(["1", "2", "3", "%r2", "%r3", "%r4", "%r1"])
            guard = chance.choice(["", "", "", "@%p2 "])
            yield f"{guard}add.u32 %r{chance.randint(2, 4)}, %r{chance.randint(2, 4)}, {added};"
        predicate, target = f"%p{chance.randint(2, 3)}", f"B{chance.randrange(size)}"
        yield f"setp.lt.u32 {predicate}, %r{chance.choice([1, 2, 2, 3, 3, 4, 4])}, {chance.randint(1, 6)};"
        yield chance.choice([*[f"@{predicate} bra {target};"] * 4, f"@{predicate} ret;", f"bra {target};", ""])


def way_of(flow, lane):
    values, way = {"%tid.x": lane}, [0]
    while way[-1] != EXIT and len(way) < 100:
        block = flow.blocks[way[-1]]
        following = block.next
        for each in flow.instructions([block.number]):
            if each.guard and not values.get(each.guard):
                continue
            result, *inputs = each.operands.split(", ")
            if each.word in ("bra", "ret"):
                following = block.targets[0]
            elif each.word in OPERATIONS:
                values[result] = OPERATIONS[each.word](*(int(x) if x.isdigit() else values.get(x, 0) for x in inputs))
        way.append(following)
    return way


def test_all_lanes_of_a_random_kernel_take_the_same_blocks_and_edges_of_those_that_are_found():
    parted = shared = 0
    for seed in range(3000):
        flow = flow_of(*random_lines(random.Random(seed)))
        found = together(flow)
        ways = [way_of(flow, lane) for lane in range(6)]
        seen = [
            [edge if found.has_edge(edge) else edge[0] for edge in pairwise(way) if edge[0] in found.blocks]
            for way in ways
        ]
        for way, each in zip(ways, seen, strict=True):
            longest = max(seen, key=len)
            assert each == longest[: len(each)], seed
            assert way[-1] != EXIT or len(each) == len(longest), seed
        parted += any(way != ways[0] for way in ways)
        shared += any(way != ways[0] for way in ways) and len(seen[0]) > 2
    assert parted > 200
    assert shared > 20


@pytest.mark.parametrize(
    ("source", "is_same"),
    [
        ("mov.u32 %r2, %ctaid.x;", True),
        ("ld.global.u32 %r2, [%rd1];", True),
        ("mov.u32 %r2, 3; bar.sync %r2;", True),
        ("shfl.sync.idx.b32 %r2, %r1, 0, 31, -1;", True),
        ("shfl.sync.idx.b32 %r2, %r1, 0, 0x101f, -1;", False),
        ("shfl.sync.idx.b32 %r2, %r1, %r1, 31, -1;", False),
        ("mov.u32 %r2, %laneid;", False),
        ("mov.u32 %r2, %clock;", False),
        ("@%p1 mov.u32 %r2, 1;", False),
        ("mov.b64 {%r3, %r2}, %clock64;", False),
        ("cvt.u64.u32 %rd2, %r1; ld.global.u32 %r2, [%rd2];", False),
        ("ld.global.gpu.acquire.b32 %r2, [%rd1];", False),
        ("ld.local.u32 %r2, [%rd1];", False),
        ("ld.u32 %r2, [%rd1];", False),
        ("atom.global.add.u32 %r2, [%rd1], 1;", False),
        ("elect.sync %r3|%p3, -1; selp.u32 %r2, 1, 0, %p3;", False),
        ("add.cc.u32 %r3, %r1, -1; addc.u32 %r2, 0, 0;", False),
        ("{ .param .b32 got; call (got), f, (); ld.param.b32 %r2, [got]; }", False),
        ("{ @%p1 bra over; mov.u32 %r2, 1; over: }", False),
    ],
)
def test_lanes_part_at_a_branch_on_anything_that_may_differ(source, is_same):
    flow = flow_of(source, "setp.eq.u32 %p2, %r2, 0;", "@%p2 bra JOIN;", "mov.u32 %r7, 0;", "JOIN:")
    assert together(flow).blocks == ({0, 1, 2} if is_same else {0, 2})
