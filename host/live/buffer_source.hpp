// Where a reader gets the bytes of a device's buffer from.
#pragma once

#include "host/decode/ring_layout.hpp"

namespace cutictoc::detail {

/// Needs no SM, and waits for no kernel.
class buffer_source {
 public:
  virtual ~buffer_source() = default;

  /// Memory that `copy` can write: at least `staging_bytes`.
  virtual char* staging() = 0;
  /// Begins to copy from `offset` in the buffer. Copies happen in order.
  virtual void copy(void* to, u64 offset, u64 bytes) = 0;
  virtual void wait() = 0;

  /// An estimate of the device's timer, which advances with the CPU's clock.
  virtual u64 now_timer() = 0;

  /// Whether there is a site at `address`.
  virtual bool read_site(u64 address, site& into) = 0;
};

u64 staging_bytes(const ring_layout& layout);

/// Bytes of the buffer, and where they are wanted.
struct buffer_piece {
  u64 offset;
  u64 bytes;
  void* to;
};

/// Copies the pieces with few transfers, in no set order, and waits.
void gather(const ring_layout& layout, buffer_source& source, std::vector<buffer_piece> pieces);

}  // namespace cutictoc::detail
