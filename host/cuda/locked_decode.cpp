#include "host/cuda/locked_decode.hpp"

#include <algorithm>

#include "host/cuda/download.hpp"
#include "kernels/gpu_decode.hpp"

namespace cutictoc::detail {

constexpr std::size_t scratch_bytes_a_slot = 320;

decoded locked_decoder::decode(const device_rings::lock& held, raw_rings& raw, site_directory& sites,
                               capture_data& data) {
  const std::size_t slots = held.plan().slots;
  const auto copy_to = [&](void* memory) {
    raw.slots = {static_cast<slot*>(memory), slots};
    held.copy_out(raw);
  };
  if (slots > observer_.most_slots_on_host) {
    try {
      const u64 begun = steady_ns();
      scratch memory(std::max(slots * scratch_bytes_a_slot, staging_bytes));
      copy_to(memory.allocate(slots * sizeof(slot)));
      columns rows;
      decoded found = decode_on_gpu(memory, stream_, raw, sites, rows);
      data.info.launches = found.launches;
      sites.names().describe(data.info);
      reduce_on_gpu(memory, stream_, rows, groupings_, data);
      if (observer_.reduced_on_gpu) observer_.reduced_on_gpu(static_cast<double>(steady_ns() - begun) * 1e-9);
      data.samples = download_samples(stream_, rows, {staging_.get(), staging_bytes});
      return found;
    } catch (const cuda_error& error) {
      if (error.code() != cudaErrorMemoryAllocation) throw;
      data = {};
    }
  }
  const auto larger = slots * sizeof(slot) > staging_bytes ? allocate_pinned<slot>(slots) : nullptr;
  copy_to(larger ? static_cast<void*>(larger.get()) : staging_.get());
  decoded found = decode_on_host(raw, sites, data);
  if (observer_.decoded_on_host) observer_.decoded_on_host(raw, sites);
  return found;
}

}  // namespace cutictoc::detail
