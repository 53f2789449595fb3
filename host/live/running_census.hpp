// Gives each read of running rings its share of the totals, and of the losses.
#pragma once

#include "host/decode/census.hpp"
#include "host/decode/ring_layout.hpp"

namespace cutictoc::detail {

class running_census {
 public:
  explicit running_census(u64 buffer_bytes) : buffer_bytes_(buffer_bytes) {}

  /// A ring has lost records, and its reader had fallen behind by this many times its size.
  void note_overflow(u64 rings_behind);

  /// Sets the totals of `counted` to what is new in `totals`. Its `ran` has the passes that the read took, and gains
  /// those that no read will find. At most `waiting` of the passes in `totals` are still to be read from the rings.
  /// So a pass is never called lost too soon, and once nothing runs or waits the count is exact.
  void complete(const device_totals& totals, u64 waiting, census& counted);

 private:
  u64 buffer_bytes_;
  device_totals reported_;
  u64 accounted_ = 0;     // The passes that have been read, or called lost.
  u64 needed_bytes_ = 0;  // Zero until a ring has lost records.
};

}  // namespace cutictoc::detail
