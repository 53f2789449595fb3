// For tests of what a profiler does in the background.
#pragma once

#include <chrono>
#include <cutictoc/profiler.hpp>
#include <thread>

inline cutictoc::profiler_options streamed(cutictoc::profiler_options options = {}) {
  options.streaming.emplace();
  return options;
}

/// Gives up before a kernel that waits at a `gate` does.
template <class F>
bool comes_true(F condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(9);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}
