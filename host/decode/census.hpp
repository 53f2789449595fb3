// What the buffer's tables say was recorded, and so what a part of a capture has lost and must remark on.
#pragma once

#include <optional>

#include "host/decode/totals.hpp"

namespace cutictoc::detail {

/// What a read found beside the records.
struct census {
  device_totals totals;     ///< What has been added since the last read.
  std::vector<u64> frames;  ///< The words of `config::frames` that are set.
  u64 ran = 0;              ///< The passes that this read accounts for, whether or not it has their records.
  u64 needed_bytes = 0;     ///< Set if a ring was too small: a size of the buffer that would have kept everything.
  std::optional<u64> longest_pass;  ///< In cycles. Set if the totals have every pass that the rings have.
  u32 abandoned = 0;                ///< Warps that are gone, and never reached the end of their cursor's scope.
  bool exact = true;                ///< False if `ran` is only a lower bound.
  bool damaged = false;             ///< A table holds what no probe can have written.
};

/// Completes a decoded part with its totals, its notes, and `device` with the clock and the losses.
void account_for(const census& counted, const raw_facts& facts, const decoded& found, site_directory& sites,
                 device_info device, capture_data& part);

}  // namespace cutictoc::detail
