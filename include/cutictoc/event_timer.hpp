// Times work in a CUDA stream with cudaEvents.
#pragma once

#include <cstdint>
#include <cutictoc/timer_types.hpp>
#include <memory>
#include <optional>
#include <string_view>

namespace cutictoc {

/// The timer belongs to the device that was current when it was made. One thread at a time may use it. If it is started
/// and stopped while its stream is being captured, it takes one interval for each replay, and must outlive the graph's
/// launches.
class event_timer {
 public:
  explicit event_timer(stream_handle stream = nullptr);
  event_timer(event_timer&&) noexcept;
  event_timer& operator=(event_timer&&) noexcept;
  ~event_timer();

  /// Sets the stream of later starts and stops.
  void set_stream(stream_handle stream);
  [[nodiscard]] stream_handle stream() const;

  /// Neither call waits. Both throw `usage_error` unless starts and stops alternate.
  void start();
  void stop();

  /// Starts now and stops at the end of the caller's scope.
  [[nodiscard]] auto scope() {
    start();
    return detail::timer_scope([this] { stop(); });
  }

  /// Returns whether the reads below would return without waiting.
  [[nodiscard]] bool ready() const;

  /// The reads below wait for every interval that was stopped. `last` throws `usage_error` if there is no interval.
  [[nodiscard]] seconds last() const;
  [[nodiscard]] seconds total() const;
  [[nodiscard]] std::uint64_t count() const;
  /// Returns the time added since the previous `take`, or nothing if no interval was added, as when a frame skipped the
  /// stage.
  [[nodiscard]] std::optional<seconds> take();
  /// Returns the latest 65,536 intervals, as a region of this name.
  [[nodiscard]] capture to_capture(std::string_view name) const;

  /// Forgets every interval, a running one included.
  void reset();

 private:
  struct state;
  [[nodiscard]] state& self() const;

  std::unique_ptr<state> state_;
};

}  // namespace cutictoc
