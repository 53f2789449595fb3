#include "host/decode/ring_layout.hpp"

#include <gmock/gmock.h>

#include <random>

#include "tests/support/checks.hpp"

namespace {

using namespace cutictoc::detail;
using testing::HasSubstr;

constexpr u32 h100_sms = 132, h100_warps_per_sm = 64;

ring_layout on_h100(const cutictoc::profiler_options& options) {
  return plan_layout(options, h100_sms, h100_warps_per_sm);
}

cutictoc::profiler_options sized(std::optional<std::size_t> bytes, std::optional<std::size_t> regions = {}) {
  cutictoc::profiler_options options;
  options.bytes = bytes;
  options.regions_per_warp = regions;
  return options;
}

/// From `least` to `most`, with small numbers as likely as large ones.
u64 any_size(std::mt19937_64& random, u64 least, u64 most) {
  const u64 number = random() % (most - least + 1);
  return least + (number >> random() % bit_width(most));
}

TEST(RingLayout, PartsAreAlignedApartAndInsideTheBuffer) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 5000; ++trial) {
    const u64 bytes = any_size(random, fewest_bytes, most_bytes);
    std::optional<std::size_t> regions;
    if (trial % 2 == 0) regions = any_size(random, 1, std::min(bytes / 512, most_regions_per_warp));
    SCOPED_TRACE(testing::Message() << bytes << " bytes, " << regions.value_or(0) << " regions");
    cutictoc::profiler_options options = sized(bytes, regions);
    if (trial % 3 == 0) options.streaming.emplace();
    const ring_layout layout = plan_layout(options, any_size(random, 1, 300), any_size(random, 16, 64));
    const u64 warps = layout.hardware_slots();
    // The tables and the smallest first extents come on top of a size that has no room for them.
    const u64 least = ring_layout{layout.sm_count, layout.warps_per_sm, 64, 16, 0}.bytes();
    ASSERT_LE(layout.bytes(), bytes > least ? bytes : least + bytes);
    for (const u32 extent : {layout.first_cursor_extent, layout.first_shared_extent})
      ASSERT_EQ(extent & (extent - 1), 0U);
    ASSERT_GT(layout.first_cursor_extent, counter_count + 3 + spare_slots);

    const u64 buffer = (u64{0x7F} << 40) + 256 * (random() % (1 << 24));
    // NOLINTNEXTLINE(performance-no-int-to-ptr): nothing is read or written there.
    const config placed = layout.place(reinterpret_cast<char*>(buffer), cutictoc::keep::first);
    u64 end = buffer;
    const auto expect_next = [&](const void* part, u64 size, u64 alignment) {
      const auto start = reinterpret_cast<u64>(part);
      EXPECT_GE(start, end);
      EXPECT_EQ(start % alignment, 0U);
      end = start + size;
    };
    expect_next(placed.cells, (cell_index(overflow_row, cells_a_row - 1) + 1) * sizeof(total_cell),
                alignof(total_cell));
    expect_next(placed.states, warps * sizeof(slot_state), alignof(slot_state));
    expect_next(placed.keys, ring_layout::rows * sizeof(u64), alignof(u64));
    expect_next(placed.frames, frame_words * sizeof(u64), alignof(u64));
    expect_next(placed.draws, draw_words * sizeof(u32), alignof(u32));
    expect_next(placed.extents, warps * ring_kinds * most_extents * sizeof(u32), alignof(u32));
    expect_next(placed.passes, warps * counter_count * sizeof(u32), alignof(u32));
    expect_next(placed.bare, warps * bare_counters * sizeof(bare_counter), alignof(bare_counter));
    expect_next(placed.pool, sizeof(u64), alignof(u64));
    expect_next(placed.slots, placed.slot_count * sizeof(slot), 128);
    ASSERT_LE(end, buffer + layout.bytes());
    ASSERT_FALSE(HasFailure());
  }
}

TEST(RingLayout, BytesForGivesAPoolThatLetsEveryRingDouble) {
  std::mt19937_64 random(2);
  for (int trial = 0; trial < 5000; ++trial) {
    const u64 slots = any_size(random, 1, 1 << 28);
    ASSERT_GE(on_h100(sized(bytes_for(on_h100({}), slots))).pool_slots, 2 * slots) << slots;
  }
}

TEST(RingLayout, TheDefaultSizeGrowsWithRegionsPerWarpUpToALimit) {
  EXPECT_LE(on_h100({}).bytes(), u64{256} << 20);
  EXPECT_GT(on_h100({}).pool_slots, on_h100({}).slot_count() / 2);
  EXPECT_GE(on_h100(sized({}, 4000)).first_cursor_extent, 2 * 4000 + counter_count + 3 + spare_slots);
  EXPECT_LE(on_h100(sized({}, most_regions_per_warp)).bytes(), u64{4} << 30);
}

TEST(RingLayout, AbsurdSizesAreNamedErrors) {
  const auto refusal = [](const cutictoc::profiler_options& options) {
    return message_of<cutictoc::usage_error>([&] { on_h100(options); });
  };
  for (const u64 bytes : {u64{0}, fewest_bytes - 1, most_bytes + 1, ~u64{0}}) {
    EXPECT_THAT(refusal(sized(bytes)), HasSubstr("bytes is " + std::to_string(bytes)));
  }
  for (const u64 regions : {u64{0}, most_regions_per_warp + 1, ~u64{0}}) {
    EXPECT_THAT(refusal(sized({}, regions)), HasSubstr("regions_per_warp is " + std::to_string(regions)));
  }
}

}  // namespace
