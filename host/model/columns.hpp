// The samples of a capture, one array a column. The capture file has the same columns, in this order.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cutictoc::detail {

inline constexpr std::int64_t unknown_iteration = -1;

/// A view that owns nothing and can be passed to a kernel. The arrays are all in host or all in device memory.
struct columns {
  std::size_t size = 0;
  std::uint16_t* region = nullptr;
  std::uint16_t* site = nullptr;
  std::uint16_t* role = nullptr;
  std::uint32_t* launch = nullptr;
  std::int8_t* device = nullptr;
  std::uint16_t* sm = nullptr;     ///< Zero on the CPU.
  std::uint32_t* block = nullptr;  ///< Linear, x fastest. On the CPU, the thread's number.
  std::uint8_t* warp = nullptr;    ///< Within its block. Zero on the CPU.
  std::int64_t* iteration = nullptr;
  double* start_ns = nullptr;
  double* duration_ns = nullptr;
  std::int64_t* cycles = nullptr;
  std::uint32_t* value = nullptr;  ///< Zero unless the site `has_value`.
};

/// Calls `f(name, member)` for each column, with a pointer to its member of `columns`.
template <class F>
constexpr void for_each_column(F f) {
  f("region", &columns::region);
  f("site", &columns::site);
  f("role", &columns::role);
  f("launch", &columns::launch);
  f("device", &columns::device);
  f("sm", &columns::sm);
  f("block", &columns::block);
  f("warp", &columns::warp);
  f("iteration", &columns::iteration);
  f("start_ns", &columns::start_ns);
  f("duration_ns", &columns::duration_ns);
  f("cycles", &columns::cycles);
  f("value", &columns::value);
}

}  // namespace cutictoc::detail
