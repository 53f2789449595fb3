#include "host/live/warp_place.hpp"

#include <map>
#include <utility>

#include "host/decode/catalog.hpp"

namespace cutictoc::detail {

warp_place find_place(const slot_state& state, array<const slot> records, buffer_source& source) {
  const identity_record identity = identity_record::unpack(state.identity);
  clock_record epoch = clock_record::unpack(state.epoch);
  warp_place place{identity.who, epoch.sm, identity.cursor,        0,
                   false,        false,    state.counted_to.timer, state.counted_to.timer};

  std::size_t first = records.size;
  bool any_opening = false;
  for (; first != 0 && !(first >= 2 && ends_segment(records[first - 2], records[first - 1])); --first)
    any_opening = any_opening || records[first - 1].kind() == record_kind::opening;

  struct region_state {
    u64 latest_start = 0;  // Of the passes after the record in hand.
    bool opened = false;
  };
  struct known_site {
    region_state* region;
    bool is_token;
  };
  std::map<std::string, region_state> regions;
  std::map<u64, known_site> sites;
  for (std::size_t i = records.size; i-- > first;) {
    if (records[i].kind() == record_kind::epoch) epoch = clock_record::unpack(records[i]);
    const bool is_opening = records[i].kind() == record_kind::opening;
    if (!is_opening && !is_pass(records[i])) continue;
    const pass_record pass = pass_record::unpack(records[i]);
    const bool detailed = pass.kind == record_kind::detailed_pass && i != 0;
    const detail_record detail = detailed ? detail_record::unpack(records[i - 1]) : detail_record{};
    const reading end = end_of(pass, epoch);
    const warp_place here{place.name, place.sm,         place.cursor, address_near(place.cursor, pass.site),
                          is_opening, detail.has_value, end.timer,    place.start_timer};
    if (place.site == 0 && !is_opening) place = here;
    if (!any_opening) break;

    auto known = sites.find(here.site);
    if (known == sites.end()) {
      site where;
      source.read_site(here.site, where);
      known = sites.emplace(here.site, known_site{&regions[text_of(where.name)], where.kind == use::token}).first;
    }
    region_state& region = *known->second.region;
    if (!is_opening) {
      region.latest_start = std::max(region.latest_start, end.clock - join_halves(pass.cycles, detail.cycles_high));
    } else if (!std::exchange(region.opened, true) && region.latest_start < end.clock) {
      // A token's work goes on elsewhere, so it says less about where the warp is than any other region.
      if (!known->second.is_token) return here;
      if (!place.inside) place = here;
    }
  }
  return place;
}

}  // namespace cutictoc::detail
