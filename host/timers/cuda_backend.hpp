// The timers' back end for CUDA streams.
#pragma once

#include "host/timers/backend.hpp"

namespace cutictoc::detail {

int current_cuda_device();
std::unique_ptr<timer_backend> make_event_backend(int device);

}  // namespace cutictoc::detail
