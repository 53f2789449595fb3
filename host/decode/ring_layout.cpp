#include "host/decode/ring_layout.hpp"

#include <algorithm>

#include "host/base/memory.hpp"

namespace cutictoc::detail {
namespace {

// An extent must hold a whole trailer, or a few passes, beside its spare slots.
constexpr u32 smallest_cursor_extent = 64, smallest_shared_extent = 16;
constexpr u64 most_automatic_bytes = u64{4} << 30;

/// The greatest power of two that is at most `slots`, or else `least`.
u32 extent_within(u64 slots, u32 least) { return 1U << (bit_width(std::max<u64>(slots, least)) - 1); }

}  // namespace

u64 ring_layout::bare_offset() const {
  return round_up(passes_offset() + u64{hardware_slots()} * counter_count * sizeof(u32), 128);
}

config ring_layout::place(char* buffer, keep policy) const {
  config placed{};
  placed.warps_per_sm = warps_per_sm;
  placed.first_cursor_extent = first_cursor_extent;
  placed.first_shared_extent = first_shared_extent;
  placed.slot_count = slot_count();
  placed.keep_first = policy == keep::first ? 1 : 0;
  placed.cells = reinterpret_cast<total_cell*>(buffer + cells_offset());
  placed.states = reinterpret_cast<slot_state*>(buffer + states_offset());
  placed.keys = reinterpret_cast<u64*>(buffer + keys_offset());
  placed.frames = reinterpret_cast<u64*>(buffer + frames_offset());
  placed.draws = reinterpret_cast<u32*>(buffer + draws_offset());
  placed.extents = reinterpret_cast<u32*>(buffer + extents_offset());
  placed.passes = reinterpret_cast<u32*>(buffer + passes_offset());
  placed.bare = reinterpret_cast<bare_counter*>(buffer + bare_offset());
  placed.shapes = reinterpret_cast<launch_shape*>(buffer + shapes_offset());
  placed.pool = reinterpret_cast<u64*>(buffer + pool_offset());
  placed.slots = reinterpret_cast<slot*>(buffer + slots_offset());
  return placed;
}

u64 bytes_for(const ring_layout& layout, u64 slots) {
  // A ring that doubles can be half empty, and the first extents take up to a third of what is added.
  return std::min(layout.slots_offset() + (layout.pool_start() + std::min(slots, most_bytes) * 3) * sizeof(slot),
                  most_bytes);
}

ring_layout plan_layout(const profiler_options& options, u32 sm_count, u32 warps_per_sm) {
  check_options(options);
  ring_layout layout{sm_count, warps_per_sm};
  const u64 tables = layout.bytes(), warps = layout.hardware_slots();
  // Each region may have a value, and a trailer follows the last.
  const u64 wanted = options.regions_per_warp ? u64{1} << bit_width(2 * *options.regions_per_warp + 47) : 0;
  const u64 for_all = tables + warps * wanted * sizeof(slot) * 3 / 2;
  const u64 bytes = options.bytes.value_or(std::clamp(for_all, default_bytes, most_automatic_bytes));
  const u64 slots = (bytes - std::min(bytes, tables)) / sizeof(slot), each = slots / warps;

  // A ring never gives an extent back. A stream never empties the rings, so it shares out most slots at the start.
  const u64 for_cursor = options.streaming ? each * 2 / 3 : each / 4;
  layout.first_cursor_extent =
      extent_within(wanted <= each * 2 / 3 ? std::max(wanted, for_cursor) : for_cursor, smallest_cursor_extent);
  layout.first_shared_extent = extent_within(for_cursor / 4, smallest_shared_extent);
  const u64 taken = layout.pool_start() - ring_layout::unused_slots;
  layout.pool_slots = static_cast<u32>(slots > taken ? slots - taken : bytes / sizeof(slot));
  return layout;
}

}  // namespace cutictoc::detail
