// Times work in a CUDA stream with cudaEvents.
#pragma once

#include <cstdint>
#include <cutictoc/timer_types.hpp>
#include <memory>
#include <optional>
#include <string_view>

namespace cutictoc {

/// Belongs to the device that was current when it was made, and to one thread at a time. Started and stopped while its
/// stream is being captured, it takes one interval for each replay, and must then outlive the graph's launches.
class event_timer {
 public:
  explicit event_timer(stream_handle stream = nullptr);
  event_timer(event_timer&&) noexcept;
  event_timer& operator=(event_timer&&) noexcept;
  ~event_timer();

  /// For the starts and stops to come.
  void set_stream(stream_handle stream);
  [[nodiscard]] stream_handle stream() const;

  /// Neither waits. They must alternate, or throw `usage_error`.
  void start();
  void stop();

  /// Starts now and stops at the end of the caller's scope.
  [[nodiscard]] auto scope() {
    start();
    return detail::timer_scope([this] { stop(); });
  }

  /// Whether the reads below would return without waiting.
  [[nodiscard]] bool ready() const;

  /// The reads wait for every interval that was stopped. This one throws `usage_error` if there is none.
  [[nodiscard]] seconds last() const;
  [[nodiscard]] seconds total() const;
  [[nodiscard]] std::uint64_t count() const;
  /// The time added since the previous `take`; empty if no interval was, as when a frame skipped the stage.
  [[nodiscard]] std::optional<seconds> take();
  /// The latest 65,536 intervals, as a region of this name.
  [[nodiscard]] capture to_capture(std::string_view name) const;

  /// Forgets every interval, a running one included.
  void reset();

 private:
  struct state;
  [[nodiscard]] state& self() const;

  std::unique_ptr<state> state_;
};

}  // namespace cutictoc
