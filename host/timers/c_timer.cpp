#include <cutictoc/timer.h>
#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cutictoc/errors.hpp>
#include <system_error>

#include "host/timers/stopwatch.hpp"

namespace detail = cutictoc::detail;

struct cutictoc_timer {
  explicit cutictoc_timer(const char* label)
      : name(*label == '\0' ? "default" : label),
        watch(detail::timer_gpu_count() > 0 ? detail::device_of(cutictoc::default_stream) : cutictoc::cpu_device, name,
              log) {}

  [[nodiscard]] bool on_cpu() const noexcept { return watch.device() == cutictoc::cpu_device; }

  void stop() { watch.stop(stream, detail::timer_now_ns()); }

  double last_ms() {
    watch.read(true);
    const std::optional<double> ns = log.last_ns();
    if (!ns) detail::throw_timer_misuse(name, detail::no_interval);
    return *ns / 1e6;
  }

  std::string name;
  detail::interval_log log{1};
  detail::stopwatch watch;
  cutictoc::stream_handle stream = nullptr;
};

namespace {

/// A fixed buffer, so that reporting a lack of memory allocates nothing.
thread_local std::array<char, 512> last_error{};

cutictoc_status fail(cutictoc_status status, const std::exception& error) noexcept {
  last_error[std::string_view(error.what()).copy(last_error.data(), last_error.size() - 1)] = '\0';
  return status;
}

template <class F>
cutictoc_status status_of(F f) noexcept {
  try {
    f();
    return CUTICTOC_OK;
  } catch (const cutictoc::usage_error& error) {
    return fail(CUTICTOC_ERROR_USAGE, error);
  } catch (const cutictoc::cuda_error& error) {
    return fail(CUTICTOC_ERROR_CUDA, error);
  } catch (const std::exception& error) {
    return fail(CUTICTOC_ERROR_SYSTEM, error);
  }
}

template <class T>
T* required(T* pointer, const char* what) {
  if (pointer == nullptr) throw cutictoc::usage_error(fmt::format("cutictoc: {} is null", what));
  return pointer;
}

cutictoc_timer& created(cutictoc_timer* timer) {
  if (timer == nullptr) throw cutictoc::usage_error("cutictoc: the timer was not created, or was destroyed");
  return *timer;
}

}  // namespace

const char* cutictoc_last_error() { return last_error.data(); }

cutictoc_status cutictoc_timer_create(cutictoc_timer** timer, const char* name) {
  return status_of([&] {
    required(name, "the timer's name");
    if (*required(timer, "the timer's address") != nullptr) {
      detail::throw_timer_misuse(name, "was created twice: its handle must be null");
    }
    *timer = new cutictoc_timer(name);
  });
}

cutictoc_status cutictoc_timer_start(cutictoc_timer* timer, CUstream_st* stream) {
  return status_of([&] {
    cutictoc_timer& self = created(timer);
    if (stream != nullptr && self.on_cpu()) detail::throw_timer_misuse(self.name, "got a stream, but there is no GPU");
    self.watch.start(stream);
    self.stream = stream;
  });
}

cutictoc_status cutictoc_timer_stop(cutictoc_timer* timer) {
  return status_of([&] { created(timer).stop(); });
}

cutictoc_status cutictoc_timer_duration_ms(cutictoc_timer* timer, double* milliseconds) {
  return status_of([&] { *required(milliseconds, "the result's address") = created(timer).last_ms(); });
}

cutictoc_status cutictoc_timer_stop_and_print(cutictoc_timer* timer, FILE* out) {
  return status_of([&] {
    required(out, "the file to print to");
    cutictoc_timer& self = created(timer);
    self.stop();
    const std::string line = fmt::format("{}: {:.6f} ms{}\n", self.name, self.last_ms(), self.on_cpu() ? " (CPU)" : "");
    if (std::fputs(line.c_str(), out) == EOF) {
      throw std::system_error(errno, std::generic_category(), "cutictoc: printing a timer failed");
    }
  });
}

cutictoc_status cutictoc_timer_destroy(cutictoc_timer** timer) {
  return status_of([&] { delete std::exchange(*required(timer, "the timer's address"), nullptr); });
}
