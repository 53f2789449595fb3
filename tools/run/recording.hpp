// A streaming profiler that makes no CUDA call until it is told of a launch.
#pragma once

#include <chrono>

#include "host/profiler/streamer.hpp"
#include "host/profiler/watchdog.hpp"

namespace cutictoc::run {

/// One call at a time. CPU regions that began at `origin_ns` or later are recorded while it lives.
class recording {
 public:
  recording(const profiler_options& options, detail::u64 origin_ns);
  recording(const recording&) = delete;
  recording& operator=(const recording&) = delete;
  /// Waits for the devices.
  ~recording();

  /// Records `units` on the calling thread's device, unless the options name others.
  void attach_to_current_gpu(const std::vector<const detail::unit*>& units);
  void detach(const detail::unit& leaving);

  /// Returns what the user should hear of: a crash, or kernels that did not end in time.
  std::vector<note> wait_for_kernels(std::chrono::seconds limit);
  /// Ends the file, and returns how many samples it has.
  std::uint64_t close();

 private:
  detail::recorders sources_;
  std::optional<detail::watchdog> watchdog_;
  detail::streamer streamer_;
  bool crashed_ = false;
};

}  // namespace cutictoc::run
