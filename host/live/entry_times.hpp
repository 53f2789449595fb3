// Tells a running warp's entries from what its ring held before, and restores the high bits of their clocks.
#pragma once

#include <functional>
#include <optional>

#include "kernels/events.hpp"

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
  std::optional<timed_entry> ending_at(u64 end, const slot& entry, reading near, const read_moment& moment);
  bool has_site(const slot& entry, const read_moment& moment);

  reading claim_;
  u64 kernel_;
  reading latest_;
  u64 last_end_;
  u32 known_tags_[8] = {};  // Those that named a site, plus one.
};

}  // namespace cutictoc::detail
