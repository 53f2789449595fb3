// Records the regions of a warp in the rings. docs/internals.md explains the protocol.
#pragma once

#include <cutictoc/detail/handles.hpp>
#include <cutictoc/detail/unit.hpp>

#ifdef __CUDA_ARCH__

namespace cutictoc::detail {

#define CUTICTOC_DETAIL_REGISTER(name, type, constraint, text)      \
  __device__ __forceinline__ type name() {                          \
    type v;                                                         \
    asm volatile("mov." text ";" : "=" constraint(v) : : "memory"); \
    return v;                                                       \
  }
CUTICTOC_DETAIL_REGISTER(read_clock, u64, "l", "u64 %0, %%clock64")
CUTICTOC_DETAIL_REGISTER(read_timer, u64, "l", "u64 %0, %%globaltimer")
CUTICTOC_DETAIL_REGISTER(grid_id, u64, "l", "u64 %0, %%gridid")
CUTICTOC_DETAIL_REGISTER(sm_id, u32, "r", "u32 %0, %%smid")
CUTICTOC_DETAIL_REGISTER(warp_slot, u32, "r", "u32 %0, %%warpid")
// Read anew at the exit, through asm, so that no register holds them while the kernel runs.
CUTICTOC_DETAIL_REGISTER(block_x, u32, "r", "u32 %0, %%ctaid.x")
CUTICTOC_DETAIL_REGISTER(block_y, u32, "r", "u32 %0, %%ctaid.y")
CUTICTOC_DETAIL_REGISTER(block_z, u32, "r", "u32 %0, %%ctaid.z")
CUTICTOC_DETAIL_REGISTER(thread_x, u32, "r", "u32 %0, %%tid.x")
CUTICTOC_DETAIL_REGISTER(thread_y, u32, "r", "u32 %0, %%tid.y")
CUTICTOC_DETAIL_REGISTER(thread_z, u32, "r", "u32 %0, %%tid.z")
#undef CUTICTOC_DETAIL_REGISTER

__device__ __forceinline__ u32 lanes_below() {
  u32 mask;
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(mask));
  return mask;
}
__device__ __forceinline__ u32 own_lane() {
  u32 mask;
  asm("mov.u32 %0, %%lanemask_eq;" : "=r"(mask));
  return mask;
}
__device__ __forceinline__ u32 block_id() { return (block_z() * gridDim.y + block_y()) * gridDim.x + block_x(); }
__device__ __forceinline__ u32 warp_id() {
  return ((thread_z() * blockDim.y + thread_y()) * blockDim.x + thread_x()) / 32;
}
__device__ __forceinline__ u32 low(u64 x) { return static_cast<u32>(x); }
__device__ __forceinline__ u32 high(u64 x) { return static_cast<u32>(x >> 32); }
__device__ __forceinline__ u64 join(u32 low_half, u32 high_half) {
  u64 x;
  asm("mov.b64 %0, {%1, %2};" : "=l"(x) : "r"(low_half), "r"(high_half));
  return x;
}

/// Keeps the work that makes `x` from sinking below this point.
__device__ __forceinline__ void pin(u32 x) { asm volatile("" : : "r"(x)); }

/// A predicated store: a branch would cost more than the rest of the probe.
__device__ __forceinline__ void store_if(bool on, u64 address, slot s,
                                         [[maybe_unused]] u64 policy = unit_config.trailer_policy) {
#if __CUDA_ARCH__ >= 800
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.L2::cache_hint.v4.u32 [%1], {%2, %3, %4, %5}, %6;}"
               :
               : "r"(static_cast<u32>(on)), "l"(address), "r"(s.a), "r"(s.b), "r"(s.c), "r"(s.d), "l"(policy));
#else
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.v4.u32 [%1], {%2, %3, %4, %5};}"
               :
               : "r"(static_cast<u32>(on)), "l"(address), "r"(s.a), "r"(s.b), "r"(s.c), "r"(s.d));
#endif
}

/// Reads back what `store_if` wrote, which the compiler does not know of.
__device__ __forceinline__ slot load(const slot& from) {
  slot s;
  asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(s.a), "=r"(s.b), "=r"(s.c), "=r"(s.d) : "l"(&from));
  return s;
}

// Through asm, since the compiler would wrap atomicAdd in code that aggregates over the warp.
__device__ __forceinline__ void add_to(u64* counter, u64 amount) {
  asm volatile("red.global.add.u64 [%0], %1;" : : "l"(counter), "l"(amount));
}
__device__ __forceinline__ u64 take_ticket_if(bool on, u64* counter) {
  u64 ticket = 0;
  asm volatile("{.reg .pred p; setp.ne.u32 p, %1, 0; @p atom.global.add.u64 %0, [%2], 1;}"
               : "+l"(ticket)
               : "r"(static_cast<u32>(on)), "l"(counter));
  return ticket;
}

__device__ __forceinline__ bool is_recording() {
  u32 on = unit_config.recording;
  if (on > 1) on &= is_drawn(unit_config, low(grid_id()), block_id(), warp_id()) ? 1 : 0;
  return on != 0;
}

__device__ __forceinline__ reading read_clocks() {
  const u64 timer = read_timer();
  return {read_clock(), timer};
}

/// Spills are known only after the compiler has run, so the kernel itself looks at how far its stack has grown.
__device__ __forceinline__ u32 stack_pointer() {
  u32 stack;
  asm("stacksave.u32 %0;" : "=r"(stack));
  return stack;
}

__device__ __forceinline__ void remark_on_local_memory(const site* where) {
  const u32 stack = stack_pointer();
  if (stack >= unit_config.stack_top) return;
  const u64 address = reinterpret_cast<u64>(where);
  u64& framed = unit_config.counters[low(address >> 9) % shards].framed;
  if (framed == 0) framed = address >> 8 << frame_bits | (unit_config.stack_top - stack) / 8;
}

__device__ __forceinline__ opened open_at(const site* where, reading start) {
  const u32 tag = __byte_perm(low(reinterpret_cast<u64>(where)), high(start.clock), 0x4210);
  pin(tag);
  return {start, tag};
}

/// One warp's hold on a ring, from `TICTOC_KERNEL()` to the end of its scope. Every lane has one, in registers.
class lease {
 public:
  CUTICTOC_DETAIL_FN lease(const site* kernel, bool wanted) : kernel_(kernel) {
    const u32 lanes = __activemask();
    const bool taking_part = wanted && is_recording();
    const u32 willing = __ballot_sync(lanes, taking_part);
    status_ = taking_part ? follower : idle;
    if (willing != 0) claim(lanes, (willing & (0 - willing)) == own_lane());
    has_ring_ = static_cast<int>(status_) >= 0;
    __syncwarp(lanes);  // Or the recorder runs apart from its warp, and the kernel takes twice as long.
  }

  lease(const lease&) = delete;
  lease& operator=(const lease&) = delete;

  CUTICTOC_DETAIL_FN ~lease() {
    u32 regions = 0 - open_tokens_, seen = 0;
#pragma unroll
    for (u32 i = 0; i < counter_count; ++i) {
      regions += passes_[i];
      seen |= passes_[i] != 0 ? 1U << i : 0;
    }
    const u32 shared = from_recorder(seen);
    if (static_cast<int>(status_) >= 0) {  // With `has_ring_` here, ptxas would work that out again at each store.
      release(regions);
    } else if (status_ < follower) {
      add_to(status_ == homeless ? &counters().no_ring : &counters().first_run, regions);
    } else if (status_ == follower && (seen & ~shared) != 0) {
      remark_on_own_regions(seen & ~shared, shared == 0);
    }
  }

  template <u32 Key>
  __device__ __forceinline__ void count_pass() {
    passes_[Key % 32] += 1;
    keys_[Key % 32] = Key;
    pin(passes_[Key % 32]);  // It is often the loop's own counter, which the branch back waits for.
  }

  /// A token's pass is counted at its start, where its site is known.
  __device__ __forceinline__ void count_open_tokens(int change) { open_tokens_ += static_cast<u32>(change); }

  /// Moves on to the next slot. Done ahead of the closing clock read, it hides in the region's own stalls.
  __device__ __forceinline__ void advance() { address_ = next_address(unit_config.byte_mask); }

  __device__ __forceinline__ void note_opening(const opened& region) {
    advance();
    store_entry(region, region.start.clock);
    values_ += 1;
  }

  /// Follows an `advance`.
  __device__ __forceinline__ void close(const opened& region, payload value) {
    const u64 end = read_clock();
    if (value.given) {
      store({value.bits, low(region.start.clock), value_tag, value_tag});
      advance();
      values_ += 1;
    }
    store_entry(region, end);
  }

 private:
  // The status of a lane with no ring. No address has its top bit set.
  static constexpr u32 idle = ~0U, follower = ~1U, homeless = ~2U, too_late = ~3U;
  static constexpr int attempts = 24;

  __device__ __forceinline__ static bool keeps_first() { return unit_config.keep_first != 0; }
  __device__ __forceinline__ static shard& counters() { return unit_config.counters[sm_id() % shards]; }

  __device__ __forceinline__ static bool in_huge_grid() {
    // Narrow blocks leave most hardware slots, and so most rings, unused.
    return (blockDim.x * blockDim.y >= 128 ? gridDim.x * gridDim.y : 0) >= unit_config.huge_grid;
  }

  struct place {
    u32 sm, block, warp;
  };

  /// Its `place` is worked out anew for the trailer. Reading it back from the state would hold up the exit, and so a
  /// short block.
  [[nodiscard]] __device__ __forceinline__ slot identity(place at, u32 flag) const {
    const u64 where = reinterpret_cast<u64>(kernel_) >> 8;
    return {low(grid_id()), at.block, low(where), high(where) + ((flag + at.warp * 2 + at.sm * 64) << 16)};
  }

  /// `to` where `mask` has ones, which is within the ring, and else `from`.
  __device__ __forceinline__ static u32 within(u32 from, u32 to, u32 mask) {
    asm volatile("lop3.b32 %0, %0, %1, %2, 0xD8;" : "+r"(from) : "r"(to), "r"(mask));
    return from;
  }

  [[nodiscard]] __device__ __forceinline__ u32 next_address(u32 mask) const {
    return within(address_, min(address_ + slot_bytes, last_), mask);
  }

  __device__ __forceinline__ void store(slot s) const {
    store_if(has_ring_, join(address_, status_), s, unit_config.entry_policy);
  }

  __device__ __forceinline__ void store_entry(const opened& region, u64 end) const {
    // In this order, ptxas builds the entry in place, with no register moves.
    store({low(region.start.clock), low(region.start.timer >> timer_shift), low(end),
           __byte_perm(low(region.tag), high(end), 0x3214)});
  }

  struct search {
    u32 ring;
    u32 head = 0;
    bool choosy = false;  ///< It may pass over one ring that is crowded.
    int attempt = 0;
  };

  /// Rings are dealt out in order, from where the launch before ended, so that launches fill the whole buffer.
  __device__ __forceinline__ static search next_in_order(place own) {
    const u32 rings = unit_config.ring_count;
    const u32 block_warps = (blockDim.x * blockDim.y * blockDim.z + 31) / 32;
    const u32 grid_warps = gridDim.x * gridDim.y * gridDim.z * block_warps;
    u32 ring = low(grid_id()) * grid_warps + own.block * block_warps + own.warp;
    ring -= __umulhi(ring, unit_config.ring_reciprocal) * rings;
    return {min(ring, ring - rings), 0, grid_warps <= rings / 4};
  }

  /// A second try takes time. So it is made only for a ring that is about to lose its first slots, and by the replays
  /// of a graph, which have one grid id and would all pick the same rings. A plain launch finds an older id.
  __device__ __forceinline__ static bool is_crowded(u32 head, u32 last_grid) {
    const u32 size = unit_config.ring_bytes / slot_bytes;
    return head > size / 2 && (head <= size || static_cast<int>(last_grid - low(grid_id())) >= 0);
  }

  /// Returns whether to try again. If not, the status is zero, with the ring's `head` known, or says why there is none.
  __device__ __forceinline__ bool try_ring(search& at) {
    ring_state& state = unit_config.states[at.ring];
    const u32 word = low(atomicOr(&state.word, 1ULL));
    // Two atomics share one trip to memory. A load beside the first would delay the claim by a microsecond.
    const u32 last_grid = atomicExch(&state.last_grid, low(grid_id()));
    at.head = word / 2;
    const bool crowded = at.choosy && is_crowded(at.head, last_grid);
    const bool full = (at.head + 1) * slot_bytes >= unit_config.last_byte;  // Never with keep::latest.
    status_ = 0;
    if (word % 4 == 0 && !crowded && !full) return false;

    status_ = homeless;
    if (word % 4 == 2) {  // A resident's blank, which may yet land from another SM, is stepped over.
      add_to(&state.word, (1ULL << overhead_shift) + 1);
      return ++at.attempt < attempts;
    }
    if (word % 4 == 0) {
      add_to(&state.word, ~0ULL);
      if (full) status_ = too_late;
      if (!at.choosy) return false;
      at.choosy = false;
    }
    at.ring = __umulhi((at.ring * 0x85EBCA6BU + low(read_clock())) * 0x9E3779B1U, unit_config.ring_count);
    return ++at.attempt < attempts;
  }

  __device__ __forceinline__ void claim(u32 lanes, bool recorder) {
    // In a huge grid the claim's delay counts, and the ring of the warp's hardware slot is free and in the cache.
    const u32 sm = sm_id();
    search at{sm * unit_config.warps_per_sm + warp_slot()};
    u32 word = 1;
    if (recorder & in_huge_grid() & (at.ring < unit_config.ring_count))  // With &&, each test would be a branch.
      word = low(atomicOr(&unit_config.states[at.ring].word, 1ULL));
    const place own{sm, block_id(), warp_id()};
    const u32 resident = ~word & 1;
    at.head = word / 2 - 1;  // A resident writes no claim, so its last slot is the one before the head.
    if (recorder) status_ = 0;
    if (bool searching = recorder & (resident == 0); __any_sync(lanes, searching)) {
      at = next_in_order(own);
      // The whole warp loops. After one lane's loop on an atomic, ptxas would not trust the warp to converge again,
      // and would compile the user's kernel without uniform registers.
#pragma unroll 1
      do {
        if (searching) searching = try_ring(at);
      } while (__any_sync(lanes, searching));
    }
    const bool taken = status_ == 0;
    const u64 base = reinterpret_cast<u64>(unit_config.rings) + u64{at.ring} * unit_config.ring_bytes;
    address_ = within(low(base), at.head * slot_bytes, unit_config.trailer_mask);
    last_ = low(base) | unit_config.last_byte;
    if (taken) status_ = high(base);
    const ring_state& state = unit_config.states[at.ring];
    remark_on_local_memory(kernel_);
    const slot who = identity(own, resident);
    const u64 timer = read_timer();
    const u64 clock = read_clock();
    const slot pair{low(clock), high(clock), low(timer), high(timer)};
    store_if(taken, reinterpret_cast<u64>(&state.claim), pair);
    store_if(taken, reinterpret_cast<u64>(&state.identity), who);
    store_if(taken && resident == 0, join(address_, status_), pair);
    claimed_ = (low(clock >> lived_shift) & ~1U) | resident;
    pin(claimed_);
  }

  [[nodiscard]] __device__ __forceinline__ ring_state& state() const {
    const u64 offset = join(address_, status_) - reinterpret_cast<u64>(unit_config.rings);
    return unit_config.states[__funnelshift_r(low(offset), high(offset), unit_config.ring_shift)];
  }

  /// Adds to the trailer, for which keep::first leaves room.
  __device__ __forceinline__ void append(slot s) {
    store_if(true, join(address_, status_), s);
    address_ = within(address_, address_ + slot_bytes, unit_config.trailer_mask);
  }

  /// Returns how many slots it took. `slots` is how many came before.
  __device__ __forceinline__ u32 append_tally(u32 regions, u32 slots, u32 lived) {
    u32 groups = 0;
#pragma unroll
    for (u32 i = 0; i < counter_groups; ++i) {
      const slot counts{passes_[4 * i], passes_[4 * i + 1], passes_[4 * i + 2], passes_[4 * i + 3]};
      if ((counts.a | counts.b | counts.c | counts.d) == 0) continue;
      append(counts);
      append({keys_[4 * i], keys_[4 * i + 1], keys_[4 * i + 2], keys_[4 * i + 3]});
      groups |= 1U << i;
    }
    // Reading the claim back holds up the exit. A short visit would feel that, and needs it only if it has gone round.
    const bool spared = lived < short_life && slots + trailer_slots < unit_config.ring_bytes / slot_bytes;
    const reminder kind = claimed_ % 2 != 0 ? lifetime_for_claim : spared ? lifetime_beside_claim : claim_again;
    append(kind == claim_again ? load(state().claim) : slot{lived, 0, 0, 0});
    append({regions, groups, open_tokens_, kind});
    return 2 + 2 * __popc(groups);
  }

  /// Appends identity, close and blank, and frees the ring. `slots` came before, `overhead` of them no entry.
  __device__ __forceinline__ void leave(u32 length, bool with_tally, u32 resident, u64 slots, u32 overhead) {
    u64* const word = &state().word;
    append(identity({sm_id(), block_id(), warp_id()}, with_tally ? 1 : 0));
    // A sector that stays half written until the next visit costs a short block as much as another slot.
    const bool blank = (address_ & slot_bytes) == 0;
    store_if(blank, join(address_, status_) + slot_bytes, {});
    const u64 timer = read_timer();
    const u64 clock = read_clock();
    append({length, low(clock), low(timer), __byte_perm(high(clock), high(timer), 0x5410)});
    const u32 last = blank && resident == 0 ? 3 : 2;
    add_to(word, join(2 * last - 1, (overhead + last) << (overhead_shift - 32)) + 2 * slots);
  }

  __device__ __forceinline__ void release(u32 regions) {
    address_ = next_address(unit_config.trailer_mask);
    const u32 resident = claimed_ % 2;
    const u32 lived = low(read_clock() >> lived_shift) - claimed_;
    const bool long_lived = lived >> brief_bits != 0;
    u32 slots = values_ + regions;
    // A path of its own, since a short block feels each instruction.
    if (resident != 0 && slots < tally_from && !long_lived)
      return leave(brief_flag + lived * tally_from + slots, false, 1, slots, values_);

    slots += 1 - resident;
    const bool with_tally = slots >= tally_from || long_lived;
    if (keeps_first()) {
      slots = (address_ & unit_config.trailer_mask) / slot_bytes - low(__ldcg(&state().word) >> 1);
      add_to(&counters().first_run, regions);
    }
    const u32 tally_slots = with_tally ? append_tally(regions, slots, lived) : 0;
    leave(slots, with_tally, resident, u64{slots} + tally_slots, 1 - resident + values_ + tally_slots);
  }

  /// The recorder's `seen` with the top bit set, or zero if it is not among the lanes that leave together.
  [[nodiscard]] __device__ __forceinline__ u32 from_recorder(u32 seen) const {
    constexpr u32 present = 1U << counter_count;
    const u32 lanes = __activemask();
#if __CUDA_ARCH__ >= 800
    return __reduce_or_sync(lanes, status_ < follower ? seen | present : 0);
#else
    const int lane = __ffs(static_cast<int>(__ballot_sync(lanes, status_ < follower))) - 1;
    return lane < 0 ? 0 : __shfl_sync(lanes, seen, lane) | present;
#endif
  }

  /// `own` has the counters of regions that this lane ran, and the recorder is not known to have.
  __device__ __forceinline__ void remark_on_own_regions(u32 own, bool orphaned) const {
    const u64 kernel = reinterpret_cast<u64>(kernel_);
    shard& remarks = unit_config.counters[low(kernel >> 9) % shards];
    u32* const bits = orphaned ? &remarks.orphaned : &remarks.unshared;
    if ((*bits & own) == own) return;
    remarks.kernel = kernel;
    atomicOr(bits, own);
  }

  const site* kernel_;
  u32 address_ = 0;  // The low half of the last slot's.
  u32 status_ = 0;   // Its high half, or why the lane has no ring.
  u32 last_ = 0;     // Where `address_` stops.
  u32 claimed_ = 0;  // The clock at the claim >> lived_shift. It is odd in a resident warp.
  bool has_ring_ = false;
  u32 passes_[4 * counter_groups] = {};
  u32 keys_[4 * counter_groups];  // Not initialised, so each is one constant and needs no register.
  u32 values_ = 0;                // And openings.
  u32 open_tokens_ = 0;
};

__device__ __forceinline__ void close_bare(const opened& region, payload value, const site* nearby) {
  const u64 timer = read_timer();
  const u64 end = read_clock();
  // The atomic's delay is most of the cost, so it goes first. One warp's records stay in one shard, in order.
  bool recorder = (__activemask() & lanes_below()) == 0;
  // All that is rare is behind one branch, and what does not change is left for the compiler to take out of loops.
  if (unit_config.recording != 1 || stack_pointer() < unit_config.stack_top) {
    recorder = recorder && is_recording();
    if (recorder) remark_on_local_memory(nearby);
  }
  const u32 grid = low(grid_id());
  const u32 index = (grid * 11 + blockIdx.x * 37 + blockIdx.y * 5 + threadIdx.x / 32) % shards;
  const u64 ticket = take_ticket_if(recorder, &unit_config.counters[index].bare_tickets);
  const u32 block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const u32 warp = ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) / 32;
  const u32 who = (value.given ? 1 : 0) | warp << 1 | sm_id() << 6;
  const u32 shift = unit_config.bare_shift;
  const u32 lap = low(ticket >> shift) & 0xFFFF;
  const bool on = recorder && (unit_config.keep_first == 0 || ticket >> shift == 0);
  const u64 address = reinterpret_cast<u64>(unit_config.bare + (index << shift | (low(ticket) & ((1U << shift) - 1))));
  store_if(on, address,
           {lap | who << 16, low(region.start.clock), low(region.start.timer >> timer_shift), low(region.tag)});
  store_if(on, address + slot_bytes,
           {lap | high(end) << 16, low(end), value.bits, low(reinterpret_cast<u64>(nearby) >> 20)});
  store_if(on, address + u64{2} * slot_bytes, {lap | high(timer) << 16, low(timer), grid, block});
}

__device__ __forceinline__ void close_on(lease* held, const opened& region, payload value, const site* nearby) {
  if (held != nullptr) {
    held->close(region, value);
  } else {
    close_bare(region, value, nearby);
  }
}

/// Makes `x` depend on the clock. A pointer takes an offset, which keeps its address space known.
template <class T>
__device__ __forceinline__ void start_after(u64 clock, T& x) {
  u32 words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &x, sizeof(T));
  for (u32& word : words) word ^= low(clock) & unit_config.zero;
  memcpy(static_cast<void*>(&x), words, sizeof(T));
}
template <class T>
__device__ __forceinline__ void start_after(u64 clock, T*& x) {
  x = (T*)((const volatile char*)x + (low(clock) & unit_config.zero));  // NOLINT: T has any qualifiers.
}
template <class T>
__device__ __forceinline__ void start_after(u64 clock, T* __restrict__& x) {
  T* plain = x;
  start_after(clock, plain);
  x = plain;
}

/// A warp runs on past a barrier until it meets an instruction with a side effect. This one triggers no event.
__device__ __forceinline__ void wait_for_barrier() { asm volatile("pmevent.mask 0;" : : : "memory"); }

/// Lets `x` decide a side effect that never happens: ptxas keeps those ahead of a clock read.
template <class T>
__device__ __forceinline__ void wait_for(const T& x) {
  u32 words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, (const void*)&x, sizeof(T));  // NOLINT: T may be a restricted pointer.
  u32 any = 0;
  for (const u32 word : words) any |= word;
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p pmevent 0;}" : : "r"(any & unit_config.zero) : "memory");
}

}  // namespace cutictoc::detail

#endif

#undef unit_config
