// What a copy of a ring holds, though a warp was writing to the ring meanwhile.
#pragma once

#include "host/live/ring_view.hpp"

namespace cutictoc::detail {

/// The positions from `from` up to `to` of a ring whose state was `before` when the copy began.
struct ring_copy {
  ring_view before;
  u64 from, to;
  const slot* records = nullptr;

  [[nodiscard]] const slot& at(u64 position) const { return records[position - from]; }
  [[nodiscard]] array<const slot> between(u64 begin, u64 end) const {
    return begin < end ? array<const slot>{&at(begin), end - begin} : array<const slot>{};
  }
};

struct intact_part {
  u64 begin, end;
  bool damaged;     ///< It holds a record that is not of its lap, and that no warp can have overwritten.
  bool found_head;  ///< `end` had not been written yet when the copy began.
};

/// Each record carries its lap, which shows whether it has been overwritten, or not written yet. `after` is the ring's
/// state when the copy had ended.
intact_part find_intact(const ring_copy& copy, const ring_view& after);

/// The timer at the end of the segment, or the pass of a shared ring, whose last record is at `last`. `near` is a
/// reading within hours of it, and is returned if a wrap has taken the record with the time.
inline u64 end_timer(array<const slot> records, std::size_t last, u64 near) {
  if (records[last].kind() == record_kind::origin)
    return end_of(pass_record::unpack(records[last - 1]), origin_record::unpack(records[last]), near).timer;
  return last >= 2 ? clock_record::unpack(records[last - 2]).at.timer : near;
}

/// The segments, or the passes of a shared ring, that are complete at the start of some records.
struct ended_part {
  u64 slots = 0;
  u64 slots_in_time = 0;  ///< Those before the first that ended after the horizon.
  u64 latest_timer = 0;   ///< The latest end, or the horizon if that is later.
};

ended_part find_ended(array<const slot> records, u64 horizon);

/// How many of the `records` of an unfinished segment can be decoded with `epoch`, the one in the ring's state: all up
/// to the last pass, or none if that lies in an earlier epoch, whose record comes after them.
u64 count_explained(array<const slot> records, const clock_record& epoch, double nominal_hz);

u64 count_passes(array<const slot> records);

}  // namespace cutictoc::detail
