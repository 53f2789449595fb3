// The sums that warps keep on the device, as collects and streams read them, against what the model ran.
#include <gtest/gtest.h>

#include <random>

#include "tests/support/model_stream.hpp"
#include "tests/support/true_totals.hpp"

namespace {

using namespace ring_model;

constexpr ring_layout one_ring{1, 1, 64, 16, 0};

TEST(RingTotals, CoverWhatAWrapHasOverwritten) {
  gpu device(one_ring);
  const u64 a = device.add_site("a", 0), b = device.add_site("b", 1);
  const steady_sm sm;
  double now = 0;
  warp w = device.begin({}, sm(now));
  const auto pass = [&](u64 where, double ns) {
    device.close(w, where, sm(now).clock, sm(now + ns));
    now += ns;
  };
  pass(b, 1e6);
  for (int i = 0; i < 20'000; ++i) {
    pass(a, i < 19'000 ? 900 : 100);
    pass(b, i < 19'000 ? 100 : 900);
  }
  device.end(w, sm(now));
  const cutictoc::capture capture = device.collect();
  EXPECT_EQ(capture.samples().size() + capture.info().devices[0].losses.overflowed, 40'001U);
  expect_true_totals(capture.info(), device);
  EXPECT_NEAR(total_of(capture.info(), "a").total_ns, 17.2e6, 1e4);
  EXPECT_NEAR(total_of(capture.info(), "b").max_ns, 1e6, 10);
  EXPECT_NEAR(capture.info().totals.at(0).estimated_lifetime_ns, 21e6, 64);
}

/// Replays of one graph, whose warps run regions with no cursor in scope. Their counters keep filling up and changing
/// hands: two of the sites share one, warps take turns in a hardware slot, and some passes are too long for a counter.
class bare_replays {
 public:
  bare_replays(bench& on, u32 seed)
      : on_(on), random_(seed), sites_{on.work, on.wait, on.device.add_site("shares", 1 + bare_counters)} {}

  /// Runs one pass.
  void step() {
    if (random_() % 12 == 0) who_ = {9, below(3), 0, 0, below(on_.device.layout.warps_per_sm)};
    if (random_() % 4 == 0) site_ = below(sites_.size());
    if (random_() % 500 == 0) on_.tick(1.3e9);
    const reading start = on_.tick(100);
    on_.device.close_bare(who_, sites_.at(site_), start, on_.tick(below(below(20) == 0 ? 900'000 : 3000) + 500));
  }

 private:
  u32 below(std::size_t n) { return static_cast<u32>(random_() % n); }

  bench& on_;
  std::mt19937 random_;
  std::array<u64, 3> sites_;
  identity who_{9};
  u32 site_ = 0;
};

TEST(RingTotals, CoverAWarpWithNoCursorWhetherItsPassesAreInARowOrInACounter) {
  for (const cutictoc::keep policy : {cutictoc::keep::latest, cutictoc::keep::first}) {
    bench b({1, 1, 64, 4096, 0}, policy);
    for (u32 i = 1; i <= 5000; ++i) {
      b.bare_pass({}, b.work);
      if (i > 3 && i % 499 != 0) continue;
      expect_true_sums(b.device.copy_out().counted.totals, b.device);
      const cutictoc::capture capture = b.device.collect();
      ASSERT_EQ(capture.samples().size() + lost(capture), i);
    }
    EXPECT_GT(b.device.buffer.bare[1].now.recent.passes(), 0U);
    EXPECT_GT(lost(b.device.collect()), 2000U);
  }
}

TEST(RingTotals, EachCollectHasWhatRanSinceTheLast) {
  for (u32 seed = 0; seed < fuzz_seeds(20) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    bench b({1, 3, 64, 16, 200}, seed % 2 == 0 ? cutictoc::keep::latest : cutictoc::keep::first);
    bare_replays kernel(b, seed);
    for (const u32 passes : {700, 3, 0, 90}) {
      warp w = b.device.begin({8}, b.tick());
      const double began_ns = b.now_ns;
      for (u32 i = 0; i < passes; ++i) b.pass(w, b.wait);
      b.device.end(w, b.tick(1e5));
      const double lifetime_ns = b.now_ns - began_ns;
      for (u32 i = 0; i < passes; ++i) kernel.step();
      expect_true_sums(b.device.copy_out().counted.totals, b.device);
      const cutictoc::capture capture = b.device.collect_and_empty();
      EXPECT_EQ(capture.samples().size() + lost(capture), 2 * passes);
      EXPECT_FALSE(warns_of_damage(capture.info()));
      double lived_ns = 0;
      for (const cutictoc::kernel_total& each : capture.info().totals) lived_ns += each.estimated_lifetime_ns;
      EXPECT_NEAR(lived_ns, lifetime_ns, 64);
      b.device.truth.clear();
    }
    EXPECT_TRUE(b.device.collect().info().totals.empty());
  }
}

TEST(RingTotals, PassesDuringACollectAreInTheNext) {
  bench b(one_ring);
  const auto run = [&] {
    for (int i = 0; i < 3; ++i) b.bare_pass({}, b.work);
  };
  run();
  EXPECT_EQ(total_of(b.device.collect_and_empty(run).info(), "work").count, 3U);
  run();
  const cutictoc::capture next = b.device.collect_and_empty();
  EXPECT_EQ(total_of(next.info(), "work").count, 6U);
  EXPECT_EQ(next.samples().size(), 3U);
  EXPECT_EQ(next.info().devices[0].losses.no_ring, 3U);
}

TEST(RingTotals, AFullTableIsNamedAndLosesNoSample) {
  bench b({1, 1, 64, 64, 0});
  const u64 other = total_key{b.wait, 0, 0, true}.pack();
  std::fill_n(b.device.buffer.keys, overflow_row, other);
  for (int i = 0; i < 10; ++i) b.bare_pass({}, b.work);
  EXPECT_EQ(b.device.copy_out().counted.totals.at(0).region.passes, 10U);
  const cutictoc::capture capture = b.device.collect();
  EXPECT_EQ(capture.samples("work").size(), 10U);
  EXPECT_TRUE(has_note(capture.info(), "totals_full"));
  EXPECT_FALSE(capture.info().devices[0].losses.exact);
}

TEST(RingTotals, AReadNeverCountsAPassTwiceThoughCountersEmptyMeanwhile) {
  for (u32 seed = 0; seed < fuzz_seeds(10) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    bench b({1, 2, 64, 256, 0});
    bare_replays kernel(b, seed);
    std::mt19937 random(seed);
    // Warps run in one burst during each read, so a pass that is counted twice has no later ones to hide behind.
    u32 pieces_left = 0;
    b.bytes.meanwhile = [&] {
      if (--pieces_left != 0) return;
      for (u32 i = random() % 4; i > 0; --i) kernel.step();
    };
    for (int round = 0; round < 150; ++round) {
      for (u32 i = random() % (round % 16 == 0 ? 600 : 20); i > 0; --i) kernel.step();
      pieces_left = 1 + random() % 40;
      b.drain();
      for (const auto& [region, truth] : b.device.truth) ASSERT_LE(total_of(b.whole, region).count, truth.passes);
      ASSERT_LE(b.samples.size() + b.missed, b.device.ran);
    }
    b.bytes.meanwhile = nullptr;
    b.drain(reach::everything);
    EXPECT_GT(b.missed, 0U);
    EXPECT_EQ(b.samples.size() + b.missed, b.device.ran);
    expect_true_totals(b.whole, b.device);
  }
}

TEST(RingTotals, HaveARunningWarpsLifetimeOnce) {
  bench b({1, 1, 1024, 16, 0});
  warp w = b.device.begin({}, b.tick(0));
  for (int round = 0; round < 10; ++round) {
    const u64 start = b.tick(1e6).clock;
    b.device.close(w, b.work, start, b.tick(3e6));
    b.drain();
    const cutictoc::kernel_total& kernel = b.whole.totals.at(0);
    EXPECT_EQ(kernel.warps, 0U);
    EXPECT_NEAR(kernel.estimated_lifetime_ns, b.now_ns, 1000);
    EXPECT_NEAR(kernel.regions.at(0).total_ns, 3e6 * (round + 1), 1000);
  }
  b.device.end(w, b.tick(1e6));
  const double lifetime_ns = b.now_ns;
  b.drain(reach::everything);
  EXPECT_EQ(b.whole.totals.at(0).warps, 1U);
  EXPECT_NEAR(b.whole.totals.at(0).estimated_lifetime_ns, lifetime_ns, 200);
}

TEST(RingTotals, ASumOfCyclesThatWrapsGoesOnRising) {
  const u64 key = total_key{256, 0, 0, true}.pack();
  device_totals reported{{key, {{5, ~u64{0} - 99, 160, 9}}}};
  EXPECT_EQ(take_increments({{key, {{6, 50, 192, 9}}}}, reported).at(key).region.cycles, 150U);
}

}  // namespace
