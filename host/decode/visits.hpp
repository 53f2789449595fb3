// The decoder's first stage: finds each warp's visits to the rings, by walking back from trailer to trailer.
#pragma once

#include "host/arrays/algorithms.hpp"
#include "host/decode/raw.hpp"

namespace cutictoc::detail {

struct clock_pair {
  u64 clock;  ///< Only its low `clock_bits` count.
  i64 ns;
};

/// One warp under one `TICTOC_KERNEL()`, or one bare record.
struct visit {
  clock_pair claim;  ///< Equal to `exit` unless `has_claim`.
  clock_pair exit;
  u64 kernel;      ///< The cursor's site, or for a bare record some site near its own.
  u32 first, end;  ///< Its slots that hold values and entries. For a bare record, `first` is its index.
  u32 tally;       ///< Its tally's slot, or zero.
  u32 regions;     ///< How many the warp ran, if it has a tally.
  u32 ring;        ///< Index of its extent.
  u32 lived;       ///< Cycles >> `lived_shift` from claim to exit, where only they are known; else zero.
  u32 grid, block;
  std::uint16_t sm;
  std::uint8_t warp;
  bool bare;
  bool has_claim;
  bool whole;  ///< Its first entry is still there.
  extent_edges edges;
};

CUTICTOC_SHARED inline clock_pair pair_at(u64 clock, u64 timer, u64 now_timer) {
  return {clock, wrapped(timer - now_timer, clock_bits)};
}

CUTICTOC_SHARED inline bool is_blank(const slot& s) { return (s.a | s.b | s.c | s.d) == 0; }

/// Reads the visit that ends before `end`, and moves `end` to its start. False if the ring holds no more.
CUTICTOC_SHARED inline bool previous_visit(array<slot> slots, u32 oldest, u32& end, u64 now_timer, visit& found) {
  if (end != oldest && is_blank(slots[end - 1])) --end;
  if (end - oldest < 2) return false;
  const slot close = slots[end - 1];
  const slot identity = slots[end - 2];
  const u32 who = identity.d >> 16;
  found = {};
  found.exit = pair_at(join_halves(close.b, close.d & 0xFFFF), join_halves(close.c, close.d >> 16), now_timer);
  found.kernel = join_halves(identity.c, identity.d & 0xFFFF) << 8;
  found.grid = identity.a;
  found.block = identity.b;
  found.warp = static_cast<std::uint8_t>(who >> 1 & 31);
  found.sm = static_cast<std::uint16_t>(who >> 6);
  found.end = end - 2;
  if ((who & 1) != 0) {
    if (found.end == oldest) return false;
    found.tally = found.end - 1;
    found.regions = slots[found.tally].a;
    u32 size = 2;
    for (u32 group = 0; group < counter_groups; ++group) size += 2 * (slots[found.tally].b >> group & 1);
    if (found.end - oldest < size) return false;
    found.end -= size;
  }
  const bool brief = found.tally == 0 && (close.a & brief_flag) != 0;
  const u32 reminded = found.tally == 0 ? lifetime_beside_claim : slots[found.tally].d;
  const bool claim_first = !brief && reminded != lifetime_for_claim;
  const u32 length = brief ? close.a % tally_from : close.a;
  if (length == 0 && claim_first) return false;
  found.whole = length <= found.end - oldest;
  end = found.whole ? found.end - length : oldest;
  // The oldest slot of a cut visit may be an entry whose value is gone, so it is left out.
  found.first = lesser(found.whole && !claim_first ? end : end + 1, found.end);
  found.has_claim = reminded == claim_again || (claim_first && found.whole);
  found.claim = found.exit;
  if (found.has_claim) {
    const slot claim = slots[reminded == claim_again ? found.tally - 1 : end];
    found.claim = pair_at(join_halves(claim.a, claim.b), join_halves(claim.c, claim.d), now_timer);
  } else if (brief || found.tally != 0) {
    found.lived = brief ? (close.a - brief_flag) / tally_from : slots[found.tally - 1].a;
  }
  return found.whole || found.first < found.end;
}

/// `found` starts at slot `start`, in an extent that starts at `oldest`.
CUTICTOC_SHARED inline void apply_edges(visit& found, extent_edges edges, array<slot> slots, u32 oldest, u32 start,
                                        bool is_last, u64 now_timer) {
  const bool is_first = start <= oldest + 1;
  found.edges = {edges.resumed && is_first, edges.joined && is_first, edges.open && is_last};
  if (!found.edges.joined) return;
  const slot claim = slots[oldest];
  found.claim = pair_at(join_halves(claim.a, claim.b), join_halves(claim.c, claim.d), now_timer);
  found.has_claim = found.whole = true;
  found.tally = found.lived = 0;
  found.first = lesser(oldest + 1, found.end);
}

CUTICTOC_SHARED inline visit bare_visit(const bare_record& record, u64 now_timer) {
  const u32 who = record.opening.a >> 16;
  visit found{};
  found.exit = pair_at(join_halves(record.closing.b, record.closing.a >> 16),
                       join_halves(record.origin.b, record.origin.a >> 16), now_timer);
  found.claim = found.exit;
  found.kernel = u64{record.closing.d} << 20;
  found.grid = record.origin.c;
  found.block = record.origin.d;
  found.warp = static_cast<std::uint8_t>(who >> 1 & 31);
  found.sm = static_cast<std::uint16_t>(who >> 6);
  found.bare = true;
  found.whole = true;
  return found;
}

/// Sorting by this puts visits nearly in the capture's order, replays of a graph too. Results do not depend on it, but
/// every later stage then finds its data in the cache.
CUTICTOC_SHARED inline u64 locality_key(const visit& v) {
  return low_bits(v.grid, 8) << 25 | low_bits(static_cast<u64>(v.exit.ns) >> 19, 6) << 19 | low_bits(v.block, 14) << 5 |
         v.warp;
}
inline constexpr int locality_key_bits = 33;

struct visit_list {
  array<visit> all;     ///< Those with a cursor, by `locality_key`; then the bare ones, in ring order.
  std::size_t cursors;  ///< How many have a cursor.
  array<u32> unread;    ///< For each ring, the slots before its first visit.
};

/// Which of `rings` holds `records[i]`.
CUTICTOC_SHARED inline u32 shard_at(array<bare_extent> rings, std::size_t i) {
  return static_cast<u32>(partition_point(0, rings.size, [&](std::size_t r) { return rings[r].first <= i; }) - 1);
}

/// The lap that each slot of `records[i]` should carry, which lies in `ring`.
CUTICTOC_SHARED inline u32 lap_of(const bare_extent& ring, std::size_t i, u32 bare_shift) {
  return static_cast<u32>((ring.first_ticket + (i - ring.first)) >> bare_shift) & 0xFFFF;
}

template <class Backend>
visit_list find_visits(Backend& backend, const raw_rings& raw) {
  const auto slots = raw.slots;
  const auto records = raw.bare;
  const u64 now = raw.facts.now_timer;
  const u32 bare_shift = raw.facts.bare_shift;
  const auto rings = backend.upload(raw.rings);
  const auto bare_rings = backend.upload(raw.bare_rings);
  const auto edges = backend.upload(raw.edges);

  const auto ends = tabulate<u32>(backend, rings.size, [=] CUTICTOC_SHARED(std::size_t r) {
    u32 count = 0;
    visit found{};
    for (u32 end = rings[r].first + rings[r].count; previous_visit(slots, rings[r].first, end, now, found);) ++count;
    return count;
  });
  backend.scan(ends, add{});
  const std::size_t cursors = rings.size == 0 ? 0 : backend.read(&ends[rings.size - 1]);

  const auto shard_of =
      tabulate<u32>(backend, records.size, [=] CUTICTOC_SHARED(std::size_t i) { return shard_at(bare_rings, i); });
  const auto intact = select(backend, records.size, [=] CUTICTOC_SHARED(std::size_t i) {
    const u32 lap = lap_of(bare_rings[shard_of[i]], i, bare_shift);
    const bare_record& record = records[i];
    return (((record.opening.a ^ lap) | (record.closing.a ^ lap) | (record.origin.a ^ lap)) & 0xFFFF) == 0;
  });

  const auto all = allocate<visit>(backend, cursors + intact.size);
  const auto unread = allocate<u32>(backend, rings.size);
  const auto scope = backend.scope();
  const auto by_slot = allocate<visit>(backend, cursors);
  const auto keys = allocate<std::uint64_t>(backend, cursors);
  backend.for_each(rings.size, [=] CUTICTOC_SHARED(std::size_t r) {
    u32 next = ends[r];
    unread[r] = rings[r].count;
    visit found{};
    for (u32 end = rings[r].first + rings[r].count; previous_visit(slots, rings[r].first, end, now, found);) {
      found.ring = static_cast<u32>(r);
      if (r < edges.size) apply_edges(found, edges[r], slots, rings[r].first, end, next == ends[r], now);
      by_slot[--next] = found;
      keys[next] = locality_key(found);
      unread[r] = end - rings[r].first;
    }
  });
  const auto order = indices(backend, cursors);
  backend.sort(keys, order, locality_key_bits);
  backend.for_each(cursors, [=] CUTICTOC_SHARED(std::size_t v) { all[v] = by_slot[order[v]]; });
  backend.for_each(intact.size, [=] CUTICTOC_SHARED(std::size_t i) {
    visit found = bare_visit(records[intact[i]], now);
    found.first = intact[i];
    found.ring = shard_of[intact[i]];
    all[cursors + i] = found;
  });
  return {all, cursors, unread};
}

/// The key of the last site that added to a counter of a visit with a tally.
CUTICTOC_SHARED inline u32 key_of_counter(array<slot> slots, const visit& owner, u32 counter) {
  const u32 groups = slots[owner.tally].b;
  if ((groups >> counter / 4 & 1) == 0) return 0;
  u32 at = owner.end + 1;
  for (u32 group = 0; group < counter / 4; ++group) at += 2 * (groups >> group & 1);
  const u32 keys[4] = {slots[at].a, slots[at].b, slots[at].c, slots[at].d};
  return keys[counter % 4];
}

/// How often the warp of a visit with a tally ran the region whose site has `key`; -1 if that cannot be told.
CUTICTOC_SHARED inline i64 passes_of(array<slot> slots, const visit& owner, u32 key) {
  const u32 groups = slots[owner.tally].b;
  i64 passes = 0;
  bool counted = false;
  u32 at = owner.end;
  for (u32 group = 0; group < counter_groups; ++group) {
    if ((groups >> group & 1) == 0) continue;
    const u32 counts[4] = {slots[at].a, slots[at].b, slots[at].c, slots[at].d};
    const u32 keys[4] = {slots[at + 1].a, slots[at + 1].b, slots[at + 1].c, slots[at + 1].d};
    at += 2;
    for (u32 i = 0; i < 4; ++i) {
      if (counts[i] == 0 || keys[i] >> 5 != key >> 5) continue;
      passes += counts[i];
      counted = counted || keys[i] == key;
    }
  }
  return counted ? passes : -1;
}

}  // namespace cutictoc::detail
