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

/// Whether the writer can put `next` straight after `s`, in a ring of either kind.
CUTICTOC_SHARED inline bool can_follow(const slot& s, const slot& next) {
  const record_kind kind = next.kind();
  // A lap ends in padding. An identity that comes from a ring's state has no lap.
  if (next.lap() != s.lap() && s.kind() != record_kind::padding && kind != record_kind::identity) return false;
  if (s.kind() == record_kind::detail || kind == record_kind::detailed_pass)
    return s.kind() == record_kind::detail && kind == record_kind::detailed_pass;
  if (s.kind() == record_kind::tally) return kind == record_kind::tally || kind == record_kind::exit;
  if (s.kind() == record_kind::exit) return kind == record_kind::identity;
  if (s.kind() == record_kind::identity) return kind == record_kind::epoch;
  return kind != record_kind::origin || is_pass(s);
}

/// Whether the writer can have put the record at `i` where it is.
CUTICTOC_SHARED inline bool is_in_place(array<slot> slots, array<ring_run> runs, std::size_t i) {
  if (slots[i].is_blank() || slots[i].kind() > record_kind::padding) return false;
  if (slots[i].kind() == record_kind::padding && (slots[i].a | slots[i].b | slots[i].c) != 0) return false;
  return i == 0 || can_follow(slots[i - 1], slots[i]) || run_at(runs, i).first == i;
}

/// Whether a run stops in the middle of a visit.
CUTICTOC_SHARED inline bool breaks_off(array<slot> slots, const ring_run& run) {
  const u32 last = run.first + run.count - 1;
  return slots[last].kind() != record_kind::padding && (run.count < 2 || !ends_visit(slots[last - 1], slots[last]));
}

/// Whether a visit's clocks contradict each other, or its tallies the number of its passes.
CUTICTOC_SHARED inline bool has_false_trailer(array<slot> slots, const visit& v, double nominal) {
  if (v.moved) return false;
  if (wrapped(v.exit.clock - v.claim.clock, clock_bits) < 0 || outruns_timer(v.claim, v.exit, nominal)) return true;
  return v.whole && !v.resumed && v.first_tally < v.end_tally && tallied_passes(slots, v) != v.end_pass - v.first_pass;
}

/// Whether event `i` ends outside its visit, or before the visit's previous one.
CUTICTOC_SHARED inline bool is_misplaced(array<event> events, std::size_t i, const visit& v, double nominal) {
  const event& e = events[i];
  const u64 earliest = i != 0 && events[i - 1].visit == e.visit ? events[i - 1].end.clock : v.claim.clock;
  return wrapped(e.end.clock - earliest, clock_bits) < 0 || wrapped(v.exit.clock - e.end.clock, clock_bits) < 0 ||
         outruns_timer(e.end, v.exit, nominal) || outruns_timer(v.claim, e.end, nominal);
}

/// Whether anything in the runs is impossible.
template <class Backend>
bool find_damage(Backend& backend, const raw_rings& raw, const visit_list& list, array<event> events) {
  const double nominal = 1e9 / raw.facts.nominal_hz;
  const auto slots = raw.slots;
  const auto visits = list.all;
  const auto runs = list.runs;
  return any_of(backend, slots.size, [=] CUTICTOC_SHARED(std::size_t i) { return !is_in_place(slots, runs, i); }) ||
         any_of(backend, runs.size, [=] CUTICTOC_SHARED(std::size_t r) { return breaks_off(slots, runs[r]); }) ||
         any_of(backend, visits.size,
                [=] CUTICTOC_SHARED(std::size_t v) { return has_false_trailer(slots, visits[v], nominal); }) ||
         any_of(backend, events.size, [=] CUTICTOC_SHARED(std::size_t e) {
           return is_misplaced(events, e, visits[events[e].visit], nominal);
         });
}

}  // namespace cutictoc::detail
