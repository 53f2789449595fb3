#include <cmath>
#include <cutictoc/errors.hpp>
#include <cutictoc/stream_clock.hpp>

#include "host/profiler/versions.hpp"
#include "host/timers/interval_ring.hpp"
#include "host/timers/stopwatch.hpp"
#include "host/timers/timer_capture.hpp"

namespace cutictoc {
namespace {
constexpr std::string_view timer_name = "stream_clock";
constexpr std::size_t largest_ring = std::size_t{1} << 30;
}  // namespace

struct stream_clock::state {
  int device = 0;
  std::unique_ptr<detail::interval_ring> ring;
  stream_handle stream = nullptr;
  bool running = false;
};

stream_clock::stream_clock(std::size_t capacity, stream_handle stream) : state_(std::make_unique<state>()) {
  detail::require_matching_headers();
  if (capacity == 0 || capacity > largest_ring) {
    throw usage_error("cutictoc: a stream_clock's ring cannot have size " + std::to_string(capacity) +
                      ": give it 1 to " + std::to_string(largest_ring) + " entries");
  }
  state_->device = detail::device_of(stream);
  state_->ring = detail::make_interval_ring(state_->device, capacity);
  set_stream(stream);
}

stream_clock::stream_clock(stream_clock&&) noexcept = default;
stream_clock& stream_clock::operator=(stream_clock&&) noexcept = default;
stream_clock::~stream_clock() = default;

stream_clock::state& stream_clock::self() const { return detail::unless_moved_from(state_, timer_name); }

void stream_clock::set_stream(stream_handle stream) {
  self().ring->check_stream(stream);
  self().stream = stream;
}

stream_handle stream_clock::stream() const { return self().stream; }

void stream_clock::tic() {
  state& s = self();
  if (s.running) detail::throw_timer_misuse(timer_name, "got a second tic before its toc");
  s.ring->tic(s.stream);
  s.running = true;
}

void stream_clock::toc() {
  state& s = self();
  if (!std::exchange(s.running, false)) detail::throw_timer_misuse(timer_name, "got a toc without a tic");
  s.ring->toc(s.stream);
}

frame_history stream_clock::fetch() const {
  const detail::ring_contents ring = self().ring->read(0, self().stream);
  frame_history history;
  history.overwritten = ring.count - ring.seconds.size();
  history.frames.reserve(ring.seconds.size());
  for (const double kept : ring.seconds) {
    history.frames.push_back({history.overwritten + history.frames.size(), seconds(kept)});
  }
  return history;
}

capture stream_clock::to_capture(std::string_view name) const {
  const state& s = self();
  const detail::ring_contents ring = s.ring->read(0, s.stream);
  std::vector<detail::timer_series> all(1);
  detail::timer_series& series = all.front();
  series.name = name;
  series.device = s.device;
  series.overwritten = ring.count - ring.seconds.size();
  series.host_error_ns = s.ring->host_error_ns();
  series.intervals.reserve(ring.seconds.size());
  for (std::size_t i = 0; i < ring.seconds.size(); ++i) {
    const std::uint64_t iteration = series.overwritten + i;
    series.intervals.push_back({ring.start_ns[i], std::round(ring.seconds[i] * 1e9), iteration,
                                static_cast<std::int64_t>(iteration), 0, static_cast<std::int8_t>(s.device), false});
  }
  return detail::make_timer_capture(all);
}

stream_clock_view stream_clock::view() const { return self().ring->view(); }

void stream_clock::reset() {
  state& s = self();
  s.ring->clear(s.stream);
  s.running = false;
}

}  // namespace cutictoc
