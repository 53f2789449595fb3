// One timer for the CPU, a CUDA device, or all of them.
#pragma once

#include <cutictoc/timer_types.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace cutictoc {

/// Stands for the CPU and every CUDA device, where a device is `cpu_device` or a CUDA ordinal.
inline constexpr int any_device = -2;

/// Enables or disables a device for every `device_timer` of the process. All devices are enabled at first. Any thread
/// may call these functions. Both throw `usage_error` if the device does not exist.
void enable_device(int device);
void disable_device(int device);
/// Returns false for a device that does not exist. For `any_device`, returns whether at least one device is enabled.
[[nodiscard]] bool device_enabled(int device);

/// Enables or disables a device until the end of the scope, and then restores the earlier setting.
class [[nodiscard]] device_scope {
 public:
  device_scope(int device, bool enabled);
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;
  ~device_scope();

 private:
  std::vector<std::pair<int, bool>> before_;
};

/// On a GPU the timer times the default stream, and so every stream that is not `cudaStreamNonBlocking`. A device that
/// is disabled at the start or at the stop reads zero. One thread at a time may use the timer.
class device_timer {
 public:
  explicit device_timer(int device = any_device);
  device_timer(device_timer&&) noexcept;
  device_timer& operator=(device_timer&&) noexcept;
  ~device_timer();

  [[nodiscard]] int device() const;

  /// Neither call waits. Both throw `usage_error` unless starts and stops alternate. Each start begins a fresh
  /// interval.
  void start();
  void stop();

  /// Returns whether the timer has been started since it was made or reset.
  [[nodiscard]] bool started() const;
  /// Returns whether the timer has been stopped since the last start.
  [[nodiscard]] bool stopped() const;
  /// Returns whether the timer has stopped and every device has reached the stop. Does not wait.
  [[nodiscard]] bool ready() const;

  /// Waits until every device has reached the stop or, while the timer runs, has done the work given to it so far.
  void synchronize() const;

  /// Returns the longest time among the timer's devices, or zero before the first start. Waits as `synchronize` does,
  /// and leaves a running timer running.
  [[nodiscard]] seconds elapsed() const;

  void reset();
  void reset(int device);

 private:
  struct state;
  [[nodiscard]] state& self() const;

  std::unique_ptr<state> state_;
};

}  // namespace cutictoc
