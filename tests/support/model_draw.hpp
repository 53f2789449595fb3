// Which warps of the model record. It follows draw.cuh, for grids of one dimension.
#pragma once

#include <algorithm>

#include "host/decode/raw.hpp"

namespace ring_model {

using namespace cutictoc::detail;

/// The highest level at which a hash wins.
inline u32 luck_of(u32 hash) { return 32 - bit_width(hash | 1U << 24); }

/// A warp, and what it reads of its place from the special registers.
struct identity {
  u32 grid = 1, block = 0, warp = 0, sm = 0;
  u32 seat = 0;  ///< Which of its SM's hardware slots it has.
  u32 grid_blocks = 1, block_threads = 32;

  [[nodiscard]] u32 block_hash() const { return block * 0x9E3779B9U + grid * 0x6A09E667U; }
  [[nodiscard]] warp_name name() const { return {grid, block, warp, luck_of(block_hash())}; }
};

inline bool is_large_grid(const config& buffer, const identity& who) {
  return (who.grid_blocks & buffer.large_grid) != 0;
}

/// A threshold for the top byte of a block's hash. It is over 255 until the launch sets it.
inline u32 launch_odds(const config& buffer, u32 grid) { return buffer.draws[grid % draw_words] - grid * 256; }
inline void set_odds(const config& buffer, u32 grid, u32 odds) { buffer.draws[grid % draw_words] = grid * 256 + odds; }

inline bool is_drawn(const identity& who, u32 odds) { return who.block_hash() >> 24 <= odds; }
inline u32 level_of(u32 odds) { return luck_of(std::min(odds, 255U) << 24); }

inline bool is_chosen_warp(const config& buffer, const identity& who) {
  return (buffer.recording & 256) == 0 || is_chosen(buffer, who.grid, who.block, who.warp);
}

/// Sets the launch's odds by how soon this warp came after the one `before` it in its hardware slot. Returns the odds
/// that hold for this warp.
inline u32 judge_launch(const config& buffer, const identity& who, u64 clock, const arrival& before, u32 odds) {
  const auto threads = static_cast<float>(who.block_threads);
  if (before.grid != who.grid || !is_large_grid(buffer, who) || before.ran == 0 || before.block >= who.block ||
      static_cast<float>(who.grid_blocks) * threads < buffer.wave_threads)
    return odds;
  const float cycles = before.cycles_until(clock);
  u32 next = 255;
  if (odds >= 255) {
    if (cycles >= short_cycles) return odds;
    next >>= std::min<u32>(bit_width(who.grid_blocks) - 1 - fewest_blocks_shift, highest_level);
  } else {
    const float if_short = static_cast<float>(who.block - before.block) * threads * short_wave_cycles;
    if (cycles * buffer.wave_threads <= if_short) return odds;
  }
  set_odds(buffer, who.grid, next);
  return std::min(odds, next);
}

}  // namespace ring_model
