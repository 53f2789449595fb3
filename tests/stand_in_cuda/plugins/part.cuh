// One instrumented translation unit of a library that is built with -rdc.
#pragma once

#include <cutictoc/cutictoc.cuh>

#define DEFINE_PART(name)                  \
  static __global__ void name##_kernel() { \
    TICTOC_KERNEL();                       \
    TICTOC_SCOPE(work);                    \
  }                                        \
  extern "C" void launch_##name() { name##_kernel<<<1, 32>>>(); }
