// The ring buffer of one device, as a collect takes it.
#pragma once

#include "host/cuda/resources.hpp"
#include "host/live/idle_rings.hpp"
#include "kernels/calibration.hpp"
#include "kernels/ring_control.hpp"

namespace cutictoc::detail {

/// Its device must be current in every call.
class device_rings {
 public:
  /// While it lives no warp writes to a ring, so kernels that other threads launch add only to the totals.
  class lock {
   public:
    /// If the rings are `in_use` by the program, this waits for the device. Wait before it too, since kernels that have
    /// yet to run lose their samples.
    lock(device_rings& rings, bool in_use);
    lock(const lock&) = delete;
    lock& operator=(const lock&) = delete;
    ~lock();

    /// Sets the `plan`.
    void read_tables(buffer_source& source);
    [[nodiscard]] const idle_rings& plan() const { return plan_; }

    /// Copies what the rings hold to `raw.slots`, which kernels must be able to write, and waits.
    void copy_out(raw_rings& raw) const;

    /// Without this, the rings stay as they were. What they held is cleared, so that no reader takes it for new.
    void empty_on_release();

   private:
    device_rings& rings_;
    idle_rings plan_;
  };

  /// `lasting` rings can be read from a second context.
  device_rings(int device, const ring_layout& layout, const device_constants& constants,
               const profiler_options& options, bool lasting, cudaStream_t stream);

  /// With recording off.
  [[nodiscard]] const config& settings() const { return config_; }
  [[nodiscard]] const char* buffer() const { return buffer_.get(); }

 private:
  /// A copy that kernels can read, until the next call.
  template <class T>
  array<const T> stage(const std::vector<T>& list);

  const ring_layout layout_;
  const keep policy_;
  cudaStream_t stream_;
  std::shared_ptr<char> buffer_;
  config config_;
  pinned_memory<char> staged_;
  std::size_t staged_bytes_ = 0;
};

}  // namespace cutictoc::detail
