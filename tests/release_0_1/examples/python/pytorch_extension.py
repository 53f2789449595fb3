"""A softmax as a PyTorch extension: eagerly, in a CUDA graph, and on one timeline with PyTorch's profiler.

Usage: python pytorch_extension.py [FOLDER]
"""

import sys
from pathlib import Path

import torch
from torch.utils.cpp_extension import load_inline

import cutictoc

# These headers compile much faster than torch/extension.h. Nothing of cutictoc is linked.
SOURCE = r"""
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

#include <cutictoc/cutictoc.cuh>

// One warp for each row.
__global__ void softmax_rows(const float* input, float* output, int width) {
  TICTOC_KERNEL();
  const float* row = input + size_t{blockIdx.x} * width;

  TIC(largest);
  float largest = -INFINITY;
  for (int i = threadIdx.x; i < width; i += 32) largest = fmaxf(largest, row[i]);
  for (int lanes = 16; lanes > 0; lanes /= 2) largest = fmaxf(largest, __shfl_xor_sync(~0U, largest, lanes));
  TOC(largest, cutictoc::tie(largest));

  TIC(sum, cutictoc::tie(largest));
  float sum = 0;
  for (int i = threadIdx.x; i < width; i += 32) sum += expf(row[i] - largest);
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_xor_sync(~0U, sum, lanes);
  TOC(sum, cutictoc::tie(sum));

  TIC(store, cutictoc::tie(sum));
  for (int i = threadIdx.x; i < width; i += 32) output[size_t{blockIdx.x} * width + i] = expf(row[i] - largest) / sum;
  TOC(store);
}

at::Tensor softmax(const at::Tensor& input) {
  TORCH_CHECK(input.is_cuda() && input.dim() == 2 && input.is_contiguous(), "softmax takes a contiguous CUDA matrix");
  const c10::cuda::CUDAGuard device(input.device());
  at::Tensor output = at::empty_like(input);
  softmax_rows<<<input.size(0), 32, 0, c10::cuda::getCurrentCUDAStream()>>>(input.const_data_ptr<float>(),
                                                                            output.data_ptr<float>(), input.size(1));
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return output;
}

TORCH_LIBRARY(example, library) { library.def("softmax", &softmax); }
"""


def build() -> None:
    load_inline(
        "cutictoc_example",
        cpp_sources="",
        cuda_sources=SOURCE,
        extra_include_paths=[cutictoc.get_include()],
        is_python_module=False,
        no_implicit_headers=True,
    )


def eagerly(x: torch.Tensor) -> cutictoc.Capture:
    with cutictoc.Profiler() as profiler, profiler.measure("softmax"):
        y = torch.ops.example.softmax(x)
    torch.testing.assert_close(y, x.softmax(dim=1))
    return profiler.collect()


def in_a_graph(x: torch.Tensor, replays: int = 10) -> cutictoc.Capture:
    graph = torch.cuda.CUDAGraph()
    with cutictoc.Profiler() as profiler:
        # The measure goes to PyTorch's current stream, so it becomes part of the graph.
        with torch.cuda.graph(graph), profiler.measure("replay"):
            y = torch.ops.example.softmax(x)
        for _ in range(replays):
            graph.replay()
    torch.testing.assert_close(y, x.softmax(dim=1))
    return profiler.collect()


def with_pytorchs_profiler(x: torch.Tensor, trace: Path, steps: int = 10) -> cutictoc.Capture:
    with cutictoc.Profiler() as profiler, torch.profiler.profile() as pytorch:
        for _ in range(steps):
            x = torch.ops.example.softmax(x * 2)
        torch.cuda.synchronize()
    pytorch.export_chrome_trace(str(trace))
    return profiler.collect()


def main(folder: Path) -> None:
    build()
    x = torch.randn(64, 4096, device="cuda")
    torch.ops.example.softmax(x)  # A kernel's first launch also loads it.
    print(eagerly(x).summary())
    print(in_a_graph(x).summary())

    capture = with_pytorchs_profiler(x, folder / "pytorch.json")
    capture.save(folder / "softmax.arrows")
    result = cutictoc.overlay(capture, folder / "pytorch.json", folder / "both.json")
    print(*result.fits, *result.notes, sep="\n")


if __name__ == "__main__":
    main(Path(*sys.argv[1:2]))
