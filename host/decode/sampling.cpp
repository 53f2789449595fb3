#include "host/decode/sampling.hpp"

#include <algorithm>

namespace cutictoc::detail {

constexpr u32 smallest_drawn_grid = 512;

std::vector<u32> block_bits(const sampling& rules) {
  std::vector<u32> bits;
  for (const u32 block : rules.blocks) {
    bits.resize(std::max<std::size_t>(bits.size(), block / 32 + 1));
    bits[block / 32] |= 1U << block % 32;
  }
  return bits;
}

void apply_sampling(const sampling& rules, const u32* blocks, u32 hardware_slots, config& settings) {
  if (rules.one_block_in == 0 && rules.blocks.empty()) {
    settings.large_grid = ~(smallest_drawn_grid - 1);
    // A little more than fit the device, since the first blocks to start need not be the lowest.
    settings.wave_threads = 1.25F * static_cast<float>(hardware_slots * 32);
  }
  if (rules.weight() == 1 && rules.blocks.empty() && rules.warps.empty()) return;
  settings.recording |= 1 << 8;
  settings.block_odds = ~0U / std::max(rules.one_block_in, 1U);
  settings.launch_odds = ~0U / rules.one_launch_in;
  settings.warp_mask = rules.warps.empty() ? ~0U : 0;
  for (const u32 warp : rules.warps) settings.warp_mask |= 1U << warp;
  if (rules.blocks.empty()) return;
  settings.last_block = *std::max_element(rules.blocks.begin(), rules.blocks.end());
  settings.blocks = blocks;
}

}  // namespace cutictoc::detail
