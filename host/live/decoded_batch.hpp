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
  u64 undrawn = 0;  ///< As in `decoded`.
};

/// Any number of threads may decode at once, if `read_site` allows it.
decoded_batch decode_batch(ring_batch batch, catalog& names, const site_directory::reader& read_site);

/// The same for a batch that no other continues. Its launches count from `first_launch`.
capture_data decode_alone(ring_batch batch, catalog& names, const site_directory::reader& read_site, u32 first_launch);

/// A stream decodes about this many slots at once, and no fewer.
inline constexpr std::size_t least_part_slots = 50'000;
/// Decoding takes 16 times the slots' size. Only up to this many is that memory kept for the next time.
inline constexpr std::size_t usual_slots = 1 << 20;

/// `decode_batch` for a stream, a few launches at a time. The last part has the measures, the totals and the losses.
std::vector<decoded_batch> decode_in_parts(ring_batch batch, catalog& names, const site_directory::reader& read_site,
                                           host_backend& scratch, std::size_t least_slots = least_part_slots);

/// Replaces each launch's id `i`, wherever it stands in `data`, with `ids[i]`.
void rename_launches(capture_data& data, const std::vector<u32>& ids);

}  // namespace cutictoc::detail
