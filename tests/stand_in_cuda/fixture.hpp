// The fixture of the tests that run the library on the stand-in for CUDA.
#pragma once

#include <gmock/gmock.h>

#include "tests/stand_in_cuda/machine.hpp"
#include "tests/support/checks.hpp"

class stand_in_test : public testing::Test {
 protected:
  void SetUp() override {
    unsetenv("CUDA_VISIBLE_DEVICES");
    stand_in::restart({});
  }
  void TearDown() override { EXPECT_THAT(stand_in::faults(), testing::IsEmpty()); }

  /// The default options, but for the size of the rings, which the stand-in would take long to clear.
  static cutictoc::profiler_options small(bool streams = false) {
    cutictoc::profiler_options options;
    options.bytes = 1 << 20;
    if (streams) options.streaming = {""};
    return options;
  }
};
