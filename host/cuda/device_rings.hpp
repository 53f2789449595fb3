// The ring buffer of one device, as a collect takes it.
#pragma once

#include <atomic>

#include "host/cuda/resources.hpp"
#include "host/decode/census.hpp"
#include "kernels/ring_control.hpp"

namespace cutictoc::detail {

/// Its device must be current in every call.
class device_rings {
 public:
  /// While it lives no warp can claim a ring, so kernels that other threads launch count their regions as lost.
  class lock {
   public:
    /// Wait for the device first: it waits too, but kernels that have yet to run lose their regions.
    explicit lock(device_rings& rings);
    lock(const lock&) = delete;
    lock& operator=(const lock&) = delete;
    ~lock();

    [[nodiscard]] const census& counted() const { return counted_; }

    /// Copies what the rings hold to `raw.slots` and `raw.bare`, which kernels must be able to write, and waits.
    void copy_out(raw_rings& raw) const;

    /// Without this, the rings stay as they were. What they held is cleared, so that no reader takes it for new.
    void empty_on_release();

   private:
    /// Of all that the rings hold: to `raw`, or with null to nowhere.
    [[nodiscard]] array<ring_copy> list_copies(raw_rings* raw) const;

    device_rings& rings_;
    census counted_;
    bool empty_ = false;
  };

  /// `lasting` rings can be read from a second context.
  device_rings(int device, const ring_layout& layout, u32 warps_per_sm, const profiler_options& options, bool lasting,
               cudaStream_t stream);

  /// With recording off.
  [[nodiscard]] const config& settings() const { return config_; }
  /// From any thread. False while a `lock` still waits for kernels.
  [[nodiscard]] bool is_locked() const { return locked_; }

 private:
  const ring_layout layout_;
  cudaStream_t stream_;
  std::shared_ptr<char> buffer_;
  config config_;
  pinned_memory<u64> words_;
  pinned_memory<ring_copy> copies_;
  pinned_memory<shard> counters_ = allocate_pinned<shard>(shards);
  std::atomic<bool> locked_{false};
};

}  // namespace cutictoc::detail
