// Where a reader gets the bytes of a device's buffer from.
#pragma once

#include "host/decode/raw.hpp"

namespace cutictoc::detail {

/// Needs no SM, and waits for no kernel.
class buffer_source {
 public:
  virtual ~buffer_source() = default;

  /// Memory that `copy` can write: at least `ring_reader::staging_bytes`.
  virtual char* staging() = 0;
  /// Begins to copy from `offset` past the first ring. Copies happen in order.
  virtual void copy(void* to, u64 offset, u64 bytes) = 0;
  virtual void wait() = 0;

  /// An estimate of the device's timer, and how far the real one may be ahead of it.
  virtual u64 now_timer() = 0;
  virtual u64 timer_doubt_ns() = 0;

  /// Whether there is a site at `address`.
  virtual bool read_site(u64 address, site& into) = 0;
};

}  // namespace cutictoc::detail
