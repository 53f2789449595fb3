// Decides whether a warp records. Every warp does, until a large launch proves to have short warps. From then on only
// the blocks whose hash lies under a threshold record, so those of a rarer draw are among those of a commoner one.
#pragma once

#include <cutictoc/detail/instructions.cuh>
#include <cutictoc/detail/unit.hpp>

#ifdef __CUDA_ARCH__

namespace cutictoc::detail {

/// Multiples of irrational numbers spread the winners evenly over every period of the grid.
__device__ __forceinline__ u32 block_hash() {
  return block_x() * 0x9E3779B9U + block_y() * 0xC13FA9A9U + low(grid_id()) * 0x6A09E667U;
}

/// The highest level at which a hash wins.
__device__ __forceinline__ u32 luck_of(u32 hash) { return __clz(static_cast<int>(hash | 1U << 24)); }

__device__ __forceinline__ bool is_large_grid() { return (gridDim.x * gridDim.y & unit_config.large_grid) != 0; }
__device__ __forceinline__ bool is_recording() { return (unit_config.recording & 255) != 0; }

__device__ __forceinline__ u32& draw_word(u32 grid) { return element(unit_config.draws, grid % draw_words); }

/// The launch's odds, as a threshold for the top byte of a block's hash. They are over 255 until this launch sets them.
/// Only a warp that `is_recording` may ask.
__device__ __forceinline__ u32 launch_odds() {
  const u32 grid = low(grid_id());
  return load(draw_word(grid)) - grid * 256;
}

/// All warps of a block nearly always agree.
__device__ __forceinline__ bool is_drawn(u32 odds) { return block_hash() >> 24 <= odds; }

/// A block wins at these odds with a chance of one in 2^level.
__device__ __forceinline__ u32 level_of(u32 odds) { return luck_of(min(odds, 255U) << 24); }

__device__ __forceinline__ bool has_rules() { return (unit_config.recording & 256) != 0; }

/// Whether the warp passes the user's rules of sampling, if the user `has_rules`.
CUTICTOC_DETAIL_LONG bool is_chosen_warp() { return is_chosen(unit_config, low(grid_id()), block_id(), warp_id()); }

/// Sets the launch's odds by how soon this warp came after the `latest` in its hardware slot. Returns the odds
/// that hold for this warp, which has won at `odds` already.
CUTICTOC_DETAIL_LONG u32 judge_launch(const arrival& latest, u32 block, u32 odds) {
  if (load(latest.grid) != low(grid_id())) return odds;
  const arrival before = load(latest);
  const auto threads = static_cast<float>(from_here_on(blockDim.x) * blockDim.y * blockDim.z);
  const u32 blocks = from_here_on(gridDim.x) * gridDim.y;
  if (!is_large_grid() || before.ran == 0 || before.block >= block ||
      static_cast<float>(blocks * gridDim.z) * threads < unit_config.wave_threads)
    return odds;
  const float cycles = before.cycles_until(read_clock());
  u32 next = 255;
  if (odds >= 255) {
    if (cycles >= short_cycles) return odds;
    next >>= min(31 - __clz(static_cast<int>(blocks)) - fewest_blocks_shift, highest_level);
  } else {
    // Blocks that are not drawn lie between the two.
    const float if_short = static_cast<float>(block - before.block) * threads * short_wave_cycles;
    if (cycles * unit_config.wave_threads <= if_short) return odds;
  }
  store(draw_word(low(grid_id())), low(grid_id()) * 256 + next);
  return min(odds, next);
}

}  // namespace cutictoc::detail

#endif
