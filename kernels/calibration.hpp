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
  u32 grid = 0;  ///< Of the kernel that read the timer.
};

/// The `mailbox` of these functions is at least four words of pinned host memory. Each waits for `stream`.
double measure_timer_step(cudaStream_t stream, u64* mailbox);

/// What only a kernel can tell.
struct device_constants {
  u32 sm_ids, warp_ids;  ///< One more than the greatest `%smid` and `%warpid`.
  u32 stack_top;
  u64 store_policy;
};

device_constants read_device_constants(cudaStream_t stream, u64* mailbox);

clock_meeting meet_clocks(cudaStream_t stream, u64* mailbox, double step_ns);

/// Sets the cycles that a region adds on each path, and leaves regions named `cutictoc_empty` in the rings.
/// `timed` must be attached, and be either a unit that was built with -G or the `calibration_unit`.
void measure_probe(const unit& timed, cudaStream_t stream, u64* mailbox, device_info& device);

const unit& calibration_unit();

}  // namespace cutictoc::detail
