"""What the probes compile to, on the oldest, the tuned and the newest architecture. No GPU is needed."""

import re
from collections import deque
from itertools import dropwhile, takewhile

import pytest

from toolchain import ROOT, SOURCES, Instruction, disassemble, nvrtc, run, sass, tool

LOADS = {"LD", "LDG"}
STORES = {"ST", "STG"}
ATOMICS = {"ATOM", "ATOMG", "ATOMS", "RED", "REDG"}
LOCAL_MEMORY = {"LDL", "STL"}
SHARED_MEMORY_AND_FENCES = {"LDS", "STS", "MEMBAR", "FENCE", "ERRBAR"}
MEMORY = LOADS | STORES | ATOMICS | LOCAL_MEMORY | SHARED_MEMORY_AND_FENCES
#: The kernels of hot_path.cu, and how often a drawn warp reads the clock between their barriers.
CLOCK_READS = {
    "region": 2,
    "with_value": 2,
    "tied": 2,
    "scope": 2,
    "token": 2,
    "through_cursor": 2,
    "mark": 1,
    "lap": 1,
}


@pytest.fixture(
    scope="module",
    params=[
        "sm_90",
        pytest.param("sm_75", marks=pytest.mark.thorough),
        pytest.param("sm_120", marks=pytest.mark.thorough),
    ],
)
def arch(request):
    return request.param


@pytest.fixture(scope="module")
def hot_path(arch, tmp_path_factory):
    return sass(SOURCES / "hot_path.cu", tmp_path_factory.mktemp("sass") / "a.cubin", arch)


@pytest.fixture(scope="module")
def totals_only(arch, tmp_path_factory):
    return sass(SOURCES / "hot_path.cu", tmp_path_factory.mktemp("sass") / "a.cubin", arch, "-DCUTICTOC_TOTALS_ONLY")


@pytest.fixture(scope="module")
def ties(arch, tmp_path_factory):
    return sass(SOURCES / "ties.cu", tmp_path_factory.mktemp("sass") / "a.cubin", arch)


def is_barrier(instruction):
    return instruction.opcode == "BAR"


def reads_clock(instruction):
    """For a tie in uniform registers, ptxas may read the low half a second time. That read does not count."""
    return instruction.reads_clock and ".32" not in instruction.text


def successors(code, index):
    text = code[index].text
    if code[index].opcode == "BRA":
        yield int(text.rpartition("0x")[2], 16) // 16  # An instruction has 16 bytes.
    if not re.fullmatch(r"EXIT|RET.*|BRA(\.U)? 0x\w+", text):
        yield index + 1


def shortest_path(code, is_start, *goals):
    """What a warp runs after the first instruction that `is_start`, on its shortest way to each goal in turn.

    Through a probe, that is the usual path: the rare ones are far longer.
    """
    path = [next(index for index, each in enumerate(code) if is_start(each))]
    for is_goal in goals:
        ways = deque([path])
        seen = set()
        while ways[0] is path or not is_goal(code[ways[0][-1]]):
            way = ways.popleft()
            fresh = set(successors(code, way[-1])) - seen
            seen |= fresh
            ways.extend([*way, index] for index in fresh)
        path = ways[0]
    return [code[index] for index in path[1:]]


def usual_path(kernels, name):
    """What a drawn warp runs between the barriers of a kernel of hot_path.cu."""
    return shortest_path(kernels[name], is_barrier, *[reads_clock] * CLOCK_READS[name], is_barrier)


def timed(code):
    """What lies between the two clock reads that follow the first barrier."""
    path = shortest_path(code, is_barrier, reads_clock, reads_clock)
    return path[list(map(reads_clock, path)).index(True) + 1 : -1]


def opcodes(instructions):
    return [instruction.opcode for instruction in instructions]


@pytest.mark.parametrize("source", ["every_macro.cu", "ties.cu"])
def test_the_disabled_build_is_the_uninstrumented_kernel(source, arch, tmp_path):
    lines = (SOURCES / source).read_text().splitlines(keepends=True)
    plain = tmp_path / source
    plain.write_text("".join(line for line in lines if not re.search(r"TIC|TOC|cutictoc", line)))
    expected = sass(plain, tmp_path / "plain.cubin", arch)

    assert len(expected) >= 3
    assert sass(SOURCES / source, tmp_path / "disabled.cubin", arch, "-DCUTICTOC_DISABLE") == expected


@pytest.mark.parametrize("compiler", ["nvcc", "nvrtc"])
def test_regions_that_are_switched_off_leave_no_trace(compiler, tmp_path):
    def build(source, *flags):
        if compiler == "nvcc":
            kernels = sass(source, tmp_path / "a.cubin", "sm_90", *flags)
        else:
            log, cubin = nvrtc(source, *flags)
            assert log == ""
            (tmp_path / "a.cubin").write_bytes(cubin)
            kernels = disassemble(tmp_path / "a.cubin")
        # The sites that are left can move in the table of addresses.
        return {
            name: [Instruction(re.sub(r"c\[0x4\]\[\w+\]", "site", each.text)) for each in code]
            for name, code in kernels.items()
        }

    names = ["math", "copy", "scale", "done", "square", "step"]
    text = re.sub(r"copy = TICTOC_START.*|cutictoc::token copy;", "", (SOURCES / "every_macro.cu").read_text())
    without = tmp_path / "every_macro.cu"
    # The sites that are left keep their serial numbers, which choose their counters. A token takes one at its end.
    serial = "(void)__COUNTER__;" if compiler == "nvcc" else ""
    without.write_text(re.sub(rf".*(TIC|TOC)\w*\(({'|'.join(names)})\b.*", serial, text))
    expected = build(without)

    assert any(instruction.reads_clock for instruction in expected["tiled"])
    assert build(SOURCES / "every_macro.cu", f"-DCUTICTOC_DISABLE_REGIONS={':'.join(names)}") == expected


def test_a_cursor_fits_a_producer_of_24_registers(tmp_path):
    kernel = sass(SOURCES / "tight_producer.cu", tmp_path / "a.cubin", "sm_90a")["pipelined"]

    assert any(each.opcode == "USETMAXREG" and each.text.endswith("0x18") for each in kernel)
    assert sum(each.reads_clock for each in kernel) >= 8
    assert not set(opcodes(kernel)) & LOCAL_MEMORY


@pytest.mark.parametrize("kernel", CLOCK_READS)
def test_the_usual_path_touches_memory_only_to_store_its_records(hot_path, kernel):
    accesses = [each for each in usual_path(hot_path, kernel) if each.opcode in MEMORY]

    # A value takes a record of its own.
    assert opcodes(accesses) == ["STG"] * (2 if kernel == "with_value" else 1)
    assert all(".128" in each.text for each in accesses)
    assert not set(opcodes(hot_path[kernel])) & LOCAL_MEMORY


# With totals only, a mark reads no clock by which to find its path.
@pytest.mark.parametrize("kernel", [name for name in CLOCK_READS if name != "mark"])
def test_with_totals_only_the_usual_path_touches_no_memory_and_reads_no_timer(totals_only, kernel):
    path = usual_path(totals_only, kernel)

    assert sum(map(reads_clock, path)) == CLOCK_READS[kernel]
    assert not set(opcodes(path)) & MEMORY
    assert not any("SR_GLOBALTIMER" in each.text for each in path)


@pytest.mark.parametrize("kernel", [name for name in CLOCK_READS if name != "tied"])
def test_a_warp_that_is_not_drawn_only_branches_over_the_probe(hot_path, kernel):
    path = shortest_path(hot_path[kernel], is_barrier, is_barrier)
    # A TIC waits for its active lanes, which it reads by a vote, and then reads the clock.
    tic = [each for each in path if each.reads_clock or re.fullmatch(r"NOP|WARPSYNC.*|VOTE.ANY \w+, PT, PT", each.text)]

    assert sum(map(reads_clock, path)) == CLOCK_READS[kernel] - 1
    assert opcodes(path).count("BRA") == 1
    assert len(tic) <= 3
    assert not set(opcodes(each for each in path if each not in tic)) & (MEMORY | {"VOTE"})
    assert not any("SR_GLOBALTIMER" in each.text for each in path)
    # The branch, its condition, the closing barrier, and the loop's own instructions that ptxas moves ahead of that.
    assert len(path) - len(tic) <= 10


@pytest.mark.parametrize("kernel", CLOCK_READS)
def test_the_clock_is_read_by_the_fast_instruction(hot_path, kernel):
    clock_reads = list(filter(reads_clock, usual_path(hot_path, kernel)))

    assert len(clock_reads) == CLOCK_READS[kernel]
    assert set(opcodes(clock_reads)) <= {"CS2R", "CS2UR"}


@pytest.mark.parametrize("kernel", [*CLOCK_READS, "around_a_barrier", "bare_around_a_barrier"])
def test_something_waits_between_a_barrier_and_each_clock_read(hot_path, kernel):
    """A warp runs on past a barrier until it meets a branch or a side effect, and a clock read is neither."""

    def waits(instruction):
        # In converged code a warp sync is a NOP. A PMTRIG with a predicate is a tie, and does not count.
        return instruction.opcode in ("BRA", "EXIT") or instruction.text.startswith(("PMTRIG", "WARPSYNC", "NOP"))

    code = hot_path[kernel]
    unheld = [
        list(takewhile(lambda each: not waits(each), code[at:])) for at in range(len(code)) if is_barrier(code[at])
    ]

    assert len(unheld) >= 2
    assert not any(each.reads_clock for stretch in unheld for each in stretch)


def test_with_no_cursor_nothing_waits_for_the_timer_before_the_opening_clock_read(hot_path, arch):
    """A warp that waits there on a busy SM loses its turn, and its two readings spoil the clock's fit."""
    if arch == "sm_120":
        pytest.skip("for this architecture ptxas shifts the timer at once, to save a register")
    path = shortest_path(hot_path["bare_around_a_barrier"], is_barrier, reads_clock)
    (at,) = (index for index, each in enumerate(path) if "SR_GLOBALTIMER" in each.text)

    assert not any(path[at].registers[0] in later.registers for later in path[at + 1 : -1])


def test_no_probe_multiplies_to_a_wide_product(tmp_path):
    """While Hopper's tensor cores are busy, such an instruction waits for microseconds. Only the user's own rules
    of sampling need some."""
    source = tmp_path / "a.cu"
    source.write_text(
        """#include <cutictoc/cutictoc.cuh>
        extern "C" __global__ void held(int n) { TICTOC_KERNEL(); for (int i = 0; i < n; ++i) { TICTOC_SCOPE(a); } }
        extern "C" __global__ void bare(int n) { TICTOC_SCOPE(a); }"""
    )
    kernels = sass(source, tmp_path / "a.cubin", "sm_90a")

    def wide(code):
        return [each.text for each in code if re.search(r"IMAD\.(WIDE|HI)", each.text)]

    assert wide(dropwhile(lambda each: not each.reads_clock, kernels["held"])) == []
    assert wide(shortest_path(kernels["held"], lambda each: True, lambda each: each.opcode == "STG")) == []
    assert wide(shortest_path(kernels["bare"], reads_clock, lambda each: each.opcode == "STG")) == []


def test_the_probes_leave_the_warp_known_to_be_converged(hot_path, totals_only):
    """Or ptxas compiles the user's whole kernel without uniform registers."""
    for kernels in (hot_path, totals_only):
        assert [name for name, code in kernels.items() if "YIELD" in opcodes(code)] == []


def test_what_a_region_adds_to_a_tight_loop(tmp_path):
    """More registers in the rare paths, or at the cursor's start or end, make ptxas add moves to every pass."""
    if "release 13.0" not in run(tool("nvcc"), "--version").stdout:
        pytest.skip("the probe is tuned for CUDA 13.0")
    macros = ["-DPROBE_BEGIN=TICTOC_KERNEL", "-DPROBE_TIC=TIC", "-DPROBE_TOC=TOC", "-DPROBE_ARGUMENT=int"]
    workloads = ROOT / "tools" / "bench" / "workloads.cuh"
    kernels = sass(workloads, tmp_path / "a.cubin", "sm_90", "-include", "cutictoc/cutictoc.cuh", *macros)
    (chain,) = (code for name, code in kernels.items() if "chain" in name)
    first = chain[opcodes(chain).index("FFMA")]
    loop = opcodes(shortest_path(chain, lambda each: each is first, reads_clock, lambda each: each is first))

    assert (loop.count("FFMA"), loop.count("CS2R"), loop.count("STG")) == (32, 3, 1)
    assert len(loop) <= 32 + 3 + 33  # The FMAs, the loop's own, and the probe's.


def test_a_tied_load_is_issued_and_awaited_inside_its_region(ties):
    region = timed(ties["load"])
    issue = opcodes(region).index("LDG")
    loaded = region[issue].registers[0]

    assert any(loaded in later.registers for later in region[issue + 1 :])


@pytest.mark.parametrize("kernel", ["loop_invariant", "used_under_later_if"])
def test_tied_work_stays_inside_its_region(ties, kernel):
    for code in (ties[kernel], timed(ties[kernel])):
        assert sum(opcode in ("FFMA", "UFFMA") for opcode in opcodes(code)) == 16
