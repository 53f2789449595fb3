// A streaming profiler that makes no CUDA call until it is told of a launch.
#pragma once

#include <chrono>

#include "host/profiler/streamer.hpp"
#include "host/profiler/watchdog.hpp"

namespace cutictoc::run {

/// While a recording lives, it records the CPU regions that began at `origin_ns` or later. One thread at a time may
/// call the members.
class recording {
 public:
  recording(const profiler_options& options, detail::u64 origin_ns);
  recording(const recording&) = delete;
  recording& operator=(const recording&) = delete;
  /// Waits for the devices.
  ~recording();

  /// Records `units` and `modules` on the calling thread's device, unless the options name others.
  void attach_to_current_gpu(const std::vector<const detail::unit*>& units, const std::vector<void*>& modules);
  /// Switches the calling thread's device alone. Returns false if the options name others.
  bool set_recording(bool on, stream_handle stream);
  void add_note(note added) { sources_.add_note(std::move(added)); }
  /// Decodes the regions of code that is about to be unloaded. Waits for the GPUs where the code was attached.
  void detach(detail::probed_code leaving);

  [[nodiscard]] const std::filesystem::path& path() const { return streamer_.path(); }
  void decode_until(std::chrono::steady_clock::time_point deadline) { streamer_.decode_until(deadline); }
  /// Waits up to `limit` for all GPUs. Returns a note for each GPU that has crashed or is still running a kernel.
  std::vector<note> wait_for_kernels(std::chrono::seconds limit);
  /// Ends the file, and returns the run's summary.
  summary close();

 private:
  detail::recorders sources_;
  std::optional<detail::watchdog> watchdog_;
  detail::streamer streamer_;
  bool crashed_ = false;
};

}  // namespace cutictoc::run
