#include "host/decode/ring_layout.hpp"

#include <algorithm>
#include <cutictoc/errors.hpp>
#include <string>

namespace cutictoc::detail {
namespace {

constexpr u32 smallest_ring_shift = 10;
constexpr u64 most_automatic_bytes = u64{4} << 30;
constexpr u64 bare_share = 5;  // Bare records get at most a fifth.

ring_layout fill(u64 bytes, u32 ring_shift) {
  ring_layout layout{ring_shift, 0, 1};
  while (2 * layout.bare_bytes() <= bytes / bare_share) ++layout.bare_shift;
  if (bytes > layout.bytes()) {
    layout.ring_count = static_cast<u32>((bytes - layout.bytes()) / (layout.ring_bytes() + sizeof(ring_state)));
  }
  return layout;
}

}  // namespace

u64 ring_layout::bytes() const {
  return ring_bytes() + ring_count * (ring_bytes() + sizeof(ring_state)) + bare_bytes() + shards * sizeof(shard);
}

config ring_layout::place(char* buffer, u32 warps_per_sm, keep policy) const {
  config placed{};
  placed.ring_bytes = static_cast<u32>(ring_bytes());
  placed.byte_mask = placed.trailer_mask = placed.ring_bytes - 1;
  placed.keep_first = policy == keep::first ? 1 : 0;
  placed.last_byte = policy == keep::first ? placed.ring_bytes - trailer_slots * slot_bytes : ~0U;
  placed.ring_shift = ring_shift;
  placed.ring_count = ring_count;
  placed.ring_reciprocal = ~0U / ring_count;
  placed.warps_per_sm = warps_per_sm;
  placed.huge_grid = policy == keep::first ? ~0U : ring_count;  // A slot's ring would fill while others stay empty.
  placed.bare_shift = bare_shift;
  placed.rings = buffer + (0 - reinterpret_cast<u64>(buffer)) % ring_bytes();
  placed.bare = reinterpret_cast<bare_record*>(placed.rings + bare_offset());
  placed.counters = reinterpret_cast<shard*>(placed.rings + shard_offset());
  placed.states = reinterpret_cast<ring_state*>(placed.rings + state_offset());
  return placed;
}

u32 ring_shift_for(u64 regions) {
  const u64 slots = 2 * regions + 1 + trailer_slots;
  return std::max<u32>(smallest_ring_shift, bit_width(slots * slot_bytes - 1));
}

u64 bytes_for(const ring_layout& wanted) {
  const u64 rings = ring_layout{wanted.ring_shift, wanted.ring_count, 1}.bytes();
  return std::max({fewest_bytes, wanted.bare_bytes() * bare_share, rings * bare_share / (bare_share - 1) + bare_share});
}

ring_layout plan_layout(const profiler_options& options, u32 warp_slots) {
  check_options(options);
  if (!options.regions_per_warp) {
    const u64 bytes = options.bytes.value_or(default_bytes);
    u32 shift = smallest_ring_shift;
    while (fill(bytes, shift + 1).ring_count >= warp_slots) ++shift;
    return fill(bytes, shift);
  }
  const u32 shift = ring_shift_for(*options.regions_per_warp);
  const u64 for_all = bytes_for({shift, warp_slots + warp_slots / 4, 1});
  const u64 bytes = options.bytes.value_or(std::clamp(for_all, default_bytes, most_automatic_bytes));
  const ring_layout layout = fill(bytes, shift);
  if (layout.ring_count == 0) {
    throw usage_error("cutictoc: bytes is " + std::to_string(bytes) +
                      ", too few for one ring of regions_per_warp = " + std::to_string(*options.regions_per_warp) +
                      "; that takes " + std::to_string(bytes_for({shift, 1, 1})));
  }
  return layout;
}

}  // namespace cutictoc::detail
