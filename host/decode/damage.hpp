// Looks for what no probe can have written. docs/accuracy.md says what escapes it.
#pragma once

#include <cmath>

#include "host/decode/events.hpp"

namespace cutictoc::detail {

/// Whether far less time passed than the cycles need, as neither a stale nor a torn read of the timer explains.
CUTICTOC_SHARED inline bool outruns_timer(const clock_pair& a, const clock_pair& b, double nominal) {
  constexpr double stale_ns = 1e9, torn_ns = 4294967296.0;
  const i64 cycles = wrapped(b.clock - a.clock, clock_bits);
  const double expected = std::fabs(static_cast<double>(cycles)) * nominal;
  const auto ns = static_cast<double>(cycles < 0 ? a.ns - b.ns : b.ns - a.ns);
  return ns + stale_ns < expected / 2 && std::fabs(ns + torn_ns - expected) > expected + stale_ns;
}

/// What the checks depend on.
struct ring_rules {
  double nominal;  ///< Nanoseconds a cycle.
  u64 now_timer;
  bool keeps_first;
  bool live;  ///< The host cut the extents, and made up some trailers.
};

CUTICTOC_SHARED inline bool is_made_up(array<slot> slots, const visit& v, const ring_rules& rules) {
  return rules.live && (v.edges.resumed || v.edges.joined || v.edges.open || (v.tally != 0 && slots[v.tally].b == 0));
}

/// Whether a visit's trailer contradicts itself, its claim, or the number of its `events`.
CUTICTOC_SHARED inline bool has_false_trailer(array<slot> slots, const visit& v, u32 events, const ring_rules& rules) {
  if (is_made_up(slots, v, rules)) return false;
  if (wrapped(v.exit.clock - v.claim.clock, clock_bits) < 0 || outruns_timer(v.claim, v.exit, rules.nominal))
    return true;
  const bool repeated = v.tally != 0 && slots[v.tally].d == claim_again;
  if (v.has_claim) {  // It holds all of the timer's bits.
    const slot claim = slots[repeated ? v.tally - 1 : v.first - 1];
    if (join_halves(claim.c, claim.d) != rules.now_timer + static_cast<u64>(v.claim.ns)) return true;
  }
  if (v.tally == 0) return !rules.live && slots[v.end + 1].a >= tally_from && slots[v.end + 1].a < brief_flag;

  const slot tally = slots[v.tally];
  u32 passes = 0;
  for (u32 group = 0, at = v.end; group < counter_groups; ++group) {
    if ((tally.b >> group & 1) == 0) continue;
    const u32 counts[4] = {slots[at].a, slots[at].b, slots[at].c, slots[at].d};
    const u32 keys[4] = {slots[at + 1].a, slots[at + 1].b, slots[at + 1].c, slots[at + 1].d};
    at += 2;
    for (u32 i = 0; i < 4; ++i) {
      if (counts[i] != 0 && (keys[i] == 0 || keys[i] % 32 != 4 * group + i)) return true;
      passes += counts[i];
    }
  }
  if (tally.b >> counter_groups != 0 || tally.d > lifetime_beside_claim || passes - tally.c != tally.a) return true;
  const slot again = slots[v.tally - 1];
  if (!repeated && (again.b | again.c | again.d) != 0) return true;
  if (!v.whole) return false;
  if (rules.keeps_first ? events > tally.a : events != tally.a) return true;
  if (!v.has_claim) return false;
  if (!repeated) {  // The lifetime was taken a little before the exit's clock.
    const u64 lived = low_bits(v.exit.clock - v.claim.clock, clock_bits) >> lived_shift;
    return again.a >= short_life || again.a > lived + 2;
  }
  const slot claim = slots[v.first - 1];
  return claim.a != again.a || claim.b != again.b || claim.c != again.c || claim.d != again.d;
}

/// Whether an event's clocks disagree with each other, or with those of its visit.
CUTICTOC_SHARED inline bool is_misplaced(array<slot> slots, const event& e, const visit& v, const ring_rules& rules) {
  constexpr i64 long_before = i64{1} << 36;
  if (outruns_timer(e.start, v.exit, rules.nominal)) return true;
  if (v.bare) return false;
  if (!v.has_claim) {  // Only residents and short visits leave no claim, and even a resident is short-lived.
    return !v.edges.resumed && v.exit.clock - e.start.clock > static_cast<u64>(2 * long_before);
  }
  const i64 since_claim = wrapped(e.start.clock - v.claim.clock, clock_bits);
  return since_claim + e.cycles < 0 || outruns_timer(v.claim, e.start, rules.nominal) ||
         (since_claim < -long_before && !is_made_up(slots, v, rules));
}

/// A record that two writers tore has a probe's slots, from any of the laps so far. A kernel that began during the
/// collect can have added the next one.
CUTICTOC_SHARED inline bool is_false_record(const bare_record& record, u64 last_lap) {
  const slot opening = record.opening, closing = record.closing, origin = record.origin;
  const u32 least = lesser(lesser(opening.a & 0xFFFF, closing.a & 0xFFFF), origin.a & 0xFFFF);
  const u32 most = greater(greater(opening.a & 0xFFFF, closing.a & 0xFFFF), origin.a & 0xFFFF);
  return most - least > last_lap + 1 || is_blank(opening) || is_blank(origin) || (opening.d & 0xFF) != 0 ||
         closing.d == 0 || closing.d == value_tag || (least == most && (opening.a >> 16 & 1) == 0 && closing.c != 0);
}

/// Whether the whole rings hold another number of regions than their states say.
template <class Backend>
bool miscounts_regions(Backend& backend, const raw_rings& raw, array<ring_extent> rings, const visit_list& list,
                       array<u32> first_event) {
  u64 stated = 0;
  for (const ring_extent& ring : raw.rings) stated += ring.count == ring.written() ? ring.count - ring.overhead() : 0;
  const auto visits = list.all;
  const u64 found = backend.reduce(
      list.cursors,
      [=] CUTICTOC_SHARED(std::size_t v) -> u64 {
        return rings[visits[v].ring].count == rings[visits[v].ring].written() ? first_event[v + 1] - first_event[v] : 0;
      },
      u64{0}, add{});
  return low_bits(stated - found, 64 - overhead_shift) != 0;
}

/// Whether anything in the rings or the bare records is impossible.
template <class Backend>
bool find_damage(Backend& backend, const raw_rings& raw, const visit_list& list, const event_list& listed) {
  const auto scope = backend.scope();
  const ring_rules rules{1e9 / raw.facts.nominal_hz, raw.facts.now_timer, raw.facts.keep == keep::first,
                         !raw.edges.empty()};
  const u32 bare_shift = raw.facts.bare_shift;
  const auto slots = raw.slots;
  const auto records = raw.bare;
  const auto rings = backend.upload(raw.rings);
  const auto bare_rings = backend.upload(raw.bare_rings);
  const auto visits = list.all;
  const auto unread = list.unread;
  const auto events = listed.all;
  const auto first = listed.first;

  // Only a wrap cuts a visit, and it may leave a part of a trailer.
  const auto starts_whole = [=] CUTICTOC_SHARED(std::size_t r) -> bool {
    return !rules.live && rings[r].count == rings[r].written();
  };
  return listed.stray_slots ||
         any_of(backend, rings.size,
                [=] CUTICTOC_SHARED(std::size_t r) { return unread[r] > (starts_whole(r) ? 0 : trailer_slots + 2); }) ||
         any_of(backend, list.cursors,
                [=] CUTICTOC_SHARED(std::size_t v) {
                  return (!visits[v].whole && starts_whole(visits[v].ring)) ||
                         has_false_trailer(slots, visits[v], first[v + 1] - first[v], rules);
                }) ||
         any_of(backend, events.size,
                [=] CUTICTOC_SHARED(std::size_t e) {
                  return is_misplaced(slots, events[e], visits[events[e].visit], rules);
                }) ||
         any_of(backend, records.size,
                [=] CUTICTOC_SHARED(std::size_t i) {
                  const bare_extent ring = bare_rings[shard_at(bare_rings, i)];
                  return is_false_record(records[i], (ring.first_ticket + ring.count - 1) >> bare_shift);
                }) ||
         (!rules.live && !rules.keeps_first && miscounts_regions(backend, raw, rings, list, first));
}

}  // namespace cutictoc::detail
