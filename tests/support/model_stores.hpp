// How the model appends to a ring and adds to the totals. It follows ring_writer.cuh and totals_writer.cuh.
// Unlike the probe, it drops a store that a stray write has aimed outside the buffer.
#pragma once

#include <optional>
#include <stdexcept>
#include <utility>

#include "tests/support/model_draw.hpp"

namespace ring_model {

inline u32 hardware_slot(const config& buffer, const identity& who) {
  if (who.seat >= buffer.warps_per_sm) throw std::out_of_range("no such hardware slot");
  return who.sm * buffer.warps_per_sm + who.seat;
}

inline u32 timer_bits(reading at) { return low(at.timer >> timer_shift); }

/// A ring whose `next` is zero takes nothing.
inline void append(const config& buffer, ring_head& head, slot record) {
  if (head.next == 0) return;
  record.tag |= head.limit & slot::lap_mask;
  if (head.next < buffer.slot_count) buffer.slots[head.next] = record;
  ++head.next;
}

struct closed_pass {
  u64 site;
  u64 cycles;
  reading end;
  std::optional<u32> value;
  bool is_opening = false;

  /// A warp that resumes on another SM can find the counter there behind its own start.
  static closed_pass of(u64 site, u64 start_clock, reading end, std::optional<u32> value) {
    return {site, static_cast<u64>(std::max<i64>(static_cast<i64>(end.clock - start_clock), 0)), end, value};
  }

  void append_to(const config& buffer, ring_head& head, bool bare = false, u32 start_timer = 0) const {
    const bool detailed = value || (high(cycles) | start_timer) != 0;
    if (detailed)
      append(buffer, head, detail_record{value.value_or(0), high(cycles), start_timer, value.has_value()}.pack());
    const record_kind closing = detailed ? record_kind::detailed_pass : record_kind::pass;
    const record_kind kind = is_opening ? record_kind::opening : closing;
    append(buffer, head, pass_record{kind, low(end.clock), low(cycles), timer_bits(end), low(site), bare}.pack());
  }
};

inline void move_to_next_extent(const config& buffer, u32 own_slot, ring_kind kind, ring_head& head) {
  for (u32 i = 0; i < 64 && head.next < (head.limit & ~slot::lap_mask) + spare_slots; ++i)
    append(buffer, head, {0, 0, 0, tag_of(record_kind::padding)});
  const u32 first = kind == cursor_ring ? buffer.first_cursor_extent : buffer.first_shared_extent;
  u32* const table = &buffer.extents[(u64{own_slot} * ring_kinds + kind) * most_extents];
  ring_growth growth = buffer.states[own_slot].rings[kind].growth;
  ++growth.step;
  if (growth.step == growth.extents && growth.step - 1 < most_extents - 1) {
    const u64 wanted = u64{first} << (growth.step - 1), taken = std::exchange(*buffer.pool, *buffer.pool + wanted);
    if (taken + wanted <= buffer.slot_count) table[growth.extents++] = low(taken);
  }
  if (growth.extent() == growth.extents) growth.step = (growth.laps() + 1) * ring_growth::lap_step;
  head.next = table[growth.extent()];
  head.limit = head.next + extent_slots(first, growth.extent()) - spare_slots + (growth.laps() & slot::lap_mask);
  if (growth.laps() != 0 && buffer.keep_first != 0) head.next = 0;
  buffer.states[own_slot].rings[kind] = {head, growth};
}

/// The row of a site under a cursor, which is given as in `slot_holder::cursor`. It takes a free row if there is none.
inline u32 find_row(const config& buffer, u64 site, u32 cursor) {
  const u64 key = total_key{site, cursor & ~255U, cursor / 2 % 8, true}.pack();
  u32 row = (low(key) + high(key) * 0x85EBCA6BU) * 0x9E3779B9U >> 19;
  while (buffer.keys[row] != key && buffer.keys[row] != 0 && row < overflow_row - 1) ++row;
  if (buffer.keys[row] == 0) buffer.keys[row] = key;
  return buffer.keys[row] == key ? row : overflow_row;
}

inline void add_to_totals(const config& buffer, u32 sm, u32 row, const region_sums& added) {
  if (row > overflow_row) return;
  region_sums& sums = buffer.cells[cell_index(row, sm)].region;
  sums = {sums.passes + added.passes, sums.cycles + added.cycles, sums.lanes + added.lanes,
          std::max(sums.longest, added.longest)};
}

inline void add_to_totals(const config& buffer, u32 sm, u32 row, const lifetime_sums& added) {
  lifetime_sums& sums = buffer.cells[cell_index(row, sm)].lifetime;
  sums = {sums.warps + added.warps, sums.cycles + added.cycles, sums.timed_ns + added.timed_ns,
          sums.timed_cycles + added.timed_cycles};
}

}  // namespace ring_model
