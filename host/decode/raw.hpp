// What a collect copies out of the rings, and what the decoder must know to read it.
#pragma once

#include <cutictoc/detail/format.hpp>
#include <cutictoc/detail/handles.hpp>
#include <cutictoc/detail/image.hpp>
#include <cutictoc/profiler.hpp>
#include <vector>

#include "host/arrays/backend.hpp"

namespace cutictoc::detail {

/// The oldest position that a ring of `size` slots holds whose head is at `head`. A blank lies at a head that is odd.
constexpr u64 oldest_held(u64 head, u64 size) { return head + head % 2 > size ? head + head % 2 - size : 0; }

/// The part of one ring that has not been overwritten, oldest first, within `raw_rings::slots`.
struct ring_extent {
  u32 first = 0;
  u32 count = 0;
  u64 word = 0;  ///< The ring's `ring_state::word`.

  [[nodiscard]] CUTICTOC_SHARED u64 written() const { return (word & ((u64{1} << overhead_shift) - 1)) >> 1; }
  [[nodiscard]] CUTICTOC_SHARED u64 overhead() const { return word >> overhead_shift; }
};

/// Whether an extent's first and last visits are parts, with a claim or a trailer that the host made up.
struct extent_edges {
  bool resumed = false;  ///< The first goes on from an earlier read.
  bool joined = false;   ///< It lacks nothing since that read, and the first slot says where that ended, as a claim.
  bool open = false;     ///< The last has not ended. Its exit is no reading of the two clocks.
};

/// The same for one shard of `raw_rings::bare`.
struct bare_extent {
  u32 first = 0;
  u32 count = 0;
  u64 first_ticket = 0;
};

/// A `measure`, as its two marker kernels saw it. Times are those of the decoder: see `raw_facts::now_timer`.
struct window {
  u32 measure = 0;
  u32 first_grid = 0;
  u32 last_grid = 0;
  bool replayed = false;  ///< Its markers are nodes of a graph.
  i64 start_ns = 0;
  i64 end_ns = 0;
};

struct raw_facts {
  u64 now_timer = 0;    ///< A reading of `%globaltimer`. The decoder counts time from it, ...
  double now_ns = 0;    ///< ... and this is the same moment on the capture's timeline.
  double step_ns = 32;  ///< Of `%globaltimer`.
  double nominal_hz = 0;
  u32 bare_shift = 0;
  u32 regions_per_warp = 0;  ///< Zero for no limit.
  u32 first_launch = 0;      ///< The id to give the first launch.
  int device = 0;
  cutictoc::keep keep = keep::latest;
  clock_model model = clock_model::measured;
};

/// The arrays lie on the back end's side.
struct raw_rings {
  raw_facts facts;
  array<slot> slots;
  array<bare_record> bare;
  std::vector<ring_extent> rings;
  std::vector<bare_extent> bare_rings;
  std::vector<window> windows;      ///< By start.
  std::vector<extent_edges> edges;  ///< For each of `rings`, if they were read while kernels ran.
};

/// The difference of two counters that wrap at 2^bits, as the nearer way round.
CUTICTOC_SHARED constexpr i64 wrapped(u64 difference, int bits) {
  return static_cast<i64>(difference << (64 - bits)) >> (64 - bits);
}

CUTICTOC_SHARED constexpr u64 low_bits(u64 x, int bits) { return x & ((u64{1} << bits) - 1); }

CUTICTOC_SHARED constexpr u64 join_halves(u32 low_half, u32 high_half) { return u64{high_half} << 32 | low_half; }

/// `cudaDevAttrClockRate` is an int in kilohertz, and its hertz do not fit one.
constexpr double kilohertz_to_hertz(int kilohertz) { return kilohertz * 1e3; }

/// Trailers hold this many bits of each clock.
inline constexpr int clock_bits = 48;

}  // namespace cutictoc::detail
