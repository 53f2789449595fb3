// Drains a profiler's recorders into a run log, in the background.
#pragma once

#include <chrono>

#include "host/base/worker.hpp"
#include "host/live/launch_joiner.hpp"
#include "host/live/run_log.hpp"
#include "host/profiler/recorders.hpp"

namespace cutictoc::detail {

/// One thread reads the rings, one cuts each batch into parts, several decode a part each, and one joins the parts in
/// order. Each waits for room at the next, so the memory is bounded however fast kernels write.
class streamer {
 public:
  /// Starts the threads. `sources` must outlive the streamer. Throws `filesystem_error` if the file cannot be opened.
  streamer(recorders& sources, const std::filesystem::path& path);
  streamer(const streamer&) = delete;
  streamer& operator=(const streamer&) = delete;
  /// Stops the threads, and leaves the rest of the rings undrained.
  ~streamer();

  /// Detaches code that is about to be unloaded. Waits for the kernels of each GPU where the code was attached, and
  /// then until their regions are decoded.
  void detach(probed_code leaving);
  /// Drains now, and waits until the samples are in the file and the summary. Throws the stream's first error, if there
  /// has been one, on every call.
  void flush();
  /// Drains everything, the newest entries of running warps included, and ends the file. Throws as `flush` does, and
  /// may be called again.
  void close();

  /// From `deadline` on, the GPUs' records are counted as lost, and not decoded. That lets `close` end the file soon,
  /// with every total, however far behind the stream is.
  void decode_until(std::chrono::steady_clock::time_point deadline) { deadline_ = deadline; }

  [[nodiscard]] const std::filesystem::path& path() const { return log_.path(); }
  [[nodiscard]] cutictoc::summary summary() const { return log_.summary(); }

 private:
  using clock = std::chrono::steady_clock;

  struct device_pace {
    clock::time_point drained = clock::now();
    clock::duration running_wait{};  // The estimated time for which running warps can go undrained.
    clock::time_point running_seen;
    bool failed = false;
  };

  void run();
  /// Drains now, and waits until the batches are decoded.
  void drain_now();
  void drain(std::optional<reach> forced);
  void drain_device(gpu_collector& gpu, std::optional<reach> forced);
  void decode_and_commit(gpu_collector& gpu, ring_batch part);
  /// Queues a job for the committing thread. An exception from it becomes the stream's error.
  void commit_in_turn(std::size_t bytes, std::function<void()> job);
  void commit_cpu_regions();
  void commit(capture_data part, std::uint64_t ended);
  void fail(const std::exception& error);
  void stop();
  void throw_any_error();

  recorders& sources_;
  run_log log_;
  std::atomic<bool> stopping_{false};
  std::atomic<bool> cpu_waits_{false};  // A drain of the CPU's threads is queued.
  std::atomic<clock::time_point> deadline_{clock::time_point::max()};
  std::mutex error_mutex_;
  std::exception_ptr error_;

  // Only the committing thread uses these two.
  std::map<int, launch_joiner> joiners_;
  u32 next_launch_ = 0;

  std::mutex reading_;  // Guards the members below.
  std::map<int, device_pace> paces_;
  clock::time_point cpu_drained_;
  bool closed_ = false;

  // Each worker must be destroyed before those that it uses.
  std::vector<std::unique_ptr<worker>> decoders_;
  worker committer_;
  worker splitter_;
  worker reader_{1};
};

}  // namespace cutictoc::detail
