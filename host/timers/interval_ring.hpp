// A ring of intervals in device memory, written by two tiny kernels.
#pragma once

#include <cutictoc/stream_clock.hpp>

#include "host/timers/backend.hpp"

namespace cutictoc::detail {

class interval_ring {
 public:
  interval_ring() = default;
  interval_ring(const interval_ring&) = delete;
  interval_ring& operator=(const interval_ring&) = delete;
  virtual ~interval_ring() = default;

  /// Throws `usage_error` if `stream` is another device's.
  virtual void check_stream(stream_handle stream) const = 0;

  /// These three take effect in stream order, and do not wait.
  virtual void tic(stream_handle stream) = 0;
  virtual void toc(stream_handle stream) = 0;
  virtual void clear(stream_handle stream) = 0;

  /// Returns the intervals after the first `seen` that the ring still holds. Waits for `stream` if one is given.
  [[nodiscard]] virtual ring_contents read(std::uint64_t seen, std::optional<stream_handle> stream) const = 0;

  [[nodiscard]] virtual stream_clock_view view() const noexcept = 0;

  /// Bounds the error of a start against the host's clock, as of the ring's creation.
  [[nodiscard]] virtual double host_error_ns() const noexcept = 0;
};

/// Allocates a ring on `device`. It may be called during a graph capture.
std::unique_ptr<interval_ring> make_interval_ring(int device, std::size_t capacity);

}  // namespace cutictoc::detail
