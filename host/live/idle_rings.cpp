#include "host/live/idle_rings.hpp"

#include <cstddef>

namespace cutictoc::detail {

idle_rings plan_idle_read(const ring_layout& layout, keep policy, buffer_source& source) {
  buffer_tables tables(layout, source);
  tables.refresh();
  idle_rings plan;
  plan.keys = tables.keys();
  plan.shapes = tables.read_shapes();
  plan.rows = tables.read_rows();
  census& counted = plan.counted;
  counted.totals = tables.totals_of(plan.rows);
  counted.frames = tables.frames();
  counted.ran = sampled_passes(counted.totals);

  const auto add_copy = [&](u64 offset, u32 count) {
    plan.copies.push_back({offset, plan.slots, count});
    plan.slots += count;
  };
  u64 written = 0;
  bool overflowed = false;
  for (u32 own = 0; own < layout.hardware_slots(); ++own) {
    counted.abandoned += tables.state(own).claim.holder.cursor != 0 ? 1 : 0;
    for (const ring_kind kind : {cursor_ring, shared_ring}) {
      const ring_view ring = tables.ring(own, kind);
      if (!ring.is_possible(policy) || plan.slots + ring.size() > u64{layout.slot_count()} + 2 * own) {
        counted.damaged = true;
        continue;
      }
      if (ring.head() == 0) continue;
      const u32 first = plan.slots;
      ring.for_each_piece(ring.oldest(), ring.head(),
                          [&](u32 at, u32 count) { add_copy(layout.slots_offset() + at * sizeof(slot), count); });
      // The segment that filled a ring has its last two records in the state.
      if (kind == cursor_ring && ring.is_closed())
        add_copy(ring_layout::states_offset() + own * sizeof(slot_state) + offsetof(slot_state, identity), 2);
      plan.runs.push_back({first, plan.slots - first, own, kind, ring.oldest() == 0, false, false, {}});
      overflowed = overflowed || ring.laps() != 0;
      written += ring.head();
    }
  }
  for (const auto& [key, sums] : counted.totals) {
    if (!counts_lifetime(key)) counted.longest_pass = std::max(counted.longest_pass.value_or(0), sums.region.longest);
  }
  if (counted.abandoned != 0) counted.longest_pass.reset();
  // A closed ring does not show how much more came. A pass takes at most five slots, as a warp's only one.
  if (overflowed)
    counted.needed_bytes = bytes_for(layout, policy == keep::first ? std::max(written, 5 * counted.ran) : written);
  return plan;
}

}  // namespace cutictoc::detail
