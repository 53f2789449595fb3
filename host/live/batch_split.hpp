// Cuts a batch into parts that decode on their own. So several threads can share it, in memory that does not grow with
// the batch, and each works on what fits its cache.
#pragma once

#include <functional>

#include "host/live/ring_batch.hpp"

namespace cutictoc::detail {

/// A stream decodes up to about this many slots at once.
inline constexpr std::size_t part_slots = 1 << 16;

/// Calls `take` with each part, in the order in which they must be joined. A part has about `most_slots` at most,
/// unless one ring has more of one launch, or the kernel has no cursor. A launch that is too large for one part is cut
/// between its SMs. The last part has the measures, the totals, the running warps and the passes that were overwritten.
void split_batch(ring_batch batch, std::size_t most_slots, const std::function<void(ring_batch)>& take);

}  // namespace cutictoc::detail
