#include "host/timers/cuda_backend.hpp"

#include <algorithm>

#include "host/cuda/usable_gpus.hpp"
#include "host/timers/cuda_support.hpp"
#include "host/timers/interval_ring.hpp"

namespace cutictoc::detail {
namespace {

/// A timer keeps this many replays between two reads. Its count and total also cover the overwritten replays.
constexpr std::size_t kept_replays = 65536;

/// Returns false for "not ready", and clears that status so that the program does not find it as CUDA's last error.
/// Throws `cuda_error` for any other failure.
bool reached(cudaError_t status, std::string_view doing) {
  if (status != cudaErrorNotReady) {
    check(status, doing);
    return true;
  }
  if (cudaPeekAtLastError() == cudaErrorNotReady) cudaGetLastError();
  return false;
}

class event_backend final : public timer_backend {
 public:
  explicit event_backend(int device) : device_(device) {
    add_event();
    add_event();
  }

  void* mark(void* queue) override {
    if (free_.empty()) add_event();
    const auto guard = enter(queue);
    cudaEvent_t event = free_.back();
    record_timer_event(event, static_cast<cudaStream_t>(queue), device_);
    free_.pop_back();
    return event;
  }

  void release(void* event) noexcept override { free_.push_back(static_cast<cudaEvent_t>(event)); }

  std::optional<double> between(const timer_mark& from, const timer_mark& to, bool wait) override {
    auto* const first = static_cast<cudaEvent_t>(from.event);
    auto* const second = static_cast<cudaEvent_t>(to.event);
    const relaxed_capture_mode guard;
    float ms = 0;
    if (!reached(cudaEventElapsedTime(&ms, first, second), "reading a timer's events")) {
      if (!wait) return std::nullopt;
      check(cudaEventSynchronize(first), "waiting for a timer's start");
      check(cudaEventSynchronize(second), "waiting for a timer's stop");
      check(cudaEventElapsedTime(&ms, first, second), "reading a timer's events");
    }
    return static_cast<double>(ms) * 1e6;
  }

  bool capturing(void* queue) override {
    // The legacy default stream cannot be captured.
    return queue != nullptr && is_capturing(static_cast<cudaStream_t>(queue), "using a timer's stream");
  }

  void start_in_graph(void* queue) override {
    if (!ring_) {
      replayed_ = make_timer_event(device_, cudaEventDisableTiming);
      ring_ = make_interval_ring(device_, kept_replays);
    }
    ring_->check_stream(static_cast<cudaStream_t>(queue));
    ring_->tic(static_cast<cudaStream_t>(queue));
  }

  void stop_in_graph(void* queue) override {
    auto* const stream = static_cast<cudaStream_t>(queue);
    ring_->toc(stream);
    // The event becomes a node of the graph, so that a read can wait for a replay in any stream.
    CUTICTOC_CHECK(cudaEventRecordWithFlags(replayed_.get(), stream, cudaEventRecordExternal));
  }

  std::optional<ring_contents> replays(std::uint64_t seen, bool wait) override {
    const relaxed_capture_mode guard;
    const cudaError_t status = wait ? cudaEventSynchronize(replayed_.get()) : cudaEventQuery(replayed_.get());
    if (!reached(status, "waiting for a graph that holds a timer")) return std::nullopt;
    return ring_->read(seen, std::nullopt);
  }

 private:
  /// Makes the timer's device current if `queue` is a default stream. Any other stream knows its own device.
  [[nodiscard]] std::optional<on_device> enter(void* queue) const {
    if (queue != nullptr && queue != cudaStreamLegacy && queue != cudaStreamPerThread) return std::nullopt;
    return std::optional<on_device>(std::in_place, device_);
  }

  void add_event() {
    events_.push_back(make_timer_event(device_, cudaEventDefault));
    free_.reserve(events_.capacity());  // So that `release` never allocates.
    free_.push_back(events_.back().get());
  }

  int device_;
  std::vector<timer_resource<CUevent_st>> events_;
  std::vector<cudaEvent_t> free_;
  timer_resource<CUevent_st> replayed_;
  std::unique_ptr<interval_ring> ring_;
};

}  // namespace

int timer_gpu_count() {
  static const int count = [] {
    std::string why_none;
    return std::min(count_gpus(why_none), first_opencl_device);
  }();
  return count;
}

int current_cuda_device() {
  int device = 0;
  check(cudaGetDevice(&device), "finding a GPU for a timer");
  return device;
}

std::unique_ptr<timer_backend> make_event_backend(int device) { return std::make_unique<event_backend>(device); }

}  // namespace cutictoc::detail
