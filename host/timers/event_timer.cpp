#include <cutictoc/event_timer.hpp>

#include "host/profiler/versions.hpp"
#include "host/timers/stopwatch.hpp"
#include "host/timers/timer_capture.hpp"

namespace cutictoc {
namespace {
constexpr std::string_view timer_name = "event_timer";
constexpr std::size_t kept_intervals = 65536;
}  // namespace

struct event_timer::state {
  explicit state(stream_handle first_stream)
      : stream(first_stream), watch(detail::device_of(first_stream), timer_name, log) {}

  const detail::interval_log& read() {
    watch.read(true);
    return log;
  }

  stream_handle stream;
  detail::interval_log log{kept_intervals};
  detail::stopwatch watch;
  std::uint64_t taken_count = 0;
  double taken_ns = 0;
};

event_timer::event_timer(stream_handle stream) : state_(std::make_unique<state>(stream)) {
  detail::require_matching_headers();
}
event_timer::event_timer(event_timer&&) noexcept = default;
event_timer& event_timer::operator=(event_timer&&) noexcept = default;
event_timer::~event_timer() = default;

event_timer::state& event_timer::self() const { return detail::unless_moved_from(state_, timer_name); }

void event_timer::set_stream(stream_handle stream) { self().stream = stream; }
stream_handle event_timer::stream() const { return self().stream; }

void event_timer::start() { self().watch.start(stream()); }
void event_timer::stop() { self().watch.stop(stream(), 0); }

bool event_timer::ready() const { return self().watch.read(false); }

seconds event_timer::last() const {
  const std::optional<double> ns = self().read().last_ns();
  if (!ns) detail::throw_timer_misuse(timer_name, detail::no_interval);
  return detail::from_ns(*ns);
}

seconds event_timer::total() const { return detail::from_ns(self().read().total_ns()); }
std::uint64_t event_timer::count() const { return self().read().count(); }

std::optional<seconds> event_timer::take() {
  state& s = self();
  const detail::interval_log& log = s.read();
  if (std::exchange(s.taken_count, log.count()) == log.count()) return std::nullopt;
  return detail::from_ns(log.total_ns() - std::exchange(s.taken_ns, log.total_ns()));
}

capture event_timer::to_capture(std::string_view name) const {
  state& s = self();
  return detail::make_timer_capture({detail::series_of(name, s.read(), s.watch.device())});
}

void event_timer::reset() {
  state& s = self();
  s.watch.cancel();
  s.watch.drop_unread();
  s.log.clear();
  s.taken_count = 0;
  s.taken_ns = 0;
}

}  // namespace cutictoc
