// What the pieces of the probe are made with. They hand a cursor to each other in PTX registers with fixed names, which
// tools/cutictoc/_ptx/writers.py declares.
#pragma once

#include <cutictoc/cutictoc.cuh>

#ifdef __CUDA_ARCH__

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are variables and parts of strings.
#define GET(variable, name) asm volatile("mov.b32 %0, cutictoc_" name ";" : "=r"(variable))
#define GET_WIDE(variable, name) asm volatile("mov.b64 %0, cutictoc_" name ";" : "=l"(variable))
#define PUT(name, value) asm volatile("mov.b32 cutictoc_" name ", %0;" : : "r"(value))
#define PUT_WIDE(name, value) asm volatile("mov.b64 cutictoc_" name ", %0;" : : "l"(value))
// NOLINTEND(bugprone-macro-parentheses)

// nvcc has ptxas check its output, so each piece declares the registers. The pass drops those declarations.
#define PIECE(name, ...)                                                                                           \
  extern "C" __global__ void name() {                                                                              \
    asm volatile(                                                                                                  \
        ".reg .b32 cutictoc_drawn, cutictoc_flags, cutictoc_next, cutictoc_limit, cutictoc_epoch, cutictoc_index;" \
        ".reg .b32 cutictoc_sums, cutictoc_longest, cutictoc_sums<31>, cutictoc_longest<31>;"                      \
        ".reg .b32 cutictoc_own_end, cutictoc_own_cycles, cutictoc_own_timer, cutictoc_own_highs, cutictoc_turn;"  \
        ".reg .b32 cutictoc_cells, cutictoc_passes, cutictoc_count; .reg .pred cutictoc_has_room;"                 \
        ".reg .b64 cutictoc_kernel, cutictoc_site, cutictoc_site<31>, cutictoc_start;"                             \
        ".reg .b64 cutictoc_clock, cutictoc_timer;");                                                              \
    __VA_ARGS__;                                                                                                   \
  }

namespace cutictoc::detail {

__device__ __forceinline__ reading last_reading() {
  reading last;
  GET_WIDE(last.clock, "clock");
  GET_WIDE(last.timer, "timer");
  return last;
}

}  // namespace cutictoc::detail

#endif
