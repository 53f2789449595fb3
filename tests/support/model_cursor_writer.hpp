// How the model records under a cursor. It follows cursor_writer.cuh, for the lane that holds the hardware slot.
#pragma once

#include <array>

#include "tests/support/model_shared_writer.hpp"

namespace ring_model {

/// A warp's cursor. A default one is that of a warp that was not drawn.
class warp {
 public:
  warp() = default;

  warp(const config& buffer, u64 kernel, identity named, reading now) : who(named), buffer_(buffer), kernel_(kernel) {
    u32 odds = launch_odds(buffer, who.grid);
    if (!is_drawn(who, odds) || !is_chosen_warp(buffer, who)) return;
    own_slot_ = hardware_slot(buffer_, who);
    if (state().claim.holder.cursor == 0) odds = judge_launch(buffer, who, now.clock, state().latest, odds);
    drawn_ = is_drawn(who, odds);
    level_ = level_of(odds);
    if (drawn_) take_slot(now);
  }

  [[nodiscard]] bool is_drawn_warp() const { return drawn_; }

  /// `index` is the counter of the pass's site, and `name` is the same for all sites of one region.
  void record(const closed_pass& pass, u32 index, u64 name) {
    counter& own = counters_.at(index);
    if (!pass.is_opening) {
      if (own.is_used() && own.name != name) evict(own);
      own.site = pass.site;
      own.name = name;
    }
    const bool holder_can =
        head_.next < head_.limit && high(pass.end.clock) == epoch_ && high(pass.end.clock - pass.cycles) == epoch_;
    if (!holder_can || !(pass.is_opening || own.recent.has_room_for(pass.cycles))) return record_unusual(pass, index);
    if (!pass.is_opening) own.recent.add(low(pass.cycles));
    pass.append_to(buffer_, head_);
  }

  /// The end of the cursor's scope.
  void leave(reading now) {
    lifetime_sums life{1, now.clock - first_clock_, 0, 0};
    if (holds_) {
      end_segment(now);
      const reading since = std::exchange(state().counted_to, now);
      life = {1, now.clock - since.clock, now.timer - since.timer, now.clock - since.clock};
    }
    if (!has_moved()) add_to_totals(buffer_, who.sm, find_row(buffer_, kernel_, cursor_word()), life);
    for (counter& each : counters_) {
      if (each.is_used()) flush(each);
    }
  }

  identity who;  ///< A test changes its `sm` to let the warp resume elsewhere.

 private:
  struct counter {
    u64 site = 0, name = 0;
    recent_passes recent{};

    [[nodiscard]] bool is_used() const { return recent.longest != 0; }
  };

  [[nodiscard]] slot_state& state() const { return buffer_.states[own_slot_]; }
  [[nodiscard]] u32 cursor_word() const { return low(kernel_) + 2 * level_ + (holds_ ? 1 : 0); }
  [[nodiscard]] u32& slot_passes(u32 index) const { return buffer_.passes[own_slot_ * counter_count + index]; }
  [[nodiscard]] bool has_moved() const { return holds_ && own_slot_ / buffer_.warps_per_sm != who.sm; }

  void take_slot(reading now) {
    first_clock_ = now.clock;
    frozen_ = state().claim.frozen != 0;
    holds_ = (state().claim.holder.cursor | state().claim.frozen) == 0;
    if (!holds_) return;
    head_ = state().rings[cursor_ring].head;
    if (head_.next != 0) state().identity = identity_record{who.name(), kernel_, level_}.pack();
    state().counted_to = now;
    state().latest = arrival::of(who.name(), now.clock, false);
    begin_epoch(now);
    state().claim.holder = {who.name().hash(), cursor_word()};
  }

  void begin_epoch(reading now) {
    if (head_.next != 0) state().epoch = clock_record{record_kind::epoch, now, who.sm}.pack();
    epoch_ = high(now.clock);
  }

  void record_unusual(const closed_pass& pass, u32 index) {
    if (!holds_) {
      if (pass.is_opening) return;
      if (frozen_) {
        add_to_totals(buffer_, who.sm, find_row(buffer_, pass.site, cursor_word()),
                      region_sums{1, pass.cycles, lanes, pass.cycles});
      } else {
        record_shared(buffer_, who, pass, cursor_word(), false, 0);
      }
      return;
    }
    if (high(pass.end.clock) != epoch_) {
      append(buffer_, head_, state().epoch);
      begin_epoch({pass.end.clock, pass.end.timer >> timer_shift << timer_shift});
    }
    pass.append_to(buffer_, head_);
    if (head_.next >= head_.limit) move_to_next_extent(buffer_, own_slot_, cursor_ring, head_);
    if (pass.is_opening) return;
    counter& own = counters_.at(index);
    own.recent = {own.recent.sums + recent_passes::one_pass, std::max(own.recent.longest, 1U)};
    slot_passes(index) += own.recent.passes();
    flushed_ = true;
    flush(own, pass.cycles);
  }

  void evict(counter& own) {
    flush(own);
    own.recent.longest = 0;
    evicted_ = true;
  }

  /// `last` has the cycles of a pass that the counter counts and has no room for.
  void flush(counter& each, u64 last = 0) const {
    const u64 passes = each.recent.passes();
    const region_sums all{passes, each.recent.cycles() + last, passes * lanes,
                          std::max<u64>(last, each.recent.longest)};
    add_to_totals(buffer_, who.sm, find_row(buffer_, each.site, cursor_word()),
                  has_moved() ? region_sums{0, 0, all.lanes, 0} : all);
    each.recent.sums = 0;
  }

  void end_segment(reading now) {
    constexpr u32 tally_from = 8;
    u32 passes = flushed_ ? tally_from : 0, slots = 3;
    for (const counter& each : counters_) {
      passes += each.recent.passes();
      slots += each.is_used() ? 1 : 0;
    }
    if (head_.next != 0 && head_.next + slots >= head_.limit)
      move_to_next_extent(buffer_, own_slot_, cursor_ring, head_);
    for (u32 i = 0; i < counter_count && passes >= tally_from; ++i) {
      const counter& each = counters_.at(i);
      if (!each.is_used()) continue;
      const u32 all = each.recent.passes() + (flushed_ ? std::exchange(slot_passes(i), 0) : 0);
      if (!evicted_) append(buffer_, head_, tally_record{all, low(each.site)}.pack());
    }
    for (const slot& each : {clock_record{record_kind::exit, now, who.sm}.pack(), state().identity, state().epoch})
      append(buffer_, head_, each);
    if (head_.next != 0) state().rings[cursor_ring].head.next = head_.next;
    if (passes != 0) state().latest.ran = 1;
    state().claim.holder.cursor = 0;
  }

  config buffer_{};
  u64 kernel_ = 0, first_clock_ = 0;
  bool drawn_ = false, holds_ = false, flushed_ = false, evicted_ = false, frozen_ = false;
  u32 level_ = 0, own_slot_ = 0, epoch_ = 0;
  ring_head head_{};
  std::array<counter, counter_count> counters_{};
};

}  // namespace ring_model
