#define CUTICTOC_DISABLE
#include "build.cuh"

gemm_build build_without_probes(const hopper::matrices& on, int stages) { return this_build(on, stages); }
