// The tensor cores, as a warpgroup drives them. Its four warps must make each of these calls together.
#pragma once

#include "tma.cuh"

namespace hopper {

/// A thread's part of a 64 x 256 product. A warp has 16 rows of it, as 8 x 8 blocks: the upper and the lower one of
/// columns 0-7, then those of columns 8-15, and so on. Each lane has two neighbouring values of each block.
using accumulators = float[128];

/// Tells wgmma where a tile's columns from `column` on lie.
template <int Rows>
__device__ std::uint64_t descriptor(const tile<Rows>& operand, int column) {
  constexpr std::uint64_t swizzle_128_bytes = 1;
  constexpr std::uint64_t eight_rows = 8 * sizeof operand.values[0];
  const std::uint32_t start = shared_address(&operand) % (1 << 18) / 16 + column * sizeof(bf16) / 16;
  return swizzle_128_bytes << 62 | eight_rows / 16 << 32 | start;
}

#define HOPPER_4(i) "+f"(sum[i]), "+f"(sum[(i) + 1]), "+f"(sum[(i) + 2]), "+f"(sum[(i) + 3])
#define HOPPER_16(i) HOPPER_4(i), HOPPER_4((i) + 4), HOPPER_4((i) + 8), HOPPER_4((i) + 12)
#define HOPPER_64(i) HOPPER_16(i), HOPPER_16((i) + 16), HOPPER_16((i) + 32), HOPPER_16((i) + 48)

__device__ __forceinline__ void wgmma_64x256x16(accumulators& sum, std::uint64_t a, std::uint64_t b, bool add) {
  asm volatile(
      "{.reg .pred add; setp.ne.b32 add, %130, 0; wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
      "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, "
      "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, "
      "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, "
      "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, "
      "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127}, "
      "%128, %129, add, 1, 1, 0, 0;}"
      : HOPPER_64(0), HOPPER_64(64)
      : "l"(a), "l"(b), "r"(static_cast<int>(add)));
}

#undef HOPPER_4
#undef HOPPER_16
#undef HOPPER_64

/// Starts `sum = a * transpose(b)`, or `sum += ...` with `add`. Until it ends, only further products may touch `sum`.
__device__ __forceinline__ void start_product(accumulators& sum, const tile<64>& a, const tile<256>& b, bool add) {
  asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
#pragma unroll
  for (int column = 0; column < tile_columns; column += 16) {
    wgmma_64x256x16(sum, descriptor(a, column), descriptor(b, column), add || column > 0);
  }
  asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory");
}

/// Waits until all but the latest `Pending` products have ended.
template <int Pending>
__device__ __forceinline__ void wait_for_products(accumulators& sum) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" : : "n"(Pending) : "memory");
  if constexpr (Pending == 0) {
#pragma unroll
    for (float& value : sum) asm volatile("" : "+f"(value));  // Or the compiler may read it before the wait.
  }
}

/// Rounds the warp's 16 rows of the 64 columns from `first_column` on, which must be known at compile time.
__device__ __forceinline__ void round_into(tile<16>& to, const accumulators& sum, int first_column) {
  const int lane = static_cast<int>(threadIdx.x % 32);
#pragma unroll
  for (int column = 0; column < tile_columns; column += 16) {
    const float* const values = &sum[(first_column + column) / 2];
    std::uint32_t blocks[4];
#pragma unroll
    for (int i = 0; i < 8; i += 2) {
      asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(blocks[i / 2]) : "f"(values[i + 1]), "f"(values[i]));
    }
    // Each lane gives the address of one row of one block.
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
                 :
                 : "r"(shared_address(to.at(lane % 16, column + lane / 16 * 8))), "r"(blocks[0]), "r"(blocks[1]),
                   "r"(blocks[2]), "r"(blocks[3])
                 : "memory");
  }
}

}  // namespace hopper
