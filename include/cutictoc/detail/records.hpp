// The records that the GPU writer puts in a ring. Each has one `pack`, for the writer, and one `unpack`, for the
// decoder.
//
// A cursor's ring holds one segment after another. A segment is what one warp recorded under one cursor:
//
//     [detail] pass, or opening    one for each TOC; with CUTICTOC_OPEN_REGIONS also for each TIC
//     epoch                        among those, wherever the high half of the SM's clock changes
//     tally ..., exit, identity, epoch
//
// A pass has only the low halves of its clocks, and the next epoch record has the rest. What explains a pass comes
// after it, so a ring that wraps loses nothing but passes. While the warp runs, the last two are in the ring's state.
//
// A shared ring holds passes that explain themselves: [detail] pass, origin.
//
// Padding can stand between any two passes or segments.
#pragma once

#include <cutictoc/detail/site.hpp>

namespace cutictoc::detail {

enum class record_kind : u32 { pass, detailed_pass, opening, detail, tally, exit, identity, epoch, origin, padding };

/// The room for one record, which one store writes. A slot that was never written is all zeros.
struct alignas(16) slot {
  static constexpr u32 lap_mask = 3;

  u32 a, b, c;
  u32 tag;  ///< From the low bits up: the lap (2), the kind (4), a flag (1), unused (1), and 24 bits for the record.

  /// How often the ring had wrapped when this was written, modulo 4. It tells a new record from an old one.
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 lap() const { return tag & lap_mask; }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr record_kind kind() const {
    return static_cast<record_kind>(tag >> 2 & 15);
  }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr bool is_blank() const { return (a | b | c | tag) == 0; }
};
static_assert(sizeof(slot) == 16);

CUTICTOC_DETAIL_FN constexpr u32 tag_of(record_kind kind) { return static_cast<u32>(kind) << 2; }
CUTICTOC_DETAIL_FN constexpr u32 low(u64 x) { return static_cast<u32>(x); }
CUTICTOC_DETAIL_FN constexpr u32 high(u64 x) { return static_cast<u32>(x >> 32); }
CUTICTOC_DETAIL_FN constexpr u64 join_halves(u32 low_half, u32 high_half) { return u64{high_half} << 32 | low_half; }

/// The address with this low half that lies nearest to `near`.
CUTICTOC_DETAIL_FN constexpr u64 address_near(u64 near, u32 low_half) {
  return near + static_cast<u64>(static_cast<int>(low_half - low(near)));
}

/// `clock64` and `%globaltimer`, read one after the other.
struct alignas(16) reading {
  u64 clock = 0;
  u64 timer = 0;
};

/// No GPU's timer steps by less than 2^5 ns.
inline constexpr u32 timer_shift = 5;

/// One pass through a region, or with `record_kind::opening` the start of one. All times are low halves.
struct pass_record {
  record_kind kind;  ///< `detailed_pass` if a `detail_record` stands just before it.
  u32 end;
  u32 cycles;
  u32 timer;  ///< At the end, shifted right by `timer_shift`.
  u32 site;   ///< The low half of the site's address.
  bool bare;  ///< No cursor was in scope.

  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr slot pack() const {
    return {end, cycles, timer, site + tag_of(kind) + (bare ? 64 : 0)};
  }
  CUTICTOC_DETAIL_FN static constexpr pass_record unpack(slot s) {
    return {s.kind(), s.a, s.b, s.c, s.tag & ~255U, (s.tag & 64) != 0};
  }
};

/// What few passes need: a value, a length of 2^32 cycles or more, or the timer at the start. The timer gives the
/// clock's rate where no cursor does.
struct detail_record {
  u32 value;
  u32 cycles_high;
  u32 start_timer;  ///< As `pass_record::timer`, or zero for none.
  bool has_value;

  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr slot pack() const {
    return {value, cycles_high, start_timer, tag_of(record_kind::detail) + (has_value ? 64 : 0)};
  }
  CUTICTOC_DETAIL_FN static constexpr detail_record unpack(slot s) { return {s.a, s.b, s.c, (s.tag & 64) != 0}; }
};

/// How often a cursor passed a site. The decoder numbers the iterations from it when earlier passes are overwritten.
struct tally_record {
  u32 passes;
  u32 site;

  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr slot pack() const { return {passes, site, 0, tag_of(record_kind::tally)}; }
  CUTICTOC_DETAIL_FN static constexpr tally_record unpack(slot s) { return {s.a, s.b}; }
};

/// Both clocks at one moment, in 48 bits each.
CUTICTOC_DETAIL_FN constexpr u32 high_halves(reading at) { return (high(at.clock) & 0xFFFF) | high(at.timer) << 16; }
CUTICTOC_DETAIL_FN constexpr reading whole_reading(u32 clock, u32 timer, u32 highs) {
  return {join_halves(clock, highs & 0xFFFF), join_halves(timer, highs >> 16)};
}

/// The cursor's end, or the first moment of an epoch that the warp saw. The first epoch begins with the cursor.
struct clock_record {
  record_kind kind;
  reading at;
  u32 sm;

  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr slot pack() const {
    return {low(at.clock), low(at.timer), high_halves(at), sm * 256 + tag_of(kind)};
  }
  CUTICTOC_DETAIL_FN static constexpr clock_record unpack(slot s) {
    return {s.kind(), whole_reading(s.a, s.b, s.c), s.tag >> 8};
  }
};

/// Which warp recorded.
struct warp_name {
  u32 grid;
  u32 block;
  u32 warp;
  u32 luck;  ///< The highest level at which its block is still drawn.

  /// Tells the warps that follow each other in a hardware slot apart.
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 hash() const { return (grid * 0x9E3779B9U + block) * 32 + warp; }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 tag_bits() const { return (luck * 32 + warp) << 24; }
  CUTICTOC_DETAIL_FN static constexpr warp_name of(slot s) { return {s.a, s.b, s.tag >> 24 & 31, s.tag >> 29}; }
};

/// Whose segment it is.
struct identity_record {
  warp_name who;
  u64 cursor;  ///< The address of its site, in 48 bits.
  u32 level;   ///< The warp was drawn with a chance of one in 2^level.

  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr slot pack() const {
    return {who.grid, who.block, low(cursor) + level,
            who.tag_bits() + high(cursor) % 65536 * 256 + tag_of(record_kind::identity)};
  }
  CUTICTOC_DETAIL_FN static constexpr identity_record unpack(slot s) {
    return {warp_name::of(s), join_halves(s.c & ~255U, s.tag >> 8 & 0xFFFF), s.c % 8};
  }
};

/// Whose pass stands just before it, in a shared ring.
struct origin_record {
  warp_name who;
  u32 highs;  ///< The `highs_of` a moment soon after the pass's end.
  u32 row;    ///< The row of the totals, whose key has the site, the cursor and the level.

  /// Bits 31 to 46 of each clock. They overlap those of the pass, so the moment need not be exact.
  CUTICTOC_DETAIL_FN static constexpr u32 highs_of(reading at) { return high_halves({at.clock << 1, at.timer << 1}); }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr reading rough_end() const {
    const reading doubled = whole_reading(0, 0, highs);
    return {doubled.clock >> 1, doubled.timer >> 1};
  }

  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr slot pack() const {
    return {who.grid, who.block, highs, who.tag_bits() + row * 256 + tag_of(record_kind::origin)};
  }
  CUTICTOC_DETAIL_FN static constexpr origin_record unpack(slot s) {
    return {warp_name::of(s), s.c, s.tag >> 8 & 0xFFFF};
  }
};

}  // namespace cutictoc::detail
