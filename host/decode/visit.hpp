// A visit is what one warp left in one ring at one stay. This reads one visit from its records.
#pragma once

#include "host/arrays/algorithms.hpp"
#include "host/decode/raw.hpp"

namespace cutictoc::detail {

struct clock_pair {
  u64 clock;  ///< Only its low `clock_bits` count.
  i64 ns;
};

CUTICTOC_SHARED inline clock_pair pair_at(reading at, u64 now_timer) {
  return {at.clock, wrapped(at.timer - now_timer, clock_bits)};
}

/// One segment of a cursor's ring, or one pass of a shared ring.
struct visit {
  clock_pair claim;          ///< The earliest reading that is known. It is the cursor's start if the visit is `whole`.
  clock_pair exit;           ///< The cursor's end, or failing that the latest reading.
  u64 cursor;                ///< The address of its site; zero for a pass that ran under none.
  u64 near;                  ///< An address near those of its passes' sites.
  u32 first_pass, end_pass;  ///< Its part of `visit_list::passes`.
  u32 first_tally, end_tally;  ///< The slots of its tallies.
  u32 last;                    ///< The slot of its last record.
  u32 hardware_slot;
  u32 grid, block;
  std::uint16_t sm;
  std::uint8_t warp, luck, level;
  bool shared;
  bool whole;             ///< No earlier record of its warp is missing from its ring.
  bool resumed, running;  ///< As in `ring_run`.
  bool moved;             ///< It ended on another SM than it began on, so its clocks mean nothing. It has no passes.
};

struct visit_list {
  array<visit> all;   ///< By `locality_key`.
  array<u32> passes;  ///< The slots that hold a pass, in order.
  array<u32> epochs;  ///< The slots that hold an epoch record among the passes, in order.
  array<ring_run> runs;
};

inline constexpr int sm_bits = 10;

/// Which of `runs` holds a slot.
CUTICTOC_SHARED inline const ring_run& run_at(array<ring_run> runs, std::size_t at) {
  return runs[partition_point(1, runs.size, [&](std::size_t r) { return runs[r].first <= at; }) - 1];
}

/// The epoch record that explains slot `at`, in a segment whose last record is at `last`.
CUTICTOC_SHARED inline clock_record epoch_after(array<slot> slots, array<u32> epochs, u32 at, u32 last) {
  const u32 next = position_of(epochs, at);
  return clock_record::unpack(slots[next < epochs.size ? lesser(epochs[next], last) : last]);
}

/// What the slot before a pass adds to it.
CUTICTOC_SHARED inline detail_record detail_of(array<slot> slots, u32 pass) {
  return pass != 0 && slots[pass].kind() == record_kind::detailed_pass ? detail_record::unpack(slots[pass - 1])
                                                                       : detail_record{};
}

CUTICTOC_SHARED inline void set_name(visit& v, const warp_name& who) {
  v.grid = who.grid;
  v.block = who.block;
  v.warp = static_cast<std::uint8_t>(who.warp);
  v.luck = static_cast<std::uint8_t>(who.luck);
}

/// Completes a visit whose slots run from `first` to `v.last`, in a cursor's ring.
CUTICTOC_SHARED inline void read_segment(visit& v, u32 first, const ring_run& run, array<slot> slots,
                                         const visit_list& list, u64 now_timer) {
  const identity_record identity = identity_record::unpack(slots[v.last - 1]);
  set_name(v, identity.who);
  v.cursor = v.near = identity.cursor;
  v.level = static_cast<std::uint8_t>(identity.level);
  v.running = run.running && v.last + 1 == run.first + run.count;

  const bool has_passes = v.first_pass < v.end_pass;
  // A wrap can leave the last record of an earlier segment in front.
  const clock_record began =
      epoch_after(slots, list.epochs, v.whole || !has_passes ? first : list.passes[v.first_pass], v.last);
  v.sm = static_cast<std::uint16_t>(low_bits(began.sm, sm_bits));
  // After a wrap, the same identity can be that of a graph's next replay, which began later in the same epoch.
  const bool began_anew =
      high(began.at.clock ^ run.resumed_at.clock) % 65536 == 0 && low(began.at.clock) > low(run.resumed_at.clock);
  v.resumed = run.resumed && first == run.first && !began_anew;
  v.claim = v.exit = pair_at(v.resumed ? run.resumed_at : began.at, now_timer);
  v.moved = clock_record::unpack(slots[v.last]).sm != began.sm;
  if (v.last - first >= 2 && slots[v.last - 2].kind() == record_kind::exit) {
    const clock_record exit = clock_record::unpack(slots[v.last - 2]);
    v.exit = pair_at(exit.at, now_timer);
    v.moved = v.moved || exit.sm != began.sm;
    v.first_tally = v.end_tally = v.last - 2;
    while (v.first_tally > first && slots[v.first_tally - 1].kind() == record_kind::tally) --v.first_tally;
  } else if (v.last - first >= 2 && slots[v.last - 2].kind() == record_kind::opening) {
    v.exit = pair_at(end_of(pass_record::unpack(slots[v.last - 2]), clock_record::unpack(slots[v.last])), now_timer);
  } else if (has_passes) {
    const u32 at = list.passes[v.end_pass - 1];
    v.exit = pair_at(end_of(pass_record::unpack(slots[at]), epoch_after(slots, list.epochs, at, v.last)), now_timer);
  }
  if (!v.moved) return;
  v.exit = v.claim;
  v.end_pass = v.first_pass;
}

/// Completes a visit whose origin record is at `v.last`.
CUTICTOC_SHARED inline void read_shared_pass(visit& v, array<slot> slots, array<row_key> keys, const raw_facts& facts) {
  const origin_record origin = origin_record::unpack(slots[v.last]);
  set_name(v, origin.who);
  v.sm = static_cast<std::uint16_t>(low_bits(v.hardware_slot / facts.warps_per_sm, sm_bits));
  const std::size_t row = partition_point(0, keys.size, [&](std::size_t k) { return keys[k].row < origin.row; });
  if (keys.size != 0) {  // A pass that found no row is most likely in the same module as the others.
    const total_key key = total_key::unpack(keys[lesser(row, keys.size - 1)].key);
    v.near = key.site;
    if (row < keys.size && keys[row].row == origin.row) {
      v.cursor = key.cursor == 0 ? 0 : address_near(key.site, key.cursor);
      v.level = static_cast<std::uint8_t>(key.level);
    }
  }
  const pass_record pass = pass_record::unpack(slots[v.last - 1]);
  const reading end = end_of(pass, origin, facts.now_timer);
  v.claim = v.exit = pair_at(end, facts.now_timer);
  const detail_record detail = detail_of(slots, v.last - 1);
  if (detail.start_timer == 0) return;
  const u64 cycles = join_halves(pass.cycles, detail.cycles_high);
  const auto rough_ns = static_cast<u64>(static_cast<double>(low_bits(cycles, clock_bits)) * 1e9 / facts.nominal_hz);
  v.claim = pair_at({end.clock - cycles, timer_near(end.timer - rough_ns, detail.start_timer)}, facts.now_timer);
}

/// Whether a slot holds a pass with all its records. A wrap can take the detail of a ring's oldest pass.
CUTICTOC_SHARED inline bool is_whole_pass(array<slot> slots, std::size_t i) {
  return is_pass(slots[i]) &&
         (slots[i].kind() == record_kind::pass || (i != 0 && slots[i - 1].kind() == record_kind::detail));
}

/// Reads the visit whose records in `run` lie from `first` to `last`. Returns false if there is nothing to learn from
/// it.
CUTICTOC_SHARED inline bool read_visit(visit& v, u32 first, u32 last, const ring_run& run, array<slot> slots,
                                       const visit_list& list, array<u32> passes_before, array<row_key> keys,
                                       const raw_facts& facts) {
  v = {};
  v.last = last;
  v.hardware_slot = run.hardware_slot;
  v.shared = slots[last].kind() == record_kind::origin;
  if (last == first || v.shared != (run.kind == shared_ring)) return false;
  // The first pass of a shared ring may have lost its own records too, so the second counts as cut as well.
  v.whole = run.whole || first > run.first + (v.shared ? 2 : 0);
  v.first_pass = passes_before[v.shared ? last - 1 : first];
  v.end_pass = passes_before[last];
  if (v.shared) {
    if (v.first_pass < v.end_pass) read_shared_pass(v, slots, keys, facts);
    return v.first_pass < v.end_pass;
  }
  read_segment(v, first, run, slots, list, facts.now_timer);
  return v.first_pass < v.end_pass || v.whole || v.running || v.resumed || v.moved;
}

/// How many regions the warp of a visit ran, by its tallies.
CUTICTOC_SHARED inline u64 tallied_passes(array<slot> slots, const visit& v) {
  u64 passes = 0;
  for (u32 at = v.first_tally; at < v.end_tally; ++at) passes += tally_record::unpack(slots[at]).passes;
  return passes;
}

}  // namespace cutictoc::detail
