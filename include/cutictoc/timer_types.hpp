// What the timers have in common.
#pragma once

#include <chrono>
#include <cstdint>
#include <cutictoc/profiler.hpp>
#include <utility>

struct _cl_command_queue;  // NOLINT(bugprone-reserved-identifier): OpenCL's own name.

namespace cutictoc {

class place;

namespace detail {

enum class timer_api : std::uint8_t { cpu, cuda, opencl };

struct place_data {
  timer_api api = timer_api::cpu;
  void* queue = nullptr;

  static constexpr const place_data& of(const place& where) noexcept;
};

/// Stops a timer at the end of a C++ scope. If that fails, the interval is dropped: a destructor cannot throw.
template <class Stop>
class [[nodiscard]] timer_scope {
 public:
  explicit timer_scope(Stop stop) : stop_(std::move(stop)) {}
  timer_scope(const timer_scope&) = delete;
  timer_scope& operator=(const timer_scope&) = delete;
  ~timer_scope() {
    try {
      stop_();
    } catch (...) {  // NOLINT(bugprone-empty-catch)
    }
  }

 private:
  Stop stop_;
};

}  // namespace detail

using seconds = std::chrono::duration<double>;

/// `cl_command_queue`, without OpenCL's headers.
using queue_handle = _cl_command_queue*;

/// Where a timer runs: on the CPU, in a CUDA stream of the current device, or in an OpenCL queue.
class place {
 public:
  constexpr place() noexcept = default;
  constexpr place(stream_handle stream) noexcept : data_{detail::timer_api::cuda, stream} {}
  constexpr place(queue_handle queue) noexcept : data_{detail::timer_api::opencl, queue} {}

 private:
  friend detail::place_data;
  detail::place_data data_;
};

constexpr const detail::place_data& detail::place_data::of(const place& where) noexcept { return where.data_; }

/// CUDA's default stream.
inline constexpr place default_stream{stream_handle{}};

}  // namespace cutictoc
