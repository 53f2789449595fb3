// The timer behind one name of a `named_timers` registry.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <thread>

#include "host/timers/stopwatch.hpp"
#include "host/timers/timer_capture.hpp"

namespace cutictoc::detail {

/// Any thread may call the members. `epoch` counts the times that the registry was disabled or enabled; an interval
/// whose start and stop differ in epoch is dropped.
class registry_entry {
 public:
  static constexpr std::int64_t unnumbered = -1;

  registry_entry(std::string_view name, std::size_t capacity, std::uint64_t warmups)
      : name_(name), log_(capacity, warmups) {}

  [[nodiscard]] const std::string& name() const noexcept { return name_; }

  void start(int device, void* queue, std::int64_t number, std::uint64_t epoch);
  void stop(int device, void* queue, std::uint64_t epoch);

  /// `start` and `stop` for the CPU, where their cost matters most. Both are inline, and a start takes no lock.
  void start_on_cpu(std::int64_t number, std::uint64_t epoch) {
    cpu_track* own = find_cpu_track();
    if (own == nullptr) own = &add_cpu_track();
    if (own->running && own->epoch == epoch) throw_timer_misuse(name_, already_running);
    own->epoch = epoch;
    own->running = true;
    own->number = number;
    own->start_ns = timer_now_ns();
  }

  void stop_on_cpu(std::int64_t now_ns, std::uint64_t epoch) {
    cpu_track* own = find_cpu_track();
    if (own == nullptr) return stop_with_no_track(epoch);
    const bool was_running = std::exchange(own->running, false);
    if (std::exchange(own->epoch, epoch) != epoch) return;
    if (!was_running) throw_timer_misuse(name_, not_running);
    const std::lock_guard lock(mutex_);
    const std::uint64_t invocation = log_.next_invocation();
    log_.add({own->start_ns, static_cast<double>(now_ns - own->start_ns), invocation,
              own->number == unnumbered ? static_cast<std::int64_t>(invocation) : own->number, own->index, cpu_device,
              false});
  }

  bool ready();
  void reset();

  /// Waits for the intervals stopped so far, then returns `f(log)`.
  template <class F>
  auto read(F f) {
    const std::unique_lock lock = wait_and_lock();
    return f(std::as_const(log_));
  }

  timer_series series();

 private:
  /// The intervals of one thread in one queue.
  struct track {
    std::thread::id thread;
    void* queue = nullptr;
    std::uint64_t epoch = 0;  ///< The epoch of the track's latest start.
    std::unique_ptr<stopwatch> watch;
  };

  /// One thread's running interval on the CPU. Other threads read only the first three fields, which never change.
  struct alignas(64) cpu_track {
    std::thread::id thread;
    cpu_track* next = nullptr;
    std::uint32_t index = 0;
    bool running = false;
    std::uint64_t epoch = 0;
    std::int64_t number = unnumbered;
    std::int64_t start_ns = 0;
  };

  cpu_track* find_cpu_track() noexcept {
    const std::thread::id thread = std::this_thread::get_id();
    cpu_track* each = newest_cpu_track_.load(std::memory_order_acquire);
    while (each != nullptr && each->thread != thread) each = each->next;
    return each;
  }

  cpu_track& add_cpu_track();
  void stop_with_no_track(std::uint64_t epoch) const;
  track* find(int device, void* queue) noexcept;
  track& claim(int device, void* queue);
  std::unique_lock<std::mutex> wait_and_lock();

  const std::string name_;
  std::mutex mutex_;
  interval_log log_;
  std::vector<track> tracks_;
  std::vector<std::unique_ptr<cpu_track>> cpu_tracks_;
  std::atomic<cpu_track*> newest_cpu_track_{nullptr};
};

}  // namespace cutictoc::detail
