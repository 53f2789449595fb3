// Copies of bf16 tiles between global and shared memory, by the tensor memory accelerator (TMA).
#pragma once

#include <cuda.h>
#include <cuda_bf16.h>

#include <stdexcept>
#include <string>

#include "barrier.cuh"

namespace hopper {

using bf16 = __nv_bfloat16;

inline constexpr int tile_columns = 64;

/// Rows of 128 bytes in shared memory, in the swizzle that the TMA and wgmma share, which avoids bank conflicts.
template <int Rows>
struct alignas(1024) tile {
  /// The eight values from `column`, a multiple of 8, on.
  __device__ bf16* at(int row, int column) { return &values[row][column ^ row % 8 * 8]; }

  bf16 values[Rows][tile_columns];
};

/// Describes a row-major matrix to the TMA, for tiles of `tile_rows`. Past its edges loads give 0 and stores do
/// nothing. Throws unless its address and the length of its rows are multiples of 16 bytes.
inline CUtensorMap tensor_map(const bf16* matrix, int rows, int columns, int tile_rows) {
  // From the runtime, so that the program need not link the driver, and starts where there is none.
  void* encode = nullptr;
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000, cudaEnableDefault);
#else
  cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", &encode, cudaEnableDefault);
#endif
  if (encode == nullptr) throw std::runtime_error("the driver has no cuTensorMapEncodeTiled");

  const cuuint64_t size[] = {static_cast<cuuint64_t>(columns), static_cast<cuuint64_t>(rows)};
  const cuuint64_t row_bytes = size[0] * sizeof(bf16);
  const cuuint32_t box[] = {tile_columns, static_cast<cuuint32_t>(tile_rows)};
  const cuuint32_t element_strides[] = {1, 1};
  CUtensorMap map;
  const CUresult status = reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encode)(
      &map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2, const_cast<bf16*>(matrix), size, &row_bytes, box, element_strides,
      CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS) {
    throw std::runtime_error("the TMA cannot copy a matrix of " + std::to_string(rows) + " x " +
                             std::to_string(columns) + ": driver error " + std::to_string(status));
  }
  return map;
}

/// Starts to load the tile whose corner is at `row` and `column`. Its bytes count towards `landed`.
template <int Rows>
__device__ void start_load(tile<Rows>& to, const CUtensorMap& from, int row, int column, barrier& landed) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
               :
               : "r"(shared_address(&to)), "l"(&from), "r"(column), "r"(row), "r"(landed.address())
               : "memory");
}

template <int Rows>
__device__ void start_store(const CUtensorMap& to, int row, int column, const tile<Rows>& from) {
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
               :
               : "l"(&to), "r"(column), "r"(row), "r"(shared_address(&from))
               : "memory");
  asm volatile("cp.async.bulk.commit_group;" : : : "memory");
}

/// Waits until all but the latest `Pending` stores of this thread have read their tiles.
template <int Pending>
__device__ void wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" : : "n"(Pending) : "memory");
}

}  // namespace hopper
