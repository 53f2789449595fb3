// What the GPU writer keeps in device memory besides its records, and the settings that the host gives the writer.
#pragma once

#include <cutictoc/detail/records.hpp>

namespace cutictoc::detail {

// ---- Rings ----
//
// Each hardware slot in which an SM can hold a warp has two rings, so only one warp at a time writes to a ring.
// A ring consists of extents, which it takes from a pool that all rings share. Each new extent doubles the ring.
// Once the pool is empty, the ring wraps.

/// The ring that a cursor writes to, and the ring for passes that run without the cursor or without its lane.
enum ring_kind : u32 { cursor_ring, shared_ring, ring_kinds };

inline constexpr u32 most_extents = 24;

/// The slots of extent `index`, in a ring whose first extent has `first` slots.
CUTICTOC_DETAIL_FN constexpr u32 extent_slots(u32 first, u32 index) {
  return index == 0 ? first : first << (index - 1);
}

/// Once fewer slots than this are left in an extent, one more pass is written, and then the ring moves on.
/// That leaves at least one slot for padding, which marks the end of a lap.
inline constexpr u32 spare_slots = 8;

/// Where a ring is being written. Slots are numbered from the start of the buffer, and slot 0 is never used.
struct alignas(8) ring_head {
  u32 next;   ///< Zero once the ring is full under keep::first.
  u32 limit;  ///< The end of the current extent, less `spare_slots`, plus the lap modulo 4.
};

struct alignas(8) ring_growth {
  u32 step;     ///< The laps so far, above 5 bits with the extent that holds the head.
  u32 extents;  ///< How many the ring has.

  static constexpr u32 lap_step = 32;
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 laps() const { return step / lap_step; }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 extent() const { return step % lap_step; }
};

struct alignas(16) ring_state {
  ring_head head;
  ring_growth growth;
};

/// The cursor that holds a hardware slot.
struct alignas(8) slot_holder {
  u32 warp;    ///< Its `warp_name::hash`. It stays when the cursor ends.
  u32 cursor;  ///< The low half of the cursor's site, plus twice its level, plus one. Zero once the cursor has ended.
};

/// What a warp must know before it writes to a hardware slot's rings.
struct alignas(16) slot_claim {
  slot_holder holder;
  u32 frozen;       ///< Set by the host during a collect. Warps then add to the totals, and leave the rings alone.
  u32 counts_bare;  ///< Set once a `bare_counter` of this hardware slot is in use.
};

/// When the latest warp to record came to a hardware slot.
struct alignas(16) arrival {
  static constexpr u32 tick_shift = 8;

  u32 grid;
  u32 block;
  u32 ticks;  ///< The clock, shifted right by `tick_shift`.
  u32 ran;    ///< Not zero once the warp has run a region. One that returns at once tells nothing about the others.

  CUTICTOC_DETAIL_FN static constexpr arrival of(const warp_name& who, u64 clock, bool ran) {
    return {who.grid, who.block, low(clock >> tick_shift), ran ? 1U : 0U};
  }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr float cycles_until(u64 clock) const {
    return static_cast<float>(low(clock >> tick_shift) - ticks) * (1 << tick_shift);
  }
};

struct alignas(128) slot_state {
  ring_state rings[ring_kinds];
  slot_claim claim;
  slot unused;
  slot identity, epoch;  ///< Those of the cursor ring's last segment.
  reading counted_to;    ///< The holder's lifetime up to this moment is in the totals already.
  /// A warp loads this before it stores `counted_to`, which lies in the same 32 bytes. A store to a part of a sector
  /// that is not in the cache, and a later load of it, slowed memory-bound kernels by up to 25%.
  arrival latest;
};

// ---- Totals ----
//
// A hash table has a row for each site under each cursor. Warps add to a row's cells, and nothing overwrites those.

inline constexpr u32 hashed_rows = 8192;
inline constexpr u32 cells_a_row = 64;  ///< Each SM adds to one of these, so that few wait for the same address.
/// A search goes up from its first row, and does not wrap. This last row takes what finds no other.
inline constexpr u32 overflow_row = hashed_rows + 255;

struct total_key {
  u64 site;
  u32 cursor;  ///< The low half of the cursor's site, or zero for none. A cursor's own row counts its lifetime.
  u32 level;
  bool sampled;  ///< False under CUTICTOC_TOTALS_ONLY, where the passes are not meant to be in a ring.

  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u64 pack() const {
    const u32 distance = cursor == 0 ? 1U << 19 : (cursor - low(site)) >> 8;
    return join_halves(low(site >> 8), distance << 12 | (sampled ? 1U << 11 : 0) | level << 8 | high(site >> 8) % 256);
  }
  CUTICTOC_DETAIL_FN static constexpr total_key unpack(u64 key) {
    const u64 site = join_halves(low(key), high(key) % 256) << 8;
    const int distance = static_cast<int>(high(key)) >> 12;
    return {site, distance == -(1 << 19) ? 0 : low(site) + static_cast<u32>(distance) * 256, high(key) >> 8 & 7,
            (high(key) >> 11 & 1) != 0};
  }
};

struct region_sums {
  u64 passes;
  u64 cycles;
  u64 lanes;    ///< Summed over the passes.
  u64 longest;  ///< In cycles.
};

struct lifetime_sums {
  u64 warps;
  u64 cycles;
  u64 timed_ns;  ///< These two cover the warps whose lifetime is known on both clocks, and give the clock rate.
  u64 timed_cycles;
};

union alignas(32) total_cell {
  region_sums region;
  lifetime_sums lifetime;
};

inline constexpr u32 rows_a_line = 4;

/// A few rows share a line of the cache, and the cells of one row lie in different lines, since L2 adds to one line at
/// a time.
CUTICTOC_DETAIL_FN constexpr u32 cell_index(u32 row, u32 sm) {
  return (row / rows_a_line * cells_a_row + sm % cells_a_row) * rows_a_line + row % rows_a_line;
}

/// The latest passes of one region, in two words. They go to the totals before they can overflow.
struct recent_passes {
  static constexpr u32 cycle_limit = 1U << 20, one_pass = 2 * cycle_limit, pass_limit = 1U << 31,
                       nothing = 0 - one_pass;

  u32 sums;     ///< The passes, in units of `one_pass`, plus their cycles.
  u32 longest;  ///< In cycles.

  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 passes() const { return sums / one_pass; }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 cycles() const { return sums % one_pass; }
  static constexpr u32 full_mask = cycle_limit | pass_limit, long_mask = ~(cycle_limit - 1);
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr bool has_room_for(u64 added) const {
    return ((sums & full_mask) | (low(added) & long_mask) | high(added)) == 0;
  }
  /// `added` is the length of a pass that has room, or `nothing`.
  CUTICTOC_DETAIL_FN constexpr void add(u32 added) {
    sums += one_pass + added;
    longest = static_cast<int>(longest) < static_cast<int>(added) ? added : longest;
  }
};

/// Each hardware slot has this many `bare_counter`s, among which a site chooses by its macro's serial number.
inline constexpr u32 bare_counters = 16;

/// What a cursor would keep in registers for one site, for a warp that has none in scope. The host adds these passes
/// to those of the origin's row.
struct alignas(32) bare_counter {
  struct alignas(16) counts {
    u32 owner;  ///< A hash of the site, and of all that `origin` depends on.
    u32 lanes;
    recent_passes recent;

    [[nodiscard]] CUTICTOC_DETAIL_FN constexpr region_sums sums() const {
      return {recent.passes(), recent.cycles(), lanes, recent.longest};
    }
  } now;
  slot origin;
};

// ---- Settings ----

/// A launch whose warps prove short is drawn from then on. Its word in a table of this size says at what odds.
inline constexpr u32 draw_words = 256;
/// A draw takes one block in 2^7 at the fewest.
inline constexpr u32 highest_level = 7;

/// A draw leaves a launch at least 2^7 blocks.
inline constexpr u32 fewest_blocks_shift = 7;
/// Warps that follow each other in a hardware slot within this many cycles are short: on a full SM, the probe would
/// slow them by about a tenth or more.
inline constexpr u32 short_cycles = 65536;
/// The time for short warps to fill the device once. It is several lifetimes where few warps fit an SM.
inline constexpr u32 short_wave_cycles = 8 * short_cycles;

/// A launch leaves its shape in a table of this size, at its grid id.
inline constexpr u32 shape_entries = 4096;

struct alignas(16) launch_shape {
  static constexpr u32 thread_bits = 11, shared_unit = 128;

  u32 id_and_shared;  ///< The grid id, with the dynamic shared memory in `shared_unit`s in place of the entry's index.
  u32 blocks_x;       ///< Zero in an entry that no launch has written.
  u32 blocks_yz;      ///< 16 bits each.
  u32 threads;        ///< x, y and z, from the low bits up, in fields of `thread_bits`.

  /// `Sizes` has an x, a y and a z.
  template <class Sizes>
  CUTICTOC_DETAIL_FN static constexpr launch_shape of(u32 grid, Sizes blocks, Sizes block, u32 shared_bytes) {
    return {grid / shape_entries * shape_entries + (shared_bytes + shared_unit - 1) / shared_unit, blocks.x,
            blocks.y + (blocks.z << 16), block.x + (block.y << thread_bits) + (block.z << 2 * thread_bits)};
  }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr bool is_of(u32 grid) const {
    return blocks_x != 0 && (id_and_shared ^ grid) < shape_entries;
  }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 shared_bytes() const {
    return id_and_shared % shape_entries * shared_unit;
  }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 blocks_in(int axis) const {
    return axis == 0 ? blocks_x : blocks_yz >> (axis - 1) * 16 & 0xFFFF;
  }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 threads_in(int axis) const {
    return (threads >> axis * thread_bits) % (1 << thread_bits);
  }
};

/// Words that name a kernel whose stack lies below `config::stack_top`: its site >> 8, above `frame_bits` with the
/// distance in bytes / 8.
inline constexpr u32 frame_words = 64;
[[maybe_unused]] inline constexpr u32 frame_bits = 16;

/// All zero with no profiler. Only `recording` changes while kernels run.
struct config {
  u32 recording;  ///< From its low byte up: 1 unless paused, 1 with the user's sampling, and two bytes that seed draws.
  u32 zero;       ///< ptxas cannot know its value, which is what makes a tie hold.
  u32 large_grid;      ///< Only a grid whose x times y shares a bit with this mask is ever drawn by default.
  float wave_threads;  ///< In a grid with this many threads, some blocks have to wait for others to end.
  u32 warps_per_sm;
  u32 stack_top;                                 ///< The stack pointer of a kernel with no local memory.
  u32 first_cursor_extent, first_shared_extent;  ///< In slots.
  u32 slot_count;
  u32 keep_first;
  slot* slots;
  u64* pool;  ///< The first slot that no ring has taken. It goes on rising once the pool is empty.
  slot_state* states;
  u32* extents;  ///< For each ring, the first slot of each of `most_extents`.
  u32* passes;   ///< For each hardware slot and counter, the passes of its cursor that have left the registers.
  bare_counter* bare;
  u64* keys;
  total_cell* cells;
  u32* draws;
  u64* frames;
  launch_shape* shapes;
  /// L2's evict_last. A warp fills a line in eight steps, and evicted in between it goes to memory at each of them.
  u64 store_policy;
  u32 block_odds;  ///< A draw of 32 bits wins if it is at most this.
  u32 launch_odds;
  u32 warp_mask;
  u32 last_block;     ///< The greatest in `blocks`.
  const u32* blocks;  ///< A bit for each chosen block; null for all.
};

/// Whether the user's sampling lets a warp record. Each run of 2^32 / (block_odds + 1) blocks has one winner, at a
/// random place.
CUTICTOC_DETAIL_FN bool is_chosen(const config& settings, u32 grid, u32 block, u32 warp) {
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
