#include "host/timers/registry_entry.hpp"

namespace cutictoc::detail {
namespace {

/// Beyond this many tracks, a new thread or queue takes over an idle track, so that short-lived threads and queues do
/// not pile up.
constexpr std::size_t tracks_before_reuse = 64;
constexpr std::chrono::microseconds poll_interval(20);

}  // namespace

registry_entry::cpu_track& registry_entry::add_cpu_track() {
  const std::lock_guard lock(mutex_);
  cpu_track& added = *cpu_tracks_.emplace_back(std::make_unique<cpu_track>());
  added.thread = std::this_thread::get_id();
  added.next = newest_cpu_track_.load(std::memory_order_relaxed);
  added.index = static_cast<std::uint32_t>(cpu_tracks_.size() - 1);
  newest_cpu_track_.store(&added, std::memory_order_release);
  return added;
}

void registry_entry::stop_with_no_track(std::uint64_t epoch) const {
  // If the registry has ever been disabled, the matching start may have been skipped, which is no error.
  if (epoch == 0) throw_timer_misuse(name_, std::string(not_running) + " by this thread in this stream or place");
}

registry_entry::track* registry_entry::find(int device, void* queue) noexcept {
  const std::thread::id thread = std::this_thread::get_id();
  for (track& each : tracks_) {
    if (each.thread == thread && each.queue == queue && each.watch->device() == device) return &each;
  }
  return nullptr;
}

registry_entry::track& registry_entry::claim(int device, void* queue) {
  if (tracks_.size() >= tracks_before_reuse) {
    for (track& each : tracks_) {
      if (each.watch->device() != device || each.watch->running() || each.watch->in_graph()) continue;
      each.thread = std::this_thread::get_id();
      each.queue = queue;
      return each;
    }
  }
  auto watch = std::make_unique<stopwatch>(device, name_, log_, static_cast<std::uint32_t>(tracks_.size()));
  return tracks_.emplace_back(track{std::this_thread::get_id(), queue, 0, std::move(watch)});
}

void registry_entry::start(int device, void* queue, std::int64_t number, std::uint64_t epoch) {
  const std::lock_guard lock(mutex_);
  track* own = find(device, queue);
  if (own == nullptr) own = &claim(device, queue);
  if (std::exchange(own->epoch, epoch) != epoch) own->watch->cancel();
  own->watch->start(queue, number == unnumbered ? std::nullopt : std::optional(number));
}

void registry_entry::stop(int device, void* queue, std::uint64_t epoch) {
  const std::lock_guard lock(mutex_);
  track* own = find(device, queue);
  if (own == nullptr) {
    stop_with_no_track(epoch);
  } else if (std::exchange(own->epoch, epoch) != epoch) {
    own->watch->cancel();
  } else {
    own->watch->stop(queue, 0);
  }
}

bool registry_entry::ready() {
  const std::lock_guard lock(mutex_);
  return std::all_of(tracks_.begin(), tracks_.end(), [](track& each) { return each.watch->read(false); });
}

void registry_entry::reset() {
  const std::lock_guard lock(mutex_);
  for (track& each : tracks_) each.watch->drop_unread();
  log_.clear();
}

std::unique_lock<std::mutex> registry_entry::wait_and_lock() {
  std::unique_lock lock(mutex_);
  const std::uint64_t before = log_.invocations();
  // Polls, since waiting with the lock held would make other threads' starts wait for the device too.
  const auto finished = [before](track& each) { return each.watch->read_marks(false, before); };
  while (!std::all_of(tracks_.begin(), tracks_.end(), finished)) {
    lock.unlock();
    std::this_thread::sleep_for(poll_interval);
    lock.lock();
  }
  for (track& each : tracks_) each.watch->read_replays(true);
  return lock;
}

timer_series registry_entry::series() {
  return read([this](const interval_log& log) {
    return series_of(name_, log, tracks_.empty() ? cpu_device : tracks_.front().watch->device());
  });
}

}  // namespace cutictoc::detail
