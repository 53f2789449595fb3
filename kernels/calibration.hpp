// Measures a device's timer, and what the probe costs on it.
#pragma once

#include <cuda_runtime_api.h>

#include "host/decode/raw.hpp"

namespace cutictoc::detail {

/// One moment on both `%globaltimer` and the CPU's steady clock.
struct clock_meeting {
  u64 timer = 0;
  u64 steady_ns = 0;
  double error_ns = 0;
};

/// The `mailbox` of these functions is at least four words of pinned host memory. Each waits for `stream`.
double measure_timer_step(cudaStream_t stream, u64* mailbox);

/// Sets the stack's top and the cache policies, which only a kernel can tell.
void read_device_constants(cudaStream_t stream, u64* mailbox, config& settings);

clock_meeting meet_clocks(cudaStream_t stream, u64* mailbox, double step_ns);

/// Sets the cycles that a region adds on each path, and leaves regions named `empty` in the rings.
void measure_probe(cudaStream_t stream, u64* mailbox, device_info& device);

/// The unit that must be attached for `measure_probe`.
const unit& calibration_unit();

}  // namespace cutictoc::detail
