#include "host/live/ring_reader.hpp"

#include <algorithm>
#include <utility>

namespace cutictoc::detail {
namespace {

constexpr i64 long_visit_ns = 2'000'000;
constexpr u64 most_gap_bytes = 64 << 10;     // Copying this much takes as long as starting another copy.
constexpr u64 most_twice_bytes = 256 << 10;  // Two copies must follow each other before a quick warp comes round.
constexpr u64 fewest_slots_a_ring = 32;
constexpr u64 fewest_slots_for_openings = 192;

u64 state_bytes(const ring_layout& layout) { return shards * sizeof(shard) + layout.ring_count * sizeof(ring_state); }

u64 room_bytes(const ring_layout& layout) {
  return std::max(
      {std::min(u64{16} << 20, 2 * layout.bare_offset()), 2 * layout.ring_bytes(), layout.bare_bytes() / shards});
}

bool is_busy(const ring_state& state) { return (state.word & 1) != 0; }
u64 claim_timer(const ring_state& state) { return join_halves(state.claim.c, state.claim.d); }

/// Keeps every distance from a claim within what integers hold.
bool has_possible_claim(const ring_state& state, u64 now_timer) {
  constexpr u64 a_year_ns = u64{1} << 55;
  return state.claim == slot{} || now_timer - claim_timer(state) + a_year_ns < 2 * a_year_ns;
}

}  // namespace

u64 ring_reader::staging_bytes(const ring_layout& layout) { return state_bytes(layout) + room_bytes(layout); }

ring_reader::ring_reader(const ring_layout& layout, const raw_facts& facts, buffer_source& source)
    : layout_(layout),
      facts_(facts),
      source_(source),
      bare_(layout, facts.keep),
      rings_(layout.ring_count),
      before_(layout.ring_count),
      seen_since_(layout.ring_count),
      fresh_counters_(reinterpret_cast<shard*>(source.staging())),
      after_(reinterpret_cast<ring_state*>(fresh_counters_ + shards)),
      room_(source.staging() + state_bytes(layout)) {}

u64 ring_reader::head_at(u32 ring, u64 word) const {
  return rings_[ring].head + low_bits((word >> 1) - (rings_[ring].word >> 1), overhead_shift - 1);
}

/// A stream leaves a short visit for the next read, by which it will have its trailer.
bool ring_reader::is_followed(u32 ring, reach how_far) const {
  const ring_state& state = before_[ring];
  if (!is_busy(state) || state.claim == slot{}) return false;
  if (how_far == reach::everything || (rings_[ring].follower && state.word - 1 == rings_[ring].word)) return true;
  // The second holds however far the estimate of the timer has drifted.
  return static_cast<i64>(looked_timer_ - claim_timer(state)) > patience_ns_ ||
         static_cast<i64>(looked_timer_ - seen_since_[ring]) > patience_ns_;
}

bool ring_reader::needs_two_copies(u32 ring, reach how_far) const {
  return is_followed(ring, how_far) || head_at(ring, before_[ring].word) - rings_[ring].head > layout_.ring_slots() / 2;
}

/// The oldest position of a ring that its first copy is sure to hold: what came before can have been overwritten, up to
/// where the ring's latest warp had come by the second copy, and a little further if there is only one.
u64 ring_reader::oldest_intact(u32 ring, const ring_copies& copies, const read_moment& moment) const {
  const ring_state& after = after_[ring];
  const u64 head = head_at(ring, after.word);
  if (!is_busy(after) || facts_.keep == keep::first) return oldest_held(head, copies.size);
  const auto front_in = [&](const slot* copy) {
    return visit_follower::front_in(after, head, copy, copies.size, moment);
  };
  const bool twice = copies.first != copies.second;
  const u64 reached = front_in(copies.second);
  const u64 front = reached + std::max<u64>(trailer_slots + 1, twice ? 0 : copies.size / 4);
  const u64 oldest = std::max(front - std::min(front, copies.size), rings_[ring].head);
  // A copy that was made just as the warp came round hides how far it is.
  const auto overwritten = [&](u64 position) { return is_written_by(after, copies.early(position), moment); };
  const bool is_new = !(after.claim == before_[ring].claim);
  if ((twice && front_in(copies.first) > reached) || (is_new && (overwritten(oldest) || overwritten(oldest + 1))))
    return head;
  return oldest;
}

backlog ring_reader::look(i64 patience_ns) {
  patience_ns_ = std::max(patience_ns, long_visit_ns);
  source_.copy(fresh_counters_, layout_.shard_offset(), state_bytes(layout_));
  source_.wait();
  looked_timer_ = source_.now_timer();
  counters_.assign(fresh_counters_, fresh_counters_ + shards);

  backlog found;
  u64 most = 0;
  for (u32 r = 0; r < layout_.ring_count; ++r) {
    if (before_[r].word != after_[r].word) seen_since_[r] = looked_timer_;
    const ring_state& state = before_[r] = after_[r];
    const u64 unread = head_at(r, state.word) - rings_[r].head;
    found.slots += std::min(unread, layout_.ring_slots());
    most = std::max(most, unread);
    if (is_followed(r, reach::settled)) ++found.long_visits;
  }
  const u64 records = bare_.backlog(counters_);
  found.slots += records * shards;
  found.fullest = std::max(static_cast<double>(most) / static_cast<double>(layout_.ring_slots()),
                           static_cast<double>(records) / static_cast<double>(u64{1} << layout_.bare_shift));
  return found;
}

/// Copies as many of `wanted` as there is room for, and then their states to `after_`.
std::size_t ring_reader::copy_some(array<const u32> wanted, reach how_far, std::vector<ring_copies>& copies) {
  const u64 each = layout_.ring_bytes();
  const u64 limit = facts_.keep == keep::first ? layout_.ring_slots() - trailer_slots : ~u64{0};
  copies.clear();
  std::size_t taken = 0;
  for (u64 used = 0, room = room_bytes(layout_); taken < wanted.size && used + 2 * each <= room;) {
    const u32 first = wanted[taken];
    bool twice = needs_two_copies(first, how_far);
    std::size_t end = taken + 1;
    for (; end < wanted.size; ++end) {
      const u64 bytes = (wanted[end] - first + 1) * each;
      const bool followed = twice || needs_two_copies(wanted[end], how_far);
      if ((wanted[end] - wanted[end - 1] - 1) * each > most_gap_bytes || (followed && bytes > most_twice_bytes) ||
          used + (followed ? 2 : 1) * bytes > room) {
        break;
      }
      twice = followed;
    }
    const u64 bytes = (wanted[end - 1] - first + 1) * each;
    auto* const early = reinterpret_cast<slot*>(room_ + used);
    slot* const late = early + (twice ? bytes / slot_bytes : 0);
    source_.copy(early, first * each, bytes);
    if (twice) source_.copy(late, first * each, bytes);
    used += (twice ? 2 : 1) * bytes;
    for (; taken < end; ++taken) {
      const u64 skipped = (wanted[taken] - first) * layout_.ring_slots();
      copies.push_back({early + skipped, late + skipped, layout_.ring_slots(), limit});
    }
  }
  source_.copy(after_ + wanted[0], layout_.state_offset() + wanted[0] * sizeof(ring_state),
               (wanted[taken - 1] - wanted[0] + 1) * sizeof(ring_state));
  source_.wait();
  return taken;
}

ring_batch ring_reader::read(reach how_far, u64 most) {
  std::vector<u32> wanted;
  u64 slots = 0;
  for (u32 r = 0; r < layout_.ring_count; ++r) {
    const u64 unread = head_at(r, before_[r].word) - rings_[r].head;
    if (unread != 0 || is_followed(r, how_far)) wanted.push_back(r);
    slots += std::min(unread, layout_.ring_slots());
  }
  ring_batch batch;
  batch.slots.reserve(std::min(slots + running_slots_ + running_slots_ / 4, most));
  const u64 share =
      std::max(fewest_slots_a_ring, most / (wanted.size() + (bare_.backlog(counters_) != 0 ? shards : 1)));
  read_plan plan{how_far, share, {0, source_.timer_doubt_ns(), 1e9 / facts_.nominal_hz, {}}};
  plan.moment.kind_at = [this](u64 address) -> std::optional<use> {
    site found;
    return source_.read_site(address, found) ? std::optional(found.kind) : std::nullopt;
  };
  std::vector<ring_copies> copies;
  for (std::size_t done = 0; done < wanted.size();) {
    const std::size_t count = copy_some({&wanted[done], wanted.size() - done}, how_far, copies);
    plan.moment.now_timer = source_.now_timer();
    for (std::size_t i = 0; i < count; ++i) {
      copies[i].wanted = std::max(share, fewest_slots_for_openings);
      read_ring(wanted[done + i], copies[i], plan, batch);
    }
    done += count;
  }
  running_slots_ = batch.slots.size() - std::min<u64>(slots, batch.slots.size());
  count_shards(batch);
  bare_.read(source_, room_, how_far, share, batch);
  batch.raw.facts = facts_;
  batch.raw.facts.now_timer = source_.now_timer();
  batch.raw.facts.now_ns += static_cast<double>(static_cast<i64>(batch.raw.facts.now_timer - facts_.now_timer));
  return batch;
}

void ring_reader::read_ring(u32 ring, const ring_copies& copies, const read_plan& plan, ring_batch& batch) {
  if (!has_possible_claim(after_[ring], plan.moment.now_timer)) {
    after_[ring].claim = {};
    // Not at each poll, which would add a batch to the stream every time.
    batch.damaged =
        batch.damaged || plan.how_far == reach::everything || head_at(ring, before_[ring].word) != rings_[ring].head;
  }
  ring_memory& own = rings_[ring];
  const ring_state& before = before_[ring];
  const ring_state& after = after_[ring];
  const u64 head = head_at(ring, before.word);
  const bool same_warp = is_followed(ring, plan.how_far) && after.word == before.word && after.claim == before.claim;

  if (head != own.head) {
    const u64 oldest =
        std::max(oldest_intact(ring, copies, plan.moment), head - std::min({head, copies.size, plan.most_a_ring}));
    read_ended(ring, copies, oldest, batch);
  }
  if (!same_warp) return;
  u64 from = head;
  if (own.follower) {
    from = own.follower->position();
    own.follower->advance(copies, plan.moment);
  } else if (auto found = visit_follower::find(before, head, copies, plan.moment)) {
    own.follower = std::make_unique<visit_follower>(std::move(*found));
    own.followed_timer = claim_timer(before);
  } else {
    return;
  }
  const auto ns = static_cast<i64>(plan.moment.now_timer - std::exchange(own.followed_timer, plan.moment.now_timer));
  const double filled = static_cast<double>(own.follower->position() - from) / static_cast<double>(copies.size);
  batch.fill_per_ns = std::max(batch.fill_per_ns.value_or(0), filled / static_cast<double>(std::max<i64>(ns, 1)));
  own.follower->hand_over(batch, plan.how_far, plan.most_a_ring, plan.moment);
  if (plan.how_far != reach::everything) return;
  batch.running.push_back(own.follower->place(plan.moment));
  own.follower->release_memory();
}

/// Adds the visits that ended since the last read, as far as they lie from position `oldest` on.
void ring_reader::read_ended(u32 ring, const ring_copies& copies, u64 oldest, ring_batch& batch) {
  ring_memory& own = rings_[ring];
  const u64 word = before_[ring].word & ~u64{1};
  const u64 head = head_at(ring, word);
  const u64 written = head - own.head;
  const u64 overhead = (word - own.word - 2 * written) >> overhead_shift;
  const bool went_back = own.word != 0 && written >> (overhead_shift - 2) != 0;
  batch.damaged = batch.damaged || went_back;
  const std::size_t first = batch.slots.size();
  u64 from = std::max(own.head, oldest);
  extent_edges edges;
  bool followed_whole = false;
  if (own.follower) {
    const u64 behind = (head - own.follower->position()) & (copies.size - 1);
    const bool unbroken = own.follower->is_unbroken(copies) && behind <= written && head - behind >= oldest;
    edges = own.follower->begin_rest(batch, !unbroken);
    if (unbroken) from = head - behind;
    followed_whole = unbroken && !own.follower->lapped();
  }
  if (!followed_whole && from != own.head) {
    batch.losses.needed_regions_per_warp = std::max<u64>(batch.losses.needed_regions_per_warp, written);
  }
  // The overhead's count wraps. That does no harm where few regions are left to count.
  constexpr int overhead_bits = 64 - overhead_shift;
  const u64 counted = overhead + (own.follower ? own.follower->counted() : 0);
  if (facts_.keep == keep::latest && !went_back)
    batch.ran += followed_whole ? low_bits(written - counted, overhead_bits) : written - std::min(written, counted);
  if (!followed_whole && written >> overhead_bits != 0) batch.losses.exact = false;

  while (from < head) {
    const u64 count = std::min(head - from, copies.size - from % copies.size);
    batch.slots.insert(batch.slots.end(), &copies.early(from), &copies.early(from) + count);
    from += count;
  }
  if (batch.slots.size() != first) batch.end_extent(first, edges);
  own = {word, head, nullptr, 0};
}

void ring_reader::count_shards(ring_batch& batch) {
  batch.counters = counters_;
  for (u32 s = 0; s < shards; ++s) {  // It is judged against the regions of the batch that first has it.
    batch.counters[s].orphaned &= ~std::exchange(orphaned_[s], counters_[s].orphaned);
  }
  u64 no_ring = 0, first_run = 0;
  bool possible = true;
  for (const shard& each : counters_) {
    no_ring += each.no_ring;
    first_run += each.first_run;
    possible = possible && is_possible(facts_.keep, each);
  }
  const bool changed = no_ring != no_ring_ || first_run != first_run_;
  batch.damaged = batch.damaged || (changed && !possible) || no_ring < no_ring_ || first_run < first_run_;
  no_ring_ = std::min(no_ring_, no_ring);
  first_run_ = std::min(first_run_, first_run);
  batch.losses.no_ring = no_ring - std::exchange(no_ring_, no_ring);
  batch.ran += first_run - std::exchange(first_run_, first_run);
}

}  // namespace cutictoc::detail
