// The decoder's second stage: turns entries into events, whose clocks and site have all their bits again.
#pragma once

#include "host/decode/visits.hpp"

namespace cutictoc::detail {

/// Flags in the low bits of `event::site`.
inline constexpr u64 site_has_value = 1, site_is_bare = 2;

struct event {
  clock_pair start;
  i64 cycles;
  u64 site;  ///< Its address, and flags.
  u32 visit;
  u32 value;
};

struct event_list {
  array<event> all;  ///< Visit by visit, and by their ends within each.
  array<u32> first;  ///< Each visit's first event, and then the number of events.
  bool stray_slots;  ///< Some visit has a slot of zeros, or a value with no entry.
};

inline constexpr int entry_clock_bits = 40;
inline constexpr int entry_timer_bits = 32 + timer_shift;

CUTICTOC_SHARED inline bool is_value(const slot& s) { return (s.c & s.d) == value_tag; }

CUTICTOC_SHARED inline u64 entry_end(const slot& entry) { return join_halves(entry.c, entry.d & 0xFF); }

CUTICTOC_SHARED inline i64 entry_cycles(const slot& entry) {
  return static_cast<i64>(low_bits(entry_end(entry) - join_halves(entry.a, entry.d >> 24), entry_clock_bits));
}

/// An opening has no cycles, and neither has a slot that was never written.
CUTICTOC_SHARED inline bool is_region(const slot& s) { return !is_value(s) && entry_cycles(s) != 0; }

/// The address with the tag's bits that lies nearest to `nearby`.
CUTICTOC_SHARED inline u64 entry_site(const slot& entry, u64 nearby) {
  return nearby + wrapped((entry.d & 0xFFFF00) - nearby, 24);
}

/// From one entry to the next, or to the exit. An entry holds only low bits, so its age is the sum of these.
struct stride {
  u64 cycles;  ///< Between ends.
  u64 ns;      ///< Between starts.

  CUTICTOC_SHARED stride operator+(const stride& other) const { return {cycles + other.cycles, ns + other.ns}; }
};

/// The timer wraps far sooner than the clock, so the cycles say how often it did.
CUTICTOC_SHARED inline i64 unwrap_ns(u64 timer_difference, i64 cycles, double ns_per_cycle) {
  const auto expected = static_cast<i64>(static_cast<double>(cycles) * ns_per_cycle);
  return expected + wrapped(timer_difference - static_cast<u64>(expected), entry_timer_bits);
}

CUTICTOC_SHARED inline double rough_ns_per_cycle(const visit& owner, double nominal) {
  const i64 cycles = wrapped(owner.exit.clock - owner.claim.clock, clock_bits);
  const auto ns = static_cast<double>(owner.exit.ns - owner.claim.ns);
  if (cycles < (i64{1} << 36)) return nominal;
  return lesser(greater(ns / static_cast<double>(cycles), nominal / 2), nominal * 16);
}

CUTICTOC_SHARED inline event bare_event(const bare_record& record, const visit& owner, const raw_facts& facts) {
  const auto end = static_cast<u32>(owner.exit.clock >> 32) & 0xFF;
  const slot entry{record.opening.b, record.opening.c, record.closing.b, (record.opening.d & ~0xFFU) | end};
  const i64 cycles = entry_cycles(entry);
  const u64 timer = facts.now_timer + static_cast<u64>(owner.exit.ns) - (u64{entry.b} << timer_shift);
  const clock_pair start{owner.exit.clock - cycles, owner.exit.ns - unwrap_ns(timer, cycles, 1e9 / facts.nominal_hz)};
  const u64 flags = site_is_bare | (record.opening.a >> 16 & site_has_value);
  return {start, cycles, entry_site(entry, owner.kernel) | flags, 0, record.closing.c};
}

template <class Backend>
event_list find_events(Backend& backend, const raw_rings& raw, const visit_list& list) {
  const auto slots = raw.slots;
  const auto records = raw.bare;
  const raw_facts facts = raw.facts;
  const auto visits = list.all;
  const std::size_t cursors = list.cursors;

  const auto starts = allocate<u32>(backend, cursors + 1);
  scan_into(
      backend, starts,
      [=] CUTICTOC_SHARED(std::size_t v) -> u32 { return v == 0 ? 0 : visits[v - 1].end - visits[v - 1].first; },
      add{});
  const std::size_t body_slots = backend.read(&starts[cursors]);
  const auto first = allocate<u32>(backend, visits.size + 1);
  const auto room = allocate<event>(backend, body_slots + visits.size - cursors);

  const auto scope = backend.scope();
  const auto body = allocate<slot>(backend, body_slots);
  const auto owner = allocate<u32>(backend, body_slots);
  for_each_in_runs(backend, starts, body_slots, [=] CUTICTOC_SHARED(u32 v, std::size_t i) {
    body[i] = slots[visits[v].first + (i - starts[v])];
    owner[i] = v;
  });
  const bool stray_slots = any_of(backend, body_slots, [=] CUTICTOC_SHARED(std::size_t i) {
    if (!is_value(body[i])) return is_blank(body[i]);
    return i + 1 < starts[owner[i] + 1] ? !is_region(body[i + 1]) : facts.keep != keep::first;
  });
  const auto entries = select(backend, body_slots, [=] CUTICTOC_SHARED(std::size_t i) { return is_region(body[i]); });
  backend.for_each(first.size, [=] CUTICTOC_SHARED(std::size_t v) {
    first[v] = v <= cursors ? 0 : static_cast<u32>(entries.size + v - cursors);
  });
  backend.for_each(entries.size, [=] CUTICTOC_SHARED(std::size_t e) {
    const u32 v = owner[entries[e]];
    if (e + 1 == entries.size || owner[entries[e + 1]] != v) first[v + 1] = static_cast<u32>(e + 1);
  });
  backend.scan(first, take_greater{});

  const array<event> all{room.data, entries.size + visits.size - cursors};
  const double nominal = 1e9 / facts.nominal_hz;
  const auto strides = allocate<stride>(backend, entries.size);
  const auto stride_of = [=] CUTICTOC_SHARED(std::size_t e) -> stride {
    const u32 v = owner[entries[e]];
    const slot entry = body[entries[e]];
    u64 next_end = visits[v].exit.clock;
    u64 next_timer = facts.now_timer + static_cast<u64>(visits[v].exit.ns);
    i64 next_cycles = 0;
    if (e + 1 < first[v + 1]) {
      const slot next = body[entries[e + 1]];
      next_end = entry_end(next);
      next_timer = u64{next.b} << timer_shift;
      next_cycles = entry_cycles(next);
    }
    const u64 cycles = low_bits(next_end - entry_end(entry), entry_clock_bits);
    const i64 ns =
        unwrap_ns(next_timer - (u64{entry.b} << timer_shift),
                  static_cast<i64>(cycles) + entry_cycles(entry) - next_cycles, rough_ns_per_cycle(visits[v], nominal));
    return {cycles, static_cast<u64>(ns)};
  };
  scan_into(backend, strides, stride_of, add{});
  backend.for_each(entries.size, [=] CUTICTOC_SHARED(std::size_t e) {
    const u32 at = entries[e];
    const u32 v = owner[at];
    const stride last = strides[first[v + 1] - 1];
    const stride before = e == 0 ? stride{0, 0} : strides[e - 1];
    const i64 cycles = entry_cycles(body[at]);
    // Only damaged entries add up to an age that wraps.
    const clock_pair start{visits[v].exit.clock - (last.cycles - before.cycles) - cycles,
                           wrapped(static_cast<u64>(visits[v].exit.ns) - (last.ns - before.ns), clock_bits)};
    const slot previous = at > starts[v] ? body[at - 1] : visits[v].whole ? slot{} : slots[visits[v].first - 1];
    const bool valued = is_value(previous);
    all[e] = {start, cycles, entry_site(body[at], visits[v].kernel) | (valued ? site_has_value : 0), v,
              valued ? previous.a : 0};
  });
  backend.for_each(visits.size - cursors, [=] CUTICTOC_SHARED(std::size_t i) {
    const visit& bare = visits[cursors + i];
    event found = bare_event(records[bare.first], bare, facts);
    found.visit = static_cast<u32>(cursors + i);
    all[entries.size + i] = found;
  });
  return {all, first, stray_slots};
}

}  // namespace cutictoc::detail
