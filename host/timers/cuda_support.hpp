// What the CUDA timers share.
#pragma once

#include <cutictoc/timer_types.hpp>
#include <memory>

#include "host/cuda/driver.hpp"
#include "host/cuda/resources.hpp"

namespace cutictoc::detail {

struct timer_resource_deleter {
  void operator()(cudaEvent_t event) const noexcept { cudaEventDestroy(event); }
  void operator()(cudaStream_t stream) const noexcept { cudaStreamDestroy(stream); }
  void operator()(char* device_memory) const noexcept {
    const relaxed_capture_mode guard;
    cudaFree(device_memory);
  }
};

template <class T>
using timer_resource = std::unique_ptr<T, timer_resource_deleter>;

inline timer_resource<CUevent_st> make_timer_event(int device, unsigned flags) {
  const on_device guard(device);
  cudaEvent_t event = nullptr;
  CUTICTOC_CHECK(cudaEventCreateWithFlags(&event, flags));
  return timer_resource<CUevent_st>(event);
}

/// Records an event of `device`. Throws `usage_error` for a stream of another device, which CUDA refuses.
inline void record_timer_event(cudaEvent_t event, cudaStream_t stream, int device) {
  const cudaError_t status = cudaEventRecord(event, stream);
  if (status == cudaSuccess) return;
  if (status != cudaErrorInvalidResourceHandle) check(status, "recording a timer's event");
  cudaGetLastError();
  throw usage_error("cutictoc: the stream belongs to another device or context than the timer, which is on device " +
                    std::to_string(device));
}

}  // namespace cutictoc::detail
