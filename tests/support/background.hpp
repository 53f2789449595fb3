// For tests of what a profiler does in the background.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <chrono>
#include <cutictoc/profiler.hpp>
#include <filesystem>
#include <string>
#include <thread>

inline cutictoc::profiler_options streamed(cutictoc::profiler_options options = {}) {
  options.streaming.emplace();
  return options;
}

/// A path for a capture that no other test or process uses.
inline std::filesystem::path own_path() {
  const std::string test = testing::UnitTest::GetInstance()->current_test_info()->name();
  return testing::TempDir() + test + " " + std::to_string(getpid()) + ".arrows";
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
