// What a test or a benchmark can give to one profiler, to replace its GPUs or to watch its work.
#pragma once

#include <functional>

#include "host/cuda/gpu_collector.hpp"

namespace cutictoc::detail {

struct profiler_hooks {
  /// Used in place of CUDA if it is set. It must outlive the profiler.
  gpu_platform* platform = nullptr;
  collect_observer collect;
  /// Called on a background thread with each part of a streamed run, before the part goes to the file.
  std::function<void(const capture_data&)> on_streamed_part;
};

}  // namespace cutictoc::detail
