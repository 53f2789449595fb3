// Times the frames of a loop on the device, with no host synchronisation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cutictoc/timer_types.hpp>
#include <memory>
#include <string_view>
#include <vector>

namespace cutictoc {

/// A stream clock's ring as kernels see it. Pass it by value. Work that follows a `toc` in its stream sees that frame.
struct stream_clock_view {
  const double* seconds = nullptr;       ///< Frame `i` is at `i % capacity`.
  const std::uint64_t* count = nullptr;  ///< Frames ended so far.
  std::size_t capacity = 0;
};

struct frame {
  std::uint64_t iteration = 0;  ///< Counts from the clock's creation or reset, whatever was overwritten.
  seconds duration{};
};

struct frame_history {
  std::vector<frame> frames;  ///< Oldest first.
  std::uint64_t overwritten = 0;
};

/// The clock belongs to the device that was current when it was made. One thread at a time may use it. It must outlive
/// the launches of any graph that captured it.
class stream_clock {
 public:
  /// Keeps the latest `capacity` frames, in 16 bytes of device memory each.
  explicit stream_clock(std::size_t capacity, stream_handle stream = nullptr);
  stream_clock(stream_clock&&) noexcept;
  stream_clock& operator=(stream_clock&&) noexcept;
  /// Waits for the device.
  ~stream_clock();

  /// Frames must not overlap: the caller orders the new stream after the old one.
  void set_stream(stream_handle stream);
  [[nodiscard]] stream_handle stream() const;

  /// Each call puts a kernel of one thread in the stream, and does not wait. Both throw `usage_error` unless they
  /// alternate.
  void tic();
  void toc();

  /// Both wait for the stream, and leave the ring as it is.
  [[nodiscard]] frame_history fetch() const;
  [[nodiscard]] capture to_capture(std::string_view name = "frame") const;

  [[nodiscard]] stream_clock_view view() const;

  /// Empties the ring, in stream order, and forgets a `tic` that has no `toc`.
  void reset();

 private:
  struct state;
  [[nodiscard]] state& self() const;

  std::unique_ptr<state> state_;
};

}  // namespace cutictoc
