// Turns a batch of rings into samples, on the host.
#pragma once

#include "host/live/ring_batch.hpp"

namespace cutictoc::detail {

struct decoded_batch {
  capture_data data;  ///< Its launches count from zero.
  std::vector<launch_origin> origins;
  std::vector<warp_name> recounted;
  std::vector<u32> running_grids;
  bool shared_gap = false;
};

/// Any number of threads may decode at once, if `read_site` allows it. A `scratch` keeps its memory for the next
/// call, and so is used only for a batch about as small as a stream's parts.
decoded_batch decode_batch(ring_batch batch, catalog& names, const site_directory::reader& read_site,
                           host_backend* scratch = nullptr);

/// The same for a batch that no other continues. Its launches count from `first_launch`.
capture_data decode_alone(ring_batch batch, catalog& names, const site_directory::reader& read_site, u32 first_launch);

/// Decodes the parts of `split_batch` on the calling thread.
std::vector<decoded_batch> decode_in_parts(ring_batch batch, catalog& names, const site_directory::reader& read_site,
                                           host_backend& scratch, std::size_t most_slots);

/// Replaces each launch's id `i`, wherever it stands in `data`, with `ids[i]`.
void rename_launches(capture_data& data, const std::vector<u32>& ids);

}  // namespace cutictoc::detail
