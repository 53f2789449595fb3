// A warp-specialised GEMM for sm_90a: C = A * transpose(B), all row-major bf16, summed in fp32.
//
// One block stays on each SM and takes one 128 x 256 tile of C after another, in k-steps of 64. Its first warpgroup
// copies each step's operands into a ring of stages. The other two multiply them, for 64 rows of the tile each.
#pragma once

#include <cutictoc/cutictoc.cuh>

#include "wgmma.cuh"

namespace hopper {

inline constexpr int block_rows = 128;
inline constexpr int block_columns = 256;
inline constexpr int producer_warps = 4;
inline constexpr int consumer_warps = 8;
inline constexpr int most_stages = producer_warps;
inline constexpr int block_threads = 32 * (producer_warps + consumer_warps);

struct problem {
  CUtensorMap a, b, c;
  int row_tiles, column_tiles, steps;
  int stages;  ///< How much of the ring is used: from 2 to `most_stages`.

  [[nodiscard]] __host__ __device__ int tiles() const { return row_tiles * column_tiles; }
  /// The row (y) and column (x) at which a tile starts. Tiles go down the columns of a band of 16 rows, so those that
  /// run at the same time form a square, and share their operands in L2.
  [[nodiscard]] __device__ int2 corner(int index) const {
    constexpr int band = 16;
    const int top = index / (band * column_tiles) * band;
    const int height = min(band, row_tiles - top);
    const int within = index - top * column_tiles;
    return {within / height * block_columns, (top + within % height) * block_rows};
  }
};

struct operands {
  tile<block_rows / 2> a[2];
  tile<block_columns> b;
};

struct shared_memory {
  operands stages[most_stages];
  tile<16> c[consumer_warps][2];
  barrier full[most_stages];   ///< A phase ends when the stage's copies have landed, ...
  barrier empty[most_stages];  ///< ... and when every consumer warp has done with them.
};
extern __shared__ shared_memory dynamic_shared[];

// In a namespace without a name, so that one program can hold the kernel both with and without its probes.
namespace {

__device__ __forceinline__ void start_copy(operands& to, const problem& job, int2 corner, int step, barrier& full) {
  full.arrive_and_expect(sizeof to);
  start_load(to.a[0], job.a, corner.y, step * tile_columns, full);
  start_load(to.a[1], job.a, corner.y + block_rows / 2, step * tile_columns, full);
  start_load(to.b, job.b, corner.x, step * tile_columns, full);
}

/// Fills one stage, again and again. With a warp for each stage, there is always one free to see its copy land.
__device__ __forceinline__ void produce(const problem& job, shared_memory& shared, int stage, cutictoc::cursor cursor) {
  TICTOC_USE(cursor);
  int phase = 0;
  int step = stage;
  for (int index = static_cast<int>(blockIdx.x); index < job.tiles(); index += static_cast<int>(gridDim.x)) {
    const int2 corner = job.corner(index);
    for (; step < job.steps; step += job.stages, ++phase) {
      TIC(wait_empty);
      shared.empty[stage].wait(phase - 1);
      TOC(wait_empty);

      cutictoc::token copy = TICTOC_START(copy);
      start_copy(shared.stages[stage], job, corner, step, shared.full[stage]);
      shared.full[stage].wait(phase);  // Only for the token. It delays nothing: a stage fills before it empties.
      TICTOC_END(copy);
    }
    step -= job.steps;
  }
}

/// Sends the warp's 16 rows to C in four pieces. One is rounded while the one before it is on its way.
__device__ __forceinline__ void store_rows(const CUtensorMap& c, int row, int column, const accumulators& sum,
                                           tile<16> (&buffers)[2]) {
  const bool leader = threadIdx.x % 32 == 0;
#pragma unroll
  for (int piece = 0; piece < block_columns / tile_columns; ++piece) {
    if (leader) wait_for_stores<1>();
    __syncwarp();
    round_into(buffers[piece % 2], sum, piece * tile_columns);
    publish_shared_memory();
    __syncwarp();
    if (leader) start_store(c, row, column + piece * tile_columns, buffers[piece % 2]);
  }
}

__device__ __forceinline__ void consume(const problem& job, shared_memory& shared, int warp, cutictoc::cursor cursor) {
  TICTOC_USE(cursor);
  const bool leader = threadIdx.x % 32 == 0;
  accumulators sum = {};
  int phase = 0;
  int stage = 0;
  int previous = 0;
  for (int index = static_cast<int>(blockIdx.x); index < job.tiles(); index += static_cast<int>(gridDim.x)) {
    for (int step = 0; step < job.steps; ++step) {
      TIC(wait_full);
      shared.full[stage].wait(phase);
      TOC(wait_full);

      TIC(mma);
      start_product(sum, shared.stages[stage].a[warp / 4], shared.stages[stage].b, step > 0);
      wait_for_products<1>(sum);  // This step's product runs on, so the stage to hand back is the one before.
      if (leader && step > 0) shared.empty[previous].arrive();
      TOC(mma);

      previous = stage;
      if (++stage == job.stages) {
        stage = 0;
        ++phase;
      }
    }

    TIC(store);
    wait_for_products<0>(sum);
    if (leader) shared.empty[previous].arrive();
    const int2 corner = job.corner(index);
    store_rows(job.c, corner.y + 16 * warp, corner.x, sum, shared.c[warp]);
    TOC(store);
  }
}

__global__ void __launch_bounds__(block_threads, 1) gemm(const __grid_constant__ problem job) {
  shared_memory& shared = *dynamic_shared;
  if (threadIdx.x < most_stages) {
    shared.full[threadIdx.x].init(1);
    shared.empty[threadIdx.x].init(consumer_warps);
    publish_shared_memory();
  }
  __syncthreads();

  // The shuffle shows the compiler that all lanes agree, so that it can keep the descriptors in uniform registers.
  const int warp = __shfl_sync(~0U, static_cast<int>(threadIdx.x / 32), 0);
  if (warp < producer_warps) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 72;");
    if (warp < job.stages && threadIdx.x % 32 == 0) {
      TICTOC_KERNEL("producer");
      produce(job, shared, warp, TICTOC_CURSOR());
    }
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 216;");
    {
      TICTOC_KERNEL("consumer");
      consume(job, shared, warp - producer_warps, TICTOC_CURSOR());
    }
    if (threadIdx.x % 32 == 0) wait_for_stores<0>();  // Shared memory ends with the block.
  }
}

}  // namespace
}  // namespace hopper
