// A `gpu_collector` for a CUDA device.
#pragma once

#include "host/cuda/gpu_collector.hpp"

namespace cutictoc::detail {

/// Device `id` must be current.
std::unique_ptr<gpu_collector> open_cuda_collector(int id, const profiler_options& options, u64 origin_ns,
                                                   std::atomic<u32>& next_measure, const collect_observer& observer);

/// Its id, name and SMs.
device_info describe_cuda_device(int id);

}  // namespace cutictoc::detail
