// What `cutictoc::tie` compiles to on a GPU.
#pragma once

#include <cutictoc/detail/instructions.cuh>
#include <cutictoc/detail/unit.hpp>

#ifdef __CUDA_ARCH__

namespace cutictoc::detail {

/// Makes `x` depend on the clock. A pointer takes an offset, which keeps its address space known.
template <class T>
__device__ __forceinline__ void start_after(u64 clock, T& x) {
  u32 words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &x, sizeof(T));
  for (u32& word : words) word ^= low(clock) & unit_config.zero;
  memcpy(static_cast<void*>(&x), words, sizeof(T));
}
template <class T>
__device__ __forceinline__ void start_after(u64 clock, T*& x) {
  x = (T*)((const volatile char*)x + (low(clock) & unit_config.zero));  // NOLINT: T has any qualifiers.
}
template <class T>
__device__ __forceinline__ void start_after(u64 clock, T* __restrict__& x) {
  T* plain = x;
  start_after(clock, plain);
  x = plain;
}

/// Lets `x` decide a side effect that never happens: ptxas keeps those ahead of a clock read.
template <class T>
__device__ __forceinline__ void wait_for(const T& x) {
  u32 words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, (const void*)&x, sizeof(T));  // NOLINT: T may be a restricted pointer.
  u32 any = 0;
  for (const u32 word : words) any |= word;
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p pmevent 0;}" : : "r"(any & unit_config.zero) : "memory");
}

}  // namespace cutictoc::detail

#endif
