// One ring as a line of positions, which count the slots ever written to it.
#pragma once

#include <algorithm>

#include "host/decode/ring_layout.hpp"

namespace cutictoc::detail {

class ring_view {
 public:
  /// `extents` is the ring's row of `config::extents`. Only `for_each_piece` reads it later.
  ring_view(const ring_layout& layout, u32 hardware_slot, ring_kind kind, const ring_state& state, const u32* extents)
      : first_(layout.first_extent(kind)),
        state_(state),
        extents_(extents),
        has_extents_(has_extents(layout, layout.first_slot(hardware_slot, kind))),
        past_extent_start_(has_extents_ ? state.head.next - extents[state.growth.extent()] : 0) {}

  /// Whether probes can have brought the ring to this state. No other member may be called if not.
  [[nodiscard]] bool is_possible(keep policy) const {
    const ring_growth growth = state_.growth;
    if (!has_extents_) return false;
    if (policy == keep::first && (is_closed() || growth.laps() != 0))
      return is_closed() && growth.step == ring_growth::lap_step;
    return past_extent_start_ <= extent_slots(first_, growth.extent());
  }

  /// Whether it has filled up under keep::first.
  [[nodiscard]] bool is_closed() const { return state_.head.next == 0; }
  [[nodiscard]] u64 size() const { return u64{first_} << (state_.growth.extents - 1); }
  [[nodiscard]] u64 laps() const { return state_.growth.laps(); }

  /// All positions below this have been written. A running cursor keeps its real head in a register.
  [[nodiscard]] u64 head() const {
    return laps() * size() + (is_closed() ? 0 : start_of(state_.growth.extent()) + past_extent_start_);
  }
  /// No position from this one on has been written.
  [[nodiscard]] u64 bound() const {
    return is_closed() ? head() : laps() * size() + start_of(state_.growth.extent() + 1);
  }
  [[nodiscard]] u64 oldest() const { return head() - std::min(head(), size()); }

  /// Calls `f(first slot in the buffer, count)` for the positions from `from` up to `to`, in order.
  template <class F>
  void for_each_piece(u64 from, u64 to, F f) const {
    while (from < to) {
      const u64 offset = from % size();
      const auto extent = static_cast<u32>(bit_width(offset / first_));
      const u64 count = std::min(to - from, start_of(extent + 1) - offset);
      f(static_cast<u32>(extents_[extent] + offset - start_of(extent)), static_cast<u32>(count));
      from += count;
    }
  }

 private:
  [[nodiscard]] u64 start_of(u32 extent) const { return extent == 0 ? 0 : u64{first_} << (extent - 1); }

  /// Whether the extents are the ring's own first one, and then parts of the pool in the order that it gives them out.
  [[nodiscard]] bool has_extents(const ring_layout& layout, u32 first_slot) const {
    const ring_growth growth = state_.growth;
    if (growth.extents > most_extents || growth.extent() >= growth.extents || extents_[0] != first_slot) return false;
    u64 end = layout.pool_start();
    for (u32 i = 1; i < growth.extents; ++i) {
      if (extents_[i] < end) return false;
      end = extents_[i] + start_of(i);
    }
    return end <= layout.slot_count();
  }

  u32 first_;
  ring_state state_;
  const u32* extents_;
  bool has_extents_;
  u32 past_extent_start_;
};

}  // namespace cutictoc::detail
