#include "host/live/visit_follower.hpp"

#include <algorithm>
#include <utility>

namespace cutictoc::detail {
namespace {

constexpr std::size_t most_open_regions = 64;
constexpr u32 identity_flag = 1U << 16;

u32 low(u64 x) { return static_cast<u32>(x); }
u32 high(u64 x) { return static_cast<u32>(x >> 32); }
slot claim_slot(reading at) { return {low(at.clock), high(at.clock), low(at.timer), high(at.timer)}; }
reading claim_of(const slot& s) { return {join_halves(s.a, s.b), join_halves(s.c, s.d)}; }
slot with_flag(slot identity, bool on) {
  identity.d = (identity.d & ~identity_flag) | (on ? identity_flag : 0);
  return identity;
}

u64 timer_at(u64 clock, reading from, double ns_per_cycle) {
  return from.timer + static_cast<u64>(static_cast<double>(clock - from.clock) * ns_per_cycle);
}

/// Long enough for the low bits of a clock to come round soon.
bool is_long_ago(u64 timer, const read_moment& moment) {
  return static_cast<i64>(moment.now_timer - timer) > 60'000'000'000;
}

/// From a trailer's exit to a claim.
i64 ns_since(const slot& close, const ring_state& state) {
  return wrapped(claim_of(state.claim).timer - join_halves(close.c, close.d >> 16), clock_bits);
}

/// The position of the close of the visit that ends at `head`.
u64 close_before(u64 head, const ring_copies& ring) { return head - (is_blank(ring.late(head - 1)) ? 2 : 1); }

/// A collect marks rings busy too, and leaves the description of their last warp beside them.
bool has_ended(const ring_state& state, u64 head, const ring_copies& ring) {
  const u64 close = close_before(head, ring);
  return with_flag(ring.late(close - 1), false) == with_flag(state.identity, false) &&
         ns_since(ring.late(close), state) <= 0;
}

/// Whether the trailer before a warp's first slot has given way to its own entries.
bool has_come_round(const ring_state& state, u64 head, const ring_copies& ring, entry_times& times,
                    const read_moment& moment) {
  const bool valued = is_value(ring.late(head - 1));
  if (const i64 ns = ns_since(ring.late(head - 1), state); !valued && ns >= 0 && ns < 100'000'000) return false;
  const slot& behind = ring.late(valued ? head - 2 : head - 1);
  return is_region_or_opening(behind) && times.after_gap(behind, moment, true);
}

/// A run of entries, newest first, that ends at a later one may end in a few whose next lap had not landed yet. They
/// lie further back than all the rest together.
void drop_earlier_lap(std::vector<std::pair<u64, timed_entry>>& run) {
  for (std::size_t i = run.size() - 1; i > 0; --i) {
    if (run[i - 1].second.end - run[i].second.end > run[0].second.end - run[i - 1].second.end) return run.resize(i);
  }
}

}  // namespace

warp_place place_at_claim(const ring_state& state) {
  const slot who = state.identity;
  warp_place at;
  at.name = {who.a, who.b, who.d >> 17 & 31};
  at.sm = who.d >> 22;
  at.kernel = join_halves(who.c, who.d & 0xFFFF) << 8;
  at.since_timer = claim_of(state.claim).timer;
  return at;
}

bool is_written_by(const ring_state& state, const slot& held, const read_moment& moment) {
  const reading claim = claim_of(state.claim);
  if (!is_region_or_opening(held) || is_long_ago(claim.timer, moment)) return false;
  return entry_times(claim, place_at_claim(state).kernel).next(held, moment, true).has_value();
}

visit_follower::visit_follower(const ring_state& state, u64 head)
    : identity_(state.identity),
      who_(place_at_claim(state)),
      times_(claim_of(state.claim), who_.kernel),
      cut_(claim_of(state.claim)),
      position_(head) {}

std::optional<visit_follower> visit_follower::find(const ring_state& state, u64 head, const ring_copies& ring,
                                                   const read_moment& moment) {
  if (state.claim == slot{} || has_ended(state, head, ring)) return std::nullopt;
  visit_follower found(state, head);
  if (ring.late(head) == state.claim) {
    found.last_ = state.claim;
    found.position_ += 1;
  } else if (has_come_round(state, head, ring, found.times_, moment)) {
    found.find_again(ring, moment);
    return found;
  } else if ((state.identity.d & identity_flag) != 0) {
    found.last_ = ring.late(head - 1);
  } else {
    return std::nullopt;
  }
  found.scan(ring, moment);
  return found;
}

u64 visit_follower::front_in(const ring_state& state, u64 head, const slot* copy, u64 size, const read_moment& moment) {
  const ring_copies ring{copy, copy, size};
  entry_times times(claim_of(state.claim), place_at_claim(state).kernel);
  if (!(ring.late(head) == state.claim) && !(state.claim == slot{}) && has_come_round(state, head, ring, times, moment))
    return head + size;
  const auto found = find(state, head, ring, moment);
  return found ? found->position() : head;
}

void visit_follower::advance(const ring_copies& ring, const read_moment& moment) {
  if (is_unbroken(ring)) return scan(ring, moment);
  find_again(ring, moment);
}

void visit_follower::scan(const ring_copies& ring, const read_moment& moment) {
  const u64 begin = position_;
  while (position_ + 2 < begin + ring.size) {
    const u64 at = position_ + (is_value(ring.late(position_)) ? 1 : 0);
    const slot& entry = ring.late(at);
    full_ = at >= ring.limit;
    if (full_ || !is_region_or_opening(entry) || !(ring.early(at) == entry)) break;
    if (at != position_ && ring.late(position_).b != entry.a) {  // The value of another lap.
      seen_ = false;
      return;
    }
    const bool watched = seen_ && position_ == begin;
    if (watched && entry == beyond_[at - begin]) return;
    auto times = times_.next(entry, moment, at >= ring.size);
    if (watched && (!times || is_long_ago(timer_at(times->end, times->start, moment.ns_per_cycle), moment)))
      times = times_.after_gap(entry, moment, true);
    if (!times) break;
    take(at == position_ ? nullptr : &ring.late(position_), entry, *times);
    position_ = at + 1;
  }
  if (position_ + 2 >= begin + ring.size) return void(seen_ = false);
  // From the first copy: an entry that only the second has is still to be taken.
  beyond_[0] = ring.early(position_);
  beyond_[1] = ring.early(position_ + 1);
  // That copy may show an entry and, since it was read earlier, not the value before it.
  seen_ = beyond_[0] == ring.late(position_) && beyond_[1] == ring.late(position_ + 1);
}

void visit_follower::find_again(const ring_copies& ring, const read_moment& moment) {
  missed_ += std::exchange(pending_regions_, 0);
  pending_.clear();
  open_.clear();
  const bool recent = seen_ || announced_ || !std::equal(ring.first, ring.first + ring.size, ring.second);
  lapped_ = lap_is_new_ = true;
  seen_ = false;

  // The ends rise all the way round the ring, except after the newest.
  u64 newest = 0, widest = 0, previous = ring.size;
  for (u64 i = 0; i < ring.size + 2; ++i) {
    if (!is_region_or_opening(ring.early(i))) continue;
    const u64 gap = low_bits(entry_end(ring.early(i)) - entry_end(ring.early(previous)), entry_clock_bits);
    if (i >= 2 && previous < i && gap > widest && ring.early(previous) == ring.late(previous)) {
      widest = gap;
      newest = previous;
    }
    previous = i;
  }
  if (widest >> (entry_clock_bits - 1) == 0) return;  // It wrote the whole ring between the two copies.
  newest = position_ + ((newest - position_) & (ring.size - 1)) + ring.size;

  std::vector<std::pair<u64, timed_entry>> run;
  run.reserve(ring.size);
  auto times = times_.after_gap(ring.late(newest), moment, recent);
  for (u64 at = newest; times && static_cast<i64>(times->end - times_.last_end()) > 0;) {
    run.emplace_back(at, *times);
    const bool valued = is_value(ring.late(at - 1));
    if (valued && ring.late(at - 1).b != ring.late(at).a) break;
    at -= valued ? 2 : 1;
    if (newest - at >= std::min(ring.size, ring.wanted) || !(ring.early(at) == ring.late(at)) ||
        is_value(ring.late(at)))
      break;
    times = times_.before(ring.late(at), *times, moment);
    if (!times) drop_earlier_lap(run);
  }
  if (run.size() < 2) return;
  // The oldest is left out, since its value may be gone. A region takes at most three slots.
  missed_ += (run.back().first + 1 - position_) % ring.size / 3;
  for (auto each = run.rbegin() + 1; each != run.rend(); ++each) {
    const slot& value = ring.late(each->first - 1);
    take(is_value(value) ? &value : nullptr, ring.late(each->first), each->second);
  }
  position_ = newest + 1;
}

inline void visit_follower::take(const slot* value, const slot& entry, const timed_entry& times) {
  times_.accept(times);
  last_ = entry;
  const bool opening = times.end == times.start.clock;
  if (opening || !open_.empty()) track_openings({times, entry, false});
  if (opening) return;
  closed_ = {times, entry, value != nullptr};
  if (value != nullptr) pending_.push_back(*value);
  pending_.push_back(entry);
  ++pending_regions_;
}

/// An opening replaces an earlier one of its site, and a region ends the one with its start.
void visit_follower::track_openings(const placed_entry& placed) {
  const bool opening = !is_region(placed.entry);
  const auto over = [&](const placed_entry& open) {
    return opening ? entry_site(open.entry, who_.kernel) == entry_site(placed.entry, who_.kernel)
                   : open.times.start.clock == placed.times.start.clock;
  };
  open_.erase(std::remove_if(open_.begin(), open_.end(), over), open_.end());
  if (!opening) return;
  if (open_.size() == most_open_regions) open_.erase(open_.begin());
  open_.push_back(placed);
}

void visit_follower::hand_over(ring_batch& batch, reach how_far, u64 most, const read_moment& moment) {
  reading exit = times_.latest();
  const reading last{times_.last_end(), timer_at(times_.last_end(), exit, moment.ns_per_cycle)};
  const bool all = how_far == reach::everything || (!pending_.empty() && is_long_ago(last.timer, moment));
  if (all) exit = last;
  auto end = pending_.end();
  u64 regions = std::exchange(pending_regions_, 0);
  for (; regions != 0 && wrapped(entry_end(end[-1]) - exit.clock, entry_clock_bits) > 0; --regions, ++pending_regions_)
    end -= end - pending_.begin() >= 2 && is_value(end[-2]) ? 2 : 1;
  batch.ran += regions + missed_;
  counted_ += regions + std::exchange(missed_, 0);
  if (std::exchange(lap_is_new_, false)) batch.losses.exact = false;
  if (batch.running_grids.empty() || batch.running_grids.back() != who_.name.grid)
    batch.running_grids.push_back(who_.name.grid);
  if (regions == 0 && !all) return;

  auto begin = end - static_cast<i64>(std::min(most, static_cast<u64>(end - pending_.begin())));
  if (begin != pending_.begin() && is_value(begin[-1])) --begin;
  const bool whole = !lapped_ && begin == pending_.begin();
  const std::size_t first = batch.slots.size();
  batch.slots.push_back(claim_slot(cut_));
  batch.slots.insert(batch.slots.end(), begin, end);
  auto length = static_cast<u32>(batch.slots.size() - first);
  if (!whole) {  // A tally that counts no passes leaves the iterations unknown.
    batch.slots.push_back(claim_slot(cut_));
    batch.slots.push_back({++length, 0, 0, 0});
    batch.recounted.push_back(who_.name);
  }
  batch.slots.push_back(with_flag(identity_, !whole));
  batch.slots.push_back(
      {length, low(exit.clock), low(exit.timer), (high(exit.clock) & 0xFFFF) | high(exit.timer) << 16});
  batch.end_extent(first, {announced_, false, all});
  pending_.erase(pending_.begin(), end);
  cut_ = times_.latest();
  announced_ = true;
}

extent_edges visit_follower::begin_rest(ring_batch& batch, bool broken) const {
  if (broken || lapped_) batch.recounted.push_back(who_.name);
  if (broken) return {announced_, false, false};
  batch.slots.push_back(claim_slot(cut_));
  batch.slots.insert(batch.slots.end(), pending_.begin(), pending_.end());
  return {announced_, !lapped_, false};
}

warp_place visit_follower::place(const read_moment& moment) const {
  warp_place at = who_;
  if (full_) return at;
  // A token's work goes on elsewhere, so it says less about where the warp is than any other region.
  auto inner = std::find_if(open_.rbegin(), open_.rend(), [&](const placed_entry& e) {
    return moment.kind_at(entry_site(e.entry, who_.kernel)) != use::token;
  });
  if (inner == open_.rend()) inner = open_.rbegin();
  at.inside = inner != open_.rend();
  const placed_entry& where = at.inside ? *inner : closed_;
  if (where.entry == slot{}) return at;
  at.site = entry_site(where.entry, who_.kernel);
  at.has_value = where.has_value;
  at.since_timer = timer_at(where.times.end, where.times.start, moment.ns_per_cycle);
  return at;
}

}  // namespace cutictoc::detail
