// Brings samples from the device into ordinary host memory.
#pragma once

#include "host/arrays/backend.hpp"
#include "host/cuda/resources.hpp"
#include "host/model/sample_table.hpp"

namespace cutictoc::detail {

/// Touching fresh pages is what takes the time, so several threads do it, each through its own piece of `staging`,
/// which is pinned. Waits for `stream`, whose context must be current.
sample_table download_samples(cudaStream_t stream, const columns& rows, array<char> staging);

}  // namespace cutictoc::detail
