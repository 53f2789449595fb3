#include <algorithm>
#include <limits>

#include "host/timers/cuda_support.hpp"
#include "host/timers/interval_ring.hpp"
#include "kernels/interval_kernels.hpp"

namespace cutictoc::detail {
namespace {

template <class T>
void copy_to_host(T* to, const T* from, std::size_t count, cudaStream_t stream) {
  if (count == 0) return;
  check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDeviceToHost, stream), "copying a timer's ring");
  check(cudaStreamSynchronize(stream), "waiting for a timer's ring");
}

class cuda_interval_ring final : public interval_ring {
 public:
  cuda_interval_ring(int device, std::size_t capacity) : device_(device), capacity_(capacity) {
    const on_device current(device_);
    const relaxed_capture_mode guard;
    char* memory = nullptr;
    const std::size_t bytes = sizeof(ring_header) + capacity * (sizeof(double) + sizeof(std::int64_t));
    check(cudaMalloc(reinterpret_cast<void**>(&memory), bytes),
          "allocating " + std::to_string(bytes) + " bytes for a timer's ring");
    memory_.reset(memory);
    cudaStream_t stream = nullptr;
    CUTICTOC_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    own_stream_.reset(stream);

    CUTICTOC_CHECK(cudaMemsetAsync(memory, 0, sizeof(ring_header), stream));
    align_with_host();
    CUTICTOC_CHECK(cudaMemsetAsync(memory, 0, bytes, stream));
    CUTICTOC_CHECK(cudaStreamSynchronize(stream));
  }

  void check_stream(stream_handle stream) const override {
    const on_device current(device_);
    record_timer_event(make_timer_event(device_, cudaEventDisableTiming).get(), stream, device_);
  }

  void tic(stream_handle stream) override {
    const on_device current(device_);
    begin_interval(stream, header());
  }

  void toc(stream_handle stream) override {
    const on_device current(device_);
    end_interval(stream, header(), capacity_);
  }

  void clear(stream_handle stream) override {
    const on_device current(device_);
    CUTICTOC_CHECK(cudaMemsetAsync(header(), 0, sizeof(ring_header), stream));
  }

  [[nodiscard]] ring_contents read(std::uint64_t seen, std::optional<stream_handle> after) const override {
    const on_device current(device_);
    const relaxed_capture_mode guard;
    cudaStream_t stream = after.value_or(own_stream_.get());
    if (is_capturing(stream, "using a timer's stream"))
      throw usage_error("cutictoc: a stream_clock cannot be read while its stream is captured");

    ring_totals totals{};
    copy_to_host(&totals, &header()->totals, 1, stream);
    const std::uint64_t first = std::clamp(seen, oldest_kept(totals.count), totals.count);
    ring_contents contents{totals.count, totals.total_ns,
                           copy_entries(starts_of(header(), capacity_), first, totals.count, stream),
                           copy_entries(seconds_of(header()), first, totals.count, stream)};
    for (std::int64_t& start_ns : contents.start_ns) start_ns += to_host_ns_;

    // Replays in another stream may have overwritten the oldest entries during the copy, or be about to.
    copy_to_host(&totals, &header()->totals, 1, stream);
    if (totals.count != contents.count) {
      const auto stale =
          static_cast<std::ptrdiff_t>(std::clamp(oldest_kept(totals.count + 1), first, contents.count) - first);
      contents.start_ns.erase(contents.start_ns.begin(), contents.start_ns.begin() + stale);
      contents.seconds.erase(contents.seconds.begin(), contents.seconds.begin() + stale);
    }
    return contents;
  }

  [[nodiscard]] stream_clock_view view() const noexcept override {
    return {seconds_of(header()), &header()->totals.count, capacity_};
  }

  [[nodiscard]] double host_error_ns() const noexcept override { return host_error_ns_; }

 private:
  [[nodiscard]] ring_header* header() const noexcept { return reinterpret_cast<ring_header*>(memory_.get()); }

  [[nodiscard]] std::uint64_t oldest_kept(std::uint64_t count) const noexcept {
    return count > capacity_ ? count - capacity_ : 0;
  }

  template <class T>
  std::vector<T> copy_entries(const T* ring, std::uint64_t first, std::uint64_t end, cudaStream_t stream) const {
    std::vector<T> entries(end - first);
    const std::size_t slot = first % capacity_;
    const std::size_t before_wrap = std::min(entries.size(), capacity_ - slot);
    copy_to_host(entries.data(), ring + slot, before_wrap, stream);
    copy_to_host(entries.data() + before_wrap, ring, entries.size() - before_wrap, stream);
    return entries;
  }

  /// Measures the offset of the device's clock from the host's, by the quickest of a few round trips. This also loads
  /// both kernels, which would otherwise happen inside the first interval.
  void align_with_host() {
    constexpr int attempts = 4;
    cudaStream_t stream = own_stream_.get();
    for (int i = 0; i < attempts; ++i) {
      const std::int64_t before_ns = timer_now_ns();
      begin_interval(stream, header());
      CUTICTOC_CHECK(cudaStreamSynchronize(stream));
      const std::int64_t half_ns = (timer_now_ns() - before_ns) / 2;
      std::int64_t device_ns = 0;
      copy_to_host(&device_ns, &header()->open_ns, 1, stream);
      if (static_cast<double>(half_ns) >= host_error_ns_) continue;
      host_error_ns_ = static_cast<double>(half_ns);
      to_host_ns_ = before_ns + half_ns - device_ns;
    }
    end_interval(stream, header(), capacity_);
  }

  int device_;
  std::size_t capacity_;
  timer_resource<char> memory_;
  timer_resource<CUstream_st> own_stream_;
  std::int64_t to_host_ns_ = 0;
  double host_error_ns_ = std::numeric_limits<double>::infinity();
};

}  // namespace

std::unique_ptr<interval_ring> make_interval_ring(int device, std::size_t capacity) {
  return std::make_unique<cuda_interval_ring>(device, capacity);
}

}  // namespace cutictoc::detail
