// Tells the preloaded library when the program's CUDA runtime launches a kernel.
//
// A runtime, static or shared, opens the driver, takes cuGetProcAddress from dlsym, and takes all else from that. So
// the library stands in for dlsym, and hands out wrappers for those few entry points.
#pragma once

namespace cutictoc::run {

/// Runs ahead of a thread's first launch in each context, and of its first since `renew_launch_notice`. The context is
/// current. A launch into a graph that is being captured does not count; that of the graph does.
void before_launch() noexcept;
void renew_launch_notice() noexcept;

}  // namespace cutictoc::run
