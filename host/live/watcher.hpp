// The watchdog: saves a snapshot when a warp overruns.
#pragma once

#include <condition_variable>

#include "host/recorders.hpp"
#include "host/stream/worker.hpp"

namespace cutictoc::detail {

class watcher {
 public:
  /// `sources` must outlive it. Throws `filesystem_error` if the path's folder does not exist.
  watcher(recorders& sources, const watchdog_options& settings);
  watcher(const watcher&) = delete;
  watcher& operator=(const watcher&) = delete;
  ~watcher();

 private:
  void run();
  void check(gpu_collector& gpu);

  recorders& sources_;
  const std::chrono::nanoseconds limit_;
  const std::filesystem::path path_;
  std::map<int, u64> saved_at_;  // For each device, its timer at the last snapshot.
  std::mutex mutex_;
  std::condition_variable stop_asked_;
  bool stopping_ = false;
  worker thread_{1};
};

}  // namespace cutictoc::detail
