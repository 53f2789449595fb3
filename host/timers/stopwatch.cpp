#include "host/timers/stopwatch.hpp"

#include <cmath>
#include <cutictoc/errors.hpp>
#include <utility>

namespace cutictoc::detail {
namespace {

std::string about(std::string_view name, std::string_view problem) {
  return "cutictoc: timer \"" + std::string(name) + "\" " + std::string(problem);
}

}  // namespace

void throw_timer_misuse(std::string_view name, std::string_view problem) { throw usage_error(about(name, problem)); }

stopwatch::stopwatch(std::unique_ptr<timer_backend> backend, int device, std::string_view name, interval_log& log,
                     std::uint32_t track)
    : backend_(std::move(backend)), device_(device), name_(name), log_(log), track_(track) {}

stopwatch::~stopwatch() {
  cancel();
  while (!unread_.empty()) release_oldest();
}

void stopwatch::start(void* queue, std::optional<std::int64_t> number) {
  if (running_) throw_timer_misuse(name_, already_running);
  if (device_ != cpu_device) mark_start(queue);
  running_ = true;
  open_.queue = queue;
  open_.number = number;
  open_.from.host_ns = timer_now_ns();
}

void stopwatch::stop(void* queue, std::int64_t now_ns) {
  if (!running_) throw_timer_misuse(name_, not_running);
  if (device_ == cpu_device) {
    // The CPU bypasses the back end, whose calls would be a tenth of this path's cost.
    running_ = false;
    const std::uint64_t invocation = log_.next_invocation();
    return log_.add({open_.from.host_ns, static_cast<double>(now_ns - open_.from.host_ns), invocation,
                     open_.number.value_or(invocation), track_, cpu_device, false});
  }
  try {
    mark_stop(queue);
  } catch (...) {
    cancel();
    throw;
  }
  running_ = false;
  if (unread_.size() < unread_limit) return;

  std::exception_ptr first = std::exchange(deferred_, nullptr);
  try {
    read_marks(false, unread_[unread_.size() - unread_limit].invocation + 1);
  } catch (...) {
    if (!first) first = std::current_exception();
  }
  deferred_ = first;
}

void stopwatch::mark_start(void* queue) {
  open_in_graph_ = backend_->capturing(queue);
  if (open_in_graph_) {
    backend_->start_in_graph(queue);
    in_graph_ = true;
  } else {
    open_.from.event = backend_->mark(queue);
  }
}

void stopwatch::mark_stop(void* queue) {
  if (backend_->capturing(queue) != open_in_graph_) {
    throw_timer_misuse(name_, "has only one of its start and its stop inside a graph capture");
  }
  if (open_in_graph_) return backend_->stop_in_graph(queue);

  open_.to.event = backend_->mark(queue);
  open_.invocation = log_.next_invocation();
  unread_.push_back(open_);
}

void stopwatch::cancel() noexcept {
  if (running_ && !open_in_graph_) backend_->release(open_.from.event);
  running_ = false;
}

void stopwatch::drop_unread() {
  while (!unread_.empty()) release_oldest();
  deferred_ = nullptr;
  if (!in_graph_) return;
  if (const auto replayed = backend_->replays(std::numeric_limits<std::uint64_t>::max(), true)) {
    replays_seen_ = replayed->count;
    replays_total_ns_ = replayed->total_ns;
  }
}

void stopwatch::release_oldest() noexcept {
  backend_->release(unread_.front().from.event);
  backend_->release(unread_.front().to.event);
  unread_.pop_front();
}

bool stopwatch::log_span(const span& finished, bool wait) {
  const std::optional<double> ns = backend_->between(finished.from, finished.to, wait);
  if (!ns) return false;
  if (*ns < 0) {
    throw std::runtime_error(
        about(name_, "ended " + std::to_string(std::llround(-*ns)) + " ns before its start; that interval is dropped"));
  }
  // Events give only durations. The device began no sooner than the host asked, or than its previous interval ended.
  std::int64_t start_ns = finished.from.host_ns;
  if (finished.queue == previous_queue_) start_ns = std::max(start_ns, previous_end_ns_);
  previous_queue_ = finished.queue;
  previous_end_ns_ = start_ns + static_cast<std::int64_t>(std::ceil(*ns));
  log_.add({start_ns, *ns, finished.invocation, finished.number.value_or(finished.invocation), track_,
            static_cast<std::int8_t>(device_), true});
  return true;
}

bool stopwatch::read_marks(bool wait, std::uint64_t before) {
  if (deferred_) std::rethrow_exception(std::exchange(deferred_, nullptr));
  while (!unread_.empty() && unread_.front().invocation < before) {
    try {
      if (!log_span(unread_.front(), wait)) return false;
    } catch (...) {
      release_oldest();
      throw;
    }
    release_oldest();
  }
  return true;
}

bool stopwatch::read_replays(bool wait) {
  if (!in_graph_) return true;
  const std::optional<ring_contents> replayed = backend_->replays(replays_seen_, wait);
  if (!replayed) return false;

  auto overwritten_ns = static_cast<double>(replayed->total_ns - replays_total_ns_);
  for (const double kept : replayed->seconds) overwritten_ns -= std::round(kept * 1e9);
  log_.add_overwritten(replayed->count - replays_seen_ - replayed->seconds.size(), overwritten_ns);
  for (std::size_t i = 0; i < replayed->seconds.size(); ++i) {
    const std::uint64_t invocation = log_.next_invocation();
    log_.add({replayed->start_ns[i], std::round(replayed->seconds[i] * 1e9), invocation,
              static_cast<std::int64_t>(invocation), track_, static_cast<std::int8_t>(device_), false});
  }
  replays_seen_ = replayed->count;
  replays_total_ns_ = replayed->total_ns;
  return true;
}

double stopwatch::running_ns(void* queue) {
  if (open_in_graph_) throw_timer_misuse(name_, "cannot be read while it runs inside a graph capture");
  const timer_mark now{backend_->mark(queue), timer_now_ns()};
  const auto release = [this](void* event) { backend_->release(event); };
  const std::unique_ptr<void, decltype(release)> owner(now.event, release);
  return backend_->between(open_.from, now, true).value_or(0);
}

}  // namespace cutictoc::detail
