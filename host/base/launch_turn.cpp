#include "host/base/launch_turn.hpp"

#include <pthread.h>

#include <algorithm>

namespace cutictoc::detail {
namespace {

/// Zero once the thread has ended.
std::int64_t cpu_ns(clockid_t of_thread) {
  timespec used{};
  clock_gettime(of_thread, &used);
  return used.tv_sec * 1'000'000'000 + used.tv_nsec;
}

}  // namespace

launch_turn::clock::time_point launch_turn::free_from() const {
  clock::time_point latest{};
  for (const auto& [id, each] : open_) {
    if (each.thread != std::this_thread::get_id()) latest = std::max(latest, each.turn_ends);
  }
  return latest;
}

void launch_turn::take(std::uint32_t measure) {
  std::unique_lock lock(mutex_);
  while (clock::now() < free_from()) given_back_.wait_until(lock, free_from());
  open_measure own{std::this_thread::get_id(), {}, clock::now() + longest, {}, false};
  pthread_getcpuclockid(pthread_self(), &own.cpu_clock);
  for (auto& [id, each] : open_) {
    if (each.thread == own.thread) continue;
    each.overtaken = true;
    own.others.push_back({each.cpu_clock, cpu_ns(each.cpu_clock)});
  }
  open_.emplace(measure, std::move(own));
}

bool launch_turn::is_alone(std::uint32_t measure) {
  const std::lock_guard lock(mutex_);
  const open_measure& own = open_.at(measure);
  return !own.overtaken && std::all_of(own.others.begin(), own.others.end(),
                                       [](const thread_time& t) { return cpu_ns(t.clock) == t.ns; });
}

void launch_turn::give_back(std::uint32_t measure) {
  const std::lock_guard lock(mutex_);
  open_.erase(measure);
  given_back_.notify_one();
}

}  // namespace cutictoc::detail
