// The decoder and the reduction, compiled for the GPU.
#pragma once

#include "host/decode/decoded.hpp"
#include "kernels/scratch.hpp"

namespace cutictoc::detail {

/// `raw` lies in device memory. Sets `samples` to arrays of `memory`.
decoded decode_on_gpu(scratch& memory, cudaStream_t stream, const raw_rings& raw, site_directory& sites,
                      columns& samples);

/// Sets the summary of `into`, and each of `groupings`, from `samples` in device memory.
void reduce_on_gpu(scratch& memory, cudaStream_t stream, const columns& samples,
                   const std::vector<std::vector<key>>& groupings, capture_data& into);

}  // namespace cutictoc::detail
