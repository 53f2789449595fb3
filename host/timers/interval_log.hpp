// The finished intervals of one timer, in bounded memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cutictoc/timer_types.hpp>
#include <optional>
#include <vector>

namespace cutictoc::detail {

struct interval {
  std::int64_t start_ns = 0;  ///< On the host's steady clock.
  double duration_ns = 0;
  std::uint64_t invocation = 0;
  std::int64_t number = 0;  ///< The number that the user gave, or else the invocation.
  std::uint32_t track = 0;  ///< Tells apart the threads and queues of one timer.
  std::int8_t device = cpu_device;
  /// True if `start_ns` is only the earliest moment at which the device could have started.
  bool queued_start = false;
};
static_assert(sizeof(interval) == 40, "named_timers_options gives this size");

inline seconds from_ns(double ns) { return seconds(ns / 1e9); }

/// Keeps the latest intervals, and the count and total of all. Intervals may arrive out of order.
class interval_log {
 public:
  explicit interval_log(std::size_t capacity, std::uint64_t warmups = 0) : capacity_(capacity), warmups_(warmups) {}

  std::uint64_t next_invocation() noexcept { return invocations_++; }
  [[nodiscard]] std::uint64_t invocations() const noexcept { return invocations_; }

  void add(const interval& next) {
    if (next.invocation < warmups_) return;
    if (kept_.size() < capacity_) {
      kept_.push_back(next);
    } else {
      kept_[oldest_] = next;
      if (++oldest_ == capacity_) oldest_ = 0;
      // The log outgrows the nearer caches, and the unlock that follows would wait for the store's miss.
      if (oldest_ + 8 < capacity_) __builtin_prefetch(&kept_[oldest_ + 8], 1);
    }
    ++count_;
    total_ns_ += next.duration_ns;
    highest_number_ = std::max(highest_number_, next.number);
    if (next.invocation >= last_invocation_) {
      last_invocation_ = next.invocation;
      last_ns_ = next.duration_ns;
    }
  }

  /// Counts intervals of which only the sum is known. Warm-ups among those cannot be told apart, and count too.
  void add_overwritten(std::uint64_t count, double total_ns) noexcept {
    invocations_ += count;
    count_ += count;
    total_ns_ += total_ns;
  }

  void clear() { *this = interval_log(capacity_, warmups_); }

  [[nodiscard]] std::uint64_t count() const noexcept { return count_; }
  [[nodiscard]] double total_ns() const noexcept { return total_ns_; }
  [[nodiscard]] std::optional<double> last_ns() const noexcept { return last_ns_; }
  /// Returns the kept intervals, in no particular order.
  [[nodiscard]] const std::vector<interval>& kept() const noexcept { return kept_; }

  /// Returns the duration of the newest kept interval with this number. The search starts at the newest interval, so a
  /// loop that asks for its current frame does not scan the log.
  [[nodiscard]] std::optional<double> find_ns(std::int64_t number) const noexcept {
    if (number > highest_number_) return std::nullopt;
    for (std::size_t i = kept_.size(); i-- > 0;) {
      const interval& candidate = kept_[(oldest_ + i) % kept_.size()];
      if (candidate.number == number) return candidate.duration_ns;
    }
    return std::nullopt;
  }

 private:
  std::size_t capacity_;
  std::uint64_t warmups_;
  std::vector<interval> kept_;
  std::size_t oldest_ = 0;
  std::uint64_t invocations_ = 0;
  std::uint64_t count_ = 0;
  double total_ns_ = 0;
  std::int64_t highest_number_ = -1;
  std::uint64_t last_invocation_ = 0;
  std::optional<double> last_ns_;
};

}  // namespace cutictoc::detail
