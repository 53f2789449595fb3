// The timers' back end for OpenCL queues.
#pragma once

#include "host/timers/backend.hpp"

namespace cutictoc::detail {

/// Returns the id of the queue's device. Ids count from `first_opencl_device`, in the order of first use. Throws
/// `usage_error` if the queue has no profiling.
int opencl_device_of(queue_handle queue);
std::unique_ptr<timer_backend> make_marker_backend();
device_info describe_opencl_device(int device);

}  // namespace cutictoc::detail
