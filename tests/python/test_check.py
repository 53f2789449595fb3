"""`cutictoc check` on kernels/probed.cu, compiled here. Needs nvcc, and no GPU."""

import json
import shutil
import subprocess
from functools import cache

import pytest

import captures
import cutictoc
from cutictoc._analysis.check import _compared
from cutictoc._analysis.check.result import CheckedKernel, Resources
from cutictoc._analysis.sass.instruction import parse
from toolchain import compiler, run

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ("nvcc", "cuobjdump", "nvdisasm"))), reason="needs nvcc, cuobjdump and nvdisasm"
)

SOURCE = captures.ROOT / "tests" / "python" / "kernels" / "probed.cu"
CUBIN = "-cubin -arch=sm_90"
DISABLED = f"{CUBIN} -DCUTICTOC_DISABLE"
BUILDS = [
    CUBIN,
    pytest.param("-cubin -arch=sm_75", marks=pytest.mark.thorough),
    pytest.param("-cubin -arch=sm_120", marks=pytest.mark.thorough),
    pytest.param("-c -rdc=true -arch=sm_90", marks=pytest.mark.thorough),
    f"{CUBIN} -DCUTICTOC_TOTALS_ONLY",
]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @cache
    def compiled(flags):
        known = subprocess.run(["nvcc", "--list-gpu-code"], capture_output=True, text=True, check=True).stdout
        if "sm_120" in flags and "sm_120" not in known:
            pytest.skip("this nvcc has no sm_120")
        path = tmp_path_factory.mktemp("check") / "mon noyau é.o"
        command = ["nvcc", "-std=c++17", f"-I{captures.ROOT / 'include'}", *flags.split(), SOURCE, "-o", path]
        subprocess.run(command, check=True, timeout=300)
        return path

    return compiled


@pytest.fixture(scope="module", params=BUILDS)
def kernels(request, build):
    return {kernel.name: kernel for kernel in cutictoc.check(build(request.param)).kernels}


def work(kernel, kind):
    return [(region.name, region.work.get(kind, 0)) for region in kernel.regions]


def warnings(kernel):
    return [(warning.code, warning.region) for warning in kernel.warnings]


def test_tied_regions_hold_exactly_their_work(kernels):
    assert work(kernels["tied"], "float") == [("load", 0), ("math", 32)]
    assert work(kernels["tied"], "global load") == [("load", 1), ("math", 0)]
    assert work(kernels["unrolled"], "float") == [("math", 32)] * 3
    assert work(kernels["crowded"], "float") == [("step", 22)]


def test_regions_know_their_source(kernels):
    lines = SOURCE.read_text().splitlines()
    for region in kernels["tied"].regions:
        assert region.file == str(SOURCE)
        assert f"TOC({region.name}," in lines[region.line - 1]
        assert "SR_CLOCKLO" in region.sass[0] and "SR_CLOCKLO" in region.sass[-1]


def test_sound_kernels_get_no_warning_and_plain_ones_no_entry(kernels):
    for name in ("tied", "unrolled", "shapes", "crowded", "integers", "barriers", "laps", "nested"):
        assert warnings(kernels[name]) == []
    assert "plain" not in kernels


@pytest.mark.parametrize("name", ["sunk", "hoisted"])
def test_a_region_that_the_compiler_emptied(kernels, name):
    assert warnings(kernels[name]) == [("emptied", "math")]
    assert "TOC(math, cutictoc::tie(" in kernels[name].warnings[0].text


def test_a_load_whose_issue_alone_is_timed(kernels):
    assert warnings(kernels["untied_load"]) == [("issue_only", "load")]
    assert "TOC(load, cutictoc::tie(" in kernels["untied_load"].warnings[0].text


def test_an_asynchronous_copy_without_its_wait(build):
    (kernel,) = cutictoc.check(build(CUBIN), kernel="copies").kernels
    assert work(kernel, "async copy") == [("issued", 1), ("awaited", 1)]
    assert warnings(kernel) == [("issue_only", "issued")]


def test_a_barrier_stays_inside_its_region(kernels):
    assert work(kernels["barriers"], "barrier") == [("waiting", 1), ("after", 0)]


def test_a_lap_starts_at_the_lap_before_it_or_at_the_cursor(kernels):
    regions = kernels["laps"].regions
    ending_at = {region.end_address: region.name for region in regions}
    kinds = ("global load", "global store", "float")
    found = {
        (ending_at.get(region.start_address, "cursor"), region.name): [region.work.get(kind, 0) for kind in kinds]
        for region in regions
    }
    assert found == {
        ("cursor", "load"): [1, 0, 0],
        ("load", "store"): [0, 1, 0],
        ("store", "math"): [1, 0, 33],
        ("math", "store"): [0, 1, 0],
    }
    assert not any(region.loops or region.bare for region in regions)


def test_the_bare_path(kernels):
    assert work(kernels["bare"], "float") == [("math", 32), ("nothing", 0)]
    assert all(region.bare for region in kernels["bare"].regions)
    assert warnings(kernels["bare"]) == [("emptied", "nothing")]


def test_scopes_and_tokens_across_iterations(kernels):
    regions = {region.name: (region.work["float"], region.loops) for region in kernels["shapes"].regions}
    assert regions == {"across": (32, False), "math": (32, False), "whole": (32, True)}


def test_the_probes_inside_a_region_are_not_its_work(kernels):
    (whole,) = [region for region in kernels["shapes"].regions if region.name == "whole"]
    assert (whole.work["global store"], whole.work["global load"]) == (1, 1)


def test_the_rare_paths_of_the_probes_inside_a_region_are_left_out(kernels):
    inner, outer = kernels["nested"].regions
    assert (outer.name, outer.loops) == ("outer", False)
    assert outer.work.keys() <= {"float", "integer"}
    assert inner.overhead < outer.overhead < 250
    assert not any("ATOM" in line for line in outer.sass)


def test_regions_that_share_a_counter_keep_their_names(tmp_path):
    """A cursor has 31 counters, which the macros take in turn."""
    region = "TIC({0}, cutictoc::tie(y)); y *= y; TOC({0}, cutictoc::tie(y));"
    body = region.format("first") + "(void)__COUNTER__;" * 29 + region.format("second")
    code = f"__global__ void squares(float* x) {{ TICTOC_KERNEL(); float y = *x; {body} *x = y; }}"
    (kernel,) = cutictoc.check(cubin_of(tmp_path, code)).kernels
    assert work(kernel, "float") == [("first", 1), ("second", 1)]


def test_the_users_own_clock_reads_are_no_region(tmp_path):
    code = """__global__ void squares(float* x, long long* cycles) {
      TICTOC_KERNEL();
      const long long start = clock64();
      if (x[threadIdx.x] < 0) return;
      *cycles = clock64() - start;
      TIC(math); *x *= *x; TOC(math);
    }"""
    (kernel,) = cutictoc.check(cubin_of(tmp_path, code)).kernels
    assert work(kernel, "global store") == [("math", 1)]


def test_added_registers_and_spills(build):
    kernels = {kernel.name: kernel for kernel in cutictoc.check(build(CUBIN), baseline=build(DISABLED)).kernels}
    assert kernels["tied"].resources.registers > kernels["tied"].baseline.registers > 0
    assert warnings(kernels["tied"]) == [("occupancy", "")] * (kernels["tied"].resources.registers > 32)
    assert kernels["crowded"].resources.local_stores > kernels["crowded"].baseline.local_stores == 0
    assert warnings(kernels["crowded"]) == [("spills", "")]


@pytest.mark.parametrize(
    ("arch", "registers", "warps"),
    [("sm_90a", (40, 55), (36, 48)), ("sm_90", (33, 40), None), ("sm_90", (10, 32), None), ("sm_86", (32, 40), None)],
)
def test_lost_occupancy_is_a_warning(arch, registers, warps):
    """With 4 warps a block, 48 and 36 warps are 12 and 9 blocks."""
    old, new = (Resources(count, 0, 0, 0) for count in registers)
    found = _compared(CheckedKernel("k", arch, new, None, [], []), old).warnings
    assert [each.code for each in found] == ["occupancy"] * bool(warps)
    assert not warps or "room for {} warps instead of {}".format(*warps) in found[0].text


def cubin_of(folder, code, *flags):
    (folder / "own.cu").write_text(f"#include <cutictoc/cutictoc.cuh>\n{code}\n")
    command = ["nvcc", "-std=c++17", f"-I{captures.ROOT / 'include'}", *CUBIN.split(), *flags, "own.cu"]
    subprocess.run(command, check=True, timeout=300, cwd=folder)
    return folder / "own.cubin"


@pytest.mark.thorough
def test_a_debug_build_is_reported_by_kernel(tmp_path):
    code = "__global__ void square(float* x) { TICTOC_KERNEL(); TIC(math); *x *= *x; TOC(math); }"
    (kernel,) = cutictoc.check(cubin_of(tmp_path, code, "-G"), kernel="square").kernels
    assert (kernel.regions, warnings(kernel)) == ([], [("untraced", "")])
    assert kernel.resources.registers > 0


def test_command(build):
    done = captures.call_cli("check", build(CUBIN), "--baseline", build(DISABLED), "--kernel", "sunk", "--sass")
    assert done.returncode == 0
    assert all(words in done.stdout for words in ("warning: emptied", "(+", "SR_CLOCKLO", "1 kernel, 1 warning."))
    done = captures.call_cli("check", build(CUBIN), "--kernel", "sunk", "--strict", "--json")
    assert (done.returncode, json.loads(done.stdout)["kernels"][0]["warnings"][0]["code"]) == (1, "emptied")
    assert captures.call_cli("check", build(CUBIN), "--kernel", "unrolled", "--strict").returncode == 0


def test_a_name_as_long_as_a_template_library_makes_is_readable(tmp_path):
    code = "template <int...> __global__ void gemm() { TICTOC_MARK(here); }\n"
    code += f"template __global__ void gemm<{', '.join(map(str, range(300)))}>();"

    checked = cutictoc.check(cubin_of(tmp_path, code))

    assert checked.kernels[0].name.endswith("298, 299>()")
    assert str(checked).startswith("void gemm<0, 1, 2")
    assert "299>" not in str(checked)


def test_bad_input_gets_one_line(build, tmp_path):
    (tmp_path / "cut").write_bytes(build(CUBIN).read_bytes()[:3000])
    for arguments, cause in [
        ([tmp_path / "none"], "No such file"),
        ([SOURCE], f"{SOURCE}: it does not contain device code"),
        ([tmp_path / "cut"], str(tmp_path / "cut")),
        ([build("-fatbin -arch=compute_90")], "no SASS"),
        ([build(DISABLED)], "has no TIC or TOC"),
        ([build(CUBIN), "--baseline", build(CUBIN)], "has probes too"),
        (
            [build(CUBIN), "--baseline", build("-cubin -arch=sm_75 -DCUTICTOC_DISABLE")],
            "none of the instrumented kernels",
        ),
        ([build(CUBIN), "--kernel", "nope"], "no instrumented kernel with 'nope'"),
        ([build(CUBIN), "--arch", "sm_80"], "only for 'sm_90'"),
    ]:
        done = captures.call_cli("check", *arguments)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
        assert cause in done.stderr


def test_says_where_to_get_cuobjdump(tmp_path):
    assert "cuda-cuobjdump" in captures.run_cli("check", SOURCE, env={"PATH": str(tmp_path)}).stderr


@pytest.mark.parametrize(
    "text", ["LDC R2, c[0x4][RZ] ;", "LDC R2, c[0x4][0x0]          &req={1,2}   &wr=0x3      ?trans1;"]
)
def test_every_nvdisasm_names_the_first_site_alike(text):
    assert parse(f"        /*1090*/     {text}").copies == (("c[0x4][0x0]",),)


def test_a_region_with_no_cursor_holds_all_its_tensor_instructions(tmp_path):
    source = tmp_path / "imma.cu"
    source.write_text(
        """#include <cutictoc/cutictoc.cuh>
        __global__ void imma(int* data) {
          int sum[32][2] = {};
          for (int step = 0; step < data[64]; ++step) {
            TIC(math);
        #pragma unroll
            for (int i = 0; i < 64; ++i) {
              asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                           : "+r"(sum[i % 32][0]), "+r"(sum[i % 32][1]) : "r"(step), "r"(threadIdx.x));
            }
            TOC(math);
          }
          for (int i = 0; i < 64; ++i) data[threadIdx.x * 64 + i] = sum[i / 2][i % 2];
        }"""
    )
    command = ["nvcc", "-std=c++17", f"-I{captures.ROOT / 'include'}", *CUBIN.split(), source, "-o", tmp_path / "a.o"]
    subprocess.run(command, check=True, timeout=300)
    (kernel,) = cutictoc.check(tmp_path / "a.o").kernels

    assert work(kernel, "tensor") == [("math", 64)]


def test_sources_of_one_name_keep_their_kernels_with_lineinfo(tmp_path):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "kernel.cu").write_text(
            f"#include <cutictoc/cutictoc.cuh>\n__global__ void {name}(float* x) {{ TIC(a); *x *= 2; TOC(a); }}\n"
        )
        run(*compiler("nvcc"), "-lineinfo", "-c", tmp_path / name / "kernel.cu", "-o", tmp_path / f"{name}.o")
    run("ld", "-r", "first.o", "second.o", "-o", "both.o", cwd=tmp_path)
    found = cutictoc.check(tmp_path / "both.o").kernels
    assert [(each.name, len(each.regions)) for each in found] == [("first(float*)", 1), ("second(float*)", 1)]
