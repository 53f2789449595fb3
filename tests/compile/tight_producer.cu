// A persistent kernel whose producer gives up all but 24 registers, as those of attention kernels do. It has two
// regions a k-step in each role. Only its SASS is looked at.
#include <cuda.h>

#include <cuda/ptx>
#include <cutictoc/cutictoc.cuh>

namespace {

constexpr int stages = 4;
constexpr unsigned tile_bytes = 4096;

struct pipeline {
  alignas(128) char tiles[stages][2][tile_bytes];
  cuda::std::uint64_t full[stages], empty[stages];
};

struct place {
  unsigned stage = 0, phase = 0;

  __device__ void step() {
    stage = (stage + 1) % stages;
    phase ^= stage == 0 ? 1 : 0;
  }
};

__device__ __forceinline__ void wait(cuda::std::uint64_t& barrier, unsigned phase) {
  while (!cuda::ptx::mbarrier_try_wait_parity(&barrier, phase)) {
  }
}

}  // namespace

extern "C" __global__ void __launch_bounds__(384, 1)
    pipelined(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b, float* out, int rows,
              int columns, const int* depths) {
  namespace ptx = cuda::ptx;
  __shared__ pipeline shared;
  place at;
  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
    if (threadIdx.x != 0) return;
    TICTOC_KERNEL("producer");
    for (int tile = blockIdx.x; tile < rows * columns; tile += gridDim.x) {
      const int row = tile / columns, column = tile % columns, depth = depths[row];
#pragma unroll 1
      for (int k = 0; k < depth; ++k, at.step()) {
        TIC(wait_empty);
        wait(shared.empty[at.stage], at.phase ^ 1);
        TOC(wait_empty);
        TIC(issue);
        auto* const full = &shared.full[at.stage];
        ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, full, 2 * tile_bytes);
        ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, shared.tiles[at.stage][0], &a, {k, row}, full);
        ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, shared.tiles[at.stage][1], &b, {k, column},
                                  full);
        TOC(issue);
      }
    }
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
    TICTOC_KERNEL("consumer");
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < rows; ++k, at.step()) {
      TIC(wait_full);
      wait(shared.full[at.stage], at.phase);
      TOC(wait_full);
      TIC(use);
      sum += shared.tiles[at.stage][0][threadIdx.x];
      ptx::mbarrier_arrive(&shared.empty[at.stage]);
      TOC(use);
    }
    out[threadIdx.x] = sum;
  }
}
