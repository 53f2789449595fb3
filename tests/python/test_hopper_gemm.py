"""What the probes do to the tutorial's GEMM. No GPU is needed."""

import re

import pytest

import cutictoc
from toolchain import ROOT, compiler, run, tool

HOST_SIDE = ROOT / "kernels" / "examples" / "hopper_gemm" / "launch.cuh"


@pytest.fixture(scope="module", params=["nvcc", pytest.param("nvcc-12.4", marks=pytest.mark.thorough)])
def compiled(request, tmp_path_factory):
    """The cubin, and what ptxas said."""
    folder = tmp_path_factory.mktemp("hopper_gemm")
    (folder / "gemm.cu").write_text(f'#include "{HOST_SIDE}"\nauto* used = hopper::prepare_gemm;\n')
    flags = ["-cubin", "-Xptxas=-v", folder / "gemm.cu", "-o", folder / "gemm.cubin"]
    return folder / "gemm.cubin", run(*compiler(request.param, "sm_90a"), *flags).stdout


def test_ptxas_neither_serialises_wgmma_nor_ignores_setmaxnreg_nor_spills(compiled):
    cubin, said = compiled
    # C7510 is serialisation and C7508 an ignored setmaxnreg. Their neighbours are waits and fences that ptxas adds.
    assert not re.search(r"C75\d\d|Performance Loss", said)
    assert set(re.findall(r"(\d+) bytes (?:stack frame|spill)", said)) == {"0"}

    tool("nvdisasm")
    listing = run(tool("cuobjdump"), "-sass", cubin).stdout
    assert listing.count("USETMAXREG") == 2
    steps = re.findall(r"HGMMA|WARPGROUP.DEPBAR", listing)
    assert steps.count("HGMMA") >= 4
    assert "HGMMA" not in " ".join(steps).replace("HGMMA " * 4 + "WARPGROUP.DEPBAR", ""), "one wait for four wgmmas"


def test_each_region_holds_its_work(compiled):
    tool("cuobjdump"), tool("nvdisasm")
    result = cutictoc.check(compiled[0])
    (kernel,) = result.kernels
    work = {region.name: region.work for region in kernel.regions}

    assert not result.warnings
    assert work.keys() == {"wait_empty", "copy", "wait_full", "mma", "store"}
    assert {name: kinds["tensor"] for name, kinds in work.items() if "tensor" in kinds} == {"mma": 4}
    assert {name: kinds["async copy"] for name, kinds in work.items() if "async copy" in kinds} == {
        "copy": 3,
        "store": 4,
    }
