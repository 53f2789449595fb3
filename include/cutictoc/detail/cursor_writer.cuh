// Records the regions of a warp under its cursor. One lane, the holder, keeps the head of the hardware slot's cursor
// ring and the warp's sums in registers. The other lanes keep sums too, for the count of lanes.
#pragma once

#include <cutictoc/detail/shared_writer.cuh>

#ifdef __CUDA_ARCH__

namespace cutictoc::detail {

/// The passes of one region under a cursor.
struct pass_counter {
  region_id region;      // Not initialised, so that it is a constant, and needs no register, unless regions share it.
  recent_passes recent;  ///< Its `longest` is of all passes so far, and so zero only while the counter is unused.

  [[nodiscard]] __device__ __forceinline__ bool is_used() const { return recent.longest != 0; }
};

/// A warp's cursor, from `TICTOC_KERNEL()` to the end of its scope. Every lane has one, in registers.
class warp_writer {
 public:
  /// A warp that is not drawn sets and reads no member but `drawn_`. Any other also sets `began`, if given.
  CUTICTOC_DETAIL_FN warp_writer(const site* kernel, bool wanted, reading* began = nullptr)
      : kernel_(reinterpret_cast<u64>(kernel)) {
    if (!is_recording()) return;
    u32 odds = launch_odds();
    if (!is_drawn(odds)) return;
    if (has_rules() && __any_sync(__activemask(), is_chosen_warp()) == 0) return;  // A vote keeps the warp converged.
    const u32 own_slot = hardware_slot();
    slot_state& state = state_of(own_slot);
    const ring_head head = load(state.rings[cursor_ring].head);
    const slot_claim claim = load(state.claim);
    const warp_name who = own_name();
    describe_launch(state, who, kernel_address());
    if (claim.holder.cursor == 0) odds = judge_launch(state.latest, who.block, odds);
    const u32 lanes = __activemask();
    const u32 willing = __ballot_sync(lanes, wanted && is_drawn(odds));
    if (willing == 0) return;
    drawn_ = 1;
    for_each_counter([](pass_counter& each, u32 /*index*/) { each.recent = {0, 0}; });
    begin(who, state, own_slot, head, claim, level_of(odds), is_first_of(willing) && wanted, began);
    __syncwarp(lanes);
    lap_start_ = read_clock();
  }

  warp_writer(const warp_writer&) = delete;
  warp_writer& operator=(const warp_writer&) = delete;

  CUTICTOC_DETAIL_FN ~warp_writer() {
    if (!is_drawn_warp()) return;
    const u32 lanes = __activemask();
    flush_all(lanes, leave(read_clocks_together(lanes), lanes));
  }

  /// A warp that is not drawn branches over every probe, since an instruction that is predicated off costs as much as
  /// one that runs. The branch also holds the clock read behind a barrier.
  [[nodiscard]] __device__ __forceinline__ bool is_drawn_warp() const { return drawn_ != 0; }

  /// Returns the end of the last lap, and begins the next.
  __device__ __forceinline__ u64 next_lap(u64 now) {
    const u64 start = lap_start_;
    lap_start_ = now;
    return start;
  }

  template <u32 Counter>
  __device__ __forceinline__ void record(const closed_pass& pass, u32 start_high, u32 end_high) {
    record_in(counters_[Counter], Counter, pass, start_high, end_high);
  }

 private:
  friend struct pasted_probe;  // It keeps the members in named PTX registers.
  warp_writer() = default;

  /// The sample is written before the branch to the rest, so that it fills the time that the votes take.
  __device__ __forceinline__ void record_in(pass_counter& own, u32 index, const closed_pass& pass, u32 start_high,
                                            u32 end_high) {
    if (!pass.is_opening) {
      if (own.is_used() && own.region.name != pass.region.name) evict(own);
      own.region = pass.region;
    }
    const u32 lanes = __activemask();
    const bool holder_can = __any_sync(lanes, CUTICTOC_DETAIL_SAMPLED ? head_.next < head_.limit : holds_slot()) != 0;
    u32 misfit = CUTICTOC_DETAIL_SAMPLED ? disagreement(start_high, end_high, epoch_) : high(pass.cycles);
    if (!pass.is_opening) misfit = masked_or<recent_passes::full_mask>(own.recent.sums, misfit);
    misfit |= low(pass.cycles) & recent_passes::long_mask;
    const bool fits = (misfit == 0) & holder_can;
    const bool usual = __all_sync(lanes, fits) != 0;
    if (CUTICTOC_DETAIL_SAMPLED) pass.append_to(fits & (head_.next != 0), head_, 0);
    u32 cycles = low(pass.cycles);
    if (!usual) {
      record_unusual(own, index, pass.never_negative(), fits);
      cycles = recent_passes::nothing;
    }
    if (!pass.is_opening) own.recent.add(cycles);
  }

  // `flags_` has the level in bits 1 to 3, these flags, and the hardware slot from `slot_shift` up.
  static constexpr u32 holds_flag = 1, recorder_flag = 16;
  static constexpr u32 flushed_flag = 32;  ///< Some passes are counted in `slot_passes`, and no longer in registers.
  static constexpr u32 evicted_flag = 64;  ///< Regions have shared a counter, so tallies would be wrong.
  static constexpr u32 frozen_flag = 128;  ///< The warp began during a collect, so it could not number its samples.
  static constexpr u32 guest_flag = 256;   ///< Another cursor holds the hardware slot, or it was frozen.
  static constexpr u32 slot_shift = 9;
  /// A cursor with fewer passes writes no tallies.
  static constexpr u32 tally_from = 8;

  [[nodiscard]] __device__ __forceinline__ bool holds_slot() const { return (flags_ & holds_flag) != 0; }
  /// The recorder is the lane that tried to take the slot. It adds the warp's lifetime to the totals.
  [[nodiscard]] __device__ __forceinline__ bool is_recorder() const { return (flags_ & recorder_flag) != 0; }
  [[nodiscard]] __device__ __forceinline__ bool is_guest() const { return (flags_ & guest_flag) != 0; }
  [[nodiscard]] __device__ __forceinline__ u32 own_slot() const { return from_here_on(flags_) >> slot_shift; }
  [[nodiscard]] __device__ __forceinline__ u64 kernel_address() const { return from_here_on(kernel_); }
  [[nodiscard]] __device__ __forceinline__ u32 cursor_word() const {
    return low(kernel_address()) + from_here_on(flags_) % 16;
  }
  [[nodiscard]] __device__ __forceinline__ u32 row_of(u64 site) const { return find_row(key_of(site, cursor_word())); }
  [[nodiscard]] __device__ __forceinline__ u32& slot_passes(u32 index) const {
    return element(unit_config.passes, own_slot() * counter_count + index);
  }

  /// The clocks of two SMs are far apart, so the times of a warp that has resumed on another SM mean nothing.
  [[nodiscard]] __device__ __forceinline__ bool has_moved() const {
    return !is_guest() && own_slot() - sm_id() * unit_config.warps_per_sm >= unit_config.warps_per_sm;
  }

  /// Not a loop, which the compiler may fail to unroll, and would then keep the counters in local memory.
  template <u32 Index = 0, class F>
  __device__ __forceinline__ void for_each_counter(F f) {
#ifdef __CUDACC_DEBUG__  // There the counters are in local memory anyway, and unused ones would all be compiled.
    for (u32 i = 0; i < counter_count; ++i) f(counters_[i], i);
#else
    f(counters_[Index], Index);
    if constexpr (Index + 1 < counter_count) for_each_counter<Index + 1>(f);
#endif
  }

  /// The recorder takes the hardware slot, unless an outer cursor, or one in another branch of the warp, holds it.
  CUTICTOC_DETAIL_LONG void begin(const warp_name& who, slot_state& state, u32 own_slot, ring_head head,
                                  slot_claim claim, u32 level, bool records, reading* began) {
    const reading now = read_clocks();
    if (began != nullptr) *began = now;
    const bool is_guest = (claim.holder.cursor | claim.frozen) != 0;
    flags_ = level * 2 + (claim.frozen != 0 ? frozen_flag : 0) +
             (is_guest ? guest_flag + (high(now.clock) << slot_shift) : own_slot << slot_shift);
    head_ = {0, 0};
    epoch_ = is_guest ? low(now.clock) : high(now.clock);
    if (!records) return;
    flags_ |= recorder_flag;
    if (is_guest) return;
    flags_ |= holds_flag;
    head_ = head;
    store(state.counted_to, now);
    store(state.latest, arrival::of(who, now.clock, false));
    if (head.next != 0) store(state.epoch, clock_record{record_kind::epoch, now, sm_id()}.pack());
    if (head.next != 0) store(state.identity, identity_record{who, kernel_address(), level}.pack());
    store(state.claim.holder, {who.hash(), cursor_word()});
  }

  /// Records a pass that the holder does not run, or for which the clock's high half has changed, or a counter or the
  /// extent is full. If the pass `fits` for the holder, its sample is written already.
  CUTICTOC_DETAIL_LONG void record_unusual(pass_counter& own, u32 index, const closed_pass& pass, bool fits) {
    const u32 lanes = __activemask();
    const bool held = __any_sync(lanes, holds_slot()) != 0;
    const bool acts = held ? holds_slot() : is_first_of(lanes);
    u32 row = 0;
    if (!pass.is_opening) {
      row = row_of(pass.site_address());
      own.recent.longest = max(own.recent.longest, 1U);
      if (holds_slot()) store(slot_passes(index), load(slot_passes(index)) + own.recent.passes() + 1);
      flags_ |= flushed_flag;
      flush(own, row, 1, pass.cycles, acts);
    }
    if (CUTICTOC_DETAIL_SAMPLED && held && !holds_slot()) epoch_ = high(read_clock());
    if (CUTICTOC_DETAIL_SAMPLED && acts && !fits && (held || (!pass.is_opening && (flags_ & frozen_flag) == 0)))
      write_sample(pass, row);
    __syncwarp(lanes);
  }

  /// The holder writes to the cursor ring, and any other lane to the shared ring. A full extent has spare slots for
  /// this pass, so the ring moves on afterwards, when the pass needs no registers.
  CUTICTOC_DETAIL_LONG void write_sample(const closed_pass& pass, u32 row) {
    if (!holds_slot()) head_ = shared_head(state_of(hardware_slot()));
    if (holds_slot() && high(pass.whole_end().clock) != epoch_) epoch_ = begin_epoch(state_of(own_slot()), head_, pass);
    pass.append_to(head_.next != 0, head_, high(pass.cycles));
    if (!holds_slot()) append_origin(state_of(hardware_slot()), head_, origin_of(own_name(), row));
    flags_ = from_here_on(flags_);
    if (head_.next >= head_.limit)
      move_to_next_extent(holds_slot() ? own_slot() : hardware_slot(), holds_slot() ? cursor_ring : shared_ring, head_);
    if (!holds_slot()) head_ = {0, 0};
  }

  CUTICTOC_DETAIL_LONG void evict(pass_counter& own) {
    flush(own, row_of(reinterpret_cast<u64>(own.region.where)), 0, 0, holds_slot());
    own.recent.longest = 0;
    flags_ |= evicted_flag;
  }

  /// Empties a counter into its `row`, with `more` passes of `cycles` that it had no room for.
  /// The holder's sums are the warp's, and the lane that `acts` adds the others. Lanes that have run the region equally
  /// often add to the sum of lanes together.
  CUTICTOC_DETAIL_LONG void flush(pass_counter& each, u32 row, u32 more, u64 cycles, bool acts) const {
    const u32 passes = each.recent.passes() + more;
    const u32 alike = __match_any_sync(__activemask(), passes + (row << 16));
    region_sums& sums = cell_of(row);
    if (is_first_of(alike)) add_to(sums.lanes, passes * __popc(alike));
    if (acts && !has_moved()) {
      const recent_passes recent = holds_slot() ? each.recent : recent_passes{0, 0};
      add_to(sums.passes, recent.passes() + more);
      add_to(sums.cycles, recent.cycles() + cycles);
      raise_to(sums.longest, max(cycles, u64{recent.longest}));
    }
    each.recent.sums = 0;
  }

  /// What a warp's lifetime has grown by.
  struct growth {
    u64 cycles, ns;
    u32 words;  ///< A bit for each word of `lifetime_sums` that grows.
  };

  /// Empties all counters into the totals, after the warp's `life`. Lanes whose counters are equal make a team, in
  /// which each adds one word, so a converged warp needs two instructions for all of its sums.
  CUTICTOC_DETAIL_LONG void flush_all(u32 lanes, const growth& life) {
    constexpr u32 words = sizeof(total_cell) / sizeof(u64);
    u32 hash = 0, jobs = words;
    for_each_counter([&](const pass_counter& each, u32 index) {
      hash += (each.recent.sums * 0x85EBCA6BU + each.recent.longest) * ((index * 2 + 1) * 0x9E3779B9U);
      jobs += each.is_used() ? words : 0;
    });
    const u32 team = __match_any_sync(lanes, hash);
    // The holder's team has the warp's sums. Other teams add only their lanes.
    const bool is_warps = (__ballot_sync(lanes, holds_slot() && !has_moved()) & team) != 0;
    const u32 wanted_words = life.words | (is_warps ? 0b1111 : 0b0100) << words;
    u32 job = __popc(team & lanes_below()) + ((lanes & (0 - lanes) & team) != 0 ? 0 : words);
#pragma unroll 1
    do {
      u64 site = kernel_;
      recent_passes recent{0, 0};
      u32 place = job / words;
      for_each_counter([&](const pass_counter& each, u32 /*index*/) {
        place -= each.is_used() ? 1 : 0;
        if (each.is_used() & (place == 0)) site = reinterpret_cast<u64>(each.region.where), recent = each.recent;
      });
      const u32 word = job % words;
      const u32 timed = word == 0 ? recent.passes() : word == 1 ? recent.cycles() : recent.longest;
      u64 added = word == 2 ? recent.passes() * __popc(team) : timed;
      if (job < words) added = word == 0 ? 1 : word == 2 ? life.ns : life.cycles;
      const bool is_wanted = (job < jobs) & ((wanted_words >> min(job, words + word) & 1) != 0);
      const bool is_longest = job > words && word == 3;
      u64& sum = element(reinterpret_cast<u64*>(unit_config.cells), cell_index(row_of(site), sm_id()) * words + word);
      add_if(is_wanted && !is_longest, sum, added);
      raise_if(is_wanted && is_longest, sum, added);
      job += __popc(team);
    } while (__any_sync(lanes, job < jobs));
  }

  /// Ends the segment. A warp's lifetime lasts until the last lanes leave, which can be after the recorder.
  CUTICTOC_DETAIL_LONG growth leave(reading now, u32 lanes) {
    const bool has_recorder = __any_sync(lanes, is_recorder()) != 0;
    if (!CUTICTOC_DETAIL_SAMPLED) head_ = {0, 0};
    if (holds_slot()) end_segment(now);
    const bool extends = !is_guest() && (has_recorder || load(state_of(own_slot()).claim.holder.cursor) == 0);
    reading since{join_halves(epoch_, own_slot()), 0};
    if (extends) since = load(state_of(own_slot()).counted_to);
    __syncwarp(lanes);
    if (extends) store(state_of(own_slot()).counted_to, now);
    const u32 words = (has_recorder ? 0b0011 : 0) | (extends ? 0b1110 : 0);
    return {(now.clock - since.clock) << slot_shift >> slot_shift, now.timer - since.timer, has_moved() ? 0 : words};
  }

  CUTICTOC_DETAIL_LONG void end_segment(reading now) {
    u32 passes = (flags_ & flushed_flag) != 0 ? tally_from : 0, slots = 3;
    for_each_counter([&](const pass_counter& each, u32 /*index*/) {
      passes += each.recent.passes(), slots += each.is_used() ? 1 : 0;
    });
    if (passes != 0) store(state_of(own_slot()).latest.ran, 1U);
    if (!CUTICTOC_DETAIL_SAMPLED) head_ = load(state_of(own_slot()).rings[cursor_ring].head);  // Saves two registers.
    if (head_.next != 0 && head_.next + slots >= head_.limit) move_to_next_extent(own_slot(), cursor_ring, head_);
    if (passes >= tally_from) {
      for_each_counter([&](const pass_counter& each, u32 index) {
        if (each.is_used()) append_tally(each, index);
      });
    }
    slot_state& state = state_of(own_slot());
    if (head_.next != 0) {
      append(true, head_, clock_record{record_kind::exit, now, sm_id()}.pack());
      append(true, head_, load(state.identity));
      append(true, head_, load(state.epoch));
      store(state.rings[cursor_ring].head.next, head_.next);
    }
    store(state.claim.holder.cursor, 0U);
  }

  __device__ __forceinline__ void append_tally(const pass_counter& each, u32 index) {
    u32 passes = each.recent.passes();
    if ((flags_ & flushed_flag) != 0) {
      passes += load(slot_passes(index));
      store(slot_passes(index), 0U);
    }
    append(CUTICTOC_DETAIL_SAMPLED && head_.next != 0 && (flags_ & evicted_flag) == 0, head_,
           tally_record{passes, low(reinterpret_cast<u64>(each.region.where))}.pack());
  }

  u64 kernel_;
  u32 drawn_ = 0;
  u32 flags_;
  ring_head head_;  // All zero in every lane but the holder.
  // The high half of the clock at the last pass. A recorder that does not hold the slot keeps the clock at its
  // start here instead, with the high half in place of the slot.
  u32 epoch_;
  u64 lap_start_;
  pass_counter counters_[counter_count];
};

}  // namespace cutictoc::detail

#endif
