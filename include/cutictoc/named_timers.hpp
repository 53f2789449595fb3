// A registry of timers that are started and stopped by name.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cutictoc/timer_types.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cutictoc {

struct named_timers_options {
  /// Each name keeps this many of its latest invocations, in 40 bytes each.
  std::size_t capacity = std::size_t{1} << 17;
  /// Each name discards this many invocations at first, and again after a reset.
  std::uint64_t warmups = 0;
};

/// Any thread may call the members. An interval belongs to the thread and the place that started it, so one name can
/// run on many threads and streams at once. The registry must outlive the launches of any graph that captured one of
/// its timers.
class named_timers {
 public:
  explicit named_timers(const named_timers_options& options = {});
  named_timers(const named_timers&) = delete;
  named_timers& operator=(const named_timers&) = delete;
  ~named_timers();

  /// Starts and stops never wait for a device. Both throw `usage_error` unless they alternate. An OpenCL queue needs
  /// `CL_QUEUE_PROFILING_ENABLE`.
  void start(std::string_view name, place where = {}) {
    if (enabled()) begin(name, where);
  }
  void stop(std::string_view name, place where = {}) {
    if (enabled()) end(name, where);
  }

  /// Starts as `start` does, but gives the invocation the caller's own number, such as a frame's, in place of a count
  /// from zero.
  void start_numbered(std::string_view name, std::int64_t number, place where = {}) {
    if (enabled()) begin(name, where, number);
  }

  /// Starts now and stops at the end of the caller's scope.
  [[nodiscard]] auto scope(std::string_view name, place where = {}) {
    std::string kept(name);
    start(name, where);
    return detail::timer_scope([this, kept = std::move(kept), where] { stop(kept, where); });
  }

  /// While the registry is disabled, starts and stops do nothing. An interval that spans a switch is dropped without an
  /// error.
  void enable() noexcept;
  void disable() noexcept;
  [[nodiscard]] bool enabled() const noexcept { return epoch_.load(std::memory_order_relaxed) % 2 == 0; }

  /// Returns the names in the order of their first start. The calls below throw `usage_error` for any other name.
  [[nodiscard]] std::vector<std::string> names() const;

  /// Returns whether a read of `name` would return without waiting.
  [[nodiscard]] bool ready(std::string_view name) const;

  /// The reads below wait for the intervals that were stopped before the call. `count` and `total` cover every
  /// invocation after the warm-ups, including those that are no longer kept.
  [[nodiscard]] std::uint64_t count(std::string_view name) const;
  [[nodiscard]] seconds total(std::string_view name) const;

  /// Throws `usage_error` if there is no interval yet.
  [[nodiscard]] seconds last(std::string_view name) const;
  /// Returns the duration of the latest invocation with this number, or nothing if that invocation was skipped,
  /// discarded or overwritten.
  [[nodiscard]] std::optional<seconds> duration(std::string_view name, std::int64_t number) const;

  /// The statistics, captures and tables cover the kept invocations. A sample's `iteration` is the invocation's number.
  [[nodiscard]] cutictoc::statistics statistics(std::string_view name) const;
  [[nodiscard]] capture to_capture() const;
  [[nodiscard]] capture to_capture(std::string_view name) const;
  /// Returns lines of plain text, one for each timer.
  [[nodiscard]] std::string table() const;
  [[nodiscard]] std::string table(std::string_view name) const;

  /// Forgets the stopped intervals and counts from zero again. Running intervals run on.
  void reset();
  void reset(std::string_view name);

 private:
  struct state;

  void begin(std::string_view name, place where);
  void begin(std::string_view name, place where, std::int64_t number);
  void end(std::string_view name, place where);

  /// Counts the switches, and so is odd while the registry is disabled. It is one word, so no call sees half a switch.
  std::atomic<std::uint64_t> epoch_{0};
  std::unique_ptr<state> state_;
};

}  // namespace cutictoc
