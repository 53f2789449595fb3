#include "host/live/ring_copy.hpp"

namespace cutictoc::detail {

intact_part find_intact(const ring_copy& copy, const ring_view& after) {
  const u64 head = std::clamp(copy.before.head(), copy.from, copy.to);
  const u64 safe_from = after.bound() - std::min(after.bound(), after.size());
  // Four laps on, a record has the same bits again.
  const u64 unambiguous = (std::max<u64>(after.laps(), slot::lap_mask) - slot::lap_mask) * after.size();
  intact_part part{std::clamp(unambiguous, copy.from, head), head, false, false};
  if (unambiguous > head) return part;
  const int lap_shift = bit_width(copy.before.size()) - 1;
  const auto is_of_its_lap = [&](u64 position) {
    return copy.at(position).lap() == (position >> lap_shift & slot::lap_mask) && !copy.at(position).is_blank();
  };
  for (u64 position = part.begin; position < head; ++position) {
    if (is_of_its_lap(position)) continue;
    if (position < safe_from) {
      part.begin = position + 1;
    } else {
      part.damaged = true;
    }
  }
  while (part.end < copy.to && is_of_its_lap(part.end)) ++part.end;
  part.found_head = part.end < copy.to && part.end >= safe_from;
  return part;
}

ended_part find_ended(array<const slot> records, u64 horizon) {
  ended_part part{0, 0, horizon};
  for (std::size_t i = 1; i < records.size; ++i) {
    if (!ends_visit(records[i - 1], records[i])) continue;
    const i64 late_ns = wrapped(end_timer(records, i, horizon) - horizon, clock_bits);
    if (late_ns > 0) part.latest_timer = std::max(part.latest_timer, horizon + static_cast<u64>(late_ns));
    part.slots = i + 1;
    if (part.latest_timer == horizon) part.slots_in_time = i + 1;
  }
  return part;
}

u64 count_explained(array<const slot> records, const clock_record& epoch, double nominal_hz) {
  constexpr double coarsest_step_ns = 1e5;
  std::size_t end = records.size;
  while (end != 0 && !is_pass(records[end - 1]) && records[end - 1].kind() != record_kind::opening) --end;
  if (end == 0) return 0;
  // A pass of an earlier epoch has an earlier time, or within one step of the timer a clock that is far too late.
  const reading last = end_of(pass_record::unpack(records[end - 1]), epoch);
  const auto ns = static_cast<double>(static_cast<i64>(last.timer - epoch.at.timer));
  const auto cycles = static_cast<double>(last.clock - epoch.at.clock);
  return ns > -(1 << timer_shift) && cycles <= 2 * (ns + coarsest_step_ns) * nominal_hz / 1e9 ? end : 0;
}

u64 count_passes(array<const slot> records) {
  return std::count_if(records.data, records.data + records.size, [](const slot& s) { return is_pass(s); });
}

}  // namespace cutictoc::detail
