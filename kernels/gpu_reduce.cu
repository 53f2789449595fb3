#include "host/stats/reduce.hpp"
#include "kernels/gpu_backend.cuh"
#include "kernels/gpu_decode.hpp"

namespace cutictoc::detail {

void reduce_on_gpu(scratch& memory, cudaStream_t stream, const columns& samples,
                   const std::vector<std::vector<key>>& groupings, capture_data& into) {
  gpu_backend backend(memory, stream);
  into.summary = reduce_summary(backend, samples, into.info);
  for (const std::vector<key>& keys : groupings)
    into.groupings[keys] = reduce_groups(backend, samples, into.info, keys);
}

}  // namespace cutictoc::detail
