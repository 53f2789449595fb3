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
  int device = cpu_device;          ///< The one that its losses are put down to.
  std::vector<interval> intervals;  ///< By rising invocation.
  std::uint64_t overwritten = 0;
  double host_error_ns = 0;
};

timer_series series_of(std::string_view name, const interval_log& log, int device);

/// Each device gets one launch. A sample's `block` is its track, its `iteration` its number, and its `cycles` are
/// nanoseconds.
capture make_timer_capture(const std::vector<timer_series>& timers);

/// One for each region, those with no samples included.
std::vector<statistics> statistics_by_timer(const capture& timers);

/// A line of text for each timer, and one more for each that has overwritten intervals.
std::string timer_table(const std::vector<timer_series>& timers);

}  // namespace cutictoc::detail
