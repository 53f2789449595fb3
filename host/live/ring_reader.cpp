#include "host/live/ring_reader.hpp"

#include <algorithm>
#include <utility>

#include "host/base/memory.hpp"

namespace cutictoc::detail {
namespace {

constexpr i64 long_visit_ns = 2'000'000;
constexpr u64 fewest_slots_a_ring = 32;
constexpr u64 slots_a_copy = 1 << 19;    // Few enough that a quick warp seldom comes round meanwhile.
constexpr u64 slots_for_a_place = 1024;  // How far back to look for the region that a running warp is in.
constexpr u64 least_look_ahead = 1024;

bool operator==(const slot& x, const slot& y) { return x.a == y.a && x.b == y.b && x.c == y.c && x.tag == y.tag; }

/// Whether two identity records are one, whatever laps they were written in.
bool same_identity(slot x, slot y) {
  x.tag |= slot::lap_mask;
  y.tag |= slot::lap_mask;
  return x == y;
}

/// Whether the identity and the epoch in a state are those of a warp that is under its cursor.
bool describes_holder(const slot_state& state) {
  return state.claim.holder.cursor != 0 && state.identity.kind() == record_kind::identity &&
         state.epoch.kind() == record_kind::epoch && warp_name::of(state.identity).hash() == state.claim.holder.warp;
}

/// No position from this one on had been written while the ring's hardware slot was in `state`.
u64 written_bound(const ring_view& ring, ring_kind kind, const slot_state& state) {
  return kind == cursor_ring && state.claim.holder.cursor != 0 ? ring.bound() : ring.head();
}

u64 distance(u64 from, u64 to) { return to - std::min(from, to); }

}  // namespace

ring_reader::ring_reader(const ring_layout& layout, const raw_facts& facts, buffer_source& source)
    : layout_(layout),
      facts_(facts),
      source_(source),
      tables_(layout, source),
      reached_(facts.now_timer, source.now_timer()),
      census_(layout.bytes()),
      progress_(layout.hardware_slots()) {}

/// A stream leaves a short segment for a later read, by which it will have ended.
bool ring_reader::is_followed(u32 hardware_slot, reach how_far) const {
  const slot_state& state = tables_.state(hardware_slot);
  const slot_progress& own = progress_[hardware_slot];
  if (!describes_holder(state)) return false;
  return how_far == reach::everything ||
         (own.seen_start == state.counted_to.timer &&
          (!own.identity.is_blank() || static_cast<i64>(looked_timer_ - own.seen_since) > patience_ns_));
}

backlog ring_reader::look(i64 patience_ns) {
  patience_ns_ = std::max(patience_ns, long_visit_ns);
  tables_.refresh();
  looked_timer_ = source_.now_timer();
  const u64 reached = reached_.at(looked_timer_);
  backlog found;
  for (u32 i = 0; i < layout_.hardware_slots(); ++i) {
    slot_progress& own = progress_[i];
    const u64 start = tables_.state(i).counted_to.timer;
    if (std::exchange(own.seen_start, start) != start)
      own.seen_since = looked_timer_ - static_cast<u64>(std::max<i64>(wrapped(reached - start, clock_bits), 0));
    if (is_followed(i, reach::settled)) ++found.long_visits;
    for (const ring_kind kind : {cursor_ring, shared_ring}) {
      const ring_view ring = tables_.ring(i, kind);
      if (!ring.is_possible(facts_.keep)) continue;
      const u64 unread = distance(own.rings[kind].position, ring.head());
      found.slots += std::min(unread, ring.size());
      found.fullest = std::max(found.fullest, static_cast<double>(unread) / static_cast<double>(ring.size()));
    }
  }
  expected_slots_ = std::max(expected_slots_, found.slots);
  return found;
}

u64 ring_reader::count_rings_in_use(reach how_far) const {
  u64 rings = 0;
  for (u32 i = 0; i < layout_.hardware_slots(); ++i) {
    for (const ring_kind kind : {cursor_ring, shared_ring}) {
      const ring_view ring = tables_.ring(i, kind);
      if (!ring.is_possible(facts_.keep)) continue;
      if (ring.head() > progress_[i].rings[kind].position || (kind == cursor_ring && is_followed(i, how_far))) ++rings;
    }
  }
  return rings;
}

std::vector<u32> ring_reader::grids_of_holders() const {
  std::vector<u32> grids;
  for (u32 i = 0; i < layout_.hardware_slots(); ++i) {
    if (describes_holder(tables_.state(i))) grids.push_back(warp_name::of(tables_.state(i).identity).grid);
  }
  return grids;
}

std::optional<ring_reader::planned_copy> ring_reader::plan_copy(u32 hardware_slot, ring_kind kind,
                                                                const read_plan& plan, ring_batch& batch) {
  const ring_view ring = tables_.ring(hardware_slot, kind);
  const slot_state& state = tables_.state(hardware_slot);
  ring_progress& own = progress_[hardware_slot].rings[kind];
  if (!ring.is_possible(facts_.keep)) {
    // Not at each read, which would add a batch to the stream every time.
    if (std::exchange(own.unbroken, false)) batch.counted.damaged = true;
    own.waiting = 0;
    return std::nullopt;
  }
  if (ring.head() < own.head || ring.bound() < own.position) {
    // The count of laps has wrapped, or else a stray write has set the ring back.
    if (own.position / ring.size() < ~0U / ring_growth::lap_step / 2) batch.counted.damaged = true;
    own = {ring.head(), false};
  }
  own.head = ring.head();
  own.waiting = distance(own.position, written_bound(ring, kind, state));

  const bool follows = kind == cursor_ring && is_followed(hardware_slot, plan.how_far);
  const u64 known_end = std::max(ring.head(), own.position);
  if (!follows && known_end == own.position) return std::nullopt;

  const bool for_place = follows && plan.how_far == reach::everything;
  const u64 behind = std::max(std::min(known_end - own.position, plan.most_a_ring), for_place ? slots_for_a_place : 0);
  const u64 ahead = for_place ? ring.size() : std::max(progress_[hardware_slot].look_ahead, least_look_ahead);
  const u64 from = std::max(ring.oldest(), distance(behind, known_end));
  const u64 to = follows ? std::min(ring.bound(), known_end + ahead) : ring.head();
  return planned_copy{hardware_slot, kind, follows, state, {ring, from, to}};
}

/// The copies have `slots` slots in all.
void ring_reader::carry_out(std::vector<planned_copy>& planned, u64 slots) {
  copied_.resize(std::max<std::size_t>(copied_.size(), slots));
  std::vector<buffer_piece> pieces;
  slot* into = copied_.data();
  for (planned_copy& each : planned) {
    each.copy.records = into;
    each.copy.before.for_each_piece(each.copy.from, each.copy.to, [&](u32 first, u32 count) {
      pieces.push_back({layout_.slots_offset() + first * sizeof(slot), count * sizeof(slot), into});
      into += count;
    });
  }
  gather(layout_, source_, std::move(pieces));
}

ring_batch ring_reader::read(reach how_far, u64 most) {
  const u64 horizon = latest_end_ = reached_.at(source_.now_timer());
  // The totals come first, so every pass that they count is in its ring by the time that is read.
  tables_.refresh();
  device_totals totals = tables_.totals_of(tables_.read_rows());
  tables_.refresh();
  const read_plan plan{how_far, std::max(fewest_slots_a_ring, most / (count_rings_in_use(how_far) + 1)), horizon};

  ring_batch batch;
  batch.slots.reserve(std::min(most, expected_slots_ + expected_slots_ / 4));
  prefer_huge_pages(batch.slots.data(), batch.slots.capacity() * sizeof(slot));
  std::vector<planned_copy> planned;
  for (u32 next = 0, rings = ring_kinds * layout_.hardware_slots(); next < rings;) {
    planned.clear();
    u64 slots = 0;
    for (; next < rings && slots < slots_a_copy; ++next) {
      const auto kind = static_cast<ring_kind>(next / layout_.hardware_slots());
      const auto each = plan_copy(next % layout_.hardware_slots(), kind, plan, batch);
      if (!each) continue;
      planned.push_back(*each);
      slots += each->copy.to - each->copy.from;
    }
    if (planned.empty()) break;
    carry_out(planned, slots);
    tables_.refresh();
    for (const planned_copy& each : planned) take(each, plan, batch);
  }
  expected_slots_ = batch.slots.size();
  count(std::move(totals), how_far, batch.counted);

  batch.raw.keys = tables_.keys();
  batch.raw.levels = draws_.update(tables_.draws(), grids_of_holders());
  if (!batch.slots.empty()) batch.raw.shapes = tables_.read_shapes();
  batch.raw.live = true;
  batch.raw.facts = facts_;
  batch.raw.facts.now_timer = source_.now_timer();
  batch.raw.facts.now_ns += static_cast<double>(static_cast<i64>(batch.raw.facts.now_timer - facts_.now_timer));
  reached_.witness(latest_end_, batch.raw.facts.now_timer);
  return batch;
}

/// Takes from a copy the segments that have ended, and then the passes of an open one. The tables have been refreshed
/// since the copy.
void ring_reader::take(const planned_copy& planned, const read_plan& plan, ring_batch& batch) {
  const ring_copy& copy = planned.copy;
  const ring_view after = tables_.ring(planned.hardware_slot, planned.kind);
  if (!after.is_possible(facts_.keep)) return;
  ring_progress& own = progress_[planned.hardware_slot].rings[planned.kind];

  const intact_part intact = find_intact(copy, after);
  if (intact.damaged) batch.counted.damaged = true;
  const u64 from = std::max({own.position, intact.begin, distance(plan.most_a_ring, intact.end)});
  if (from != own.position || after.is_closed()) {
    census_.note_overflow(distance(own.position, copy.before.bound()) / copy.before.size());
    if (planned.kind == shared_ring) batch.shared_gap = true;
  }
  if (std::exchange(own.position, from) != from) own.unbroken = false;

  const ended_part found = find_ended(copy.between(from, intact.end), plan.horizon);
  latest_end_ = std::max(latest_end_, found.latest_timer);
  const u64 ended = plan.how_far == reach::settled ? found.slots_in_time : found.slots;
  const array<const slot> rest = copy.between(from + ended, intact.end);

  // The rest is the segment that the state names if that was so before and after the copy, and no segment has ended
  // past the head. In a closed ring it is the segment that filled the ring.
  const slot_state& state = tables_.state(planned.hardware_slot);
  const bool rest_is_open = ended == found.slots && planned.kind == cursor_ring;
  const bool running = rest_is_open && planned.follows && describes_holder(state) &&
                       state.identity == planned.before.identity && state.epoch == planned.before.epoch &&
                       ended <= distance(from, copy.before.head());
  const bool is_named = running || (rest_is_open && copy.before.is_closed() && rest.size != 0);
  const u64 open = is_named ? count_explained(rest, clock_record::unpack(state.epoch), facts_.nominal_hz) : 0;
  const bool names_open = open != 0 || (is_named && plan.how_far == reach::everything);
  if (ended != 0 || names_open) add_run(planned, ended, open, names_open, running, batch);

  const u64 left = count_passes(copy.between(own.position, intact.end));
  const u64 written = written_bound(copy.before, planned.kind, planned.before);
  own.waiting = left + (intact.found_head ? 0 : distance(intact.end, written));
  if (left != 0 || ended != found.slots || (planned.follows && (!running || intact.end == copy.to)))
    batch.put_off = true;
  if (planned.follows && state.identity == planned.before.identity && !(state.epoch == planned.before.epoch))
    batch.new_epoch = batch.new_epoch || state.counted_to.clock == planned.before.counted_to.clock;
  if (!running) return;
  follow(planned, {rest.data, open}, rest.size, batch);
  if (plan.how_far == reach::everything)
    batch.running.push_back(
        find_place(state, copy.between(intact.begin, after.is_closed() ? 0 : own.position), source_));
}

/// Adds the next `ended` and `open` slots of a ring to the batch, and if it `names_open` the open segment's last two
/// records from the state.
void ring_reader::add_run(const planned_copy& planned, u64 ended, u64 open, bool names_open, bool running,
                          ring_batch& batch) {
  const slot_state& state = tables_.state(planned.hardware_slot);
  slot_progress& slot_own = progress_[planned.hardware_slot];
  ring_progress& own = slot_own.rings[planned.kind];
  const array<const slot> records = planned.copy.between(own.position, own.position + ended + open);
  ring_run run{static_cast<u32>(batch.slots.size()),
               0,
               planned.hardware_slot,
               planned.kind,
               own.unbroken,
               false,
               names_open && running,
               slot_own.last_end};
  batch.slots.insert(batch.slots.end(), records.data, records.data + records.size);
  if (names_open) batch.slots.insert(batch.slots.end(), {state.identity, state.epoch});
  run.count = static_cast<u32>(batch.slots.size()) - run.first;
  batch.counted.ran += count_passes(records);

  if (planned.kind == cursor_ring) {
    const auto identity = std::find_if(batch.slots.begin() + run.first, batch.slots.end(),
                                       [](const slot& s) { return s.kind() == record_kind::identity; });
    if (identity != batch.slots.end()) {
      run.resumed = same_identity(*identity, slot_own.identity);
      if (!run.whole) batch.recounted.push_back(warp_name::of(*identity));
    }
    slot_own.identity = names_open ? state.identity : slot{};
  }
  batch.raw.runs.push_back(run);
  own.position += records.size;
  if (ended != 0) own.unbroken = true;
}

/// Remembers how far a running warp has come. Of the `seen` new slots of its segment, this read has `taken` some.
void ring_reader::follow(const planned_copy& planned, array<const slot> taken, u64 seen, ring_batch& batch) {
  slot_progress& own = progress_[planned.hardware_slot];
  const slot_state& state = planned.before;
  const u32 grid = warp_name::of(state.identity).grid;
  if (batch.running_grids.empty() || batch.running_grids.back() != grid) batch.running_grids.push_back(grid);

  const u64 now = source_.now_timer();
  const auto ns = static_cast<i64>(now - std::max(std::exchange(own.followed_at, now), own.seen_since));
  const double filled = static_cast<double>(seen) / static_cast<double>(planned.copy.before.size());
  batch.fill_per_ns = std::max(batch.fill_per_ns.value_or(0), filled / static_cast<double>(std::max<i64>(ns, 1)));
  own.look_ahead = 4 * seen;
  if (std::exchange(own.lived_from, state.counted_to.timer) != state.counted_to.timer) own.last_end = state.counted_to;
  if (taken.size != 0)
    own.last_end = end_of(pass_record::unpack(taken[taken.size - 1]), clock_record::unpack(state.epoch));
}

void ring_reader::count(device_totals totals, reach how_far, census& counted) {
  u64 waiting = 0;
  bool any_running = false;
  for (u32 i = 0; i < layout_.hardware_slots(); ++i) {
    const slot_state& state = tables_.state(i);
    const slot_progress& own = progress_[i];
    waiting += own.rings[cursor_ring].waiting + own.rings[shared_ring].waiting;
    any_running = any_running || state.claim.holder.cursor != 0;
    // A warp adds its lifetime when it ends. Until then its time up to its latest pass stands in.
    if (!describes_holder(state) || own.lived_from != state.counted_to.timer) continue;
    const identity_record identity = identity_record::unpack(state.identity);
    const i64 cycles = wrapped(own.last_end.clock - state.counted_to.clock, clock_bits);
    if (cycles > 0)
      totals[total_key{identity.cursor, low(identity.cursor), identity.level, true}.pack()].lifetime.cycles += cycles;
  }
  census_.complete(totals, waiting, counted);
  counted.frames = tables_.frames();
  counted.exact = counted.needed_bytes == 0 || how_far != reach::everything || !any_running;
}

}  // namespace cutictoc::detail
