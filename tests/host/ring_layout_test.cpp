#include "host/decode/ring_layout.hpp"

#include <gmock/gmock.h>

#include <random>

#include "tests/support/checks.hpp"

namespace {

using namespace cutictoc::detail;
using testing::HasSubstr;

constexpr u32 h100_warps = 132 * 64;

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
    const ring_layout layout = plan_layout(sized(bytes, regions), any_size(random, 32, 20'000));
    ASSERT_GT(layout.ring_count, 0U);
    ASSERT_LE(layout.bytes(), bytes);
    ASSERT_GE(layout.ring_slots(), 1 + 2 * regions.value_or(1) + trailer_slots);

    const u64 buffer = (u64{0x7F} << 40) + 256 * (random() % (1 << 24));
    // NOLINTNEXTLINE(performance-no-int-to-ptr): nothing is read or written there.
    const config placed = layout.place(reinterpret_cast<char*>(buffer), 64, cutictoc::keep::first);
    u64 end = buffer;
    const auto expect_next = [&](const void* part, u64 size, u64 alignment) {
      const auto start = reinterpret_cast<u64>(part);
      EXPECT_GE(start, end);
      EXPECT_EQ(start % alignment, 0U);
      end = start + size;
    };
    expect_next(placed.rings, u64{placed.ring_count} << placed.ring_shift, u64{placed.byte_mask} + 1);
    expect_next(placed.bare, (shards * sizeof(bare_record)) << placed.bare_shift, alignof(bare_record));
    expect_next(placed.counters, shards * sizeof(shard), alignof(shard));
    expect_next(placed.states, placed.ring_count * sizeof(ring_state), alignof(ring_state));
    ASSERT_LE(end, buffer + layout.bytes());
    ASSERT_EQ(placed.last_byte + trailer_slots * slot_bytes, layout.ring_bytes());
    ASSERT_FALSE(HasFailure());
  }
}

TEST(RingLayout, BytesForGivesWhatWasWanted) {
  std::mt19937_64 random(2);
  for (int trial = 0; trial < 5000; ++trial) {
    const u64 regions = any_size(random, 1, 8000);
    const ring_layout wanted{ring_shift_for(regions), static_cast<u32>(any_size(random, 1, 40'000)),
                             static_cast<u32>(1 + random() % 20)};
    const ring_layout got = plan_layout(sized(bytes_for(wanted), regions), h100_warps);
    ASSERT_EQ(got.ring_shift, wanted.ring_shift) << trial;
    ASSERT_GE(got.ring_count, wanted.ring_count) << trial;
    ASSERT_GE(got.bare_shift, wanted.bare_shift) << trial;
  }
}

TEST(RingLayout, ByDefaultEveryResidentWarpHasARing) {
  const ring_layout layout = plan_layout({}, h100_warps);
  EXPECT_GE(layout.ring_count, h100_warps);
  EXPECT_LE(layout.bytes(), u64{256} << 20);
  EXPECT_GE(plan_layout(sized({}, 4000), h100_warps).ring_count, h100_warps);
  EXPECT_LE(plan_layout(sized({}, most_regions_per_warp), h100_warps).bytes(), u64{4} << 30);
}

TEST(RingLayout, AbsurdSizesAreNamedErrors) {
  const auto refusal = [](const cutictoc::profiler_options& options) {
    return message_of<cutictoc::usage_error>([&] { plan_layout(options, h100_warps); });
  };
  for (const u64 bytes : {u64{0}, fewest_bytes - 1, most_bytes + 1, ~u64{0}}) {
    EXPECT_THAT(refusal(sized(bytes)), HasSubstr("bytes is " + std::to_string(bytes)));
  }
  for (const u64 regions : {u64{0}, most_regions_per_warp + 1, ~u64{0}}) {
    EXPECT_THAT(refusal(sized({}, regions)), HasSubstr("regions_per_warp is " + std::to_string(regions)));
  }
  const std::string too_few = refusal(sized(fewest_bytes, 100'000));
  ASSERT_THAT(too_few, HasSubstr("too few for one ring"));
  EXPECT_EQ(refusal(sized(std::stoull(too_few.substr(too_few.rfind(' '))), 100'000)), "");
}

}  // namespace
