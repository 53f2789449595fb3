// Decodes the rings that a collect has locked: on the GPU, unless there is little to do or no memory to do it in.
#pragma once

#include "host/cuda/collect_observer.hpp"
#include "host/cuda/device_rings.hpp"

namespace cutictoc::detail {

class locked_decoder {
 public:
  locked_decoder(cudaStream_t stream, std::vector<std::vector<key>> groupings, collect_observer observer)
      : stream_(stream), groupings_(std::move(groupings)), observer_(std::move(observer)) {}

  /// Fills in `raw`. Sets the samples of `data`, its launches and names, and whatever the GPU has reduced.
  decoded decode(const device_rings::lock& held, raw_rings& raw, site_directory& sites, capture_data& data);

 private:
  static constexpr std::size_t staging_bytes = std::size_t{32} << 20;

  cudaStream_t stream_;
  std::vector<std::vector<key>> groupings_;
  collect_observer observer_;
  pinned_memory<char> staging_ = allocate_pinned<char>(staging_bytes);
};

}  // namespace cutictoc::detail
