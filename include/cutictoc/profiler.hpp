// Collects what TIC and TOC record, on GPUs and on CPU threads.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cutictoc/capture.hpp>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

struct CUstream_st;
struct CUmod_st;
struct CUlib_st;

namespace cutictoc {
namespace detail {
struct python_access;
struct profiler_hooks;
}  // namespace detail

/// `cudaStream_t`, without CUDA's headers.
using stream_handle = CUstream_st*;

/// Which samples a full ring keeps. The totals cover every pass either way.
enum class keep : std::uint8_t { latest, first };

/// Where the rings are kept. Rings in pinned host memory outlive a crash, but each region then costs far more.
enum class ring_memory : std::uint8_t { device, host };

/// Drains the rings in the background, for runs of any length.
struct streaming_options {
  std::filesystem::path path;  ///< The capture file. Empty for statistics alone.
};

/// Saves a snapshot when a warp has been under one `TICTOC_KERNEL()` for longer than `limit`.
struct watchdog_options {
  std::chrono::nanoseconds limit{};
  std::filesystem::path path;
};

struct profiler_options {
  /// Memory for each device's rings and tables. By default at most 256 MiB, or what `regions_per_warp` needs, up to
  /// 4 GiB. If the tables and the smallest rings do not fit, they are allocated on top of this amount.
  std::optional<std::size_t> bytes;
  /// The most samples kept of one warp under one `TICTOC_KERNEL()`, or of one CPU thread between collects.
  std::optional<std::size_t> regions_per_warp;
  cutictoc::keep keep = keep::latest;
  clock_model clock = clock_model::measured;
  /// Further groupings that `collect` reduces on the GPU, so that `capture::statistics` has them at once.
  std::vector<std::vector<key>> groupings;
  /// The CUDA ordinals of the GPUs to record. If the list is empty, the profiler records the current device, and each
  /// other device from the first call that finds it in use.
  std::vector<int> devices;
  ring_memory memory = ring_memory::device;
  cutictoc::sampling sampling;
  std::optional<streaming_options> streaming;
  std::optional<watchdog_options> watchdog;
};

/// Instrumented kernels and CPU threads record while a profiler lives. Only one profiler can live at a time, and any
/// thread may call it.
class profiler {
 public:
  /// Throws `usage_error` for an option out of range, or if another profiler is alive. Throws `cuda_error` if the
  /// machine has a GPU that CUDA cannot use.
  explicit profiler(const profiler_options& options = {});
  /// For the project's own tests and benchmarks.
  profiler(const profiler_options& options, const detail::profiler_hooks& hooks);
  profiler(const profiler&) = delete;
  profiler& operator=(const profiler&) = delete;
  /// Waits for the devices, and ends a streamed file.
  ~profiler();

  /// Returns false if there is no GPU. Only CPU threads record then.
  [[nodiscard]] bool has_gpu() const noexcept;

  /// Labels what `f` launches in `stream` and times it with cudaEvents. Does not wait.
  /// Throws `cuda_error` if a launch fails.
  template <class F>
  void measure(std::string_view name, stream_handle stream, F&& f) {
    run(begin(name, stream, true), std::forward<F>(f));
  }

  /// `measure` in the default stream.
  template <class F>
  void measure(std::string_view name, F&& f) {
    measure(name, nullptr, std::forward<F>(f));
  }

  /// `measure` without the cudaEvents.
  template <class F>
  void label(std::string_view name, stream_handle stream, F&& f) {
    run(begin(name, stream, false), std::forward<F>(f));
  }

  /// `label` in the default stream.
  template <class F>
  void label(std::string_view name, F&& f) {
    label(name, nullptr, std::forward<F>(f));
  }

  /// Kernels that start after this point of `stream` record nothing, or record again. CPU threads switch at once.
  void pause(stream_handle stream = nullptr);
  void resume(stream_handle stream = nullptr);

  /// Names a `cutictoc::value` of `region`, or of every region if that is empty, in later captures.
  void name_value(std::string_view region, std::uint32_t value, std::string_view name);

  /// Lets code that was loaded at run time record on the current device: NVRTC's output, or a cubin compiled with
  /// `CUTICTOC_ATTACHABLE`. Throws `usage_error` if the code holds no probe.
  void attach(CUmod_st* module);
  void attach(CUlib_st* library);
  /// Call `detach` before attached code is unloaded. It waits for the device, and keeps the code's regions for the next
  /// `collect`.
  void detach(CUmod_st* module);
  void detach(CUlib_st* library);

  /// Waits for the devices, returns everything recorded, and empties the rings and the totals. Nothing is lost if the
  /// call throws. Throws `cuda_error` after a crash, unless the rings are in host memory, and `usage_error` while
  /// streaming.
  [[nodiscard]] capture collect();

  /// Returns what the rings hold now, and where each running warp is. The call waits for no kernel, needs no SM and
  /// empties nothing. `max_regions` makes it quicker, by keeping about that many regions of each device: the latest of
  /// each ring.
  [[nodiscard]] capture snapshot(std::optional<std::size_t> max_regions = std::nullopt);

  /// Returns the summary of a streamed run, as far as the rings have been drained. This call and the next two throw
  /// `usage_error` without the option `streaming`.
  [[nodiscard]] cutictoc::summary summary() const;
  /// Drains the rings now, without waiting for kernels. Throws any error that has occurred in the background: a
  /// `std::filesystem::filesystem_error` for the file, or a `cuda_error` for a device.
  void flush();
  /// Waits for the devices, drains the rings, ends the file, and throws as `flush` does. `summary` still works
  /// afterwards.
  void close();

 private:
  friend detail::python_access;
  struct state;

  std::uint32_t begin(std::string_view name, stream_handle stream, bool with_events);
  void end(std::uint32_t span);
  void abandon(std::uint32_t span) noexcept;
  void wait_for_devices() const;
  void close_without_waiting();

  template <class F>
  void run(std::uint32_t span, F&& f) {
    try {
      std::forward<F>(f)();
    } catch (...) {
      abandon(span);
      throw;
    }
    end(span);
  }

  std::unique_ptr<state> state_;
};

}  // namespace cutictoc
