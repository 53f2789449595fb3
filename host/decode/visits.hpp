// The decoder's first stage: finds whose records the runs hold, from the records that end each warp's part.
#pragma once

#include "host/decode/visit.hpp"

namespace cutictoc::detail {

/// Sorting by this puts visits nearly in the capture's order, replays of a graph too. Results do not depend on it, but
/// every later stage then finds its data in the cache.
CUTICTOC_SHARED inline u64 locality_key(const visit& v) {
  return low_bits(v.grid, 8) << 25 | low_bits(static_cast<u64>(v.exit.ns) >> 19, 6) << 19 | low_bits(v.block, 14) << 5 |
         v.warp;
}
inline constexpr int locality_key_bits = 33;

template <class Backend>
visit_list find_visits(Backend& backend, const raw_rings& raw) {
  const auto slots = raw.slots;
  const raw_facts facts = raw.facts;
  const auto runs = backend.upload(raw.runs);
  const auto keys = backend.upload(raw.keys);

  const auto passes =
      select(backend, slots.size, [=] CUTICTOC_SHARED(std::size_t i) { return is_whole_pass(slots, i); });
  const auto ends = select(backend, slots.size,
                           [=] CUTICTOC_SHARED(std::size_t i) { return i != 0 && ends_visit(slots[i - 1], slots[i]); });
  const auto epochs = select(backend, slots.size, [=] CUTICTOC_SHARED(std::size_t i) {
    return slots[i].kind() == record_kind::epoch && (i == 0 || !ends_segment(slots[i - 1], slots[i]));
  });
  const visit_list list{allocate<visit>(backend, ends.size), passes, epochs, runs};

  const auto scope = backend.scope();
  const auto passes_before = allocate<u32>(backend, slots.size);
  scan_into(
      backend, passes_before,
      [=] CUTICTOC_SHARED(std::size_t i) -> u32 { return i != 0 && is_whole_pass(slots, i - 1) ? 1 : 0; }, add{});
  const auto by_slot = allocate<visit>(backend, ends.size);
  const auto wanted = allocate<bool>(backend, ends.size);
  backend.for_each(ends.size, [=] CUTICTOC_SHARED(std::size_t i) {
    const ring_run& run = run_at(runs, ends[i]);
    const u32 first = greater(run.first, i == 0 ? 0 : ends[i - 1] + 1);
    wanted[i] = read_visit(by_slot[i], first, ends[i], run, slots, list, passes_before, keys, facts);
  });
  const auto order = select(backend, ends.size, [=] CUTICTOC_SHARED(std::size_t i) { return wanted[i]; });
  sort_by(backend, order, locality_key_bits, [=] CUTICTOC_SHARED(u32 i) { return locality_key(by_slot[i]); });
  backend.for_each(order.size, [=] CUTICTOC_SHARED(std::size_t v) { list.all[v] = by_slot[order[v]]; });
  return {{list.all.data, order.size}, passes, epochs, runs};
}

}  // namespace cutictoc::detail
