// Lets the measures of several threads take turns. Grid ids count up over all threads, so the ids between a measure's
// markers are its own only if no other thread launches meanwhile.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <ctime>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace cutictoc::detail {

/// Any thread may call it.
class launch_turn {
 public:
  /// A turn ends with its measure, or after this long. So a measure that blocks holds no other thread up for longer.
  static constexpr std::chrono::microseconds longest{200};

  /// Waits until it is no other thread's turn.
  void take(std::uint32_t measure);

  /// Returns whether all other threads with an open measure have stood still since `take`.
  bool is_alone(std::uint32_t measure);

  void give_back(std::uint32_t measure);

 private:
  using clock = std::chrono::steady_clock;

  struct thread_time {
    clockid_t clock;
    std::int64_t ns;
  };
  struct open_measure {
    std::thread::id thread;
    clockid_t cpu_clock;
    clock::time_point turn_ends;
    std::vector<thread_time> others;
    bool overtaken;
  };

  [[nodiscard]] clock::time_point free_from() const;

  std::mutex mutex_;
  std::condition_variable given_back_;
  std::map<std::uint32_t, open_measure> open_;
};

}  // namespace cutictoc::detail
