// What the GPU writer puts in device memory and the decoder reads, and the settings that the host gives the writer.
#pragma once

#include <cutictoc/detail/site.hpp>

namespace cutictoc::detail {

/// The unit of a ring. One warp's visit to a ring is these slots, in order:
///
///     claim     clock (64 bits), timer (64)                   unless the warp is resident
///     value     value, its entry's start, value_tag twice     before each entry that has a value
///     entry     start (low 32), timer >> 5, end (low 32), tag one for each region
///     opening   an entry that ends where it starts            at each TIC, with CUTICTOC_OPEN_REGIONS
///     counts    four counters; then their sites' keys         with a tally, for each group that is not all zero
///     reminder  the claim again, or only the lifetime         with a tally
///     tally     regions, a bit for each group, open tokens, what the reminder is
///                                                             only after `tally_from` slots or more
///     identity  grid, block, site >> 8 (48), tally? (1), warp (5), SM (10)
///     close     slots before the trailer, clock (48), timer (48)
///     blank     zeros                                         if the close is the first of a sector's two slots
///
/// A resident warp is one of a huge grid that holds the ring of its hardware slot. Each of its bytes counts, so the
/// next resident writes over its blank, and it has only a lifetime for a claim. With no tally that stands in the first
/// word of `close`: `brief_flag`, lifetime (28), slots (3). Lifetimes are in cycles >> `lived_shift`.
///
/// From its low byte up, an entry's tag has bits 32-39 of the end, bits 8-23 of the site, and bits 32-39 of the start.
struct alignas(16) slot {
  u32 a, b, c, d;
};
static_assert(sizeof(slot) == 16);

enum reminder : u32 { claim_again, lifetime_for_claim, lifetime_beside_claim };

inline constexpr u32 slot_bytes = sizeof(slot);
inline constexpr u32 value_tag = ~0U;
inline constexpr u32 tally_from = 8;
[[maybe_unused]] inline constexpr u32 brief_flag = 1U << 31;
[[maybe_unused]] inline constexpr u32 brief_bits = 28;
[[maybe_unused]] inline constexpr u32 lived_shift = 4;
/// About half a millisecond. A visit that is shorter, and did not wrap, has a lifetime for its reminder.
[[maybe_unused]] inline constexpr u32 short_life = 1U << 16;
[[maybe_unused]] inline constexpr u32 trailer_slots = 2 * counter_groups + 4;  // At most, less the blank.
inline constexpr u32 timer_shift = 5;

/// A region with no cursor. Each slot starts with its lap of the ring, in 16 bits, which exposes a torn record.
///
///     opening   lap, value? (1), warp (5), SM (10); start (low 32), timer >> 5, tag
///     closing   lap, end (bits 32-47); end (low 32), value, a nearby site >> 20
///     origin    lap, timer (bits 32-47); timer (low 32), grid, block
struct bare_record {
  slot opening, closing, origin;
};

/// From the top: slots that are no entry (24 bits), all slots (39), busy (1). One add both publishes and frees a ring.
struct alignas(64) ring_state {
  u64 word;
  u32 last_grid;           ///< Of the last warp that tried for the ring, residents apart.
  alignas(32) slot claim;  ///< That of the warp that holds the ring, for those who read it meanwhile, ...
  slot identity;           ///< ... and its identity. The flag says that it is resident.
};
inline constexpr u32 overhead_shift = 40;

/// Counters that many warps add to; there are `shards` of them, so that no address is contended.
struct alignas(128) shard {
  u64 bare_tickets;
  u64 no_ring;    ///< Regions of warps that found no free ring.
  u64 first_run;  ///< With keep::first, regions that were run, kept or not.
  u64 kernel;     ///< The site of a cursor whose other lanes ran regions, ...
  u32 unshared;   ///< ... the counters, as bits, of those that their recorder did not run, ...
  u32 orphaned;   ///< ... and of those where the recorder left apart, and could not be asked.
  u64 framed;     ///< A site in a kernel that uses local memory, above `frame_bits` with its bytes a thread / 8.
};
[[maybe_unused]] inline constexpr u32 frame_bits = 16;
inline constexpr u32 shards = 64;

/// All zero with no profiler. Only `recording` changes while kernels run.
struct config {
  u32 recording;  ///< From its low byte up: 1 unless paused, 1 with sampling, and two bytes that seed the draws.
  u32 zero;       ///< ptxas cannot know its value, which is what makes a tie hold.
  u32 huge_grid;  ///< From this many blocks on, warps go by their hardware slot.
  u32 warps_per_sm;
  u32 ring_count;
  u32 ring_reciprocal;  ///< (2^32 - 1) / ring_count.
  u32 ring_shift;
  u32 stack_top;  ///< The stack pointer of a kernel with no local memory.
  u32 ring_bytes;
  u32 last_byte;  ///< Where a cursor stops advancing: all ones, except with keep::first.
  u32 byte_mask;
  u32 trailer_mask;  ///< `byte_mask` again. If the exit shared that, ptxas would copy it to a register in every loop.
  u32 keep_first;
  char* rings;  ///< Aligned to a ring's size.
  ring_state* states;
  /// L2's evict_last. A warp fills a line in eight steps, and evicted in between it goes to memory at each of them.
  u64 entry_policy;
  u64 trailer_policy;  ///< The same again, for the reason given at `trailer_mask`.
  shard* counters;
  bare_record* bare;
  u32 bare_shift;  ///< Each shard has 2^bare_shift bare records.
  u32 block_odds;  ///< A draw of 32 bits wins if it is at most this.
  u32 launch_odds;
  u32 warp_mask;
  u32 last_block;     ///< The greatest in `blocks`.
  const u32* blocks;  ///< A bit for each chosen block; null for all.
};

/// Whether sampling lets a warp record. Each run of 2^32 / (block_odds + 1) blocks has one winner, at a random place.
CUTICTOC_DETAIL_FN bool is_drawn(const config& settings, u32 grid, u32 block, u32 warp) {
  const auto mix = [](u32 x) {
    x *= 0x9E3779B1U;
    x = (x ^ x >> 15) * 0x85EBCA6BU;
    return (x ^ x >> 13) * 0xC2B2AE35U;
  };
  const u32 launch = mix(grid + (settings.recording >> 16) * 0x61C88647U);
  const u64 place = u64{block} * (settings.block_odds + 1);
  const u32 draw = static_cast<u32>(place) + mix(static_cast<u32>(place >> 32) + launch);
  if (launch > settings.launch_odds || draw > settings.block_odds || (settings.warp_mask >> warp & 1) == 0)
    return false;
  return settings.blocks == nullptr ||
         (block <= settings.last_block && (settings.blocks[block / 32] >> block % 32 & 1) != 0);
}

}  // namespace cutictoc::detail
