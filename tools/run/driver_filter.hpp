// Applies a `launch_filter` to the program's launches, through the driver that the program has opened.
#pragma once

#include "host/profiler/launch_filter.hpp"

namespace cutictoc::run {

/// preload.cpp defines these two. The first returns null if every launch is to record. The second acts on the current
/// GPU, and returns false if that does not record.
detail::launch_filter* filter_of_process() noexcept;
bool switch_recording(bool on, void* stream) noexcept;

/// Each calls `submit`, which makes the launch. A graph counts as one launch, which matches if any of its kernels does.
void filter_kernel_launch(detail::launch_filter& filter, void* kernel, void* stream,
                          const std::function<void()>& submit);
void filter_graph_launch(detail::launch_filter& filter, void* executable, void* stream,
                         const std::function<void()>& submit);

/// Notes the kernels of a graph that has been instantiated, since its executable does not tell them.
void note_graph(detail::launch_filter& filter, void* executable, void* graph);

}  // namespace cutictoc::run
