// What the preloaded library does around the driver's calls that load, launch and unload kernels.
#pragma once

#include <string_view>

namespace cutictoc::run {

/// How the program came by an entry point. The driver gives each route its own function.
enum class route : unsigned char { looked_up, looked_up_per_thread, symbol };

/// Returns whether `wrap` has a wrapper for a symbol of this name.
bool is_wrapped(std::string_view symbol) noexcept;
/// Returns the wrapper of the driver's function at `address`, or `address` if there is none.
void* wrap(route way, std::string_view name, void* address) noexcept;

/// The wrappers call this function, which preload.cpp defines, before a thread's first launch in each context. The
/// context is current. A launch into a graph that is being captured does not count, but the graph's own launch does.
void before_launch() noexcept;
/// Makes each thread call `before_launch` again at its next launch.
void renew_launch_notice() noexcept;

}  // namespace cutictoc::run
