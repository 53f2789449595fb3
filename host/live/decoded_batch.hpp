// Turns a batch of rings into samples, on the host.
#pragma once

#include "host/live/ring_batch.hpp"

namespace cutictoc::detail {

struct decoded_batch {
  capture_data data;  ///< Its launches count from zero.
  std::vector<launch_origin> origins;
  std::vector<warp_name> recounted;
  std::vector<u32> running_grids;
  bool bare_gap = false;
};

/// Any number of threads may decode at once, if `read_site` allows it. One that does so again and again gives its
/// own `scratch`.
decoded_batch decode_batch(ring_batch batch, catalog& names, const site_directory::reader& read_site,
                           host_backend* scratch = nullptr);

/// Replaces each launch's id `i`, wherever it stands in `data`, with `ids[i]`.
void rename_launches(capture_data& data, const std::vector<u32>& ids);

}  // namespace cutictoc::detail
