// One timer for the CPU, a CUDA device, or all of them.
#pragma once

#include <cutictoc/timer_types.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace cutictoc {

/// Stands for the CPU and every CUDA device, where a device is `cpu_device` or a CUDA ordinal.
inline constexpr int any_device = -2;

/// For every `device_timer` of the process; any thread may call these. All devices are enabled at first.
/// A device that does not exist is a `usage_error`, except to `device_enabled`, where it is false.
void enable_device(int device);
void disable_device(int device);
/// For `any_device`, whether at least one is.
[[nodiscard]] bool device_enabled(int device);

/// Enables or disables a device until the end of the scope, then puts back what it found.
class [[nodiscard]] device_scope {
 public:
  device_scope(int device, bool enabled);
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;
  ~device_scope();

 private:
  std::vector<std::pair<int, bool>> before_;
};

/// On a GPU it times the default stream, and so every stream that is not `cudaStreamNonBlocking`. A device that is
/// disabled at the start or at the stop reads zero. For one thread at a time.
class device_timer {
 public:
  explicit device_timer(int device = any_device);
  device_timer(device_timer&&) noexcept;
  device_timer& operator=(device_timer&&) noexcept;
  ~device_timer();

  [[nodiscard]] int device() const;

  /// Neither waits. They must alternate, or throw `usage_error`. Each start begins a fresh interval.
  void start();
  void stop();

  /// Since it was made or reset.
  [[nodiscard]] bool started() const;
  /// Since the last start.
  [[nodiscard]] bool stopped() const;
  /// It has stopped, and every device has reached the stop. Does not wait.
  [[nodiscard]] bool ready() const;

  /// Waits until every device has reached the stop or, while the timer runs, has done the work given to it so far.
  void synchronize() const;

  /// The longest time of its devices; zero before the first start. Waits as `synchronize` does, and leaves a running
  /// timer running.
  [[nodiscard]] seconds elapsed() const;

  void reset();
  void reset(int device);

 private:
  struct state;
  [[nodiscard]] state& self() const;

  std::unique_ptr<state> state_;
};

}  // namespace cutictoc
