// Records the batches of a warp whose 32 lanes all run the same probes, which the pass has to prove. The writer takes
// over a cursor that a `warp_writer` has begun, and leaves the same records and totals as that would.
#pragma once

#include "kernels/pasted/lane_pass.cuh"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800

namespace cutictoc::detail {

inline constexpr u32 all_lanes = ~0U;

__device__ __forceinline__ u32 lane_id() {
  u32 lane = 0;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

/// The whole state is two registers. Lane 0 has the cursor's cell of the totals, and lane n the cell and the passes of
/// region n. The lanes above `most_regions` have what all lanes share.
class batch_writer {
 public:
  static constexpr u32 most_regions = 23;

  u32 cells, passes;
  u32 regions;  ///< How many there are. The pass makes that a constant, so ptxas drops the code for all others.

  /// Lane 0 has the `head`, which for a guest is all zero.
  __device__ __forceinline__ void begin(ring_head head, u32 row_of_lane, reading start) {
    const u32 sm = sm_id();
    cells = cell_index(row_of_lane, sm), passes = 0;
    keep_head(head, 0);
    put(cells, epoch_lane, high(start.clock) & 0xFFFF);
    put(cells, sm_lane, sm);
    put(cells, slot_lane, hardware_slot());
    put(passes, clock_lane, low(start.clock));
    put(passes, clock_lane + 1, high(start.clock));
    put(passes, timer_lane, low(start.timer));
    put(passes, timer_lane + 1, high(start.timer));
  }

  /// `where` is the site of the lane's pass. The warp waits for each branch and each vote here, so an ordinary batch
  /// has one of either.
  __device__ __forceinline__ void record(const lane_pass& own, const site* where) {
    const bool stayed = has_stayed(), is_taken = own.region() != 0;
    const u32 next = get(cells, next_lane), epoch = get(cells, epoch_lane);
    ring_head place{next + lane_id(), get(cells, limit_lane)};
    const recent_passes sums = sums_of_short_passes(own);
    const bool fits = (place.next < place.limit) & own.lies_in(epoch) & (own.cycles < short_cycles);
    const bool usual = __all_sync(all_lanes, fits | !is_taken) != 0;
    own.closed(where).append_to(usual & is_taken & (next != 0), place, 0);
    const u32 count = __popc(__ballot_sync(all_lanes, is_taken));
    put(cells, next_lane, next + ((usual & (next != 0)) ? count : 0));
    if (!usual) record_unusual(own, where, stayed);
    const u32 more = sums.sums / one_pass;
    passes += more;
    if ((more != 0) & stayed) add_to(cell_at(cells).region, {more, sums.sums % one_pass, u64{32} * more, sums.longest});
  }

  /// Records the last batch and ends the cursor. `region_site` is the low half of the site of the lane's region.
  __device__ __forceinline__ void end(const lane_pass& own, const site* where, u32 region_site) {
    const reading now = read_clocks_together(all_lanes);
    record(own, where);
    const u32 own_slot = get(cells, slot_lane);
    const slot_state& state = state_of(own_slot);
    const slot from_state = load(lane_id() == 31 ? state.epoch : state.identity);
    add_lifetime(now.clock - get_wide(passes, clock_lane), now.timer - get_wide(passes, timer_lane));
    slot closing = tally_record{passes, region_site}.pack();
    if (lane_id() >= exit_lane)
      closing = lane_id() == exit_lane ? clock_record{record_kind::exit, now, sm_id()}.pack() : from_state;
    end_segment(own_slot, closing);
  }

 private:
  // The lanes of `cells`, and those of `passes`, where the warp's start takes two lanes for each clock.
  static constexpr u32 next_lane = 24, limit_lane = 25, epoch_lane = 26, sm_lane = 27, slot_lane = 28;
  static constexpr u32 clock_lane = 24, timer_lane = 26;
  static constexpr u32 exit_lane = 29;  ///< It and the two above it write a segment's last three records.
  /// A batch's short passes are summed in 26 bits, and counted in the 6 above.
  static constexpr u32 short_cycles = 1U << 21, one_pass = 32 * short_cycles;

  __device__ __forceinline__ static u32 get(u32 word, u32 lane) {
    return __shfl_sync(all_lanes, word, static_cast<int>(lane));
  }
  __device__ __forceinline__ static u64 get_wide(u32 word, u32 lane) {
    return join_halves(get(word, lane), get(word, lane + 1));
  }
  __device__ __forceinline__ static void put(u32& word, u32 lane, u32 value) {
    word = lane_id() == lane ? value : word;
  }

  [[nodiscard]] __device__ __forceinline__ ring_head head() const {
    return {get(cells, next_lane), get(cells, limit_lane)};
  }
  __device__ __forceinline__ void keep_head(ring_head head, u32 from_lane) {
    put(cells, next_lane, get(head.next, from_lane));
    put(cells, limit_lane, get(head.limit, from_lane));
  }

  /// The times of a warp that has resumed on another SM mean nothing.
  [[nodiscard]] __device__ __forceinline__ bool has_stayed() const { return get(cells, sm_lane) == sm_id(); }

  __device__ __forceinline__ static bool is_short(const lane_pass& own) {
    return (own.cycles < short_cycles) & own.lies_in(own.highs);
  }

  /// In lane n, those of region n, in units of `one_pass`. Long passes are counted, but add no cycles.
  [[nodiscard]] __device__ __forceinline__ recent_passes sums_of_short_passes(const lane_pass& own) const {
    const u32 cycles = is_short(own) ? own.cycles : 0;
    recent_passes found{0, 0};
#pragma unroll
    for (u32 n = 1; n <= most_regions; ++n) {
      if (n > regions) break;
      put(found.sums, n, __reduce_add_sync(all_lanes, own.region() == n ? one_pass + cycles : 0));
      put(found.longest, n, __reduce_max_sync(all_lanes, own.region() == n ? cycles : 0));
    }
    return found;
  }

  /// Writes the samples of a batch that meets a new epoch or a full extent, and adds the time of its long passes.
  __device__ __forceinline__ void record_unusual(const lane_pass& own, const site* where, bool stayed) {
    const u64 cycles = own.closed(where).never_negative().cycles;
    const u32 cell = get(cells, own.region());
    if (!is_short(own) & stayed) add_to(cell_at(cell).region, {0, cycles, 0, cycles});
    u32 first = 0;
#pragma unroll 1
    while (first < 32 && get(cells, next_lane) != 0) {
      first = append_run(own, where, first);
      if (first < 32) append_alone(own.of_lane(first), where, first);
      ++first;
    }
  }

  /// Writes the passes from lane `first` on that need nothing but their slot. Returns the lane that ends those, or 32.
  __device__ __forceinline__ u32 append_run(const lane_pass& own, const site* where, u32 first) {
    ring_head place = head();
    const u32 next = place.next, epoch = get(cells, epoch_lane);
    place.next += lane_id() - first;
    const bool waits = (lane_id() >= first) & (own.region() != 0);
    const bool fits = (place.next < place.limit) & own.lies_in(epoch);
    const u32 stop = __reduce_min_sync(all_lanes, (waits & !fits) ? lane_id() : 32);
    const bool writes = waits & (lane_id() < stop);
    own.closed(where).append_to(writes, place, 0);
    put(cells, next_lane, next + __popc(__ballot_sync(all_lanes, writes)));
    return stop;
  }

  /// Every lane has the same `one`, so that the compiler prepares none of this before the loop, in many registers.
  __device__ __forceinline__ void append_alone(const lane_pass& one, const site* where, u32 writing_lane) {
    ring_head own_head = head();
    const u32 own_slot = get(cells, slot_lane), epoch = high(one.whole_end().clock);
    const bool is_new_epoch = epoch != get(cells, epoch_lane);
    put(cells, epoch_lane, epoch);
    if (lane_id() == writing_lane) {
      if (is_new_epoch) begin_epoch(state_of(own_slot), own_head, one);
      const closed_pass pass = one.closed(where).never_negative();
      pass.append_to(true, own_head, high(pass.cycles));
      if (own_head.next >= own_head.limit) move_to_next_extent(own_slot, cursor_ring, own_head);
    }
    keep_head(own_head, writing_lane);
  }

  __device__ __forceinline__ void add_lifetime(u64 cycles, u64 ns) const {
    if (!has_stayed() || lane_id() != 0) return;
    lifetime_sums& sums = cell_at(cells).lifetime;
    add_to(sums.warps, 1);
    add_to(sums.cycles, cycles);
    add_to(sums.timed_ns, ns);
    add_to(sums.timed_cycles, cycles);
  }

  /// One store writes the `closing` record of each lane that has a tally, and those from `exit_lane` up.
  __device__ __forceinline__ void end_segment(u32 own_slot, slot closing) {
    const u32 tallies = __ballot_sync(all_lanes, lane_id() <= regions && passes != 0);
    const u32 writers = tallies | all_lanes << exit_lane;
    ring_head place = head();
    if (place.next != 0 && place.next + __popc(writers) >= place.limit) {
      if (lane_id() == 0) move_to_next_extent(own_slot, cursor_ring, place);
      keep_head(place, 0);
      place = head();
    }
    const bool is_open = place.next != 0, releases = (lane_id() == 31) & (place.limit != 0);  // A guest has no limit.
    place.next += __popc(writers & lanes_below());
    append(is_open & ((writers >> lane_id() & 1) != 0), place, closing);
    slot_state& state = state_of(own_slot);
    store_if(releases & (tallies != 0), state.latest.ran, 1U);
    store_if(releases & is_open, state.rings[cursor_ring].head.next, place.next);
    store_if(releases, state.claim.holder.cursor, 0U);
  }
};

}  // namespace cutictoc::detail

#endif
