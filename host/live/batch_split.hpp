// Splits a batch by launch, since the decoder is up to twice as quick on what fits the cache.
#pragma once

#include "host/live/ring_batch.hpp"

namespace cutictoc::detail {

/// Moves the records of all but the last few launches out of `batch`, into batches of `least_slots` or more that have
/// nothing else. A batch that says where running warps are stays whole.
std::vector<ring_batch> split_off_launches(ring_batch& batch, std::size_t least_slots);

}  // namespace cutictoc::detail
