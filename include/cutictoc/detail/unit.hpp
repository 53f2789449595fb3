// The variables of one instrumented translation unit, through which a profiler finds and configures its code.
#pragma once

#include <cutictoc/detail/format.hpp>
#ifndef __CUDACC_RTC__
#include <cutictoc/detail/image.hpp>
#endif

namespace cutictoc::detail {

#if defined(__CUDACC_RTC__) || (defined(__CUDACC__) && defined(CUTICTOC_ATTACHABLE))
extern "C" {  // By these names `profiler::attach` finds them.
__constant__ config cutictoc_config;
__device__ u64 cutictoc_anchor = site::signature;
}
#define unit_config cutictoc_config  // Until the end of gpu_writer.cuh.
#elif defined(__CUDACC__)
[[maybe_unused]] static __constant__ config unit_config;
/// Lies among the unit's sites, so that the host can read them before any entry names one.
[[maybe_unused]] static __device__ u64 unit_anchor = site::signature;
/// Returns the status of `call`, and does not leave it for the program to find as CUDA's last error.
template <class Call>
static int status_of(Call call) {
  const cudaError_t unread = cudaPeekAtLastError();
  const cudaError_t status = call();
  if (status != cudaSuccess && unread == cudaSuccess) cudaGetLastError();
  return status;
}
static int locate_unit(void** settings, void** anchor) {
  const int status = status_of([=] { return cudaGetSymbolAddress(settings, unit_config); });
  return status != 0 ? status : status_of([=] { return cudaGetSymbolAddress(anchor, unit_anchor); });
}
/// Never runs. The host finds the unit's other kernels through it.
static __global__ void unit_kernel() {}
static int find_unit_kernel(CUfunc_st** found) {
  return status_of([=] { return cudaGetFuncBySymbol(found, reinterpret_cast<const void*>(unit_kernel)); });
}
#ifdef __CUDACC_DEBUG__
#define CUTICTOC_DETAIL_TIMES_PROBE
static int launch_probe_timing(void* stream, u64* cycles);
static unit this_unit(locate_unit, launch_probe_timing, find_unit_kernel);
#else
static unit this_unit(locate_unit, nullptr, find_unit_kernel);
#endif
#else
static unit this_unit(nullptr, nullptr, nullptr);
#endif

}  // namespace cutictoc::detail
