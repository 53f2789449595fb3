// The probe: TIC, TOC and the other macros, for kernels and for CPU threads. docs/instrumenting.md is their manual.
#pragma once

#ifndef __CUDACC_RTC__
#include <cutictoc/detail/macros.hpp>
#else
// NVRTC can be handed this one file as a string, so below is a copy of what macros.hpp includes, with no comments.
// tools/join_header.py writes the copy. Read and edit the files in detail/ instead.
// clang-format off
#ifdef __CUDACC__
#define CUTICTOC_DETAIL_FN __host__ __device__ __forceinline__
#else
#define CUTICTOC_DETAIL_FN __attribute__((always_inline)) inline
#endif
namespace cutictoc::detail {
using u32 = unsigned;
using u64 = unsigned long long;
enum class use : u32 { region, mark, token, cursor };
inline constexpr u32 counter_count = 31;
inline constexpr u32 counter_groups = (counter_count + 3) / 4;
struct name_in {
  static constexpr u32 longest = 127;
  const char* first;
  u32 size = 0;
  CUTICTOC_DETAIL_FN constexpr name_in(const char* text, char stop) : first(text) {
    if (stop != 0 && *first == '"') stop = *first++;
    while (size < longest && first[size] != 0 && first[size] != stop) ++size;
    while (size > 0 && first[size - 1] == ' ') --size;
  }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 key(u32 serial) const {
    u32 hash = 0x811C9DC5;
    for (u32 i = 0; i < size; ++i) hash = (hash ^ static_cast<unsigned char>(first[i])) * 0x01000193;
    return (hash ^ hash >> 27) << 5 | serial % counter_count;
  }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr bool is_in(const char* list) const {
    for (bool at_name = true; *list != 0; ++list) {
      u32 i = 0;
      while (i < size && list[i] == first[i]) ++i;
      if (at_name && i == size) {
        while (list[i] == ' ') ++i;
        if (ends_a_name(list[i])) return true;
      }
      at_name = ends_a_name(*list) || (at_name && *list == ' ');
    }
    return false;
  }
  CUTICTOC_DETAIL_FN static constexpr bool ends_a_name(char c) { return c == 0 || c == ':' || c == ',' || c == '"'; }
};
struct alignas(256) site {
  static constexpr u64 signature = 0x31434F5443495443;
  u64 magic = signature;
  u32 line = 0;
  use kind = use::region;
  u32 key = 0;
  char name[name_in::longest + 1] = {};
  char function[108] = {};
  char file[256] = {};
  constexpr site() = default;
  CUTICTOC_DETAIL_FN constexpr site(use what, name_in text, const char* path, const char* holder, u32 at, u32 serial)
      : line(at), kind(what), key(text.key(serial)) {
    for (u32 i = 0; i < text.size; ++i) name[i] = text.first[i];
    for (u32 i = 0; i + 1 < sizeof function && holder[i] != 0; ++i) function[i] = holder[i];
    u32 length = 0;
    while (path[length] != 0) ++length;
    const u32 skipped = length < sizeof file ? 0 : length - u32{sizeof file - 1};
    for (u32 i = skipped; i < length; ++i) file[i - skipped] = path[i];
  }
};
static_assert(sizeof(site) == 512);
}
namespace cutictoc {
namespace detail {
struct no_more {};
struct payload {
  u32 bits = 0;
  bool given = false;
};
template <class... T>
struct tied {};
template <class T, class... Rest>
struct tied<T, Rest...> {
  T& first;
  tied<Rest...> rest;
};
struct reading {
  u64 clock = 0;
  u64 timer = 0;
};
struct opened {
  reading start;
  u64 tag = 0;
};
class lease;
struct access;
template <class... T>
CUTICTOC_DETAIL_FN bool mention(const T&... /*unused*/) {
  return true;
}
}
template <class T>
CUTICTOC_DETAIL_FN constexpr detail::payload value(T v) {
  return {static_cast<detail::u32>(v), true};
}
CUTICTOC_DETAIL_FN constexpr detail::tied<> tie() { return {}; }
template <class T, class... Rest>
CUTICTOC_DETAIL_FN constexpr detail::tied<T, Rest...> tie(T& first, Rest&... rest) {
  return {first, cutictoc::tie(rest...)};
}
class token {
#ifdef CUTICTOC_DISABLE
 public:
  CUTICTOC_DETAIL_FN ~token() {}
#else
  friend detail::access;
  detail::opened region_;
  detail::payload value_;
  bool live_ = false;
#endif
};
class cursor {
 public:
  CUTICTOC_DETAIL_FN cursor operator()() const { return *this; }
#ifndef CUTICTOC_DISABLE
 private:
  friend detail::access;
  detail::lease* lease_ = nullptr;
#endif
};
}
struct cutictoc_cursor : cutictoc::cursor {};
#ifndef CUTICTOC_DISABLE
namespace cutictoc::detail {
struct alignas(16) slot {
  u32 a, b, c, d;
};
static_assert(sizeof(slot) == 16);
enum reminder : u32 { claim_again, lifetime_for_claim, lifetime_beside_claim };
inline constexpr u32 slot_bytes = sizeof(slot);
inline constexpr u32 value_tag = ~0U;
inline constexpr u32 tally_from = 8;
[[maybe_unused]] inline constexpr u32 brief_flag = 1U << 31;
[[maybe_unused]] inline constexpr u32 brief_bits = 28;
[[maybe_unused]] inline constexpr u32 lived_shift = 4;
[[maybe_unused]] inline constexpr u32 short_life = 1U << 16;
[[maybe_unused]] inline constexpr u32 trailer_slots = 2 * counter_groups + 4;
inline constexpr u32 timer_shift = 5;
struct bare_record {
  slot opening, closing, origin;
};
struct alignas(64) ring_state {
  u64 word;
  u32 last_grid;         
  alignas(32) slot claim;
  slot identity;         
};
inline constexpr u32 overhead_shift = 40;
struct alignas(128) shard {
  u64 bare_tickets;
  u64 no_ring;  
  u64 first_run;
  u64 kernel;   
  u32 unshared; 
  u32 orphaned; 
  u64 framed;   
};
[[maybe_unused]] inline constexpr u32 frame_bits = 16;
inline constexpr u32 shards = 64;
struct config {
  u32 recording;
  u32 zero;     
  u32 huge_grid;
  u32 warps_per_sm;
  u32 ring_count;
  u32 ring_reciprocal;
  u32 ring_shift;
  u32 stack_top;
  u32 ring_bytes;
  u32 last_byte;
  u32 byte_mask;
  u32 trailer_mask;
  u32 keep_first;
  char* rings;
  ring_state* states;
  u64 entry_policy;
  u64 trailer_policy;
  shard* counters;
  bare_record* bare;
  u32 bare_shift;
  u32 block_odds;
  u32 launch_odds;
  u32 warp_mask;
  u32 last_block;   
  const u32* blocks;
};
CUTICTOC_DETAIL_FN bool is_drawn(const config& settings, u32 grid, u32 block, u32 warp) {
  const auto mix = [](u32 x) {
    x *= 0x9E3779B1U;
    x = (x ^ x >> 15) * 0x85EBCA6BU;
    return (x ^ x >> 13) * 0xC2B2AE35U;
  };
  const u32 launch = mix(grid + (settings.recording >> 16) * 0x61C88647U);
  const u64 place = u64{block} * (settings.block_odds + 1);
  const u32 draw = static_cast<u32>(place) + mix(static_cast<u32>(place >> 32) + launch);
  if (launch > settings.launch_odds || draw > settings.block_odds || (settings.warp_mask >> warp & 1) == 0)
    return false;
  return settings.blocks == nullptr ||
         (block <= settings.last_block && (settings.blocks[block / 32] >> block % 32 & 1) != 0);
}
}
namespace cutictoc::detail {
#if defined(__CUDACC_RTC__) || (defined(__CUDACC__) && defined(CUTICTOC_ATTACHABLE))
extern "C" {
__constant__ config cutictoc_config;
__device__ u64 cutictoc_anchor = site::signature;
}
#define unit_config cutictoc_config
#elif defined(__CUDACC__)
[[maybe_unused]] static __constant__ config unit_config;
[[maybe_unused]] static __device__ u64 unit_anchor = site::signature;
static unit this_unit([](void** settings, void** anchor) -> int {
  const cudaError_t status = cudaGetSymbolAddress(settings, unit_config);
  return status != cudaSuccess ? status : cudaGetSymbolAddress(anchor, unit_anchor);
});
#else
static unit this_unit(nullptr);
#endif
}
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
__device__ __forceinline__ void pin(u32 x) { asm volatile("" : : "r"(x)); }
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
__device__ __forceinline__ slot load(const slot& from) {
  slot s;
  asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(s.a), "=r"(s.b), "=r"(s.c), "=r"(s.d) : "l"(&from));
  return s;
}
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
class lease {
 public:
  CUTICTOC_DETAIL_FN lease(const site* kernel, bool wanted) : kernel_(kernel) {
    const u32 lanes = __activemask();
    const bool taking_part = wanted && is_recording();
    const u32 willing = __ballot_sync(lanes, taking_part);
    status_ = taking_part ? follower : idle;
    if (willing != 0) claim(lanes, (willing & (0 - willing)) == own_lane());
    has_ring_ = static_cast<int>(status_) >= 0;
    __syncwarp(lanes);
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
    if (static_cast<int>(status_) >= 0) {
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
    pin(passes_[Key % 32]);
  }
  __device__ __forceinline__ void count_open_tokens(int change) { open_tokens_ += static_cast<u32>(change); }
  __device__ __forceinline__ void advance() { address_ = next_address(unit_config.byte_mask); }
  __device__ __forceinline__ void note_opening(const opened& region) {
    advance();
    store_entry(region, region.start.clock);
    values_ += 1;
  }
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
  static constexpr u32 idle = ~0U, follower = ~1U, homeless = ~2U, too_late = ~3U;
  static constexpr int attempts = 24;
  __device__ __forceinline__ static bool keeps_first() { return unit_config.keep_first != 0; }
  __device__ __forceinline__ static shard& counters() { return unit_config.counters[sm_id() % shards]; }
  __device__ __forceinline__ static bool in_huge_grid() {
    return (blockDim.x * blockDim.y >= 128 ? gridDim.x * gridDim.y : 0) >= unit_config.huge_grid;
  }
  struct place {
    u32 sm, block, warp;
  };
  [[nodiscard]] __device__ __forceinline__ slot identity(place at, u32 flag) const {
    const u64 where = reinterpret_cast<u64>(kernel_) >> 8;
    return {low(grid_id()), at.block, low(where), high(where) + ((flag + at.warp * 2 + at.sm * 64) << 16)};
  }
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
    store({low(region.start.clock), low(region.start.timer >> timer_shift), low(end),
           __byte_perm(low(region.tag), high(end), 0x3214)});
  }
  struct search {
    u32 ring;
    u32 head = 0;
    bool choosy = false;
    int attempt = 0;
  };
  __device__ __forceinline__ static search next_in_order(place own) {
    const u32 rings = unit_config.ring_count;
    const u32 block_warps = (blockDim.x * blockDim.y * blockDim.z + 31) / 32;
    const u32 grid_warps = gridDim.x * gridDim.y * gridDim.z * block_warps;
    u32 ring = low(grid_id()) * grid_warps + own.block * block_warps + own.warp;
    ring -= __umulhi(ring, unit_config.ring_reciprocal) * rings;
    return {min(ring, ring - rings), 0, grid_warps <= rings / 4};
  }
  __device__ __forceinline__ static bool is_crowded(u32 head, u32 last_grid) {
    const u32 size = unit_config.ring_bytes / slot_bytes;
    return head > size / 2 && (head <= size || static_cast<int>(last_grid - low(grid_id())) >= 0);
  }
  __device__ __forceinline__ bool try_ring(search& at) {
    ring_state& state = unit_config.states[at.ring];
    const u32 word = low(atomicOr(&state.word, 1ULL));
    const u32 last_grid = atomicExch(&state.last_grid, low(grid_id()));
    at.head = word / 2;
    const bool crowded = at.choosy && is_crowded(at.head, last_grid);
    const bool full = (at.head + 1) * slot_bytes >= unit_config.last_byte;
    status_ = 0;
    if (word % 4 == 0 && !crowded && !full) return false;
    status_ = homeless;
    if (word % 4 == 2) {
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
    const u32 sm = sm_id();
    search at{sm * unit_config.warps_per_sm + warp_slot()};
    u32 word = 1;
    if (recorder & in_huge_grid() & (at.ring < unit_config.ring_count))
      word = low(atomicOr(&unit_config.states[at.ring].word, 1ULL));
    const place own{sm, block_id(), warp_id()};
    const u32 resident = ~word & 1;
    at.head = word / 2 - 1;
    if (recorder) status_ = 0;
    if (bool searching = recorder & (resident == 0); __any_sync(lanes, searching)) {
      at = next_in_order(own);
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
  __device__ __forceinline__ void append(slot s) {
    store_if(true, join(address_, status_), s);
    address_ = within(address_, address_ + slot_bytes, unit_config.trailer_mask);
  }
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
    const bool spared = lived < short_life && slots + trailer_slots < unit_config.ring_bytes / slot_bytes;
    const reminder kind = claimed_ % 2 != 0 ? lifetime_for_claim : spared ? lifetime_beside_claim : claim_again;
    append(kind == claim_again ? load(state().claim) : slot{lived, 0, 0, 0});
    append({regions, groups, open_tokens_, kind});
    return 2 + 2 * __popc(groups);
  }
  __device__ __forceinline__ void leave(u32 length, bool with_tally, u32 resident, u64 slots, u32 overhead) {
    u64* const word = &state().word;
    append(identity({sm_id(), block_id(), warp_id()}, with_tally ? 1 : 0));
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
  __device__ __forceinline__ void remark_on_own_regions(u32 own, bool orphaned) const {
    const u64 kernel = reinterpret_cast<u64>(kernel_);
    shard& remarks = unit_config.counters[low(kernel >> 9) % shards];
    u32* const bits = orphaned ? &remarks.orphaned : &remarks.unshared;
    if ((*bits & own) == own) return;
    remarks.kernel = kernel;
    atomicOr(bits, own);
  }
  const site* kernel_;
  u32 address_ = 0;
  u32 status_ = 0; 
  u32 last_ = 0;   
  u32 claimed_ = 0;
  bool has_ring_ = false;
  u32 passes_[4 * counter_groups] = {};
  u32 keys_[4 * counter_groups];
  u32 values_ = 0;              
  u32 open_tokens_ = 0;
};
__device__ __forceinline__ void close_bare(const opened& region, payload value, const site* nearby) {
  const u64 timer = read_timer();
  const u64 end = read_clock();
  bool recorder = (__activemask() & lanes_below()) == 0;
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
template <class T>
__device__ __forceinline__ void start_after(u64 clock, T& x) {
  u32 words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &x, sizeof(T));
  for (u32& word : words) word ^= low(clock) & unit_config.zero;
  memcpy(static_cast<void*>(&x), words, sizeof(T));
}
template <class T>
__device__ __forceinline__ void start_after(u64 clock, T*& x) {
  x = (T*)((const volatile char*)x + (low(clock) & unit_config.zero));
}
template <class T>
__device__ __forceinline__ void start_after(u64 clock, T* __restrict__& x) {
  T* plain = x;
  start_after(clock, plain);
  x = plain;
}
__device__ __forceinline__ void wait_for_barrier() { asm volatile("pmevent.mask 0;" : : : "memory"); }
template <class T>
__device__ __forceinline__ void wait_for(const T& x) {
  u32 words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, (const void*)&x, sizeof(T));
  u32 any = 0;
  for (const u32 word : words) any |= word;
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p pmevent 0;}" : : "r"(any & unit_config.zero) : "memory");
}
}
#endif
#undef unit_config
namespace cutictoc::detail {
template <bool Value>
constexpr bool constant = Value;
template <class T>
constexpr bool never = false;
template <class T>
constexpr bool is_const = false;
template <class T>
constexpr bool is_const<const T> = true;
struct extras {
  payload value;
  template <class... Start>
  CUTICTOC_DETAIL_FN void take(no_more /*unused*/, Start... /*start*/) {}
  template <class... Start>
  CUTICTOC_DETAIL_FN void take(payload given, Start... /*start*/) {
    value = given;
  }
  template <class... Start>
  CUTICTOC_DETAIL_FN void take(tied<> /*unused*/, Start... /*start*/) {}
  template <class T, class... Rest>
  CUTICTOC_DETAIL_FN void take(tied<T, Rest...> variables) {
    wait_for(variables.first);
    take(variables.rest);
  }
  template <class T, class... Rest>
  CUTICTOC_DETAIL_FN void take(tied<T, Rest...> variables, u64 start) {
    static_assert(!is_const<T>, "a variable in cutictoc::tie(...) at the start of a region must not be const");
    if constexpr (!is_const<T>) start_after(start, variables.first);
    take(variables.rest, start);
  }
  template <class T, class... Start>
  CUTICTOC_DETAIL_FN void take(T /*unused*/, Start... /*start*/) {
    static_assert(never<T>, "after the name, write cutictoc::value(v) for a payload or cutictoc::tie(x) for a tie");
  }
};
template <class T>
constexpr bool is_payload = false;
template <>
[[maybe_unused]] inline constexpr bool is_payload<payload> = true;
template <class T>
constexpr bool is_barrier_tie = false;
template <>
[[maybe_unused]] inline constexpr bool is_barrier_tie<tied<>> = true;
template <class... Extra>
CUTICTOC_DETAIL_FN void wait_if_tied_to_barrier() {
  if constexpr ((is_barrier_tie<Extra> || ...)) wait_for_barrier();
}
struct access {
  CUTICTOC_DETAIL_FN static cursor handle([[maybe_unused]] lease& held) {
    cursor made;
#ifdef __CUDA_ARCH__
    made.lease_ = &held;
#endif
    return made;
  }
  template <class Word, class... Extra>
  CUTICTOC_DETAIL_FN static void tic(Word& clock, Word& timer, Extra... extra) {
    static_assert(!(is_payload<Extra> || ...), "cutictoc::value(v) belongs in the TOC, not in the TIC");
    wait_if_tied_to_barrier<Extra...>();
    const reading now = read_clocks();
    extras found;
    (found.take(extra, now.clock), ...);
    clock = static_cast<Word>(now.clock);
    timer = static_cast<Word>(now.timer);
  }
  CUTICTOC_DETAIL_FN static void note_opening(cursor at, const site* where, u64 clock, u64 timer) {
    if (at.lease_ != nullptr) at.lease_->note_opening(open_at(where, {clock, timer}));
  }
  template <u32 Key, class... Extra>
  CUTICTOC_DETAIL_FN static void toc(cursor at, const site* where, u64 clock, u64 timer, Extra... extra) {
    if (at.lease_ != nullptr) at.lease_->count_pass<Key>();
    close(at, open_at(where, {clock, timer}), {}, where, extra...);
  }
  template <u32 Key, class... Extra>
  CUTICTOC_DETAIL_FN static void mark(cursor at, const site* where, Extra... extra) {
    if (at.lease_ != nullptr) {
      at.lease_->count_pass<Key>();
      at.lease_->advance();
    }
    extras found;
    (found.take(extra), ...);
    wait_if_tied_to_barrier<Extra...>();
    const reading now = read_clocks();
    close_on(at.lease_, open_at(where, now), found.value, where);
  }
  template <u32 Key, class... Extra>
  CUTICTOC_DETAIL_FN static token start(cursor at, const site* where, Extra... extra) {
    if (at.lease_ != nullptr) {
      at.lease_->count_pass<Key>();
      at.lease_->count_open_tokens(1);
    }
    wait_if_tied_to_barrier<Extra...>();
    const reading now = read_clocks();
    extras found;
    (found.take(extra, now.clock), ...);
    token made;
    made.region_ = open_at(where, now);
    made.value_ = found.value;
    made.live_ = true;
#if defined(CUTICTOC_OPEN_REGIONS) && defined(__CUDA_ARCH__)
    note_opening(at, where, now.clock, now.timer);
#endif
    return made;
  }
  template <class... Extra>
  CUTICTOC_DETAIL_FN static void end(cursor at, const site* nearby, token& open, Extra... extra) {
    if (!open.live_) return;
    open.live_ = false;
    if (at.lease_ != nullptr) at.lease_->count_open_tokens(-1);
    close(at, open.region_, open.value_, nearby, extra...);
  }
 private:
  template <class... Extra>
  CUTICTOC_DETAIL_FN static void close(cursor at, const opened& region, payload value, const site* nearby,
                                       Extra... extra) {
    if (at.lease_ != nullptr) at.lease_->advance();
    extras found{value};
    (found.take(extra), ...);
    wait_if_tied_to_barrier<Extra...>();
    close_on(at.lease_, region, found.value, nearby);
  }
};
class scope {
 public:
  CUTICTOC_DETAIL_FN scope(cursor at, const site* where, token open) : at_(at), where_(where), open_(open) {}
  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;
  CUTICTOC_DETAIL_FN ~scope() { access::end(at_, where_, open_); }
 private:
  cursor at_;
  const site* where_;
  token open_;
};
}
#ifdef __CUDACC_RTC__
#define CUTICTOC_DETAIL_SERIAL __LINE__
#define CUTICTOC_DETAIL_QUIET(...) __VA_ARGS__
#else
#define CUTICTOC_DETAIL_SERIAL __COUNTER__
#define CUTICTOC_DETAIL_QUIET(...)                                                                               \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"")                                  \
      _Pragma("GCC diagnostic ignored \"-Wunused-value\"") _Pragma("GCC diagnostic ignored \"-Wuninitialized\"") \
          __VA_ARGS__ _Pragma("GCC diagnostic pop")
#endif
#define CUTICTOC_DETAIL_PASTE(a, b) CUTICTOC_DETAIL_PASTE_NOW(a, b)
#define CUTICTOC_DETAIL_PASTE_NOW(a, b) a##b
#define CUTICTOC_DETAIL_FIRST(first, ...) first
#define CUTICTOC_DETAIL_SITE(variable, kind, text, stop, serial)                                            \
  static constexpr ::cutictoc::detail::site variable(::cutictoc::detail::use::kind, {text, stop}, __FILE__, \
                                                     __builtin_FUNCTION(), __LINE__, serial)
#define CUTICTOC_DETAIL_KEY(text, serial) (::cutictoc::detail::name_in(text, ',').key(serial))
#define CUTICTOC_DETAIL_QUOTE(...) CUTICTOC_DETAIL_QUOTE_NOW(__VA_ARGS__)
#define CUTICTOC_DETAIL_QUOTE_NOW(...) #__VA_ARGS__
#define CUTICTOC_DETAIL_IS_ON(text)                                           \
  ::cutictoc::detail::constant<!::cutictoc::detail::name_in(text, ',').is_in( \
      CUTICTOC_DETAIL_QUOTE(CUTICTOC_DISABLE_REGIONS))>
#ifdef CUTICTOC_OPEN_REGIONS
#define CUTICTOC_DETAIL_OPENING(text, clock)                                         \
  CUTICTOC_DETAIL_SITE(cutictoc_site, region, text, ',', 0);                         \
  ::cutictoc::detail::access::note_opening(cutictoc_cursor(), &cutictoc_site, clock, \
                                           CUTICTOC_DETAIL_PASTE(clock, _timer_));
#else
#define CUTICTOC_DETAIL_OPENING(text, clock)
#endif
#define CUTICTOC_DETAIL_TIC(text, key, serial, clock, ...)                                                   \
  CUTICTOC_DETAIL_DECLARE(key, CUTICTOC_DETAIL_PASTE(key, _f), clock, CUTICTOC_DETAIL_PASTE(clock, _timer_), \
                          CUTICTOC_DETAIL_PASTE(key, CUTICTOC_DETAIL_PASTE(_skip_, serial)))                 \
  do {                                                                                                       \
    if (!CUTICTOC_DETAIL_IS_ON(text)) break;                                                                 \
    ::cutictoc::detail::access::tic(clock, CUTICTOC_DETAIL_PASTE(clock, _timer_), __VA_ARGS__);              \
    CUTICTOC_DETAIL_OPENING(text, clock)                                                                     \
  } while (false)
#define CUTICTOC_DETAIL_DECLARE(key, f, clock, timer, skip)                                               \
  CUTICTOC_DETAIL_QUIET(enum key : ::cutictoc::detail::u64; if (::cutictoc::detail::mention()) goto skip; \
                        key & (*f)(), key, clock, timer; skip : (void)sizeof(::cutictoc::detail::mention(&key, &f));)
#define CUTICTOC_DETAIL_TOC(text, serial, clock, ...)                                                  \
  do {                                                                                                 \
    if (!CUTICTOC_DETAIL_IS_ON(text)) break;                                                           \
    CUTICTOC_DETAIL_SITE(cutictoc_site, region, text, ',', serial);                                    \
    ::cutictoc::detail::access::toc<CUTICTOC_DETAIL_KEY(text, serial)>(                                \
        cutictoc_cursor(), &cutictoc_site, clock, CUTICTOC_DETAIL_PASTE(clock, _timer_), __VA_ARGS__); \
  } while (false)
#define CUTICTOC_DETAIL_MARK(text, serial, name, ...)                                                      \
  do {                                                                                                     \
    if (!CUTICTOC_DETAIL_IS_ON(text)) break;                                                               \
    CUTICTOC_DETAIL_SITE(cutictoc_site, mark, text, ',', serial);                                          \
    ::cutictoc::detail::access::mark<CUTICTOC_DETAIL_KEY(text, serial)>(cutictoc_cursor(), &cutictoc_site, \
                                                                        __VA_ARGS__);                      \
  } while (false)
#define CUTICTOC_DETAIL_OPEN(text, serial, where, ...)                                                               \
  (CUTICTOC_DETAIL_IS_ON(text)                                                                                       \
       ? ::cutictoc::detail::access::start<CUTICTOC_DETAIL_KEY(text, serial)>(cutictoc_cursor(), where, __VA_ARGS__) \
       : ::cutictoc::token())
#define CUTICTOC_DETAIL_SCOPE(text, serial, name, ...)                                            \
  CUTICTOC_DETAIL_SITE(CUTICTOC_DETAIL_PASTE(cutictoc_site_, serial), region, text, ',', serial); \
  const ::cutictoc::detail::scope CUTICTOC_DETAIL_PASTE(cutictoc_scope_, serial)(                 \
      (cutictoc_cursor()), &CUTICTOC_DETAIL_PASTE(cutictoc_site_, serial),                        \
      CUTICTOC_DETAIL_OPEN(text, serial, &CUTICTOC_DETAIL_PASTE(cutictoc_site_, serial), __VA_ARGS__))
#ifdef __CUDACC_RTC__
#define CUTICTOC_DETAIL_TOKEN_SITE(text, serial)                   \
  [] {                                                             \
    CUTICTOC_DETAIL_SITE(cutictoc_site, token, text, ',', serial); \
    return &cutictoc_site;                                         \
  }()
#else
#define CUTICTOC_DETAIL_TOKEN_SITE(text, serial)                                                                     \
  __extension__({                                                                                                    \
    constexpr const char* cutictoc_function = __builtin_FUNCTION();                                                  \
    [] {                                                                                                             \
      static constexpr ::cutictoc::detail::site cutictoc_site(::cutictoc::detail::use::token, {text, ','}, __FILE__, \
                                                              cutictoc_function, __LINE__, serial);                  \
      return &cutictoc_site;                                                                                         \
    }();                                                                                                             \
  })
#endif
#define CUTICTOC_DETAIL_START(text, serial, name, ...) \
  CUTICTOC_DETAIL_OPEN(text, serial, CUTICTOC_DETAIL_TOKEN_SITE(text, serial), __VA_ARGS__)
#define CUTICTOC_END(...)                                                            \
  do {                                                                               \
    CUTICTOC_DETAIL_SITE(cutictoc_site, token, "", 0, 0);                            \
    ::cutictoc::detail::access::end(cutictoc_cursor(), &cutictoc_site, __VA_ARGS__); \
  } while (false)
#define CUTICTOC_DETAIL_KERNEL(condition, role, ...)                                                               \
  CUTICTOC_DETAIL_QUIET(CUTICTOC_DETAIL_SITE(cutictoc_kernel, cursor, "" role, 0, 0);                              \
                        ::cutictoc::detail::lease cutictoc_lease(&cutictoc_kernel, static_cast<bool>(condition));) \
  CUTICTOC_USE(::cutictoc::detail::access::handle(cutictoc_lease))
#define CUTICTOC_CURSOR() ::cutictoc::cursor(cutictoc_cursor())
#define CUTICTOC_USE(...) \
  CUTICTOC_DETAIL_QUIET(const ::cutictoc::cursor cutictoc_cursor = (__VA_ARGS__);)(void) cutictoc_cursor
#else
#define CUTICTOC_DETAIL_IGNORE(...) (void)(false && ::cutictoc::detail::mention(__VA_ARGS__))
#define CUTICTOC_DETAIL_TIC(text, key, serial, clock, ...) CUTICTOC_DETAIL_IGNORE(__VA_ARGS__)
#define CUTICTOC_DETAIL_TOC(text, serial, clock, ...) CUTICTOC_DETAIL_IGNORE(__VA_ARGS__)
#define CUTICTOC_DETAIL_MARK(text, serial, name, ...) CUTICTOC_DETAIL_IGNORE(__VA_ARGS__)
#define CUTICTOC_DETAIL_SCOPE(text, serial, name, ...) CUTICTOC_DETAIL_IGNORE(__VA_ARGS__)
#define CUTICTOC_DETAIL_START(text, serial, name, ...) (CUTICTOC_DETAIL_IGNORE(__VA_ARGS__), ::cutictoc::token())
#define CUTICTOC_END(...) CUTICTOC_DETAIL_IGNORE(__VA_ARGS__)
#define CUTICTOC_DETAIL_KERNEL(condition, role, ...) CUTICTOC_DETAIL_IGNORE(static_cast<bool>(condition))
#define CUTICTOC_CURSOR() ::cutictoc::cursor()
#define CUTICTOC_USE(...) CUTICTOC_DETAIL_IGNORE(__VA_ARGS__)
#endif
#define CUTICTOC_TIC(...)                                                                                            \
  CUTICTOC_DETAIL_TIC(#__VA_ARGS__, CUTICTOC_DETAIL_FIRST(cutictoc_write_the_name_as_an_identifier_##__VA_ARGS__, ), \
                      CUTICTOC_DETAIL_SERIAL, cutictoc_TIC_of_##__VA_ARGS__, ::cutictoc::detail::no_more{})
#define CUTICTOC_TOC(...)                                                                  \
  CUTICTOC_DETAIL_TOC(#__VA_ARGS__, CUTICTOC_DETAIL_SERIAL, cutictoc_TIC_of_##__VA_ARGS__, \
                      ::cutictoc::detail::no_more{})
#define CUTICTOC_MARK(...) \
  CUTICTOC_DETAIL_MARK(#__VA_ARGS__, CUTICTOC_DETAIL_SERIAL, u8##__VA_ARGS__, ::cutictoc::detail::no_more{})
#define CUTICTOC_SCOPE(...) \
  CUTICTOC_DETAIL_SCOPE(#__VA_ARGS__, CUTICTOC_DETAIL_SERIAL, u8##__VA_ARGS__, ::cutictoc::detail::no_more{})
#define CUTICTOC_START(...) \
  CUTICTOC_DETAIL_START(#__VA_ARGS__, CUTICTOC_DETAIL_SERIAL, u8##__VA_ARGS__, ::cutictoc::detail::no_more{})
#define CUTICTOC_KERNEL(...) CUTICTOC_DETAIL_KERNEL(true, __VA_ARGS__, )
#define CUTICTOC_KERNEL_IF(...) CUTICTOC_DETAIL_KERNEL(__VA_ARGS__, , )
#define CUTICTOC_BARE() CUTICTOC_USE(::cutictoc::cursor())
#ifndef CUTICTOC_NO_SHORT_NAMES
#define TIC CUTICTOC_TIC
#define TOC CUTICTOC_TOC
#define TICTOC_MARK CUTICTOC_MARK
#define TICTOC_SCOPE CUTICTOC_SCOPE
#define TICTOC_START CUTICTOC_START
#define TICTOC_END CUTICTOC_END
#define TICTOC_KERNEL CUTICTOC_KERNEL
#define TICTOC_KERNEL_IF CUTICTOC_KERNEL_IF
#define TICTOC_CURSOR CUTICTOC_CURSOR
#define TICTOC_USE CUTICTOC_USE
#define TICTOC_BARE CUTICTOC_BARE
#endif
// clang-format on
#endif
