"""What the probes compile to, on the oldest, the tuned and the newest architecture. No GPU is needed."""

import re

import pytest

from toolchain import ROOT, SOURCES, Instruction, disassemble, nvrtc, run, sass, tool

BRANCHES = {"BRA", "BRX", "JMP", "JMX", "CALL", "RET", "BSSY", "BSYNC", "WARPSYNC"}
ATOMICS = {"ATOM", "ATOMG", "ATOMS", "RED", "REDG"}
LOCAL_MEMORY = {"LDL", "STL"}
SHARED_MEMORY_AND_FENCES = {"LDS", "STS", "MEMBAR", "FENCE", "ERRBAR"}
HOT_KERNELS = ["region", "with_value", "tied", "scope", "mark", "token", "through_cursor"]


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
def ties(arch, tmp_path_factory):
    return sass(SOURCES / "ties.cu", tmp_path_factory.mktemp("sass") / "a.cubin", arch)


def between(instructions, is_edge):
    """What lies between the only two instructions for which `is_edge` holds."""
    first, last = (i for i, instruction in enumerate(instructions) if is_edge(instruction))
    return instructions[first + 1 : last]


def between_barriers(instructions):
    return between(instructions, lambda instruction: instruction.opcode == "BAR")


def timed(instructions):
    return between(between_barriers(instructions), lambda instruction: instruction.reads_clock)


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

    names = ["math", "copy", "scale", "done", "square"]
    text = re.sub(r"TICTOC_END.*|cutictoc::token copy;", "", (SOURCES / "every_macro.cu").read_text())
    without = tmp_path / "every_macro.cu"
    # The sites that are left keep their serial numbers, which choose their counters.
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


@pytest.mark.parametrize("kernel", HOT_KERNELS)
def test_the_hot_path_only_reads_clocks_and_stores(hot_path, kernel):
    used = set(opcodes(between_barriers(hot_path[kernel])))

    assert "STG" in used
    assert not used & (BRANCHES | ATOMICS | SHARED_MEMORY_AND_FENCES | {"LD", "LDG"})
    assert not set(opcodes(hot_path[kernel])) & LOCAL_MEMORY


@pytest.mark.parametrize("kernel", HOT_KERNELS)
def test_the_clock_is_read_by_the_fast_instruction(hot_path, kernel):
    clock_reads = [instruction for instruction in between_barriers(hot_path[kernel]) if instruction.reads_clock]

    assert len(clock_reads) in ({1, 2} if kernel == "mark" else {2})
    assert set(opcodes(clock_reads)) <= {"CS2R", "CS2UR"}


def test_the_claim_leaves_the_warp_known_to_be_converged(hot_path):
    """Or ptxas compiles the user's whole kernel without uniform registers."""
    assert "YIELD" not in opcodes(hot_path["region"])


def test_a_region_is_one_store(hot_path):
    stores = [instruction for instruction in between_barriers(hot_path["region"]) if instruction.opcode == "STG"]

    assert len(stores) == 1
    assert ".128" in stores[0].text


def test_a_region_adds_nine_instructions_to_a_tight_loop(tmp_path):
    """More registers at the claim or the exit make ptxas move and recompute the cursor's in every pass."""
    if "release 13.0" not in run(tool("nvcc"), "--version").stdout:
        pytest.skip("the probe is tuned for CUDA 13.0")
    macros = ["-DPROBE_BEGIN=TICTOC_KERNEL", "-DPROBE_TIC=TIC", "-DPROBE_TOC=TOC", "-DPROBE_ARGUMENT=int"]
    workloads = ROOT / "tools" / "bench" / "workloads.cuh"
    kernels = sass(workloads, tmp_path / "a.cubin", "sm_90", "-include", "cutictoc/cutictoc.cuh", *macros)
    (chain,) = (opcodes(code) for name, code in kernels.items() if "chain" in name)
    first = chain.index("FFMA")
    loop = chain[first - 2 : chain.index("BRA", first) + 1]

    assert loop.count("CS2R") == 3
    assert len(loop) == 32 + 3 + 9  # The FMAs, the loop's own, and the probe's.


def test_a_tied_load_is_issued_and_awaited_inside_its_region(ties):
    region = timed(ties["load"])
    issue = opcodes(region).index("LDG")
    loaded = region[issue].registers[0]

    assert any(loaded in later.registers for later in region[issue + 1 :])


@pytest.mark.parametrize("kernel", ["loop_invariant", "used_under_later_if"])
def test_tied_work_stays_inside_its_region(ties, kernel):
    assert opcodes(ties[kernel]).count("FFMA") == 16
    assert opcodes(timed(ties[kernel])).count("FFMA") == 16
