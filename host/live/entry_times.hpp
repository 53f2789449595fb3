// Tells a running warp's entries from what its ring held before, and restores the high bits of their clocks.
#pragma once

#include <cmath>
#include <functional>
#include <optional>

#include "host/decode/events.hpp"

namespace cutictoc::detail {

inline bool is_region_or_opening(const slot& s) { return !is_value(s) && (s.a | s.b | s.c | s.d) != 0; }

struct timed_entry {
  reading start;
  u64 end = 0;
};

/// What a reader knows at the moment of one read.
struct read_moment {
  u64 now_timer = 0;
  u64 doubt_ns = 0;  ///< How far the device's timer may be ahead of `now_timer`.
  double ns_per_cycle = 0;
  std::function<std::optional<use>(u64 address)> kind_at;  ///< Empty where there is no site.
};

class entry_times {
 public:
  entry_times(reading claim, u64 kernel) : claim_(claim), kernel_(kernel), latest_(claim), last_end_(claim.clock) {}

  /// The latest start of all entries so far.
  [[nodiscard]] reading latest() const { return latest_; }
  [[nodiscard]] u64 last_end() const { return last_end_; }

  /// The times of `entry`, if both its clocks and its site fit the one after the last. `may_be_old` says that the slot
  /// held an entry before, which after a long gap would fit too.
  std::optional<timed_entry> next(const slot& entry, const read_moment& moment, bool may_be_old);

  /// The same after a gap of any length. Unless `entry` is `recent`, the shortest gap that fits is taken.
  std::optional<timed_entry> after_gap(const slot& entry, const read_moment& moment, bool recent);

  /// The times of `entry`, if it fits just before `later`.
  std::optional<timed_entry> before(const slot& entry, const timed_entry& later, const read_moment& moment);

  void accept(const timed_entry& entry);

 private:
  static constexpr u64 longest_plain_gap = u64{1} << 37;  // Cycles: about a minute.
  static constexpr double fastest = 0.5;                  // A cycle's least length, against the nominal one.
  static constexpr double stall_ns = 1e9;                 // A warp can be held up between its two reads.

  static i64 signed_difference(u64 a, u64 b) { return static_cast<i64>(a - b); }

  std::optional<timed_entry> ending_at(u64 end, const slot& entry, reading near, const read_moment& moment);
  bool has_site(const slot& entry, const read_moment& moment);

  reading claim_;
  u64 kernel_;
  reading latest_;
  u64 last_end_;
  u32 known_tags_[32] = {};  // Those that named a site, plus one.
};

// Inline, since they run for every entry of a running warp.

inline bool entry_times::has_site(const slot& entry, const read_moment& moment) {
  const u32 tag = (entry.d >> 8 & 0xFFFF) + 1;
  u32& known = known_tags_[tag / 2 % std::size(known_tags_)];
  if (known != tag && moment.kind_at(entry_site(entry, kernel_))) known = tag;
  return known == tag;
}

inline std::optional<timed_entry> entry_times::ending_at(u64 end, const slot& entry, reading near,
                                                         const read_moment& moment) {
  const i64 length = entry_cycles(entry);
  const u64 start = end - static_cast<u64>(length);
  const i64 cycles = signed_difference(start, near.clock);
  const i64 ns = unwrap_ns((u64{entry.b} << timer_shift) - near.timer, cycles, moment.ns_per_cycle);
  const u64 timer = near.timer + static_cast<u64>(ns);
  const double least_ns = moment.ns_per_cycle * fastest;
  const bool after_claim =
      signed_difference(start, claim_.clock) >= 0 && signed_difference(timer, claim_.timer) > -(1 << timer_shift);
  const bool by_now = static_cast<double>(length) * least_ns <=
                      static_cast<double>(signed_difference(moment.now_timer + moment.doubt_ns, timer));
  const bool in_step =
      static_cast<double>(cycles < 0 ? -ns : ns) + stall_ns >= std::fabs(static_cast<double>(cycles)) * least_ns;
  if (!after_claim || !by_now || !in_step || !has_site(entry, moment)) return std::nullopt;
  return timed_entry{{start, timer}, end};
}

inline std::optional<timed_entry> entry_times::next(const slot& entry, const read_moment& moment, bool may_be_old) {
  const u64 gap = low_bits(entry_end(entry) - last_end_, entry_clock_bits);
  if (may_be_old && gap > longest_plain_gap) return std::nullopt;
  return ending_at(last_end_ + gap, entry, latest_, moment);
}

inline void entry_times::accept(const timed_entry& entry) {
  last_end_ = entry.end;
  if (signed_difference(entry.start.clock, latest_.clock) > 0) latest_ = entry.start;
}

}  // namespace cutictoc::detail
