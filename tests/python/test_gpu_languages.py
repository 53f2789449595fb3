"""Probes for Numba, CuTe DSL, CuPy and nvcc's kernels, on a GPU."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cutictoc
from gpus import counts, example, needed, require_gpu
from toolchain import ROOT, run, tool

EXAMPLES = ROOT / "kernels" / "examples" / "python"
UNEDITED = Path(__file__).parent / "kernels" / "unedited.cu"
SUMS = r"""
__device__ int calls;
extern "C" __global__ void sums(const float* x, float* y) {
  __shared__ float part[256];
  part[threadIdx.x] = x[blockIdx.x * 256 + threadIdx.x];
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int i = 0; i < 256; ++i) y[blockIdx.x] += part[i];
  atomicAdd(&calls, 1);
}
"""


@pytest.fixture(scope="module", autouse=True)
def gpu():
    require_gpu()


@pytest.fixture(scope="module")
def unedited(tmp_path_factory):
    program = tmp_path_factory.mktemp("auto") / "unedited"
    run(tool("nvcc"), "-std=c++17", "-O2", "-lineinfo", "-arch=sm_90", UNEDITED, "-o", program)
    return program


def profile(folder, *command, options=()):
    words = [sys.executable, "-m", "cutictoc", "run", "-o", folder / "run.arrows", *options, "--", *command]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(words, capture_output=True, text=True, timeout=120, env=environment, check=False)
    assert done.returncode == 0, done.stderr
    return done, cutictoc.load(folder / "run.arrows")


def launched(capture):
    return [launch.kernel.partition("(")[0].removeprefix("void ") for launch in capture.info.launches]


def test_auto_changes_no_result_of_a_program(unedited, tmp_path):
    done, capture = profile(tmp_path, unedited, options=["--auto"])
    assert done.stdout == run(unedited).stdout
    assert launched(capture) == [
        *["multiply<16>"] * 3,
        "multiply<32>",
        *["with_variables"] * 2,
        "together",
        "with_shared",
    ]
    assert "indirect gets no probes, because it takes the address of a function" in done.stderr
    assert [Path(source.path) for source in capture.info.sources] == [UNEDITED]
    in_loop = [row for row in capture.summary().rows if "multiply<32>" in row.kernel and "wait" in row.region]
    assert in_loop
    assert all(row.duration.count >= 512 * 512 // 32 * 16 for row in in_loop)


def test_auto_takes_only_the_chosen_kernels(unedited, tmp_path):
    done, capture = profile(tmp_path, unedited, options=["--auto", "--kernel", "variables"])
    assert launched(capture) == ["with_variables"] * 2
    assert "multiply" not in done.stderr


def test_run_finds_triton_cupy_and_the_kernels_with_no_ptx(tmp_path):
    needed("triton"), needed("torch"), needed("cupy")
    script = tmp_path / "train.py"
    script.write_text(
        "import cupy, torch\n"
        "from kernels.triton_kernels import no_regions, with_helper\n"
        "x = torch.ones(512, device='cuda')\n"
        "no_regions[(1,)](x, x, 512, 512), with_helper[(1,)](x, x, 512, 512)\n"
        "print(float(cupy.arange(100.0).sum()))\n"
    )
    done, capture = profile(tmp_path, sys.executable, script, options=["--auto"])
    assert done.stdout == "4950.0\n"
    assert {"no_regions", "with_helper", "cupy_arange__float_float_float64"} <= set(launched(capture))
    (line,) = [line for line in done.stderr.splitlines() if "had no PTX" in line]
    assert "vectorized_elementwise_kernel" in line
    assert launched(profile(tmp_path, sys.executable, script)[1]) == ["with_helper"]


def test_run_finds_a_file_from_instrument_and_keeps_its_names_after_it_is_unloaded(tmp_path):
    needed("cupy")
    (tmp_path / "sums.cu").write_text(SUMS)
    run(tool("nvcc"), "-ptx", "-lineinfo", "-arch=sm_80", tmp_path / "sums.cu", "-o", tmp_path / "sums.ptx")
    run(
        sys.executable,
        "-m",
        "cutictoc",
        "instrument",
        tmp_path / "sums.ptx",
        "-o",
        tmp_path / "probed.ptx",
        cwd=ROOT / "tools",
    )
    script = (
        "import cupy\n"
        "x, module = cupy.ones(512, 'f'), cupy.cuda.Module()\n"
        f"module.load_file({str(tmp_path / 'probed.ptx')!r})\n"
        "module.get_function('sums')((2,), (256,), (x, x.copy()))\n"
        "del module\n"
    )
    _, capture = profile(tmp_path, sys.executable, "-c", script)
    assert launched(capture) == ["sums"]
    assert all("sums.cu:" in name for name in capture.info.regions)


def test_auto_reaches_cupys_kernels_and_shares_their_variables():
    cupy = needed("cupy")
    module = cupy.RawModule(code=SUMS)
    sums, x, y = module.get_function("sums"), cupy.ones(1024, "f"), cupy.zeros(4, "f")
    sums((4,), (256,), (x, y))
    with cutictoc.Profiler(auto=True, kernel="sums|cube") as profiler:
        sums((4,), (256,), (x, y))
        cubes = cupy.ElementwiseKernel("T x", "T y", "y = x * x * x", "cube")(y)
    sums((4,), (256,), (x, y))
    assert (y.tolist(), cubes.tolist()) == ([768] * 4, [512**3] * 4)
    assert int(cupy.ndarray((), "i", module.get_global("calls"))) == 12
    capture = profiler.collect()
    assert launched(capture) == ["sums", "cube"]
    assert any(SUMS in source.text for source in capture.info.sources)


def test_numbas_markers_count_every_pass(monkeypatch):
    monkeypatch.setattr(np, "row_stack", np.vstack, raising=False)  # numba-cuda 0.30 needs it, and NumPy 2.5 lacks it.
    cuda = needed("numba.cuda")
    relax = example("numba_kernel").relax
    plain, probed = (cuda.to_device(np.linspace(0, 1, 256, dtype=np.float32)) for _ in range(2))
    relax[2, 128](plain, 7)
    with cutictoc.Profiler() as profiler:
        relax[2, 128](probed, 7)
    capture = profiler.collect()
    assert counts(capture) == {"update": 56, "barrier": 56}
    assert launched(capture) == ["relax"]
    assert plain.copy_to_host().tobytes() == probed.copy_to_host().tobytes()


def test_cutes_markers_count_every_pass():
    cupy, cutlass = needed("cupy"), needed("cutlass")
    sys.path.insert(0, str(EXAMPLES))  # CuTe DSL looks a kernel's module up by its name.
    kernel = needed("cute_kernel")
    plain, probed = (cupy.linspace(0, 1, kernel.BLOCKS * kernel.THREADS, dtype="f") for _ in range(2))
    compiled = kernel.cute.compile(kernel.launch, kernel.from_dlpack(plain), cutlass.Int32(7))
    compiled(kernel.from_dlpack(plain), 7)
    with cutictoc.Profiler() as profiler:
        compiled(kernel.from_dlpack(probed), 7)
        assert plain.get().tobytes() == probed.get().tobytes()
        kernel.launch(kernel.from_dlpack(probed), 3)
    compiled(kernel.from_dlpack(plain), 7)
    capture = profiler.collect()
    assert counts(capture) == dict.fromkeys(["update", "barrier"], kernel.BLOCKS * 4 * 10)
    assert launched(capture) == ["relax"] * 2
