// The default draw of blocks, from the model's judgement of a launch to the weights of its samples and totals.
#include <gtest/gtest.h>

#include "host/decode/sampling.hpp"
#include "tests/support/model_stream.hpp"
#include "tests/support/true_totals.hpp"

namespace {

using namespace ring_model;

constexpr u32 blocks = 8192, seats = 4;

identity block_of(u32 grid, u32 block) { return {grid, block, 0, 0, block % seats, blocks}; }

/// The blocks of a grid that a draw at this level takes.
std::set<u32> winners(u32 grid, u32 level) {
  std::set<u32> all;
  for (u32 block = 0; block < blocks; ++block) {
    if (block_of(grid, block).name().luck >= level) all.insert(block);
  }
  return all;
}

/// The parameter is whether the kernel has no cursor.
class Draw : public testing::TestWithParam<bool> {
 protected:
  /// Runs the blocks from `from` up to `to`, one after the other. Each has one warp with one pass.
  void run(u32 grid, u32 from, u32 to, double pause_ns = 10) {
    for (u32 block = from; block < to; ++block) {
      b.tick(pause_ns);
      if (GetParam()) {
        b.bare_pass(block_of(grid, block), b.work);
      } else {
        warp w = b.device.begin(block_of(grid, block), b.tick(0));
        b.pass(w, b.work);
        b.device.end(w, b.tick(10));
      }
    }
  }

  void let_the_probe_judge() { apply_sampling({}, nullptr, seats, b.device.buffer); }

  /// Ends the stream, and returns the weight of each of its launches.
  std::vector<u32> streamed_weights() {
    b.drain(reach::everything);
    std::map<u32, u32> weights;
    for (const cutictoc::capture& part : b.parts) {
      for (const cutictoc::launch_info& launch : part.info().launches)
        EXPECT_EQ(weights.try_emplace(launch.id, launch.one_block_in).first->second, launch.one_block_in);
    }
    EXPECT_EQ(b.missed, 0U);
    expect_true_totals(b.whole, b.device);
    std::vector<u32> in_order;
    in_order.reserve(weights.size());
    for (const auto& [id, weight] : weights) in_order.push_back(weight);
    return in_order;
  }

  void expect_one_launch_drawn_at(u32 level) const {
    const cutictoc::capture capture = b.device.collect();
    ASSERT_EQ(capture.info().launches.size(), 1U);
    EXPECT_EQ(capture.info().launches[0].one_block_in, 1U << level);
    EXPECT_EQ(distinct_values(capture.samples(), [](const auto& s) { return s.block; }), winners(7, level));
    EXPECT_EQ(lost(capture), 0U);
    expect_true_totals(capture.info(), b.device);
    EXPECT_NEAR(total_of(capture.info(), "work").estimated_count, blocks, 2 << level);
  }

  bench b{{1, seats + 1, 1 << 14, 1 << 13, 0}};
};

TEST_P(Draw, SettlesOnOneWeightAndLosesNothing) {
  run(7, 0, 1000);
  b.device.set_draw(7, 4);
  run(7, 1000, blocks);
  expect_one_launch_drawn_at(4);
}

TEST_P(Draw, OfShortWarpsBeginsInTheFirstLaunch) {
  let_the_probe_judge();
  run(7, 0, blocks);
  expect_one_launch_drawn_at(6);
  EXPECT_LT(b.device.ran, blocks / 50);
}

TEST_P(Draw, LeavesOutNoLongWarp) {
  let_the_probe_judge();
  run(7, 0, blocks, 10'000);
  expect_one_launch_drawn_at(0);
}

TEST_P(Draw, GivesEveryPartOfAStreamOneWeight) {
  run(7, 0, 100);
  b.device.set_draw(7, 3);
  for (u32 block = 100; block < blocks; block += 500) {
    b.drain();  // The first finds only warps from before the draw.
    run(7, block, std::min(block + 500, blocks));
  }
  EXPECT_EQ(streamed_weights(), std::vector{8U});
  EXPECT_EQ(b.samples.size(), winners(7, 3).size());
}

TEST_P(Draw, ThatBeginsAfterAReadMakesTheRestALaunchOfItsOwn) {
  run(7, 0, 1000);
  b.drain();
  b.device.set_draw(7, 3);
  run(7, 1000, blocks);
  ASSERT_EQ(streamed_weights(), (std::vector{1U, 8U}));
  double estimate = 0;
  for (const cutictoc::sample& s : b.samples) estimate += s.launch == 0 ? 1 : 8;
  EXPECT_NEAR(estimate, blocks, 16);
}

TEST_P(Draw, HoldsForAWarpThatOutlastsTheWordWithItsOdds) {
  warp slow = b.device.begin({7, 1, 1, 0, seats, blocks}, b.tick());
  b.device.set_draw(7, 3);
  run(7, 0, blocks);
  b.drain();
  b.device.set_draw(7 + draw_words, 2);
  for (int i = 0; i < 5; ++i) b.drain();
  b.pass(slow, b.work);
  b.device.end(slow, b.tick());
  EXPECT_EQ(streamed_weights(), std::vector{8U});
}

TEST_P(Draw, ThatHasEndedIsForgotten) {
  b.device.set_draw(7, 3);
  run(7, 0, blocks);
  b.drain();
  b.device.set_draw(7, 0);
  run(7, blocks, blocks + 10);
  EXPECT_EQ(streamed_weights(), (std::vector{8U, 1U}));
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutACursor, Draw, testing::Bool());

}  // namespace
