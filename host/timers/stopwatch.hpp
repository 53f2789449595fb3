// The one timer behind the event, any-device, named and C timers.
#pragma once

#include <deque>
#include <exception>
#include <limits>
#include <string>
#include <string_view>

#include "host/timers/backend.hpp"
#include "host/timers/interval_log.hpp"

namespace cutictoc::detail {

/// Pairs starts with stops on one device, and moves each interval into a log once the device has reached it.
/// Not thread-safe.
class stopwatch {
 public:
  /// With this many intervals unread, each stop reads the oldest interval, so that its events can be used again.
  static constexpr std::size_t unread_limit = 1024;

  /// `name` appears in error messages. `name` and `log` must outlive the stopwatch.
  stopwatch(std::unique_ptr<timer_backend> backend, int device, std::string_view name, interval_log& log,
            std::uint32_t track = 0);
  stopwatch(int device, std::string_view name, interval_log& log, std::uint32_t track = 0)
      : stopwatch(make_timer_backend(device), device, name, log, track) {}
  stopwatch(const stopwatch&) = delete;
  stopwatch& operator=(const stopwatch&) = delete;
  ~stopwatch();

  [[nodiscard]] int device() const noexcept { return device_; }
  [[nodiscard]] bool running() const noexcept { return running_; }
  /// Returns whether a graph has captured one of the stopwatch's intervals.
  [[nodiscard]] bool in_graph() const noexcept { return in_graph_; }

  /// Neither call waits, and both throw `usage_error` if they do not alternate. A stop that fails drops its interval.
  /// On the CPU the interval ends at `now_ns`, which the caller reads before it takes any lock.
  void start(void* queue, std::optional<std::int64_t> number = std::nullopt);
  void stop(void* queue, std::int64_t now_ns);

  /// Drops the running interval, if there is one.
  void cancel() noexcept;
  /// Drops the stopped intervals that are not in the log yet. Waits only for replays.
  void drop_unread();

  /// Logs the stopped intervals whose invocation is under `before`. Returns false if `wait` is false and an interval
  /// has not finished. An interval that the device cannot time is dropped, and its error is thrown once.
  bool read_marks(bool wait, std::uint64_t before = std::numeric_limits<std::uint64_t>::max());
  /// Does the same for the replays of graphs.
  bool read_replays(bool wait);
  bool read(bool wait) { return read_marks(wait) && read_replays(wait); }

  /// Waits for the work now in `queue`, and returns the time since the start. The stopwatch must be running, and keeps
  /// running.
  double running_ns(void* queue);

 private:
  struct span {
    timer_mark from;
    timer_mark to;
    void* queue = nullptr;
    std::uint64_t invocation = 0;
    std::optional<std::int64_t> number;
  };

  void mark_start(void* queue);
  void mark_stop(void* queue);
  bool log_span(const span& finished, bool wait);
  void release_oldest() noexcept;

  std::unique_ptr<timer_backend> backend_;
  int device_;
  std::string_view name_;
  interval_log& log_;
  std::uint32_t track_;

  span open_;
  bool running_ = false;
  bool open_in_graph_ = false;
  std::deque<span> unread_;
  std::exception_ptr deferred_;  ///< An error that a stop met, kept for the next read.
  void* previous_queue_ = nullptr;
  std::int64_t previous_end_ns_ = 0;

  bool in_graph_ = false;
  std::uint64_t replays_seen_ = 0;
  std::int64_t replays_total_ns_ = 0;
};

/// Throws `usage_error`: "cutictoc: timer "NAME" PROBLEM".
[[noreturn]] void throw_timer_misuse(std::string_view name, std::string_view problem);

inline constexpr std::string_view already_running = "was started while it was running: stop it first";
inline constexpr std::string_view not_running = "was stopped without a start";
inline constexpr std::string_view no_interval = "has no interval to read: none was stopped, or all were discarded";

/// Returns a movable timer's state. Throws `usage_error` if the timer was moved from.
template <class State>
State& unless_moved_from(const std::unique_ptr<State>& state, std::string_view name) {
  if (!state) throw_timer_misuse(name, "was used after it was moved from");
  return *state;
}

}  // namespace cutictoc::detail
