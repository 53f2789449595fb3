// Turns the intervals of timers into a capture.
#pragma once

#include <cutictoc/capture.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "host/timers/interval_log.hpp"

namespace cutictoc::detail {

/// One timer, which becomes one region.
struct timer_series {
  std::string name;
  int device = cpu_device;          ///< The device that the timer's losses count against.
  std::vector<interval> intervals;  ///< By rising invocation.
  std::uint64_t overwritten = 0;
  double host_error_ns = 0;
};

/// Copies the intervals that `log` has kept.
timer_series series_of(std::string_view name, const interval_log& log, int device);

/// Makes a capture with one launch for each device. A sample's `block` is the interval's track, its `iteration` is the
/// interval's number, and its `cycles` are nanoseconds.
capture make_timer_capture(const std::vector<timer_series>& timers);

/// Returns the statistics of each region, including regions with no samples.
std::vector<statistics> statistics_by_timer(const capture& timers);

/// Returns a line of text for each timer, and one more line for each timer that has overwritten intervals.
std::string timer_table(const std::vector<timer_series>& timers);

}  // namespace cutictoc::detail
