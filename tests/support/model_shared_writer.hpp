// How the model records a pass with no cursor in scope, or under one that has no ring. It follows shared_writer.cuh.
#pragma once

#include "tests/support/model_stores.hpp"

namespace ring_model {

/// All lanes of a warp take part in every pass of the model.
inline constexpr u32 lanes = 32;

/// Adds a pass straight to the totals, and appends it to the shared ring. Returns its origin record.
inline slot record_shared(const config& buffer, const identity& who, const closed_pass& pass, u32 cursor, bool bare,
                          u32 start_timer) {
  const u32 row = find_row(buffer, pass.site, cursor);
  add_to_totals(buffer, who.sm, row, region_sums{1, pass.cycles, lanes, pass.cycles});
  const u32 own_slot = hardware_slot(buffer, who);
  slot_state& state = buffer.states[own_slot];
  ring_head head = state.rings[shared_ring].head;
  if (state.claim.frozen != 0) head.next = 0;
  pass.append_to(buffer, head, bare, start_timer);
  const slot origin = origin_record{who.name(), origin_record::highs_of(pass.end), row}.pack();
  if (head.next == 0) return origin;
  append(buffer, head, origin);
  state.rings[shared_ring].head.next = head.next;
  if (head.next >= head.limit) move_to_next_extent(buffer, own_slot, shared_ring, head);
  return origin;
}

/// A warp's first pass through a site with no cursor, and any later one for which its counter or its extent is full.
inline void begin_bare(const config& buffer, const identity& who, const closed_pass& pass, bare_counter& counter,
                       u32 odds, u32 owner, u32 start_timer) {
  if (!is_chosen_warp(buffer, who)) return;
  slot_state& state = buffer.states[hardware_slot(buffer, who)];
  const slot_holder holder = state.claim.holder;
  const bool has_cursor = holder.warp == who.name().hash() && holder.cursor != 0;
  const u32 cursor = (has_cursor ? holder.cursor & ~255U : 0) + level_of(odds) * 2;
  const slot origin = record_shared(buffer, who, pass, cursor, true, start_timer);

  if (state.claim.frozen != 0) return;
  const bare_counter before = counter;
  counter.now = {owner, 0, {0, 0}};
  counter.origin = origin;
  state.claim.counts_bare = 1;
  if (before.now.recent.sums != 0)
    add_to_totals(buffer, who.sm, origin_record::unpack(before.origin).row, before.now.sums());

  if (state.latest.grid != who.grid || state.latest.block != who.block) {
    judge_launch(buffer, who, pass.end.clock, state.latest, odds);
    state.latest = arrival::of(who.name(), pass.end.clock, true);
  }
  state.latest.ran = 1;
}

/// Records a pass with no cursor in scope. `index` is the counter that its site would have under a cursor.
inline void record_bare(const config& buffer, const identity& who, const closed_pass& pass, u32 index, u32 odds,
                        u32 start_timer) {
  constexpr u32 shortest_timed = 2048;
  const u32 own_slot = hardware_slot(buffer, who);
  slot_state& state = buffer.states[own_slot];
  bare_counter& counter = buffer.bare[own_slot * bare_counters + index % bare_counters];
  const u32 owner = who.name().hash() * 0x9E3779B9U + (low(pass.site) + low(pass.end.clock >> 31)) * 0x846CA68BU +
                    (odds + buffer.recording) * 0x85EBCA6BU + state.claim.holder.cursor * 0xC2B2AE35U +
                    state.claim.frozen * 0x27D4EB2FU;
  if (low(pass.cycles) < shortest_timed) start_timer = 0;

  ring_head head = state.rings[shared_ring].head;
  if (counter.now.owner != owner || !counter.now.recent.has_room_for(pass.cycles) ||
      head.next + (pass.value ? 1 : 0) >= head.limit)
    return begin_bare(buffer, who, pass, counter, odds, owner, start_timer);
  pass.append_to(buffer, head, true, 0);
  append(buffer, head, counter.origin);
  state.rings[shared_ring].head.next = head.next;
  counter.now.lanes += lanes;
  counter.now.recent.add(low(pass.cycles));
}

}  // namespace ring_model
