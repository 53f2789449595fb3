// Single instructions that the GPU writer needs and CUDA C++ lacks, or would compile differently.
#pragma once

#include <cutictoc/detail/records.hpp>

#ifdef __CUDA_ARCH__

/// For the probe's long functions. With -G nothing is optimised, so a copy at each site would only slow the compiler.
#ifdef __CUDACC_DEBUG__
#define CUTICTOC_DETAIL_LONG __device__ inline
#else
#define CUTICTOC_DETAIL_LONG __device__ __forceinline__
#endif

namespace cutictoc::detail {

#define CUTICTOC_DETAIL_REGISTER(name, type, constraint, text)      \
  __device__ __forceinline__ type name() {                          \
    type v;                                                         \
    asm volatile("mov." text ";" : "=" constraint(v) : : "memory"); \
    return v;                                                       \
  }
CUTICTOC_DETAIL_REGISTER(read_clock, u64, "l", "u64 %0, %%clock64")
CUTICTOC_DETAIL_REGISTER(read_timer, u64, "l", "u64 %0, %%globaltimer")
CUTICTOC_DETAIL_REGISTER(read_low_clock, u32, "r", "u32 %0, %%clock")
CUTICTOC_DETAIL_REGISTER(sm_id, u32, "r", "u32 %0, %%smid")
CUTICTOC_DETAIL_REGISTER(warp_slot, u32, "r", "u32 %0, %%warpid")
// These never change. They are read anew at each use, so that no register holds them while the kernel runs.
CUTICTOC_DETAIL_REGISTER(grid_id, u64, "l", "u64 %0, %%gridid")
CUTICTOC_DETAIL_REGISTER(lanes_below, u32, "r", "u32 %0, %%lanemask_lt")
CUTICTOC_DETAIL_REGISTER(dynamic_shared_bytes, u32, "r", "u32 %0, %%dynamic_smem_size")
CUTICTOC_DETAIL_REGISTER(block_x, u32, "r", "u32 %0, %%ctaid.x")
CUTICTOC_DETAIL_REGISTER(block_y, u32, "r", "u32 %0, %%ctaid.y")
CUTICTOC_DETAIL_REGISTER(block_z, u32, "r", "u32 %0, %%ctaid.z")
CUTICTOC_DETAIL_REGISTER(thread_x, u32, "r", "u32 %0, %%tid.x")
CUTICTOC_DETAIL_REGISTER(thread_y, u32, "r", "u32 %0, %%tid.y")
CUTICTOC_DETAIL_REGISTER(thread_z, u32, "r", "u32 %0, %%tid.z")
#undef CUTICTOC_DETAIL_REGISTER

__device__ __forceinline__ u32 block_id() { return (block_z() * gridDim.y + block_y()) * gridDim.x + block_x(); }
__device__ __forceinline__ u32 warp_id() {
  return ((thread_z() * blockDim.y + thread_y()) * blockDim.x + thread_x()) / 32;
}

__device__ __forceinline__ bool is_first_of(u32 lanes) { return (lanes & lanes_below()) == 0; }

__device__ __forceinline__ reading read_clocks() {
  const u64 clock = read_clock();
  return {clock, read_timer()};
}

/// A read that takes a register of a queued store waits for that store, so the two readings can lie microseconds apart.
/// Then this reads again, into registers that are now free. Totals need that, since no later fit can mend their times.
__device__ __forceinline__ reading read_clocks_together(u32 lanes) {
  constexpr u32 most_cycles = 256, most_tries = 3;
  reading now = read_clocks();
#pragma unroll 1
  for (u32 tries = 1; tries < most_tries; ++tries) {
    if (__all_sync(lanes, read_low_clock() - static_cast<u32>(now.clock) <= most_cycles) != 0) break;
    now = read_clocks();
  }
  return now;
}

/// A warp runs on past a barrier until it meets an instruction with a side effect, and a clock read is none.
/// A wait for the warp's own lanes has one, and in converged code it is a NOP.
__device__ __forceinline__ void wait_for_barrier() { __syncwarp(__activemask()); }

/// The bits in which the three do not all agree, by one instruction that the compiler cannot merge into a longer chain.
__device__ __forceinline__ u32 disagreement(u32 a, u32 b, u32 c) {
  u32 v;
  asm("lop3.b32 %0, %1, %2, %3, 0x7E;" : "=r"(v) : "r"(a), "r"(b), "r"(c));
  return v;
}

/// `(a & Mask) | b`, likewise.
template <u32 Mask>
__device__ __forceinline__ u32 masked_or(u32 a, u32 b) {
  u32 v;
  asm("lop3.b32 %0, %1, %2, %3, 0xEA;" : "=r"(v) : "r"(a), "n"(Mask), "r"(b));
  return v;
}

/// `x`, which the compiler then cannot work with any earlier. Otherwise it would prepare a rare path ahead of the
/// user's loop, and keep the results in registers.
__device__ __forceinline__ u64 from_here_on(u64 x) {
  asm volatile("" : "+l"(x));
  return x;
}

__device__ __forceinline__ u32 from_here_on(u32 x) {
  asm volatile("" : "+r"(x));
  return x;
}

/// Spills are known only after the compiler has run, so the kernel itself looks at how far its stack has grown.
__device__ __forceinline__ u32 stack_pointer() {
  u32 stack;
  asm("stacksave.u32 %0;" : "=r"(stack));
  return stack;
}

// The compiler would index an array by a wide multiplication. While Hopper's tensor cores are busy, that instruction
// can wait 20 µs for its turn, so the probe adds its addresses up by shifts.

/// `table[index]`, within the table's first 4 GiB.
template <class T>
__device__ __forceinline__ T& element(T* table, u32 index) {
  T* address;
  asm volatile("{.reg .b32 l, h; mov.b64 {l, h}, %1; add.cc.u32 l, l, %2; addc.u32 h, h, 0; mov.b64 %0, {l, h};}"
               : "=l"(address)
               : "l"(table), "r"(index * u32{sizeof(T)}));
  return *address;
}

/// `slots + index`, for any index.
__device__ __forceinline__ slot* slot_at(slot* slots, u32 index) {
  slot* address;
  asm("{.reg .b32 l, h, over; mov.b64 {l, h}, %1; shf.l.wrap.b32 over, %2, 0, 4; add.cc.u32 l, l, %3;"
      "addc.u32 h, h, over; mov.b64 %0, {l, h};}"
      : "=l"(address)
      : "l"(slots), "r"(index), "r"(index * 16));
  return address;
}

// These loads go through L1. What they read was written by the same SM, or does no harm if it is out of date.

__device__ __forceinline__ u32 load(const u32& from) {
  u32 v;
  asm volatile("ld.global.u32 %0, [%1];" : "=r"(v) : "l"(&from));
  return v;
}

template <class T>
__device__ __forceinline__ T load(const T& from) {
  static_assert(sizeof(T) == alignof(T) && (sizeof(T) == 8 || sizeof(T) == 16));
  u32 w[4];
  if constexpr (sizeof(T) == 8) {
    asm volatile("ld.global.v2.u32 {%0, %1}, [%2];" : "=r"(w[0]), "=r"(w[1]) : "l"(&from));
  } else {
    asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                 : "l"(&from));
  }
  T v;
  memcpy(static_cast<void*>(&v), w, sizeof v);
  return v;
}

__device__ __forceinline__ void store_if(bool on, u32& to, u32 v) {
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.u32 [%1], %2;}"
               :
               : "r"(static_cast<u32>(on)), "l"(&to), "r"(v));
}

__device__ __forceinline__ void store(u32& to, u32 v) { asm volatile("st.global.u32 [%0], %1;" : : "l"(&to), "r"(v)); }

template <class T>
__device__ __forceinline__ void store(T& to, const T& v) {
  static_assert(sizeof(T) == alignof(T) && (sizeof(T) == 8 || sizeof(T) == 16));
  u32 w[4];
  memcpy(w, &v, sizeof v);
  if constexpr (sizeof(T) == 8) {
    asm volatile("st.global.v2.u32 [%0], {%1, %2};" : : "l"(&to), "r"(w[0]), "r"(w[1]));
  } else {
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" : : "l"(&to), "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]));
  }
}

/// A predicated store, since a branch around it would cost more.
__device__ __forceinline__ void store_if(bool on, slot* to, slot s, [[maybe_unused]] u64 policy) {
#if __CUDA_ARCH__ >= 800
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.L2::cache_hint.v4.u32 [%1], {%2, %3, %4, %5}, %6;}"
               :
               : "r"(static_cast<u32>(on)), "l"(to), "r"(s.a), "r"(s.b), "r"(s.c), "r"(s.tag), "l"(policy));
#else
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.v4.u32 [%1], {%2, %3, %4, %5};}"
               :
               : "r"(static_cast<u32>(on)), "l"(to), "r"(s.a), "r"(s.b), "r"(s.c), "r"(s.tag));
#endif
}

// The compiler would wrap atomicAdd in code that adds up over the warp first.

__device__ __forceinline__ void add_if(bool on, u64& counter, u64 amount) {
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p red.global.add.u64 [%1], %2;}"
               :
               : "r"(static_cast<u32>(on)), "l"(&counter), "l"(amount));
}

__device__ __forceinline__ void raise_if(bool on, u64& most, u64 amount) {
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p red.global.max.u64 [%1], %2;}"
               :
               : "r"(static_cast<u32>(on)), "l"(&most), "l"(amount));
}

__device__ __forceinline__ void add_to(u64& counter, u64 amount) { add_if(true, counter, amount); }
__device__ __forceinline__ void raise_to(u64& most, u64 amount) { raise_if(true, most, amount); }

/// Returns what `word` held.
__device__ __forceinline__ u64 set_if_zero(u64& word, u64 v) {
  u64 before;
  asm volatile("atom.global.cas.b64 %0, [%1], 0, %2;" : "=l"(before) : "l"(&word), "l"(v));
  return before;
}

__device__ __forceinline__ u64 fetch_add(u64& counter, u64 amount) {
  u64 before;
  asm volatile("atom.global.add.u64 %0, [%1], %2;" : "=l"(before) : "l"(&counter), "l"(amount));
  return before;
}

}  // namespace cutictoc::detail

#endif
