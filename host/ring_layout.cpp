#include "host/ring_layout.hpp"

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

std::vector<u32> block_bits(const sampling& rules) {
  std::vector<u32> bits;
  for (const u32 block : rules.blocks) {
    bits.resize(std::max<std::size_t>(bits.size(), block / 32 + 1));
    bits[block / 32] |= 1U << block % 32;
  }
  return bits;
}

void apply_sampling(const sampling& rules, const u32* blocks, config& settings) {
  if (rules.weight() == 1 && rules.blocks.empty() && rules.warps.empty()) return;
  settings.recording |= 1 << 8;
  settings.block_odds = ~0U / rules.one_block_in;
  settings.launch_odds = ~0U / rules.one_launch_in;
  settings.warp_mask = rules.warps.empty() ? ~0U : 0;
  for (const u32 warp : rules.warps) settings.warp_mask |= 1U << warp;
  if (rules.blocks.empty()) return;
  settings.last_block = *std::max_element(rules.blocks.begin(), rules.blocks.end());
  settings.blocks = blocks;
}

void check_options(const profiler_options& options) {
  const auto check = [](const char* name, std::optional<std::size_t> given, u64 least, u64 most) {
    if (!given || (*given >= least && *given <= most)) return;
    throw usage_error("cutictoc: " + std::string(name) + " is " + std::to_string(*given) + ", but must be from " +
                      std::to_string(least) + " to " + std::to_string(most));
  };
  check("bytes", options.bytes, fewest_bytes, most_bytes);
  check("regions_per_warp", options.regions_per_warp, 1, most_regions_per_warp);
  check("sampling.one_block_in", options.sampling.one_block_in, 1, 1 << 20);
  check("sampling.one_launch_in", options.sampling.one_launch_in, 1, 1 << 20);
  for (const u32 block : options.sampling.blocks) check("one of sampling.blocks", block, 0, (1 << 24) - 1);
  for (const u32 warp : options.sampling.warps) check("one of sampling.warps", warp, 0, 31);
  if (options.streaming && options.keep == keep::first) {
    throw usage_error("cutictoc: streaming needs keep::latest, since it never empties the rings");
  }
  if (options.watchdog && (options.watchdog->limit.count() <= 0 || options.watchdog->path.empty())) {
    throw usage_error("cutictoc: a watchdog needs a limit above zero, and a path");
  }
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
