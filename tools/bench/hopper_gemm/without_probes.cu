#define CUTICTOC_DISABLE
#include "build.cuh"

gemm_build build_without_probes(const hopper::matrices& on) { return this_build(on); }
