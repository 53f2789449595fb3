// Copies from one device's buffer with no kernel, for a `ring_reader`.
#pragma once

#include <memory>

#include "host/cuda/site_cache.hpp"
#include "host/live/buffer_source.hpp"
#include "kernels/calibration.hpp"

namespace cutictoc::detail {

/// The device's timer, reckoned from the CPU's clock and the last time that the two met. Any thread may call it.
class timer_estimate {
 public:
  void set(const clock_meeting& meeting);
  [[nodiscard]] clock_meeting last() const;
  [[nodiscard]] u64 now() const;
  /// Allows for two quartz clocks drifting apart.
  [[nodiscard]] double error_ns() const;

 private:
  mutable std::mutex mutex_;
  clock_meeting last_;
};

/// A second context on a device, for copies alone. A thread that waits in `cudaMemcpy` or `cudaFree` holds up every
/// call in its own context, and copies that wait for a kernel hold up those of other streams. Returns null if the
/// driver refuses, as it does in exclusive-process mode.
std::shared_ptr<CUctx_st> make_side_context(int device);

class ring_source final : public buffer_source {
 public:
  /// `rings` is the buffer. `context` copies from it; if that is null, it lies in host memory. `resettable` is set if
  /// the program may reset that context while another thread reads.
  ring_source(const char* rings, CUcontext context, const context_watch* resettable, std::size_t staging_bytes,
              const timer_estimate& timer, site_cache& sites);

  char* staging() override { return staging_.get(); }
  void copy(void* to, u64 offset, u64 bytes) override;
  void wait() override;
  u64 now_timer() override { return timer_.now(); }
  bool read_site(u64 address, site& into) override { return sites_.read(address, into); }

 private:
  const char* rings_;
  CUcontext context_;
  const context_watch* resettable_;
  const timer_estimate& timer_;
  site_cache& sites_;
  std::shared_ptr<char> staging_;
  std::shared_ptr<CUstream_st> stream_;
};

}  // namespace cutictoc::detail
