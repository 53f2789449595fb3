// One build of the GEMM, as the file that includes this compiles it.
#pragma once

#include "kernels/examples/hopper_gemm/launch.cuh"

struct gemm_build {
  std::function<void()> launch;
  cudaFuncAttributes attributes;
};

static gemm_build this_build(const hopper::matrices& on, int stages) {
  gemm_build build{hopper::prepare_gemm(on, stages), {}};
  check(cudaFuncGetAttributes(&build.attributes, hopper::gemm));
  return build;
}

gemm_build build_without_probes(const hopper::matrices& on, int stages);
