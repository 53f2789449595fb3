// What the timers' tests share.
#pragma once

#include <gmock/gmock.h>

#include <chrono>
#include <cutictoc/errors.hpp>
#include <cutictoc/timer_types.hpp>
#include <string>

inline auto throws_usage(const std::string& cause) {
  return testing::ThrowsMessage<cutictoc::usage_error>(testing::HasSubstr(cause));
}

inline auto in_range(double low, double high) { return testing::AllOf(testing::Ge(low), testing::Le(high)); }

/// What `f` takes on the host: an upper bound for any interval inside it, however loaded the machine.
template <class F>
cutictoc::seconds host_time(F f) {
  const auto start = std::chrono::steady_clock::now();
  f();
  return std::chrono::steady_clock::now() - start;
}
