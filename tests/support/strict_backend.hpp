// Runs the GPU's way through each algorithm on the CPU.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "host/arrays/host_backend.hpp"

/// The host's overloads do not apply to it. It holds each sort to the `bits` that it was promised, and runs each
/// `for_each` backwards.
struct strict_backend : cutictoc::detail::host_backend {
  using host_backend::sort;
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the algorithms are templates over their back end.
  void sort(cutictoc::detail::array<std::uint64_t> keys, cutictoc::detail::array<std::uint32_t> values, int bits) {
    EXPECT_GT(bits, 0);
    EXPECT_LE(bits, 64);
    if (keys.size == 0) return;
    EXPECT_LE(cutictoc::detail::bit_width(*std::max_element(keys.data, keys.data + keys.size)), bits);
    host_backend::sort(keys, values, bits);
  }

  template <class F>
  static void for_each(std::size_t n, F f) {
    while (n > 0) f(--n);
  }
};
