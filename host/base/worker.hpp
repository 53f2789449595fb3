// A thread that runs jobs in order, from a queue of bounded size.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace cutictoc::detail {

inline constexpr const char* own_thread_name = "cutictoc-worker";

/// Marks the calling thread as the profiler's, by that name. Threads that it starts inherit the name.
void name_as_own();

/// The worker's thread blocks all signals but faults. A closed pipe or a limit on file size therefore fails the job's
/// write, and does not end the program.
class worker {
 public:
  explicit worker(std::size_t max_bytes);
  worker(const worker&) = delete;
  worker& operator=(const worker&) = delete;
  /// Waits until the remaining jobs have run.
  ~worker();

  /// Queues `job`, which holds `bytes` of memory and must not throw. Waits first until all unfinished jobs and this one
  /// fit in `max_bytes`, or the queue is empty.
  void post(std::size_t bytes, std::function<void()> job);

  /// Waits for the jobs that were posted before this call.
  void wait();

  /// Returns the bytes of the unfinished jobs.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  void run();

  std::size_t max_bytes_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::pair<std::size_t, std::function<void()>>> jobs_;
  std::atomic<std::size_t> bytes_{0};
  std::size_t posted_ = 0;
  std::size_t done_ = 0;
  bool ending_ = false;
  std::thread thread_;
};

}  // namespace cutictoc::detail
