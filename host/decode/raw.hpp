// What a collect copies out of the rings, and what the decoder must know to read it.
#pragma once

#include <cutictoc/detail/format.hpp>
#include <cutictoc/detail/handles.hpp>
#include <cutictoc/detail/image.hpp>
#include <cutictoc/profiler.hpp>
#include <map>
#include <memory>
#include <vector>

#include "host/arrays/backend.hpp"

namespace cutictoc::detail {

/// Records that follow each other in one ring, oldest first, within `raw_rings::slots`.
struct ring_run {
  u32 first = 0;
  u32 count = 0;
  u32 hardware_slot = 0;
  ring_kind kind = cursor_ring;
  bool whole = false;    ///< Its first warp has lost no record since its start, or since the read that took the rest.
  bool resumed = false;  ///< An earlier read took the beginning of its first segment.
  bool running = false;  ///< The warp of its last segment is still under its cursor.
  reading resumed_at;    ///< If it is `resumed`, the end of the last pass that the earlier read took.
};

/// A row of the totals that is in use.
struct row_key {
  u32 row;
  u64 key;
};

/// Whether the row with this key counts its cursor's lifetime, and not the passes through a region.
CUTICTOC_SHARED constexpr bool counts_lifetime(u64 key) {
  return key != 0 && total_key::unpack(key).cursor == low(total_key::unpack(key).site);
}

/// A `measure`, as its two marker kernels saw it. Times are those of the decoder: see `raw_facts::now_timer`.
struct window {
  u32 measure = 0;
  u32 first_grid = 0;
  u32 last_grid = 0;
  bool replayed = false;  ///< Its markers are nodes of a graph.
  i64 start_ns = 0;
  i64 end_ns = 0;
  u64 stream = 0;
  u64 thread = 0;
  bool alone = false;    ///< No other thread with an open measure can have launched between its markers.
  u32 settled_grid = 0;  ///< Every launch before this one had ended when it began.
};

struct raw_facts {
  u64 now_timer = 0;    ///< A reading of `%globaltimer`. The decoder counts time from it, ...
  double now_ns = 0;    ///< ... and this is the same moment on the capture's timeline.
  double step_ns = 32;  ///< Of `%globaltimer`.
  double nominal_hz = 0;
  u32 warps_per_sm = 64;
  u32 regions_per_warp = 0;  ///< Zero for no limit.
  u32 first_launch = 0;      ///< The id to give the first launch.
  int device = 0;
  cutictoc::keep keep = keep::latest;
  clock_model model = clock_model::measured;
};

/// The part of a grid id that a word of `config::draws` has room for.
constexpr u32 draw_key(u32 grid) { return grid % (1U << 24); }

/// `slots` lies on the back end's side.
struct raw_rings {
  raw_facts facts;
  array<slot> slots;
  std::vector<ring_run> runs;   ///< They fill `slots`, in order.
  std::vector<row_key> keys;    ///< By row.
  std::map<u32, u32> levels;    ///< In a live read, those of the draws that launches have set, by `draw_key`.
  std::vector<window> windows;  ///< By start.
  bool live = false;            ///< Kernels may have been running, so a launch may be there only in part.
  std::shared_ptr<const std::vector<launch_shape>> shapes;  ///< A copy of `config::shapes`, or null.

  /// All zero if it is unknown.
  [[nodiscard]] launch_shape shape_of(u32 grid) const {
    return shapes && shapes->at(grid % shape_entries).is_of(grid) ? shapes->at(grid % shape_entries) : launch_shape{};
  }
};

/// The difference of two counters that wrap at 2^bits, as the nearer way round.
CUTICTOC_SHARED constexpr i64 wrapped(u64 difference, int bits) {
  return static_cast<i64>(difference << (64 - bits)) >> (64 - bits);
}

CUTICTOC_SHARED constexpr u64 low_bits(u64 x, int bits) { return x & ((u64{1} << bits) - 1); }

/// `cudaDevAttrClockRate` is an int in kilohertz, and its hertz do not fit one.
constexpr double kilohertz_to_hertz(int kilohertz) { return kilohertz * 1e3; }

/// Every record holds at least this many bits of each clock.
inline constexpr int clock_bits = 47;

CUTICTOC_SHARED constexpr bool is_pass(const slot& s) {
  return !s.is_blank() && (s.kind() == record_kind::pass || s.kind() == record_kind::detailed_pass);
}

/// Whether `s`, which follows `before`, is the last record of a segment.
CUTICTOC_SHARED constexpr bool ends_segment(const slot& before, const slot& s) {
  return s.kind() == record_kind::epoch && before.kind() == record_kind::identity;
}

/// Whether `s`, which follows `before`, is the last record of a segment or of a pass in a shared ring.
CUTICTOC_SHARED constexpr bool ends_visit(const slot& before, const slot& s) {
  return s.kind() == record_kind::origin || ends_segment(before, s);
}

/// The timer with these bits of a `pass_record::timer` that lies nearest to `near`.
CUTICTOC_SHARED constexpr u64 timer_near(u64 near, u32 bits) {
  return near + static_cast<u64>(wrapped((u64{bits} << timer_shift) - near, 32 + timer_shift));
}

/// The end of a pass in a cursor's ring, from the epoch record that comes next after it.
CUTICTOC_SHARED constexpr reading end_of(const pass_record& pass, const clock_record& epoch) {
  return {join_halves(pass.end, high(epoch.at.clock)), timer_near(epoch.at.timer, pass.timer)};
}

/// The end of a pass in a shared ring. `now_timer` is a reading within hours of it.
CUTICTOC_SHARED constexpr reading end_of(const pass_record& pass, const origin_record& origin, u64 now_timer) {
  const reading rough = origin.rough_end();
  const u64 timer = now_timer + static_cast<u64>(wrapped(rough.timer - now_timer, clock_bits));
  return {address_near(rough.clock + (1U << 30), pass.end), timer_near(timer, pass.timer)};
}

}  // namespace cutictoc::detail
