// What a timer needs of a device: to put a mark in a queue, and later to tell the time between two marks.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cutictoc/timer_types.hpp>
#include <memory>
#include <optional>
#include <vector>

namespace cutictoc::detail {

/// OpenCL devices are numbered from here in a capture, clear of CUDA's ordinals.
inline constexpr int first_opencl_device = 64;

inline std::int64_t timer_now_ns() noexcept {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct timer_mark {
  void* event = nullptr;     ///< The back end's event; null on the CPU.
  std::int64_t host_ns = 0;  ///< When the host placed the mark.
};

/// What was read from an `interval_ring`.
struct ring_contents {
  std::uint64_t count = 0;  ///< Counts all ended intervals. The vectors hold the latest ones, oldest first.
  std::int64_t total_ns = 0;
  std::vector<std::int64_t> start_ns;  ///< On the host's steady clock.
  std::vector<double> seconds;
};

/// One device, as a timer sees it. One thread at a time may call the members.
class timer_backend {
 public:
  timer_backend() = default;
  timer_backend(const timer_backend&) = delete;
  timer_backend& operator=(const timer_backend&) = delete;
  virtual ~timer_backend() = default;

  /// Puts a mark in `queue`, without waiting. The caller owns the returned event until `release`, which may be called
  /// before the device has reached the mark.
  virtual void* mark(void* queue) = 0;
  virtual void release(void* event) noexcept = 0;

  /// Returns the nanoseconds between two marks, negative if `to` came first. Waits for both marks if `wait` is true,
  /// and otherwise returns nothing until the device has reached both.
  virtual std::optional<double> between(const timer_mark& from, const timer_mark& to, bool wait) = 0;

  /// Returns whether `queue` is being captured into a graph. Each replay would overwrite a mark, so an interval in a
  /// graph is begun and ended with the next two calls, and read with `replays`.
  virtual bool capturing(void* /*queue*/) { return false; }
  virtual void start_in_graph(void* /*queue*/) {}
  virtual void stop_in_graph(void* /*queue*/) {}
  /// Returns the replayed intervals after the first `seen`, or nothing if `wait` is false and a replay is under way.
  virtual std::optional<ring_contents> replays(std::uint64_t /*seen*/, bool /*wait*/) { return ring_contents{}; }
};

/// Returns the number of usable CUDA devices, which is zero without a driver or in a build without CUDA.
int timer_gpu_count();

/// Returns the device that runs the work in `where`. Throws if that place cannot be timed.
int device_of(place where);

/// `device` comes from `device_of`, or is `cpu_device` or a CUDA ordinal.
std::unique_ptr<timer_backend> make_timer_backend(int device);

/// Describes a device for a capture. A GPU gets no clock rate, since no timer counts its cycles.
device_info describe_timer_device(int device);

}  // namespace cutictoc::detail
