// The decoder's second stage: turns passes into events, whose clocks and site have all their bits again.
#pragma once

#include "host/decode/visits.hpp"

namespace cutictoc::detail {

/// Flags in the low bits of `event::site`.
inline constexpr u64 site_has_value = 1, site_is_bare = 2;

CUTICTOC_SHARED constexpr u64 address_of(u64 flagged_site) { return flagged_site & ~(site_has_value | site_is_bare); }

struct event {
  clock_pair end;
  i64 cycles;
  u64 site;  ///< Its address, and flags.
  u32 visit;
  u32 value;

  [[nodiscard]] CUTICTOC_SHARED u64 start_clock() const { return end.clock - static_cast<u64>(cycles); }
};

struct event_list {
  array<event> all;  ///< Visit by visit, and by their ends within each.
  array<u32> first;  ///< Each visit's first event, and then the number of events.
};

template <class Backend>
event_list find_events(Backend& backend, const raw_rings& raw, const visit_list& list) {
  const auto slots = raw.slots;
  const auto visits = list.all;
  const u64 now_timer = raw.facts.now_timer;
  const auto first = allocate<u32>(backend, visits.size + 1);
  scan_into(
      backend, first,
      [=] CUTICTOC_SHARED(std::size_t v) -> u32 {
        return v == 0 ? 0 : visits[v - 1].end_pass - visits[v - 1].first_pass;
      },
      add{});
  const auto all = allocate<event>(backend, backend.read(&first[visits.size]));
  for_each_in_runs(backend, first, all.size, [=] CUTICTOC_SHARED(u32 v, std::size_t e) {
    const visit& owner = visits[v];
    const u32 at = list.passes[owner.first_pass + (e - first[v])];
    const pass_record pass = pass_record::unpack(slots[at]);
    const detail_record detail = detail_of(slots, at);
    all[e] = {
        owner.shared ? owner.exit : pair_at(end_of(pass, epoch_after(slots, list.epochs, at, owner.last)), now_timer),
        static_cast<i64>(low_bits(join_halves(pass.cycles, detail.cycles_high), clock_bits - 1)),
        address_near(owner.near, pass.site) | (detail.has_value ? site_has_value : 0) | (pass.bare ? site_is_bare : 0),
        v, detail.has_value ? detail.value : 0};
  });
  return {all, first};
}

}  // namespace cutictoc::detail
