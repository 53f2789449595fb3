// The probe: TIC, TOC and the other macros, for kernels and for CPU threads. docs/instrumenting.md is their manual.
#pragma once

#ifndef __CUDACC_RTC__
#include <cutictoc/detail/macros.hpp>
#ifdef CUTICTOC_DETAIL_TIMES_PROBE
#include <cutictoc/detail/probe_timing.cuh>
#endif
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
enum class use : u32 { region, mark, token, cursor, batched };
inline constexpr u32 counter_count = 31;
struct name_in {
  static constexpr u32 longest = 127;
  const char* first;
  u32 size = 0;
  bool is_quoted = false;
  CUTICTOC_DETAIL_FN constexpr name_in(const char* text, char stop) : first(text) {
    if (stop != 0 && *first == '"') stop = *first++;
    is_quoted = stop == '"';
    while (size < longest && first[size] != 0 && first[size] != stop) size += is_escape(size) ? 2 : 1;
    while (size > 0 && first[size - 1] == ' ') --size;
  }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr bool is_escape(u32 at) const {
    return is_quoted && first[at] == '\\' && (first[at + 1] == '"' || first[at + 1] == '\\');
  }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 hash() const {
    u32 mixed = 0x811C9DC5;
    for (u32 i = 0; i < size; ++i) mixed = (mixed ^ static_cast<unsigned char>(first[i])) * 0x01000193;
    return mixed;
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
struct function_name {
  const char* plain;
  const char* full = nullptr;
  u32 full_size = 0;
};
struct alignas(256) site {
  static constexpr u64 signature = 0x32434F5443495443;
  u64 magic = signature;
  u32 line = 0;
  use kind = use::region;
  char name[name_in::longest + 1] = {};
  char function[96] = {};
  const char* full_name = nullptr;
  u64 full_name_size = 0;
  char file[256] = {};
  constexpr site() = default;
  CUTICTOC_DETAIL_FN constexpr site(use what, name_in text, const char* path, function_name holder, u32 at)
      : line(at), kind(what), full_name(holder.full), full_name_size(holder.full_size) {
    for (u32 i = 0, to = 0; i < text.size; ++i) name[to++] = text.first[text.is_escape(i) ? ++i : i];
    for (u32 i = 0; i + 1 < sizeof function && holder.plain[i] != 0; ++i) function[i] = holder.plain[i];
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
struct region_id {
  const site* where;
  u32 name;
};
struct start_time {
  u64 clock;
  u64 timer;
};
class warp_writer;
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
  detail::region_id region_;
  detail::start_time start_{};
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
  detail::warp_writer* writer_ = nullptr;
#endif
};
}
struct cutictoc_cursor : cutictoc::cursor {};
#ifndef CUTICTOC_DISABLE
namespace cutictoc::detail {
enum class record_kind : u32 { pass, detailed_pass, opening, detail, tally, exit, identity, epoch, origin, padding };
struct alignas(16) slot {
  static constexpr u32 lap_mask = 3;
  u32 a, b, c;
  u32 tag;
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 lap() const { return tag & lap_mask; }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr record_kind kind() const {
    return static_cast<record_kind>(tag >> 2 & 15);
  }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr bool is_blank() const { return (a | b | c | tag) == 0; }
};
static_assert(sizeof(slot) == 16);
CUTICTOC_DETAIL_FN constexpr u32 tag_of(record_kind kind) { return static_cast<u32>(kind) << 2; }
CUTICTOC_DETAIL_FN constexpr u32 low(u64 x) { return static_cast<u32>(x); }
CUTICTOC_DETAIL_FN constexpr u32 high(u64 x) { return static_cast<u32>(x >> 32); }
CUTICTOC_DETAIL_FN constexpr u64 join_halves(u32 low_half, u32 high_half) { return u64{high_half} << 32 | low_half; }
CUTICTOC_DETAIL_FN constexpr u64 address_near(u64 near, u32 low_half) {
  return near + static_cast<u64>(static_cast<int>(low_half - low(near)));
}
struct alignas(16) reading {
  u64 clock = 0;
  u64 timer = 0;
};
inline constexpr u32 timer_shift = 5;
struct pass_record {
  record_kind kind;
  u32 end;
  u32 cycles;
  u32 timer;
  u32 site; 
  bool bare;
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr slot pack() const {
    return {end, cycles, timer, site + tag_of(kind) + (bare ? 64 : 0)};
  }
  CUTICTOC_DETAIL_FN static constexpr pass_record unpack(slot s) {
    return {s.kind(), s.a, s.b, s.c, s.tag & ~255U, (s.tag & 64) != 0};
  }
};
struct detail_record {
  u32 value;
  u32 cycles_high;
  u32 start_timer;
  bool has_value;
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr slot pack() const {
    return {value, cycles_high, start_timer, tag_of(record_kind::detail) + (has_value ? 64 : 0)};
  }
  CUTICTOC_DETAIL_FN static constexpr detail_record unpack(slot s) { return {s.a, s.b, s.c, (s.tag & 64) != 0}; }
};
struct tally_record {
  u32 passes;
  u32 site;
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr slot pack() const { return {passes, site, 0, tag_of(record_kind::tally)}; }
  CUTICTOC_DETAIL_FN static constexpr tally_record unpack(slot s) { return {s.a, s.b}; }
};
CUTICTOC_DETAIL_FN constexpr u32 high_halves(reading at) { return (high(at.clock) & 0xFFFF) | high(at.timer) << 16; }
CUTICTOC_DETAIL_FN constexpr reading whole_reading(u32 clock, u32 timer, u32 highs) {
  return {join_halves(clock, highs & 0xFFFF), join_halves(timer, highs >> 16)};
}
struct clock_record {
  record_kind kind;
  reading at;
  u32 sm;
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr slot pack() const {
    return {low(at.clock), low(at.timer), high_halves(at), sm * 256 + tag_of(kind)};
  }
  CUTICTOC_DETAIL_FN static constexpr clock_record unpack(slot s) {
    return {s.kind(), whole_reading(s.a, s.b, s.c), s.tag >> 8};
  }
};
struct warp_name {
  u32 grid;
  u32 block;
  u32 warp;
  u32 luck;
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 hash() const { return (grid * 0x9E3779B9U + block) * 32 + warp; }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 tag_bits() const { return (luck * 32 + warp) << 24; }
  CUTICTOC_DETAIL_FN static constexpr warp_name of(slot s) { return {s.a, s.b, s.tag >> 24 & 31, s.tag >> 29}; }
};
struct identity_record {
  warp_name who;
  u64 cursor;
  u32 level; 
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr slot pack() const {
    return {who.grid, who.block, low(cursor) + level,
            who.tag_bits() + high(cursor) % 65536 * 256 + tag_of(record_kind::identity)};
  }
  CUTICTOC_DETAIL_FN static constexpr identity_record unpack(slot s) {
    return {warp_name::of(s), join_halves(s.c & ~255U, s.tag >> 8 & 0xFFFF), s.c % 8};
  }
};
struct origin_record {
  warp_name who;
  u32 highs;
  u32 row;  
  CUTICTOC_DETAIL_FN static constexpr u32 highs_of(reading at) { return high_halves({at.clock << 1, at.timer << 1}); }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr reading rough_end() const {
    const reading doubled = whole_reading(0, 0, highs);
    return {doubled.clock >> 1, doubled.timer >> 1};
  }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr slot pack() const {
    return {who.grid, who.block, highs, who.tag_bits() + row * 256 + tag_of(record_kind::origin)};
  }
  CUTICTOC_DETAIL_FN static constexpr origin_record unpack(slot s) {
    return {warp_name::of(s), s.c, s.tag >> 8 & 0xFFFF};
  }
};
}
#ifdef __CUDA_ARCH__
#ifdef __CUDACC_DEBUG__
#define CUTICTOC_DETAIL_LONG __device__ inline
#else
#define CUTICTOC_DETAIL_LONG __device__ __forceinline__
#endif
namespace cutictoc::detail {
#define CUTICTOC_DETAIL_REGISTER(name, type, constraint, text)      \
  __device__ __forceinline__ type name() {                          \
    type v;                                                         \
    asm volatile("mov." text ";" : "=" constraint(v) : : "memory"); \
    return v;                                                       \
  }
CUTICTOC_DETAIL_REGISTER(read_clock, u64, "l", "u64 %0, %%clock64")
CUTICTOC_DETAIL_REGISTER(read_timer, u64, "l", "u64 %0, %%globaltimer")
CUTICTOC_DETAIL_REGISTER(read_low_clock, u32, "r", "u32 %0, %%clock")
CUTICTOC_DETAIL_REGISTER(sm_id, u32, "r", "u32 %0, %%smid")
CUTICTOC_DETAIL_REGISTER(warp_slot, u32, "r", "u32 %0, %%warpid")
CUTICTOC_DETAIL_REGISTER(grid_id, u64, "l", "u64 %0, %%gridid")
CUTICTOC_DETAIL_REGISTER(lanes_below, u32, "r", "u32 %0, %%lanemask_lt")
CUTICTOC_DETAIL_REGISTER(dynamic_shared_bytes, u32, "r", "u32 %0, %%dynamic_smem_size")
CUTICTOC_DETAIL_REGISTER(block_x, u32, "r", "u32 %0, %%ctaid.x")
CUTICTOC_DETAIL_REGISTER(block_y, u32, "r", "u32 %0, %%ctaid.y")
CUTICTOC_DETAIL_REGISTER(block_z, u32, "r", "u32 %0, %%ctaid.z")
CUTICTOC_DETAIL_REGISTER(thread_x, u32, "r", "u32 %0, %%tid.x")
CUTICTOC_DETAIL_REGISTER(thread_y, u32, "r", "u32 %0, %%tid.y")
CUTICTOC_DETAIL_REGISTER(thread_z, u32, "r", "u32 %0, %%tid.z")
#undef CUTICTOC_DETAIL_REGISTER
__device__ __forceinline__ u32 block_id() { return (block_z() * gridDim.y + block_y()) * gridDim.x + block_x(); }
__device__ __forceinline__ u32 warp_id() {
  return ((thread_z() * blockDim.y + thread_y()) * blockDim.x + thread_x()) / 32;
}
__device__ __forceinline__ bool is_first_of(u32 lanes) { return (lanes & lanes_below()) == 0; }
__device__ __forceinline__ reading read_clocks() {
  const u64 clock = read_clock();
  return {clock, read_timer()};
}
__device__ __forceinline__ reading read_clocks_together(u32 lanes) {
  constexpr u32 most_cycles = 256, most_tries = 3;
  reading now = read_clocks();
#pragma unroll 1
  for (u32 tries = 1; tries < most_tries; ++tries) {
    if (__all_sync(lanes, read_low_clock() - static_cast<u32>(now.clock) <= most_cycles) != 0) break;
    now = read_clocks();
  }
  return now;
}
__device__ __forceinline__ void wait_for_barrier() { __syncwarp(__activemask()); }
__device__ __forceinline__ u32 disagreement(u32 a, u32 b, u32 c) {
  u32 v;
  asm("lop3.b32 %0, %1, %2, %3, 0x7E;" : "=r"(v) : "r"(a), "r"(b), "r"(c));
  return v;
}
template <u32 Mask>
__device__ __forceinline__ u32 masked_or(u32 a, u32 b) {
  u32 v;
  asm("lop3.b32 %0, %1, %2, %3, 0xEA;" : "=r"(v) : "r"(a), "n"(Mask), "r"(b));
  return v;
}
__device__ __forceinline__ u64 from_here_on(u64 x) {
  asm volatile("" : "+l"(x));
  return x;
}
__device__ __forceinline__ u32 from_here_on(u32 x) {
  asm volatile("" : "+r"(x));
  return x;
}
__device__ __forceinline__ u32 stack_pointer() {
  u32 stack;
  asm("stacksave.u32 %0;" : "=r"(stack));
  return stack;
}
template <class T>
__device__ __forceinline__ T& element(T* table, u32 index) {
  T* address;
  asm volatile("{.reg .b32 l, h; mov.b64 {l, h}, %1; add.cc.u32 l, l, %2; addc.u32 h, h, 0; mov.b64 %0, {l, h};}"
               : "=l"(address)
               : "l"(table), "r"(index * u32{sizeof(T)}));
  return *address;
}
__device__ __forceinline__ slot* slot_at(slot* slots, u32 index) {
  slot* address;
  asm("{.reg .b32 l, h, over; mov.b64 {l, h}, %1; shf.l.wrap.b32 over, %2, 0, 4; add.cc.u32 l, l, %3;"
      "addc.u32 h, h, over; mov.b64 %0, {l, h};}"
      : "=l"(address)
      : "l"(slots), "r"(index), "r"(index * 16));
  return address;
}
__device__ __forceinline__ u32 load(const u32& from) {
  u32 v;
  asm volatile("ld.global.u32 %0, [%1];" : "=r"(v) : "l"(&from));
  return v;
}
template <class T>
__device__ __forceinline__ T load(const T& from) {
  static_assert(sizeof(T) == alignof(T) && (sizeof(T) == 8 || sizeof(T) == 16));
  u32 w[4];
  if constexpr (sizeof(T) == 8) {
    asm volatile("ld.global.v2.u32 {%0, %1}, [%2];" : "=r"(w[0]), "=r"(w[1]) : "l"(&from));
  } else {
    asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                 : "l"(&from));
  }
  T v;
  memcpy(static_cast<void*>(&v), w, sizeof v);
  return v;
}
__device__ __forceinline__ void store_if(bool on, u32& to, u32 v) {
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.u32 [%1], %2;}"
               :
               : "r"(static_cast<u32>(on)), "l"(&to), "r"(v));
}
__device__ __forceinline__ void store(u32& to, u32 v) { asm volatile("st.global.u32 [%0], %1;" : : "l"(&to), "r"(v)); }
template <class T>
__device__ __forceinline__ void store(T& to, const T& v) {
  static_assert(sizeof(T) == alignof(T) && (sizeof(T) == 8 || sizeof(T) == 16));
  u32 w[4];
  memcpy(w, &v, sizeof v);
  if constexpr (sizeof(T) == 8) {
    asm volatile("st.global.v2.u32 [%0], {%1, %2};" : : "l"(&to), "r"(w[0]), "r"(w[1]));
  } else {
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" : : "l"(&to), "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]));
  }
}
__device__ __forceinline__ void store_if(bool on, slot* to, slot s, [[maybe_unused]] u64 policy) {
#if __CUDA_ARCH__ >= 800
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.L2::cache_hint.v4.u32 [%1], {%2, %3, %4, %5}, %6;}"
               :
               : "r"(static_cast<u32>(on)), "l"(to), "r"(s.a), "r"(s.b), "r"(s.c), "r"(s.tag), "l"(policy));
#else
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.v4.u32 [%1], {%2, %3, %4, %5};}"
               :
               : "r"(static_cast<u32>(on)), "l"(to), "r"(s.a), "r"(s.b), "r"(s.c), "r"(s.tag));
#endif
}
__device__ __forceinline__ void add_if(bool on, u64& counter, u64 amount) {
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p red.global.add.u64 [%1], %2;}"
               :
               : "r"(static_cast<u32>(on)), "l"(&counter), "l"(amount));
}
__device__ __forceinline__ void raise_if(bool on, u64& most, u64 amount) {
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p red.global.max.u64 [%1], %2;}"
               :
               : "r"(static_cast<u32>(on)), "l"(&most), "l"(amount));
}
__device__ __forceinline__ void add_to(u64& counter, u64 amount) { add_if(true, counter, amount); }
__device__ __forceinline__ void raise_to(u64& most, u64 amount) { raise_if(true, most, amount); }
__device__ __forceinline__ u64 set_if_zero(u64& word, u64 v) {
  u64 before;
  asm volatile("atom.global.cas.b64 %0, [%1], 0, %2;" : "=l"(before) : "l"(&word), "l"(v));
  return before;
}
__device__ __forceinline__ u64 fetch_add(u64& counter, u64 amount) {
  u64 before;
  asm volatile("atom.global.add.u64 %0, [%1], %2;" : "=l"(before) : "l"(&counter), "l"(amount));
  return before;
}
}
#endif
namespace cutictoc::detail {
enum ring_kind : u32 { cursor_ring, shared_ring, ring_kinds };
inline constexpr u32 most_extents = 24;
CUTICTOC_DETAIL_FN constexpr u32 extent_slots(u32 first, u32 index) {
  return index == 0 ? first : first << (index - 1);
}
inline constexpr u32 spare_slots = 8;
struct alignas(8) ring_head {
  u32 next; 
  u32 limit;
};
struct alignas(8) ring_growth {
  u32 step;   
  u32 extents;
  static constexpr u32 lap_step = 32;
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 laps() const { return step / lap_step; }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 extent() const { return step % lap_step; }
};
struct alignas(16) ring_state {
  ring_head head;
  ring_growth growth;
};
struct alignas(8) slot_holder {
  u32 warp;  
  u32 cursor;
};
struct alignas(16) slot_claim {
  slot_holder holder;
  u32 frozen;     
  u32 counts_bare;
};
struct alignas(16) arrival {
  static constexpr u32 tick_shift = 8;
  u32 grid;
  u32 block;
  u32 ticks;
  u32 ran;  
  CUTICTOC_DETAIL_FN static constexpr arrival of(const warp_name& who, u64 clock, bool ran) {
    return {who.grid, who.block, low(clock >> tick_shift), ran ? 1U : 0U};
  }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr float cycles_until(u64 clock) const {
    return static_cast<float>(low(clock >> tick_shift) - ticks) * (1 << tick_shift);
  }
};
struct alignas(128) slot_state {
  ring_state rings[ring_kinds];
  slot_claim claim;
  slot unused;
  slot identity, epoch;
  reading counted_to;  
  arrival latest;
};
inline constexpr u32 hashed_rows = 8192;
inline constexpr u32 cells_a_row = 64;
inline constexpr u32 overflow_row = hashed_rows + 255;
struct total_key {
  u64 site;
  u32 cursor;
  u32 level;
  bool sampled;
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u64 pack() const {
    const u32 distance = cursor == 0 ? 1U << 19 : (cursor - low(site)) >> 8;
    return join_halves(low(site >> 8), distance << 12 | (sampled ? 1U << 11 : 0) | level << 8 | high(site >> 8) % 256);
  }
  CUTICTOC_DETAIL_FN static constexpr total_key unpack(u64 key) {
    const u64 site = join_halves(low(key), high(key) % 256) << 8;
    const int distance = static_cast<int>(high(key)) >> 12;
    return {site, distance == -(1 << 19) ? 0 : low(site) + static_cast<u32>(distance) * 256, high(key) >> 8 & 7,
            (high(key) >> 11 & 1) != 0};
  }
};
struct region_sums {
  u64 passes;
  u64 cycles;
  u64 lanes;  
  u64 longest;
};
struct lifetime_sums {
  u64 warps;
  u64 cycles;
  u64 timed_ns;
  u64 timed_cycles;
};
union alignas(32) total_cell {
  region_sums region;
  lifetime_sums lifetime;
};
inline constexpr u32 rows_a_line = 4;
CUTICTOC_DETAIL_FN constexpr u32 cell_index(u32 row, u32 sm) {
  return (row / rows_a_line * cells_a_row + sm % cells_a_row) * rows_a_line + row % rows_a_line;
}
struct recent_passes {
  static constexpr u32 cycle_limit = 1U << 20, one_pass = 2 * cycle_limit, pass_limit = 1U << 31,
                       nothing = 0 - one_pass;
  u32 sums;   
  u32 longest;
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 passes() const { return sums / one_pass; }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 cycles() const { return sums % one_pass; }
  static constexpr u32 full_mask = cycle_limit | pass_limit, long_mask = ~(cycle_limit - 1);
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr bool has_room_for(u64 added) const {
    return ((sums & full_mask) | (low(added) & long_mask) | high(added)) == 0;
  }
  CUTICTOC_DETAIL_FN constexpr void add(u32 added) {
    sums += one_pass + added;
    longest = static_cast<int>(longest) < static_cast<int>(added) ? added : longest;
  }
};
inline constexpr u32 bare_counters = 16;
struct alignas(32) bare_counter {
  struct alignas(16) counts {
    u32 owner;
    u32 lanes;
    recent_passes recent;
    [[nodiscard]] CUTICTOC_DETAIL_FN constexpr region_sums sums() const {
      return {recent.passes(), recent.cycles(), lanes, recent.longest};
    }
  } now;
  slot origin;
};
inline constexpr u32 draw_words = 256;
inline constexpr u32 highest_level = 7;
inline constexpr u32 fewest_blocks_shift = 7;
inline constexpr u32 short_cycles = 65536;
inline constexpr u32 short_wave_cycles = 8 * short_cycles;
inline constexpr u32 shape_entries = 4096;
struct alignas(16) launch_shape {
  static constexpr u32 thread_bits = 11, shared_unit = 128;
  u32 id_and_shared;
  u32 blocks_x;     
  u32 blocks_yz;    
  u32 threads;      
  template <class Sizes>
  CUTICTOC_DETAIL_FN static constexpr launch_shape of(u32 grid, Sizes blocks, Sizes block, u32 shared_bytes) {
    return {grid / shape_entries * shape_entries + (shared_bytes + shared_unit - 1) / shared_unit, blocks.x,
            blocks.y + (blocks.z << 16), block.x + (block.y << thread_bits) + (block.z << 2 * thread_bits)};
  }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr bool is_of(u32 grid) const {
    return blocks_x != 0 && (id_and_shared ^ grid) < shape_entries;
  }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 shared_bytes() const {
    return id_and_shared % shape_entries * shared_unit;
  }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 blocks_in(int axis) const {
    return axis == 0 ? blocks_x : blocks_yz >> (axis - 1) * 16 & 0xFFFF;
  }
  [[nodiscard]] CUTICTOC_DETAIL_FN constexpr u32 threads_in(int axis) const {
    return (threads >> axis * thread_bits) % (1 << thread_bits);
  }
};
inline constexpr u32 frame_words = 64;
[[maybe_unused]] inline constexpr u32 frame_bits = 16;
struct config {
  u32 recording;
  u32 zero;     
  u32 large_grid;    
  float wave_threads;
  u32 warps_per_sm;
  u32 stack_top;                               
  u32 first_cursor_extent, first_shared_extent;
  u32 slot_count;
  u32 keep_first;
  slot* slots;
  u64* pool;
  slot_state* states;
  u32* extents;
  u32* passes; 
  bare_counter* bare;
  u64* keys;
  total_cell* cells;
  u32* draws;
  u64* frames;
  launch_shape* shapes;
  u64 store_policy;
  u32 block_odds;
  u32 launch_odds;
  u32 warp_mask;
  u32 last_block;   
  const u32* blocks;
};
CUTICTOC_DETAIL_FN bool is_chosen(const config& settings, u32 grid, u32 block, u32 warp) {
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
template <class Call>
static int status_of(Call call) {
  const cudaError_t unread = cudaPeekAtLastError();
  const cudaError_t status = call();
  if (status != cudaSuccess && unread == cudaSuccess) cudaGetLastError();
  return status;
}
static int locate_unit(void** settings, void** anchor) {
  const int status = status_of([=] { return cudaGetSymbolAddress(settings, unit_config); });
  return status != 0 ? status : status_of([=] { return cudaGetSymbolAddress(anchor, unit_anchor); });
}
static __global__ void unit_kernel() {}
static int find_unit_kernel(CUfunc_st** found) {
  return status_of([=] { return cudaGetFuncBySymbol(found, reinterpret_cast<const void*>(unit_kernel)); });
}
#ifdef __CUDACC_DEBUG__
#define CUTICTOC_DETAIL_TIMES_PROBE
static int launch_probe_timing(void* stream, u64* cycles);
static unit this_unit(locate_unit, launch_probe_timing, find_unit_kernel);
#else
static unit this_unit(locate_unit, nullptr, find_unit_kernel);
#endif
#else
static unit this_unit(nullptr, nullptr, nullptr);
#endif
}
#ifdef __CUDA_ARCH__
namespace cutictoc::detail {
__device__ __forceinline__ u32 block_hash() {
  return block_x() * 0x9E3779B9U + block_y() * 0xC13FA9A9U + low(grid_id()) * 0x6A09E667U;
}
__device__ __forceinline__ u32 luck_of(u32 hash) { return __clz(static_cast<int>(hash | 1U << 24)); }
__device__ __forceinline__ bool is_large_grid() { return (gridDim.x * gridDim.y & unit_config.large_grid) != 0; }
__device__ __forceinline__ bool is_recording() { return (unit_config.recording & 255) != 0; }
__device__ __forceinline__ u32& draw_word(u32 grid) { return element(unit_config.draws, grid % draw_words); }
__device__ __forceinline__ u32 launch_odds() {
  const u32 grid = low(grid_id());
  return load(draw_word(grid)) - grid * 256;
}
__device__ __forceinline__ bool is_drawn(u32 odds) { return block_hash() >> 24 <= odds; }
__device__ __forceinline__ u32 level_of(u32 odds) { return luck_of(min(odds, 255U) << 24); }
__device__ __forceinline__ bool has_rules() { return (unit_config.recording & 256) != 0; }
CUTICTOC_DETAIL_LONG bool is_chosen_warp() { return is_chosen(unit_config, low(grid_id()), block_id(), warp_id()); }
CUTICTOC_DETAIL_LONG u32 judge_launch(const arrival& latest, u32 block, u32 odds) {
  if (load(latest.grid) != low(grid_id())) return odds;
  const arrival before = load(latest);
  const auto threads = static_cast<float>(from_here_on(blockDim.x) * blockDim.y * blockDim.z);
  const u32 blocks = from_here_on(gridDim.x) * gridDim.y;
  if (!is_large_grid() || before.ran == 0 || before.block >= block ||
      static_cast<float>(blocks * gridDim.z) * threads < unit_config.wave_threads)
    return odds;
  const float cycles = before.cycles_until(read_clock());
  u32 next = 255;
  if (odds >= 255) {
    if (cycles >= short_cycles) return odds;
    next >>= min(31 - __clz(static_cast<int>(blocks)) - fewest_blocks_shift, highest_level);
  } else {
    const float if_short = static_cast<float>(block - before.block) * threads * short_wave_cycles;
    if (cycles * unit_config.wave_threads <= if_short) return odds;
  }
  store(draw_word(low(grid_id())), low(grid_id()) * 256 + next);
  return min(odds, next);
}
}
#endif
#ifdef __CUDA_ARCH__
namespace cutictoc::detail {
__device__ __forceinline__ u32 hardware_slot() { return sm_id() * unit_config.warps_per_sm + warp_slot(); }
__device__ __forceinline__ slot_state& state_of(u32 hardware_slot) {
  return element(unit_config.states, hardware_slot);
}
CUTICTOC_DETAIL_LONG void append(bool on, ring_head& head, slot record) {
  record.tag += head.limit & slot::lap_mask;
  store_if(on, slot_at(unit_config.slots, head.next), record, unit_config.store_policy);
  asm("{.reg .pred p; setp.ne.u32 p, %1, 0; @p add.u32 %0, %0, 1;}" : "+r"(head.next) : "r"(static_cast<u32>(on)));
}
struct closed_pass {
  region_id region;
  u32 end, timer;
  u64 cycles;
  payload value;
  bool is_opening;
  __device__ __forceinline__ static closed_pass of(region_id region, u64 start, reading end, payload value,
                                                   bool is_opening = false) {
    return {region, low(end.clock), low(end.timer >> timer_shift), end.clock - start, value, is_opening};
  }
  [[nodiscard]] __device__ __forceinline__ u64 site_address() const {
    return from_here_on(reinterpret_cast<u64>(region.where));
  }
  [[nodiscard]] __device__ __forceinline__ closed_pass never_negative() const {
    return {region, end, timer, static_cast<int>(high(cycles)) < 0 ? 0 : cycles, value, is_opening};
  }
  [[nodiscard]] __device__ __forceinline__ reading whole_end() const {
    const u64 clock = read_clock(), now = read_timer() >> timer_shift;
    return {clock - (low(clock) - end), (now - (low(now) - timer)) << timer_shift};
  }
  CUTICTOC_DETAIL_LONG void append_to(bool on, ring_head& head, u32 cycles_high, bool bare = false,
                                      u32 start_timer = 0) const {
    const bool detailed = value.given || (cycles_high | start_timer) != 0;
    if (detailed) append(on, head, detail_record{value.bits, cycles_high, start_timer, value.given}.pack());
    const record_kind kind = is_opening ? record_kind::opening
                             : detailed ? record_kind::detailed_pass
                                        : record_kind::pass;
    append(on, head, pass_record{kind, end, low(cycles), timer, low(reinterpret_cast<u64>(region.where)), bare}.pack());
  }
};
template <class Pass>
CUTICTOC_DETAIL_LONG u32 begin_epoch(slot_state& state, ring_head& head, const Pass& pass) {
  append(head.next != 0, head, load(state.epoch));
  const reading end = pass.whole_end();
  if (head.next != 0) store(state.epoch, clock_record{record_kind::epoch, end, sm_id()}.pack());
  return high(end.clock);
}
CUTICTOC_DETAIL_LONG void move_to_next_extent(u32 own_slot, ring_kind kind, ring_head& head) {
#pragma unroll 1
  while (head.next < (head.limit & ~slot::lap_mask) + spare_slots)
    append(true, head, {0, 0, 0, tag_of(record_kind::padding)});
  const u32 first = kind == cursor_ring ? unit_config.first_cursor_extent : unit_config.first_shared_extent;
  const u32 table = (own_slot * ring_kinds + kind) * most_extents;
  ring_state& ring = element(state_of(own_slot).rings, kind);
  ring_growth growth = load(ring.growth);
  if (++growth.step == growth.extents) {
    const u64 taken = fetch_add(*unit_config.pool, first << (growth.step - 1));
    if (taken + (first << (growth.step - 1)) <= unit_config.slot_count)
      store(element(unit_config.extents, table + growth.extents++), low(taken));
  }
  if (growth.extent() == growth.extents) growth.step = (growth.laps() + 1) * ring_growth::lap_step;
  head.next = load(element(unit_config.extents, table + growth.extent()));
  head.limit = head.next + extent_slots(first, growth.extent()) - spare_slots + (growth.laps() & slot::lap_mask);
  if (growth.laps() * unit_config.keep_first != 0) head.next = 0;
  store(ring, {head, growth});
}
CUTICTOC_DETAIL_LONG warp_name own_name() { return {low(grid_id()), block_id(), warp_id(), luck_of(block_hash())}; }
__device__ __forceinline__ void describe_launch(const slot_state& state, const warp_name& who, u64 site) {
  if (who.block != 0 && (!has_rules() || load(state.latest.grid) == who.grid)) return;
  store(element(unit_config.shapes, who.grid % shape_entries),
        launch_shape::of<dim3>(who.grid, gridDim, blockDim, dynamic_shared_bytes()));
  const u32 stack = stack_pointer();
  if (stack >= unit_config.stack_top) return;
  store(element(unit_config.frames, low(site >> 9) % frame_words),
        site >> 8 << frame_bits | (unit_config.stack_top - stack) / 8);
}
}
#endif
#ifdef __CUDA_ARCH__
namespace cutictoc::detail {
#ifdef CUTICTOC_TOTALS_ONLY
#define CUTICTOC_DETAIL_SAMPLED false
#else
#define CUTICTOC_DETAIL_SAMPLED true
#endif
__device__ __forceinline__ total_key key_of(u64 site, u32 cursor) {
  return {site, cursor & ~255U, cursor / 2 % 8, CUTICTOC_DETAIL_SAMPLED};
}
CUTICTOC_DETAIL_LONG u32 find_row(const total_key& wanted) {
  static_assert(hashed_rows == 1U << (32 - 19));
  const u64 key = wanted.pack();
  u32 row = (low(key) + high(key) * 0x85EBCA6BU) * 0x9E3779B9U >> 19;
  u64 seen = load(element(unit_config.keys, row));
  if (__builtin_expect(seen == key, 1)) return row;
#pragma unroll 1
  while (seen != key && seen != 0 && row < overflow_row - 2) seen = load(element(unit_config.keys, ++row));
  if (seen == 0) seen = set_if_zero(element(unit_config.keys, row), key);
  if (seen != key && seen != 0) seen = set_if_zero(element(unit_config.keys, ++row), key);
  return seen == key || seen == 0 ? row : overflow_row;
}
__device__ __forceinline__ total_cell& cell_at(u32 index) { return element(unit_config.cells, index); }
__device__ __forceinline__ region_sums& cell_of(u32 row) { return cell_at(cell_index(row, sm_id())).region; }
CUTICTOC_DETAIL_LONG void add_to(region_sums& sums, const region_sums& added) {
  add_to(sums.passes, added.passes);
  add_to(sums.cycles, added.cycles);
  add_to(sums.lanes, added.lanes);
  raise_to(sums.longest, added.longest);
}
}
#endif
#ifdef __CUDA_ARCH__
namespace cutictoc::detail {
__device__ __forceinline__ ring_head shared_head(const slot_state& state) {
  ring_head head = load(state.rings[shared_ring].head);
  if (!CUTICTOC_DETAIL_SAMPLED || load(state.claim.frozen) != 0) head.next = 0;
  return head;
}
__device__ __forceinline__ slot origin_of(const warp_name& who, u32 row) {
  return origin_record{who, origin_record::highs_of(read_clocks()), row}.pack();
}
__device__ __forceinline__ void append_origin(slot_state& state, ring_head& head, slot origin) {
  if (head.next == 0) return;
  append(true, head, origin);
  store(state.rings[shared_ring].head.next, head.next);
}
CUTICTOC_DETAIL_LONG void take_counter(slot_state& state, bare_counter& counter, u32 owner, const warp_name& who,
                                       u32 row) {
  const bare_counter::counts before = load(counter.now);
  store(counter.now, {owner, 0, {0, 0}});
  store(state.claim.counts_bare, 1U);
  if (before.recent.sums != 0)
    add_to(cell_of(origin_record::unpack({0, 0, 0, load(counter.origin.tag)}).row), before.sums());
  store(counter.origin, origin_of(who, row));
}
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
template <u32 Counter>
CUTICTOC_DETAIL_LONG void begin_bare(const closed_pass& pass, const warp_name& who, u32 odds, u32 owner, u32 lanes,
                                     u32 start_timer) {
  if (has_rules() && !is_chosen_warp()) return;
  const u32 own_slot = hardware_slot();
  slot_state& state = state_of(own_slot);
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
__device__ __forceinline__ u32 warp_print() {
  return block_hash() + blockIdx.z * 0x2545F491U + threadIdx.x / 32 * 0x7FEB352DU + threadIdx.y * 0x68E31DA5U;
}
template <u32 Counter>
__device__ __forceinline__ void record_bare(const closed_pass& pass, u64 moment, u32 odds, u32 start_timer) {
  constexpr u32 shortest_timed = 2048;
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
#ifdef __CUDACC_DEBUG__
  __syncwarp(lanes);
#endif
}
}
#endif
#ifdef __CUDA_ARCH__
namespace cutictoc::detail {
struct pass_counter {
  region_id region;    
  recent_passes recent;
  [[nodiscard]] __device__ __forceinline__ bool is_used() const { return recent.longest != 0; }
};
class warp_writer {
 public:
  CUTICTOC_DETAIL_FN warp_writer(const site* kernel, bool wanted, reading* began = nullptr)
      : kernel_(reinterpret_cast<u64>(kernel)) {
    if (!is_recording()) return;
    u32 odds = launch_odds();
    if (!is_drawn(odds)) return;
    if (has_rules() && __any_sync(__activemask(), is_chosen_warp()) == 0) return;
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
  [[nodiscard]] __device__ __forceinline__ bool is_drawn_warp() const { return drawn_ != 0; }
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
  friend struct pasted_probe;
  warp_writer() = default;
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
  static constexpr u32 holds_flag = 1, recorder_flag = 16;
  static constexpr u32 flushed_flag = 32;
  static constexpr u32 evicted_flag = 64;
  static constexpr u32 frozen_flag = 128;
  static constexpr u32 guest_flag = 256; 
  static constexpr u32 slot_shift = 9;
  static constexpr u32 tally_from = 8;
  [[nodiscard]] __device__ __forceinline__ bool holds_slot() const { return (flags_ & holds_flag) != 0; }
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
  [[nodiscard]] __device__ __forceinline__ bool has_moved() const {
    return !is_guest() && own_slot() - sm_id() * unit_config.warps_per_sm >= unit_config.warps_per_sm;
  }
  template <u32 Index = 0, class F>
  __device__ __forceinline__ void for_each_counter(F f) {
#ifdef __CUDACC_DEBUG__
    for (u32 i = 0; i < counter_count; ++i) f(counters_[i], i);
#else
    f(counters_[Index], Index);
    if constexpr (Index + 1 < counter_count) for_each_counter<Index + 1>(f);
#endif
  }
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
  struct growth {
    u64 cycles, ns;
    u32 words;
  };
  CUTICTOC_DETAIL_LONG void flush_all(u32 lanes, const growth& life) {
    constexpr u32 words = sizeof(total_cell) / sizeof(u64);
    u32 hash = 0, jobs = words;
    for_each_counter([&](const pass_counter& each, u32 index) {
      hash += (each.recent.sums * 0x85EBCA6BU + each.recent.longest) * ((index * 2 + 1) * 0x9E3779B9U);
      jobs += each.is_used() ? words : 0;
    });
    const u32 team = __match_any_sync(lanes, hash);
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
    if (!CUTICTOC_DETAIL_SAMPLED) head_ = load(state_of(own_slot()).rings[cursor_ring].head);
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
  ring_head head_;
  u32 epoch_;
  u64 lap_start_;
  pass_counter counters_[counter_count];
};
}
#endif
#ifdef __CUDA_ARCH__
namespace cutictoc::detail {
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
#ifdef __CUDA_ARCH__
namespace cutictoc::detail {
__device__ __forceinline__ start_time read_start(const warp_writer* writer) {
  wait_for_barrier();
  const u64 timer = writer == nullptr && CUTICTOC_DETAIL_SAMPLED ? read_timer() : 0;
  return {read_clock(), timer};
}
__device__ __forceinline__ reading read_end() {
  return CUTICTOC_DETAIL_SAMPLED ? read_clocks() : reading{read_clock(), 0};
}
template <u32 Counter, bool IsMark>
__device__ __forceinline__ void close_pass(warp_writer* writer, region_id region, start_time start, payload value) {
  if (writer == nullptr) {
    wait_for_barrier();
    const reading end = read_end();
    if (!is_recording()) return;
    const u32 odds = launch_odds();
    if (!is_drawn(odds)) return;
    record_bare<Counter>(closed_pass::of(region, IsMark ? end.clock - 1 : start.clock, end, value), end.clock, odds,
                         low(start.timer >> timer_shift));
  } else if (writer->is_drawn_warp()) {
    const reading end = read_end();
    writer->record<Counter>(closed_pass::of(region, IsMark ? end.clock - 1 : start.clock, end, value),
                            high(IsMark ? end.clock : start.clock), high(end.clock));
  }
}
template <u32 Counter>
__device__ __forceinline__ void close_lap(warp_writer* writer, region_id region, payload value) {
  if (writer == nullptr || !writer->is_drawn_warp()) return;
  const reading end = read_end();
  const u64 start = writer->next_lap(end.clock);
  writer->record<Counter>(closed_pass::of(region, start, end, value), high(start), high(end.clock));
}
__device__ __forceinline__ void note_opening(warp_writer* writer, region_id region) {
  if (!CUTICTOC_DETAIL_SAMPLED || writer == nullptr || !writer->is_drawn_warp()) return;
  const reading now = read_clocks();
  writer->record<0>(closed_pass::of(region, now.clock, now, {}, true), high(now.clock), high(now.clock));
}
}
#endif
#undef unit_config
namespace cutictoc::detail {
template <auto Value>
constexpr auto constant = Value;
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
constexpr bool is_no_cursor = false;
template <>
[[maybe_unused]] inline constexpr bool is_no_cursor<cutictoc_cursor> = true;
struct access {
  CUTICTOC_DETAIL_FN static cursor handle([[maybe_unused]] warp_writer& writer) {
    cursor made;
#ifdef __CUDA_ARCH__
    made.writer_ = &writer;
#endif
    return made;
  }
  template <class Word, class... Extra>
  CUTICTOC_DETAIL_FN static void tic(cursor at, Word& timer, Word& clock, Extra... extra) {
    static_assert(!(is_payload<Extra> || ...), "cutictoc::value(v) belongs in the TOC, not in the TIC");
    const start_time now = read_start(at.writer_);
    extras found;
    (found.take(extra, now.clock), ...);
    clock = static_cast<Word>(now.clock);
    timer = static_cast<Word>(now.timer);
  }
  CUTICTOC_DETAIL_FN static void opening(cursor at, region_id region) { note_opening(at.writer_, region); }
  template <u32 Serial, bool IsMark, class... Extra>
  CUTICTOC_DETAIL_FN static void toc(cursor at, region_id region, u64 clock, u64 timer, Extra... extra) {
    extras found;
    (found.take(extra), ...);
    close_pass<Serial % counter_count, IsMark>(at.writer_, region, {clock, timer}, found.value);
  }
  template <u32 Serial, class Cursor, class... Extra>
  CUTICTOC_DETAIL_FN static void lap(Cursor at, region_id region, Extra... extra) {
    static_assert(!is_no_cursor<Cursor>, "TICTOC_LAP needs TICTOC_KERNEL() or TICTOC_USE(cursor) in scope");
    extras found;
    (found.take(extra), ...);
    close_lap<Serial % counter_count>(at.writer_, region, found.value);
  }
  template <class... Extra>
  CUTICTOC_DETAIL_FN static token start(cursor at, region_id region, Extra... extra) {
#ifdef CUTICTOC_OPEN_REGIONS
    opening(at, region);
#endif
    token made;
    made.start_ = read_start(at.writer_);
    extras found;
    (found.take(extra, made.start_.clock), ...);
    made.region_ = region;
    made.value_ = found.value;
    made.live_ = true;
    return made;
  }
  template <u32 Serial, class... Extra>
  CUTICTOC_DETAIL_FN static void end(cursor at, token& open, Extra... extra) {
    if (!open.live_) return;
    open.live_ = false;
    toc<Serial, false>(at, open.region_, open.start_.clock, open.start_.timer, open.value_, extra...);
  }
};
template <u32 Serial>
class scope {
 public:
  CUTICTOC_DETAIL_FN scope(cursor at, token open) : at_(at), open_(open) {}
  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;
  CUTICTOC_DETAIL_FN ~scope() { access::end<Serial>(at_, open_); }
 private:
  cursor at_;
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
#define CUTICTOC_DETAIL_FUNCTION \
  (::cutictoc::detail::function_name{__builtin_FUNCTION(), __PRETTY_FUNCTION__, sizeof __PRETTY_FUNCTION__ - 1})
#define CUTICTOC_DETAIL_SITE(variable, kind, text, stop)                                                    \
  static constexpr ::cutictoc::detail::site variable(::cutictoc::detail::use::kind, {text, stop}, __FILE__, \
                                                     CUTICTOC_DETAIL_FUNCTION, __LINE__)
#define CUTICTOC_DETAIL_REGION(text, where) \
  (::cutictoc::detail::region_id{where, ::cutictoc::detail::constant<::cutictoc::detail::name_in(text, ',').hash()>})
#define CUTICTOC_DETAIL_QUOTE(...) CUTICTOC_DETAIL_QUOTE_NOW(__VA_ARGS__)
#define CUTICTOC_DETAIL_QUOTE_NOW(...) #__VA_ARGS__
#define CUTICTOC_DETAIL_IS_ON(text)                                           \
  ::cutictoc::detail::constant<!::cutictoc::detail::name_in(text, ',').is_in( \
      CUTICTOC_DETAIL_QUOTE(CUTICTOC_DISABLE_REGIONS))>
#ifdef CUTICTOC_OPEN_REGIONS
#define CUTICTOC_DETAIL_OPENING(text)                     \
  CUTICTOC_DETAIL_SITE(cutictoc_site, region, text, ','); \
  ::cutictoc::detail::access::opening(cutictoc_cursor(), CUTICTOC_DETAIL_REGION(text, &cutictoc_site));
#else
#define CUTICTOC_DETAIL_OPENING(text)
#endif
#define CUTICTOC_DETAIL_TIC(text, key, serial, clock, ...)                                   \
  CUTICTOC_DETAIL_DECLARE(key, CUTICTOC_DETAIL_PASTE(key, _f), clock##_timer, clock,         \
                          CUTICTOC_DETAIL_PASTE(key, CUTICTOC_DETAIL_PASTE(_skip_, serial))) \
  do {                                                                                       \
    if (!CUTICTOC_DETAIL_IS_ON(text)) break;                                                 \
    CUTICTOC_DETAIL_OPENING(text)                                                            \
    ::cutictoc::detail::access::tic(cutictoc_cursor(), clock##_timer, clock, __VA_ARGS__);   \
  } while (false)
#define CUTICTOC_DETAIL_DECLARE(key, f, timer, clock, skip)                                               \
  CUTICTOC_DETAIL_QUIET(enum key : ::cutictoc::detail::u64; if (::cutictoc::detail::mention()) goto skip; \
                        key & (*f)(), key, timer, clock; skip : (void)sizeof(::cutictoc::detail::mention(&key, &f));)
#define CUTICTOC_DETAIL_AT_SITE(kind, text, function, ...)                                                         \
  do {                                                                                                             \
    if (!CUTICTOC_DETAIL_IS_ON(text)) break;                                                                       \
    CUTICTOC_DETAIL_SITE(cutictoc_site, kind, text, ',');                                                          \
    CUTICTOC_DETAIL_ACCESS function(cutictoc_cursor(), CUTICTOC_DETAIL_REGION(text, &cutictoc_site), __VA_ARGS__); \
  } while (false)
#define CUTICTOC_DETAIL_ACCESS(...) ::cutictoc::detail::access::__VA_ARGS__
#define CUTICTOC_DETAIL_TOC(text, serial, clock, ...) \
  CUTICTOC_DETAIL_AT_SITE(region, text, (toc<serial, false>), clock, clock##_timer, __VA_ARGS__)
#define CUTICTOC_DETAIL_MARK(text, serial, name, ...) \
  CUTICTOC_DETAIL_AT_SITE(mark, text, (toc<serial, true>), 0, 0, __VA_ARGS__)
#define CUTICTOC_DETAIL_LAP(text, serial, name, ...) CUTICTOC_DETAIL_AT_SITE(region, text, (lap<serial>), __VA_ARGS__)
#define CUTICTOC_DETAIL_OPEN(text, where, ...)                                                                  \
  (CUTICTOC_DETAIL_IS_ON(text)                                                                                  \
       ? ::cutictoc::detail::access::start(cutictoc_cursor(), CUTICTOC_DETAIL_REGION(text, where), __VA_ARGS__) \
       : ::cutictoc::token())
#define CUTICTOC_DETAIL_SCOPE(text, serial, name, ...)                                    \
  CUTICTOC_DETAIL_SITE(CUTICTOC_DETAIL_PASTE(cutictoc_site_, serial), region, text, ','); \
  const ::cutictoc::detail::scope<serial> CUTICTOC_DETAIL_PASTE(cutictoc_scope_, serial)( \
      (cutictoc_cursor()), CUTICTOC_DETAIL_OPEN(text, &CUTICTOC_DETAIL_PASTE(cutictoc_site_, serial), __VA_ARGS__))
#ifdef __CUDACC_RTC__
#define CUTICTOC_DETAIL_TOKEN_SITE(text)                   \
  [] {                                                     \
    CUTICTOC_DETAIL_SITE(cutictoc_site, token, text, ','); \
    return &cutictoc_site;                                 \
  }()
#else
#define CUTICTOC_DETAIL_TOKEN_SITE(text)                                                                             \
  __extension__({                                                                                                    \
    constexpr const char* cutictoc_plain = __builtin_FUNCTION();                                                     \
    constexpr const char* cutictoc_full = __PRETTY_FUNCTION__;                                                       \
    constexpr unsigned cutictoc_size = sizeof __PRETTY_FUNCTION__ - 1;                                               \
    [] {                                                                                                             \
      static constexpr ::cutictoc::detail::site cutictoc_site(::cutictoc::detail::use::token, {text, ','}, __FILE__, \
                                                              {cutictoc_plain, cutictoc_full, cutictoc_size},        \
                                                              __LINE__);                                             \
      return &cutictoc_site;                                                                                         \
    }();                                                                                                             \
  })
#endif
#define CUTICTOC_DETAIL_START(text, name, ...) CUTICTOC_DETAIL_OPEN(text, CUTICTOC_DETAIL_TOKEN_SITE(text), __VA_ARGS__)
#define CUTICTOC_END(...) ::cutictoc::detail::access::end<CUTICTOC_DETAIL_SERIAL>(cutictoc_cursor(), __VA_ARGS__)
#define CUTICTOC_DETAIL_KERNEL(condition, role, ...)                                                    \
  CUTICTOC_DETAIL_QUIET(                                                                                \
      CUTICTOC_DETAIL_SITE(cutictoc_kernel, cursor, "" role, 0);                                        \
      ::cutictoc::detail::warp_writer cutictoc_writer(&cutictoc_kernel, static_cast<bool>(condition));) \
  CUTICTOC_USE(::cutictoc::detail::access::handle(cutictoc_writer))
#define CUTICTOC_CURSOR() ::cutictoc::cursor(cutictoc_cursor())
#define CUTICTOC_USE(...) \
  CUTICTOC_DETAIL_QUIET(const ::cutictoc::cursor cutictoc_cursor = (__VA_ARGS__);)(void) cutictoc_cursor
#else
#define CUTICTOC_DETAIL_IGNORE(...) (void)(false && ::cutictoc::detail::mention(__VA_ARGS__))
#define CUTICTOC_DETAIL_TIC(text, key, serial, clock, ...) CUTICTOC_DETAIL_IGNORE(__VA_ARGS__)
#define CUTICTOC_DETAIL_TOC(text, serial, clock, ...) CUTICTOC_DETAIL_IGNORE(__VA_ARGS__)
#define CUTICTOC_DETAIL_MARK(text, serial, name, ...) CUTICTOC_DETAIL_IGNORE(__VA_ARGS__)
#define CUTICTOC_DETAIL_SCOPE(text, serial, name, ...) CUTICTOC_DETAIL_IGNORE(__VA_ARGS__)
#define CUTICTOC_DETAIL_LAP(text, serial, name, ...) CUTICTOC_DETAIL_IGNORE(__VA_ARGS__)
#define CUTICTOC_DETAIL_START(text, name, ...) (CUTICTOC_DETAIL_IGNORE(__VA_ARGS__), ::cutictoc::token())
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
#define CUTICTOC_LAP(...) \
  CUTICTOC_DETAIL_LAP(#__VA_ARGS__, CUTICTOC_DETAIL_SERIAL, u8##__VA_ARGS__, ::cutictoc::detail::no_more{})
#define CUTICTOC_SCOPE(...) \
  CUTICTOC_DETAIL_SCOPE(#__VA_ARGS__, CUTICTOC_DETAIL_SERIAL, u8##__VA_ARGS__, ::cutictoc::detail::no_more{})
#define CUTICTOC_START(...) CUTICTOC_DETAIL_START(#__VA_ARGS__, u8##__VA_ARGS__, ::cutictoc::detail::no_more{})
#define CUTICTOC_KERNEL(...) CUTICTOC_DETAIL_KERNEL(true, __VA_ARGS__, )
#define CUTICTOC_KERNEL_IF(...) CUTICTOC_DETAIL_KERNEL(__VA_ARGS__, , )
#define CUTICTOC_BARE() CUTICTOC_USE(::cutictoc::cursor())
#ifndef CUTICTOC_NO_SHORT_NAMES
#define TIC CUTICTOC_TIC
#define TOC CUTICTOC_TOC
#define TICTOC_MARK CUTICTOC_MARK
#define TICTOC_LAP CUTICTOC_LAP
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
