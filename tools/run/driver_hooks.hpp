// Tells the preloaded library when the program's CUDA runtime launches a kernel.
//
// A runtime, static or shared, opens the driver, takes cuGetProcAddress from dlsym, and takes all else from that
// function. So the library stands in for dlsym, and hands out wrappers for those few entry points.
#pragma once

namespace cutictoc::run {

/// The wrappers call this function, which preload.cpp defines, before a thread's first launch in each context. The
/// context is current. A launch into a graph that is being captured does not count, but the graph's own launch does.
void before_launch() noexcept;
/// Makes each thread call `before_launch` again at its next launch.
void renew_launch_notice() noexcept;

}  // namespace cutictoc::run
