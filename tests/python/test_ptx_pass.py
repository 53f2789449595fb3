"""Where the PTX pass puts its probes, what it leaves alone, and when it refuses."""

import re
import struct

import pytest

from cutictoc._analysis.sass.sites import read_sites
from cutictoc._base import site
from cutictoc._ptx import rewrite
from cutictoc._ptx.data import KernelName
from cutictoc._ptx.syntax import RefusedError, parse
from ptx_texts import BARRIER, LOAD, RANDOM_SOURCE, STORE, Skeleton, assemble, kernel, probed, random_kernel, walk

TIC, TOC = "// cutictoc tic a", "// cutictoc toc a"
WORK = "ex2.approx.f32 %f2, %f2;" * 100


@pytest.fixture
def skeleton(monkeypatch):
    monkeypatch.setattr(rewrite, "pieces_for", lambda _: Skeleton())


def site_names(text):
    """By the site's symbol."""
    found = re.findall(r"\.u64 (cutictoc_place\d+)\[64\] = \{(.*)\}", text)
    packed = {symbol: struct.pack("<64Q", *map(int, words.split(","))) for symbol, words in found}
    return {symbol: site.LAYOUT.unpack(data)[3].rstrip(b"\0").decode() for symbol, data in packed.items()}


def recorded(text, seed=0):
    return [site_names(text)[symbol] for symbol, _, _ in walk(text, seed)[1]]


def probed_part(text):
    """The instructions of the body that drawn warps run."""
    return text.partition(".entry k")[2].partition("$Lcutictoc_plain:")[0]


@pytest.mark.parametrize("source", [RANDOM_SOURCE, None], ids=["regions", "auto"])
@pytest.mark.parametrize("batches", [False, True])
def test_every_way_through_a_random_kernel_runs_its_own_instructions_and_whole_passes(skeleton, source, batches):
    walked = full_batches = 0
    for seed in range(150):
        text = random_kernel(seed, whole_warps=True)
        try:
            result = probed(text, source, auto=True, batches=batches)
        except RefusedError as error:
            assert "none of its regions" in str(error)
            continue
        first, last = ("begin_batches", "last_batch") if "last_batch" in result else ("begin", "end_31")
        for way, drawn in [(0, True), (1, True), (2, True), (3, False)]:
            expected = walk(text, way)[0]
            own, passes, pieces = walk(result, way, drawn)
            assert own[: len(expected)] == expected[: len(own)], seed
            full_batches += "record_batch" in pieces
            if pieces[-1] != "ret":
                continue
            walked += 1
            assert own == expected, seed
            assert (pieces.count(first), pieces.count(last)) == (1, drawn), seed
            assert not drawn or pieces[-2] == last, seed
            # Each reading that ends regions is recorded, once and in order, and a region's passes never overlap.
            readings = [number for number, name in enumerate(pieces, 1) if name == "read_end"] * drawn
            ends = [end for _, _, end in passes]
            assert (sorted(ends), sorted(set(ends))) == (ends, readings), seed
            last_end = {}
            for region, start, end in passes:
                assert last_end.get(region, 0) <= start < end, seed
                last_end[region] = end
    assert (walked > 200, full_batches > 10) == (True, batches)


@pytest.mark.parametrize("passes", [0, 1, 9, 10, 31, 32, 33, 100])
def test_batches_lose_no_pass_however_long_a_loop_runs(skeleton, passes):
    lines = [TIC, "L:", "// cutictoc lap b", LOAD, "// cutictoc lap c", "@%p1 bra L;", TOC, "ret;"]
    result = probed(kernel(*lines, whole_warps=True), batches=True)
    _, found, _ = walk(result, 0, branches=iter([True] * passes + [False]))
    assert [site_names(result)[symbol] for symbol, _, _ in found] == ["b", "c"] * (passes + 1) + ["a"]


LOOP = ["L:", TIC, LOAD, TOC, "@%p1 bra L;"]
BY_LANE = "mov.u32 %r3, %tid.x; setp.eq.u32 %p2, %r3, 0;"


@pytest.mark.parametrize(
    ("lines", "change", "is_batched"),
    [
        (LOOP, ("", ""), True),
        ([BY_LANE, "@%p2 bra L;", STORE, *LOOP], ("", ""), True),
        (LOOP, (".version 8.0\n.target sm_90", ".version 7.0\n.target sm_80"), True),
        ([TIC, LOAD, TOC], ("", ""), False),
        (LOOP, ("%ctaid", "%tid"), False),
        (LOOP, (".reqntid 64, 2", ".reqntid 48"), False),
        (LOOP, (".reqntid 64, 2", ".maxntid 64, 2"), False),
        (LOOP, ("sm_90", "sm_75"), False),
        ([BY_LANE, "@%p2 ret;", *LOOP], ("", ""), False),
        ([BY_LANE, *LOOP, "@%p2 ret;", STORE], ("", ""), False),
        ([BY_LANE, *LOOP, "@%p2 bra E;", TIC, STORE, TOC, "E:"], ("", ""), False),
        (["L:", *(f"{LOAD}\n// cutictoc lap r{n}" for n in range(23)), "@%p1 bra L;"], ("", ""), True),
        (["L:", *(f"{LOAD}\n// cutictoc lap r{n}" for n in range(24)), "@%p1 bra L;"], ("", ""), False),
    ],
)
def test_only_loops_of_whole_warps_get_batches(tmp_path, lines, change, is_batched):
    assemble(probed(kernel(*lines, "ret;", whole_warps=True).replace(*change), batches=True), tmp_path)
    with open(tmp_path / "k.cubin", "rb") as cubin:
        kinds = {each.kind for each in read_sites(cubin).sites.values()}
    assert kinds == ({"batched"} if is_batched else {"cursor", "region"})


def test_a_region_that_ends_where_lanes_meet_again_does_not_rule_batches_out(skeleton):
    inner = [BY_LANE, "@%p2 bra MEET;", LOAD, "MEET:"]
    lines = ["L:", ".loc 1 3 0", LOAD, *inner, ".loc 1 8 0", STORE, "@%p1 bra L;", "ret;"]
    result = probed(kernel(*lines, whole_warps=True), RANDOM_SOURCE, batches=True)
    assert "last_batch" in result
    assert recorded(result, 1)[:2] == ["a", "b"]


def test_a_region_in_a_loop_has_a_pass_for_each_iteration_and_one_around_it_has_one(skeleton):
    source = 'def k():\n  with region("around"):\n    for i in x:\n      with region("inside"):\n        load()\n'
    result = probed(kernel(".loc 1 5 0", "L:", LOAD, ".loc 1 3 0", "@%p1 bra L;", "ret;"), source)
    iterations = [walk(result, seed)[0].count(LOAD) for seed in range(8)]
    assert max(iterations) > 1
    assert [recorded(result, seed) for seed in range(8)] == [["inside"] * each + ["around"] for each in iterations]


def test_cheap_instructions_of_a_neighbour_do_not_split_a_region(skeleton):
    mixed = [".loc 1 3 0", LOAD, ".loc 1 8 0", "add.u32 %r2, %r2, 1;", ".loc 1 3 0", LOAD, ".loc 1 8 0", STORE, "ret;"]
    assert recorded(probed(kernel(*mixed), RANDOM_SOURCE)) == ["a", "b"]


def test_a_way_around_a_region_is_no_pass_of_it(skeleton):
    lines = [".loc 1 3 0", LOAD, "@%p1 bra DONE;", ".loc 1 8 0", STORE, "DONE:", "ret;"]
    result = probed(kernel(*lines), RANDOM_SOURCE)
    ways = {(STORE in walk(result, seed)[0], *recorded(result, seed)) for seed in range(8)}
    assert ways == {(False, "a"), (True, "a", "b")}


@pytest.mark.parametrize("source", [RANDOM_SOURCE, None], ids=["regions", "auto"])
def test_branches_with_no_work_do_not_split_a_region(skeleton, source):
    loads = [f"@%p1 bra S{n};\n{LOAD}\nS{n}:" for n in range(4)]
    lines = [".loc 1 8 0", STORE, BARRIER, ".loc 1 3 0", "L:", *loads, LOAD, "@%p1 bra L;", "ret;"]
    result = probed(kernel(*lines), source, auto=True)
    assert {tuple(recorded(result, seed)) for seed in range(12)} in (
        {("b", "a")},
        {("store k.py:8", "wait k.py:8", "load k.py:3")},
    )


def test_auto_names_a_region_by_the_outermost_line_that_is_its_own(skeleton):
    def at(line, inner):
        return f".loc 1 {inner} 0 // k.py:{inner}:0 @[ k.py:{line}:0 @[ k.py:1:0 ] ]"

    result = probed(kernel(at(10, 50), LOAD, at(11, 60), BARRIER, at(11, 61), STORE, "ret;"), auto=True)
    assert recorded(result) == ["load k.py:10", "wait k.py:60", "store k.py:61"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("mul.f32 %f2, %f1, %f1;", "add.f32 %f1, %f2, %f3;"),
        ("add.cc.u32 %r2, %r2, 1;", "addc.u32 %r3, %r3, 0;"),
        ("wgmma.fence.sync.aligned;", "wgmma.commit_group.sync.aligned;"),
    ],
)
def test_no_probe_parts_instructions_that_belong_together(skeleton, first, second):
    by_markers = probed(kernel(TIC, LOAD, first, TOC, second, STORE, "ret;"))
    by_lines = probed(kernel(".loc 1 3 0", LOAD, first, ".loc 1 8 0", second, STORE, "ret;"), RANDOM_SOURCE)
    for result in (by_markers, by_lines):
        assert "piece." not in probed_part(result).partition(first)[2].partition(second)[0]


def test_adjacent_markers_share_a_reading_and_only_a_reading_after_a_barrier_is_held(skeleton):
    lines = [TIC, LOAD, TOC, "// cutictoc tic b", BARRIER, "// cutictoc toc b", STORE, "// cutictoc lap c", "ret;"]
    _, passes, pieces = walk(probed(kernel(*lines)), 0)
    assert " ".join(pieces) == "begin read_start read_end record hold read_end record read_end record end_31 ret"
    assert [(start, end) for _, start, end in passes] == [(2, 3), (3, 6), (1, 8)]


def test_a_block_that_is_not_drawn_meets_no_probe_after_the_first(skeleton):
    result = probed(kernel("L:", TIC, LOAD, TOC, "@%p1 bra L;", "ret;"))
    assert walk(result, 0, drawn=False)[2] == ["begin", "ret"]
    assert "cutictoc_" not in result.partition("$Lcutictoc_plain:")[2]


def test_auto_divides_a_long_loop_at_its_barrier_and_leaves_a_short_loop_whole(skeleton):
    def loop(work):
        return kernel("L:", ".loc 1 2 0", LOAD, BARRIER, ".loc 1 3 0", work, "@%p1 bra L;", "ret;", file="/src/k.cu")

    long, short = probed(loop(WORK), auto=True), probed(loop(""), auto=True)
    seed = next(seed for seed in range(20) if walk(long, seed)[0].count(LOAD) == 3)
    assert recorded(long, seed)[-6:] == ["load+wait k.cu:2", "math k.cu:3"] * 3
    assert recorded(short, seed) == ["load+wait k.cu:2"]


@pytest.mark.parametrize(
    ("lines", "options", "reason"),
    [
        ([TIC, LOAD], {}, "its tic 'a' has no toc"),
        (["@%p1 bra L;", TIC, "L:", TOC], {}, "its toc 'a' can be reached without its tic"),
        ([TIC, "L:", TOC, "@%p1 bra L;"], {}, "its toc 'a' can be reached without its tic"),
        (["{", TIC, TOC, "}"], {}, "its marker 'a' stands in an inner scope"),
        (["{ @%p1 bra L; }", "L:"], {}, "it jumps out of an inner scope"),
        (["bra NOWHERE;"], {}, "'NOWHERE', which is no label"),
        ([f"// cutictoc lap r{n}\n{LOAD}" for n in range(32)], {}, "it has more than 31 regions"),
        (["call f;"], {"before": ".func f() { exit; }"}, "a function that it calls can end the thread"),
        (["call f;"], {"before": f".func f() {{ {TIC}\n ret; }}"}, "a marker in f, a function that was not inlined"),
        ([LOAD], {"target": "sm_90, debug"}, "it was compiled for a debugger"),
        ([LOAD], {"before": ".global .u64 cutictoc_anchor;"}, "has the probe already"),
        (["ld.volatile.shared.f32 %f1, [%r1];"], {"target": "sm_52"}, "lanes ran in step"),
    ],
)
def test_what_the_pass_cannot_do_safely_is_refused(lines, options, reason):
    with pytest.raises(RefusedError, match=reason):
        probed(kernel(*lines, "ret;", **options), auto=True)


def test_a_kernel_with_no_regions_gets_no_copy_unasked():
    assert probed(kernel(".loc 1 6 0", LOAD, "ret;"), RANDOM_SOURCE) is None


@pytest.mark.parametrize("target", ["sm_52", "sm_75", "sm_90", "sm_90a"])
def test_ptxas_takes_the_result_and_its_sites_are_those_of_the_header(tmp_path, target):
    table = ["T: .branchtargets A, B;", "brx.idx %r1, T;", "A:", ".loc 1 3 0", LOAD, "B:", ".loc 1 8 0", STORE]
    text = kernel(".loc 1 5 0", LOAD, *table, target=target, file="/a/k.py")
    assemble(probed(text, RANDOM_SOURCE, name=KernelName("k", "void k<4>()")), tmp_path)
    with open(tmp_path / "k.cubin", "rb") as cubin:
        sites = set(read_sites(cubin).sites.values())
    regions = {(name, "region", "/a/k.py", line) for name, line in [("a", 2), ("inner", 4), ("b", 7)]}
    assert sites == regions | {("", "cursor", "/a/k.py", 5)}


@pytest.mark.parametrize(
    ("lines", "request_", "limit"),
    [
        ([LOAD], {"threads": 256, "blocks": 8}, "32"),
        ([LOAD], {"threads": 1024, "blocks": 1}, "64"),
        ([LOAD], {"threads": 128, "blocks": 2}, None),
        (["L: ld.volatile.global.u32 %r2, [%rd1]; @%p1 bra L;"], {"threads": 128, "blocks": 2, "registers": 37}, "40"),
    ],
)
def test_as_many_blocks_fit_on_an_sm_as_before(lines, request_, limit):
    found = re.search(r"\.maxnreg (\d+)", probed(kernel(*lines, "ret;"), auto=True, **request_))
    assert (found and found[1]) == limit


def test_a_copy_has_only_its_kernel_and_uses_the_originals_variables(tmp_path):
    before = """.global .u32 counter; .global .u32 unused; .const .f32 factor; .global .b8 $str[2] = {65, 0};
        .func add() { red.global.add.u32 [counter], 1; ret; }
        .entry other() { red.global.add.u32 [unused], 1; ret; }"""
    module = parse(
        kernel("ld.const.f32 %f1, [factor];", "mov.u64 %rd2, $str;", STORE, "call add;", "ret;", before=before)
    )
    copy = rewrite.copy_with_probes(module, "k", rewrite.Request(True, address_of=lambda _: 0x7F0012345600))
    assemble(copy.ptx, tmp_path)
    names = {name for item in parse(copy.ptx).items if item.kind != "setting" for name in item.names}
    assert {name for name in names if "cutictoc" not in name} == {"factor", "$str", "add", "k"}
    assert (copy.constants, copy.ptx.count("0x7f0012345600")) == (["factor"], 1)
    with pytest.raises(RefusedError, match="its variable counter cannot be shared"):
        rewrite.copy_with_probes(module, "k", rewrite.Request(True, address_of=lambda _: 0))
