#include <type_traits>

#include "host/decode/decode.hpp"
#include "kernels/gpu_backend.cuh"
#include "kernels/gpu_decode.hpp"

namespace cutictoc::detail {

decoded decode_on_gpu(scratch& memory, cudaStream_t stream, const raw_rings& raw, site_directory& sites,
                      columns& samples) {
  gpu_backend backend(memory, stream);
  samples = {};
  return decode(backend, raw, sites, [&](std::size_t n) {
    samples.size = n;
    for_each_column([&](const char*, auto member) {
      samples.*member = allocate<std::remove_reference_t<decltype(*(samples.*member))>>(backend, n).data;
    });
    return samples;
  });
}

}  // namespace cutictoc::detail
