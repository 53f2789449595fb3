#include "host/decode/sampling.hpp"

#include <gtest/gtest.h>

#include <cutictoc/errors.hpp>

#include "host/model/options.hpp"
#include "tests/support/checks.hpp"

namespace {

using namespace cutictoc::detail;

config settings_for(const cutictoc::sampling& rules, const u32* blocks = nullptr) {
  config settings{};
  apply_sampling(rules, blocks, 132 * 64, settings);
  return settings;
}

TEST(Sampling, EachRunOfBlocksHasOneWinner) {
  for (const u32 n : {2U, 7U, 16U, 1000U}) {
    const config settings = settings_for({n, 1, {}, {}});
    for (u32 grid = 1; grid < 5; ++grid) {
      u32 drawn = 0;
      for (u32 block = 0; block < 300 * n; ++block) drawn += is_chosen(settings, grid, block, 0) ? 1 : 0;
      EXPECT_NEAR(drawn, 300, 1) << n;
    }
  }
}

TEST(Sampling, NoPeriodOfBlocksOrLaunchesIsFavoured) {
  const config of_blocks = settings_for({16, 1, {}, {}});
  const config of_launches = settings_for({1, 16, {}, {}});
  constexpr u32 draws = 16000;  // A phase then wins 1,000 times, give or take 31.
  for (const u32 period : {2, 3, 8, 13, 16, 32, 89, 132, 144, 256, 1024}) {
    for (u32 phase = 0; phase < std::min(period, 16U); ++phase) {
      u32 blocks = 0, launches = 0;
      for (u32 i = 0; i < draws; ++i) {
        blocks += is_chosen(of_blocks, 5, i * period + phase, 0) ? 1 : 0;
        launches += is_chosen(of_launches, i * period + phase, 0, 0) ? 1 : 0;
      }
      ASSERT_NEAR(blocks, 1000, 130) << period << " " << phase;
      ASSERT_NEAR(launches, 1000, 130) << period << " " << phase;
    }
  }
}

TEST(Sampling, ANewSeedDrawsAnewForTheSameGrid) {
  config settings = settings_for({4, 4, {}, {}});
  u32 drawn = 0;
  for (u32 seed = 0; seed < 16000; ++seed, settings.recording += 1 << 16)
    drawn += is_chosen(settings, 77, 3, 0) ? 1 : 0;
  EXPECT_NEAR(drawn, 1000, 130);
}

TEST(Sampling, OnlyChosenBlocksAndWarpsRecord) {
  const cutictoc::sampling rules{1, 1, {70'000, 0, 33}, {1, 31}};
  const std::vector<u32> bits = block_bits(rules);
  const config settings = settings_for(rules, bits.data());
  std::set<std::pair<u32, u32>> drawn;
  for (u32 i = 0; i < 71'000 * 32; ++i) {
    if (is_chosen(settings, 1, i / 32, i % 32)) drawn.emplace(i / 32, i % 32);
  }
  EXPECT_EQ(drawn, (std::set<std::pair<u32, u32>>{{0, 1}, {0, 31}, {33, 1}, {33, 31}, {70'000, 1}, {70'000, 31}}));
}

TEST(Sampling, OnlyTheDefaultDrawsBlocksUnasked) {
  EXPECT_NE(settings_for({}).large_grid, 0U);
  EXPECT_EQ(settings_for({1, 1, {}, {}}).large_grid, 0U);
  EXPECT_EQ(settings_for({16, 1, {}, {}}).large_grid, 0U);
  EXPECT_EQ(settings_for({0, 1, {3}, {}}).large_grid, 0U);
}

TEST(Sampling, RulesThatCannotHoldAreNamed) {
  const auto error = [](const cutictoc::sampling& rules) {
    cutictoc::profiler_options options;
    options.sampling = rules;
    return message_of<cutictoc::usage_error>([&] { check_options(options); });
  };
  EXPECT_NE(error({1 << 21, 1, {}, {}}).find("one_block_in is 2097152"), std::string::npos);
  EXPECT_NE(error({1, 0, {}, {}}).find("one_launch_in is 0"), std::string::npos);
  EXPECT_NE(error({1, 1, {}, {32}}).find("warps is 32"), std::string::npos);
  EXPECT_NE(error({1, 1, {1 << 24}, {}}).find("blocks is 16777216"), std::string::npos);
}

}  // namespace
