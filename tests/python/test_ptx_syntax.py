"""The PTX parser: what it reads, what it refuses, and that no damage to a file makes the pass fail in another way."""

import os
import random
from contextlib import suppress

import pytest

from cutictoc._ptx.rewrite import file_with_probes
from cutictoc._ptx.syntax import Frame, RefusedError, marker_text, parse
from ptx_texts import BARRIER, LOAD, kernel

AWKWARD = r"""
// .entry not_a_kernel() {
.version 8.0 /* .target sm_10 */ .target sm_90a, texmode_independent
.address_size 64
.global .align 4 .u32 table[2][2] = {{1, 2}, {3, 4}}, other;
.extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);
.weak .func (.param .b32 out) helper(.param .b32 in) { st.param.b32 [out], 1; ret; }
.visible .entry k(.param .u64 p /* { */) .maxntid 128, 1, 1 .pragma "nounroll";
{ .reg .pred %p<2>; .reg .b32 %r<4>; .reg .b64 %rd<2>; .shared .b8 room[16];
  .loc 1 7 3
  .loc 2 30 1, function_name $L__info_string0, inlined_at 1 7 3
  .loc 2 40 1, function_name $L__info_string1+2, inlined_at 2 30 1
  first: second: @ !%p1 ld.shared::cta.v2.u32 {%r1, // a comment; with } signs
     %r2}, [room];
  { .reg .pred p; first: @p bra first; }
  .loc 2 5 0 // lib.h:5:0 @[ my file.py:9:2 @[ my file.py:20:4 ] ]
  targets: .branchtargets first, second;
  @%p1 brx.idx %r1, targets;
  ret;
}
.file 1 "/a \"b\"/my file.py", 0, 0
.file 2 "/\303\251/lib.h"
.section .debug_str { $L__info_string0: .b8 95, 0 }
"""


def test_awkward_ptx_is_read_with_its_scopes_and_lines():
    module = parse(AWKWARD)
    assert module.settings == {"version": "8.0", "target": "sm_90a, texmode_independent", "address_size": "64"}
    named = [(item.kind, *item.names) for item in module.items if item.kind not in ("setting", "file")]
    assert named == [
        ("variable", "table"),
        ("prototype", "vprintf"),
        ("function", "helper"),
        ("kernel", "k"),
        ("section", ".debug_str"),
    ]
    load, inner_jump, table_jump, _ = module.kernels["k"].instructions()
    assert (load.guard, load.word, inner_jump.operands) == ("!%p1", "ld.shared::cta.v2.u32", "first")
    own, library = '/a "b"/my file.py', "/é/lib.h"
    assert load.frames == (Frame(library, 40), Frame(library, 30), Frame(own, 7))
    assert table_jump.frames == (Frame(library, 5), Frame(own, 9), Frame(own, 20))


def test_each_line_of_inline_assembly_has_the_line_of_its_source():
    lines = [
        ".loc 1 5 0",
        "// begin inline asm",
        ".loc 1 5 0",
        BARRIER,
        ".loc 1 6 0",
        LOAD,
        "// end inline asm",
        "ret;",
    ]
    assert [each.frames for each in parse(kernel(*lines)).kernels["k"].instructions()][-3:] == [(Frame("k.py", 5),)] * 3


@pytest.mark.parametrize("name", ["load", "two words", 'a"b$c%d{e}=41\n', "größe"])
def test_a_markers_name_may_hold_anything(name):
    body = parse(kernel(marker_text("lap", name))).kernels["k"].body
    assert [(each.word, each.operands) for each in body if each.kind == "marker"] == [("lap", name)]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "it is no PTX"),
        ("__global__ void k() {}", "line 1 of its PTX has something that is no directive"),
        (kernel(LOAD)[:-18], "a scope with no end"),
        (kernel('.pragma "open;'), "line 9 of its PTX has a statement with no end"),
        (kernel("/* " + LOAD), "a statement with no end"),
        (kernel("42;"), "line 9 of its PTX has something that is no instruction"),
        (kernel("{" * 100), "more than 64 scopes"),
    ],
)
def test_what_is_no_ptx_is_refused_with_its_line(text, reason):
    with pytest.raises(RefusedError, match=reason):
        parse(text)


@pytest.mark.parametrize("seed", range(4 * int(os.environ.get("CUTICTOC_FUZZ_SCALE", "1"))))
def test_damaged_ptx_is_rewritten_or_refused(seed):
    chance = random.Random(seed)
    marked = kernel("L:", "// cutictoc tic a", LOAD, BARRIER, "// cutictoc toc a", "@%p1 bra L;", "ret;")
    tokens = ["{", "}", ";", ":", '"', "/*", "//", "\n", "(", ")", "@", ",", ".loc", ".entry", "bra", "ret;", "\0", "é"]
    rewritten = 0
    for _ in range(150):
        text = chance.choice([AWKWARD, marked])
        for _ in range(chance.randint(1, 3)):
            at, size = chance.randrange(len(text)), chance.choice([0, 1, 5, 40])
            other = chance.randrange(len(text))
            text = text[:at] + chance.choice(["", chance.choice(tokens), text[other : other + 30]]) + text[at + size :]
        with suppress(RefusedError):
            result, _ = file_with_probes(parse(text), True, lambda _: True)
            rewritten += result is not None
    assert rewritten > 0
