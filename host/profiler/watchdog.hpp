// Saves a snapshot, from a background thread, when a warp has run for longer than a limit.
#pragma once

#include <condition_variable>

#include "host/base/worker.hpp"
#include "host/profiler/recorders.hpp"

namespace cutictoc::detail {

class watchdog {
 public:
  /// Starts the thread. `sources` must outlive the watchdog. Throws `filesystem_error` if the path's folder does not
  /// exist.
  watchdog(recorders& sources, const watchdog_options& settings);
  watchdog(const watchdog&) = delete;
  watchdog& operator=(const watchdog&) = delete;
  ~watchdog();

 private:
  /// The warp that held a ring at the last check. Its age is taken on the CPU's clock, since the estimate of a GPU's
  /// timer drifts in a long run.
  struct known_holder {
    u64 since_timer = 0;
    std::chrono::steady_clock::time_point first_seen;
    bool reported = false;
  };

  void run();
  void check(gpu_collector& gpu);
  void save(int device);

  recorders& sources_;
  const std::chrono::nanoseconds limit_;
  const std::filesystem::path path_;
  std::map<int, std::vector<known_holder>> known_;  // By device and hardware slot.
  std::mutex mutex_;
  std::condition_variable stop_asked_;
  bool stopping_ = false;
  worker thread_{1};
};

}  // namespace cutictoc::detail
