// Drains a profiler's recorders into a run log, in the background.
#pragma once

#include <chrono>

#include "host/base/worker.hpp"
#include "host/live/launch_joiner.hpp"
#include "host/live/run_log.hpp"
#include "host/profiler/recorders.hpp"

namespace cutictoc::detail {

/// One thread reads the rings, several decode a batch each, and one joins the batches in order.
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

  [[nodiscard]] cutictoc::summary summary() const { return log_.summary(); }

 private:
  using clock = std::chrono::steady_clock;

  struct device_pace {
    clock::time_point drained = clock::now();
    clock::duration running_wait{};  // The estimated time for which running warps can go undrained.
    clock::time_point running_seen;
    bool failed = false;
  };

  struct decoder {
    std::atomic<std::size_t> waiting_bytes{0};
    worker thread{1};
  };

  void run();
  /// Drains now, and waits until the batches are decoded.
  void drain_now();
  void drain(std::optional<reach> forced);
  void drain_device(gpu_collector& gpu, std::optional<reach> forced);
  void commit_cpu_regions();
  void commit(capture_data part, std::uint64_t ended);
  void fail(const std::exception& error);
  void stop();
  void throw_any_error();

  recorders& sources_;
  run_log log_;
  std::atomic<bool> stopping_{false};
  std::atomic<std::size_t> waiting_bytes_{0};
  std::mutex error_mutex_;
  std::exception_ptr error_;

  // Only the committing thread uses these two.
  std::map<int, launch_joiner> joiners_;
  u32 next_launch_ = 0;

  std::mutex reading_;  // Guards the members below.
  std::map<int, device_pace> paces_;
  clock::time_point cpu_drained_;
  bool closed_ = false;
  std::vector<std::unique_ptr<decoder>> decoders_;
  worker committer_;
  worker reader_{1};
};

}  // namespace cutictoc::detail
