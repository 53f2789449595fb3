// Records a pass that has no cursor in scope, or that the cursor's lane does not run. Its sample goes to the hardware
// slot's shared ring, whose head is kept in memory.
//
// One lane acts for its warp. The lanes of a divergent warp take turns only where they wait for each other or yield,
// so no other lane comes between a load here and its store.
#pragma once

#include <cutictoc/detail/ring_writer.cuh>
#include <cutictoc/detail/totals_writer.cuh>

#ifdef __CUDA_ARCH__

namespace cutictoc::detail {

/// The head of the shared ring of a hardware slot. Its `next` is zero where no sample is to be written.
__device__ __forceinline__ ring_head shared_head(const slot_state& state) {
  ring_head head = load(state.rings[shared_ring].head);
  if (!CUTICTOC_DETAIL_SAMPLED || load(state.claim.frozen) != 0) head.next = 0;
  return head;
}

/// Whose pass has just ended, and which row of the totals has it.
__device__ __forceinline__ slot origin_of(const warp_name& who, u32 row) {
  return origin_record{who, origin_record::highs_of(read_clocks()), row}.pack();
}

/// Completes the pass that stands before `head` in the shared ring.
__device__ __forceinline__ void append_origin(slot_state& state, ring_head& head, slot origin) {
  if (head.next == 0) return;
  append(true, head, origin);
  store(state.rings[shared_ring].head.next, head.next);
}

/// Hands a counter to a new `owner`, and empties it into the totals.
CUTICTOC_DETAIL_LONG void take_counter(slot_state& state, bare_counter& counter, u32 owner, const warp_name& who,
                                       u32 row) {
  const bare_counter::counts before = load(counter.now);
  store(counter.now, {owner, 0, {0, 0}});
  store(state.claim.counts_bare, 1U);
  if (before.recent.sums != 0)
    add_to(cell_of(origin_record::unpack({0, 0, 0, load(counter.origin.tag)}).row), before.sums());
  store(counter.origin, origin_of(who, row));
}

/// With no cursor to do it, a warp's first pass tells the draw when the warp came.
__device__ __forceinline__ void note_arrival(slot_state& state, const warp_name& who, u32 odds) {
  const arrival latest = load(state.latest);
  if (latest.grid == who.grid && latest.block == who.block) return store(state.latest.ran, 1U);
  judge_launch(state.latest, who.block, odds);
  store(state.latest, arrival::of(who, read_clock(), true));
}

template <u32 Counter>
__device__ __forceinline__ bare_counter& bare_counter_of(u32 own_slot) {
  return element(unit_config.bare, own_slot * bare_counters + Counter % bare_counters);
}

/// A warp's first pass through a site with no cursor, and any later one for which its counter or its extent is full.
template <u32 Counter>
CUTICTOC_DETAIL_LONG void begin_bare(const closed_pass& pass, const warp_name& who, u32 odds, u32 owner, u32 lanes,
                                     u32 start_timer) {
  if (has_rules() && !is_chosen_warp()) return;
  const u32 own_slot = hardware_slot();
  slot_state& state = state_of(own_slot);
  // If a caller's cursor holds the hardware slot, the pass counts under that.
  const slot_holder holder = load(state.claim.holder);
  const bool has_cursor = holder.warp == who.hash() && holder.cursor != 0;
  const u32 row = find_row(key_of(pass.site_address(), (has_cursor ? holder.cursor & ~255U : 0) + level_of(odds) * 2));
  add_to(cell_of(row), {1, pass.cycles, lanes, pass.cycles});
  if (load(state.claim.frozen) != 0) return;

  ring_head head = shared_head(state);
  pass.append_to(head.next != 0, head, high(pass.cycles), true, start_timer);
  bare_counter& counter = bare_counter_of<Counter>(own_slot);
  take_counter(state, counter, owner, who, row);
  append_origin(state, head, load(counter.origin));
  if (head.next >= head.limit) move_to_next_extent(own_slot, shared_ring, head);

  describe_launch(state, who, pass.site_address());
  note_arrival(state, who, odds);
}

/// Tells the warps that follow each other in a hardware slot apart, in fewer instructions than a `warp_name`.
__device__ __forceinline__ u32 warp_print() {
  return block_hash() + blockIdx.z * 0x2545F491U + threadIdx.x / 32 * 0x7FEB352DU + threadIdx.y * 0x68E31DA5U;
}

/// Records a pass with no cursor in scope. `moment` is the clock at its end.
template <u32 Counter>
__device__ __forceinline__ void record_bare(const closed_pass& pass, u64 moment, u32 odds, u32 start_timer) {
  constexpr u32 shortest_timed = 2048;  // A shorter pass spans too few steps of the timer to show a rate.
  const u32 own_slot = hardware_slot();
  slot_state& state = state_of(own_slot);
  bare_counter& counter = bare_counter_of<Counter>(own_slot);
  const slot_claim claim = load(state.claim);
  bare_counter::counts now = load(counter.now);
  ring_head head = CUTICTOC_DETAIL_SAMPLED ? load(state.rings[shared_ring].head) : ring_head{0, 1};
  const u32 lanes = __activemask();
  const u32 owner = warp_print() + (low(pass.site_address()) + low(moment >> 31)) * 0x846CA68BU +
                    (odds + unit_config.recording) * 0x85EBCA6BU + claim.holder.cursor * 0xC2B2AE35U +
                    claim.frozen * 0x27D4EB2FU;
  const bool leads = is_first_of(lanes);
  const bool has_slots = head.next + (pass.value.given && CUTICTOC_DETAIL_SAMPLED ? 1 : 0) < head.limit;
  const bool fits = (now.owner == owner) & now.recent.has_room_for(pass.cycles) & has_slots;
  now.recent.add(low(pass.cycles));
  store_if(leads & fits, reinterpret_cast<slot*>(&counter.now),
           {owner, now.lanes + __popc(lanes), now.recent.sums, now.recent.longest}, unit_config.store_policy);
  if (CUTICTOC_DETAIL_SAMPLED) {
    const bool writes = leads & fits & (head.next != 0);
    pass.append_to(writes, head, 0, true);
    append(writes, head, load(counter.origin));
    store_if(writes, state.rings[shared_ring].head.next, head.next);
  }
  if (leads & !fits) {
    const closed_pass first = pass.never_negative();
    begin_bare<Counter>(first, own_name(), from_here_on(odds), owner, __popc(lanes),
                        first.cycles < shortest_timed ? 0 : start_timer);
  }
#ifdef __CUDACC_DEBUG__  // Unoptimised code does not gather the lanes after a call that only one of them made.
  __syncwarp(lanes);
#endif
}

}  // namespace cutictoc::detail

#endif
