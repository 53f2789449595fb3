// Warps that share small rings.
#include <gtest/gtest.h>

#include <random>

#include "tests/support/checks.hpp"
#include "tests/support/ring_workload.hpp"
#include "tests/support/true_totals.hpp"

namespace {

using namespace ring_model;
using cutictoc::keep;

class Interleaving : public testing::TestWithParam<std::tuple<keep, bool>> {};

TEST_P(Interleaving, KeepsOnlyWhatIsTrueAndCountsTheRest) {
  const auto [policy, with_values] = GetParam();
  u64 numbered = 0, all_lost = 0;
  for (u32 seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    gpu device(tiny, policy);
    device.facts.regions_per_warp = seed % 3 == 0 ? 5 : 0;
    auto ran = interleave(device, random, with_values);
    const cutictoc::capture capture = device.collect();
    ASSERT_EQ(capture.samples().size() + lost(capture), ran.size());
    ASSERT_TRUE(capture.info().devices[0].losses.exact);
    ASSERT_FALSE(has_note(capture.info(), "unknown_sites"));
    ASSERT_FALSE(has_note(capture.info(), "damaged_rings"));
    expect_true_totals(capture.info(), device);
    expect_true_sums(device.copy_out().counted.totals, device);
    std::map<u32, u32> grid_of, launch_of;
    for (const cutictoc::sample& s : capture.samples()) {
      const auto found = ran.extract(s.cycles);
      ASSERT_FALSE(found.empty());
      const pass& truth = found.mapped();
      ASSERT_EQ(std::tuple(s.block, u32(s.warp), u32(s.sm)), std::tuple(truth.who.block, truth.who.warp, truth.who.sm));
      ASSERT_EQ(grid_of.emplace(s.launch, truth.who.grid).first->second, truth.who.grid);
      ASSERT_EQ(launch_of.emplace(truth.who.grid, s.launch).first->second, s.launch);
      ASSERT_EQ(s.region, truth.region);
      ASSERT_EQ(s.value, truth.value);
      ASSERT_NEAR(s.start_ns, truth.start_ns, 64);
      if (s.iteration == unknown_iteration && policy == keep::latest) continue;
      ASSERT_EQ(s.iteration, truth.iteration);
      ++numbered;
    }
    all_lost += lost(capture);
  }
  EXPECT_GT(numbered, 10'000U);
  EXPECT_GT(all_lost, 10'000U);
}

INSTANTIATE_TEST_SUITE_P(Rings, Interleaving,
                         testing::Combine(testing::Values(keep::latest, keep::first), testing::Bool()));

/// One warp passes through `sites` in turn. Each value is the pass's iteration.
/// It begins with one pass through each of `set_up`.
cutictoc::capture run_loop(gpu& device, const std::vector<u64>& sites, u32 passes,
                           const std::vector<u64>& set_up = {}) {
  const steady_sm sm;
  double now = 0;
  warp w = device.begin({}, sm(now));
  for (const u64 where : set_up) {
    now += 1000;
    device.close(w, where, sm(now).clock, sm(now + 500), 0);
  }
  for (u32 i = 0; i < passes; ++i) {
    for (const u64 where : sites) {
      now += 1000;
      device.close(w, where, sm(now).clock, sm(now + 500), i);
    }
  }
  device.end(w, sm(now + 1000));
  return device.collect();
}

TEST(Rings, RoomFor64RegionsLosesExactlyTheRest) {
  for (const keep policy : {keep::latest, keep::first}) {
    for (const auto& [written, expected] : {std::pair{63U, 0U}, {64U, 0U}, {65U, 1U}, {200U, 136U}}) {
      gpu device({1, 1, 256, 16, 0}, policy);
      device.facts.regions_per_warp = 64;
      const cutictoc::capture capture = run_loop(device, {device.add_site("step", 0)}, written);
      EXPECT_EQ(lost(capture), expected);
      EXPECT_GE(capture.info().devices[0].losses.needed_regions_per_warp, expected == 0 ? 0 : written);
      u32 next = policy == keep::first ? 0 : expected;
      for (const cutictoc::sample& s : capture.samples()) {
        EXPECT_EQ(s.iteration, next);
        EXPECT_EQ(s.value, next++);
      }
    }
  }
}

/// A warp that starts at `ns`, waits 5 µs, runs `passes` regions of 500 ns, one each microsecond, and leaves.
void run_warp(gpu& device, u64 where, identity who, double ns, u32 passes) {
  const steady_sm sm;
  warp w = device.begin(who, sm(ns));
  ns += 5000;
  for (u32 i = 0; i < passes; ++i, ns += 1000) device.close(w, where, sm(ns).clock, sm(ns + 500));
  device.end(w, sm(ns));
}

constexpr ring_layout one_ring{1, 1, 64, 16, 0};

TEST(Rings, AWarpKeepsItsStartWhenALaterOneOverwritesItsFirstPasses) {
  gpu device(one_ring);
  const u64 where = device.add_site("step", 0);
  run_warp(device, where, {1}, 0, 40);
  run_warp(device, where, {2}, 1e5, 30);
  const cutictoc::capture capture = device.collect();
  ASSERT_GT(lost(capture), 0U);
  const cutictoc::launch_info& first = capture.info().launches.at(0);
  EXPECT_NEAR(first.end_ns - first.start_ns, 45'000, 64);
  EXPECT_FALSE(has_note(capture.info(), "damaged_rings"));
}

TEST(Rings, AFewWarpsUseTheWholePoolAndTheStatedSizeKeepsEverything) {
  const auto run = [](const ring_layout& layout) {
    gpu device(layout);
    const u64 where = device.add_site("step", 0);
    const steady_sm sm;
    std::vector<warp> warps;
    warps.reserve(4);
    for (u32 i = 0; i < 4; ++i) warps.push_back(device.begin({1, i, 0, i}, sm(0)));
    for (u32 i = 0; i < 5000; ++i) {
      for (warp& w : warps) device.close(w, where, sm(i * 1e3).clock, sm(i * 1e3 + 500));
    }
    for (warp& w : warps) device.end(w, sm(5e6));
    return device.collect();
  };
  const cutictoc::capture cut = run({4, 16, 64, 16, 4 * (2048 - 64)});
  EXPECT_GT(cut.samples().size(), 4 * 1980U);
  EXPECT_EQ(cut.samples().size() + lost(cut), 20'000U);
  EXPECT_EQ(cut.samples()[cut.samples().size() - 1].iteration, 4999);
  cutictoc::profiler_options options;
  options.bytes = cut.info().devices[0].losses.needed_bytes;
  EXPECT_EQ(run(plan_layout(options, 4, 16)).samples().size(), 20'000U);
}

TEST(Rings, ACollectGivesThePoolBackForAnyRingToTake) {
  gpu device({1, 4, 64, 16, 4096});
  const u64 where = device.add_site("step", 0);
  const steady_sm sm;
  for (u32 grid = 1; grid <= 4; ++grid) {  // Each needs over half of the pool.
    const identity who{grid, 0, 0, 0, grid - 1};
    const double ns = grid * 1e7;
    const u32 passes = grid % 2 == 0 ? 1900 : 3900;
    if (grid % 2 == 0) {
      for (u32 i = 0; i < passes; ++i) device.close_bare(who, where, sm(ns + i * 1e3), sm(ns + i * 1e3 + 500));
    } else {
      run_warp(device, where, who, ns, passes);
    }
    const cutictoc::capture capture = device.collect_and_empty();
    EXPECT_EQ(capture.samples().size(), passes);
    EXPECT_EQ(lost(capture), 0U);
    EXPECT_TRUE(capture.info().notes.empty());
  }
}

TEST(Rings, IterationsAfterSetUpRegionsAndAWrapAreRightOrUnknown) {
  for (const u32 regions : {20U, 40U}) {
    gpu device(one_ring);
    std::vector<u64> set_up;
    set_up.reserve(regions);
    for (u32 i = 0; i < regions; ++i) set_up.push_back(device.add_site(("set-up " + std::to_string(i)).c_str(), i));
    const cutictoc::capture capture = run_loop(device, {device.add_site("loop", regions)}, 3000, set_up);
    ASSERT_GT(capture.samples("loop").size(), 5U);
    // Regions that share a counter leave no tallies.
    for (const cutictoc::sample& s : capture.samples())
      EXPECT_EQ(s.iteration, regions < counter_count ? i64{s.value.value()} : unknown_iteration);
    expect_true_totals(capture.info(), device);
  }
}

TEST(Rings, AGraphKeepsAsManyLaunchesAsPlainLaunchesDoAndTotalsOfAll) {
  constexpr u32 launches = 1000, blocks = 8;
  std::vector<std::size_t> kept;
  for (const bool as_graph : {false, true}) {
    gpu device({2, 4, 64, 16, blocks * (1024 - 64)});
    const u64 where = device.add_site("step", 0);
    const steady_sm sm;
    for (u32 launch = 0; launch < launches; ++launch) {
      for (u32 block = 0; block < blocks; ++block) {  // Every replay puts a warp in the same hardware slot.
        const double ns = launch * 4000.0 + block * 10;
        warp w = device.begin({as_graph ? 1 : 1 + launch, block, 0, block % 2, block / 2}, sm(ns));
        device.close(w, where, sm(ns + 100).clock, sm(ns + 900), launch);
        device.end(w, sm(ns + 1000));
      }
    }
    const cutictoc::capture capture = device.collect();
    kept.push_back(capture.info().launches.size());
    for (const cutictoc::sample& s : capture.samples()) {
      ASSERT_EQ(s.launch + launches - kept.back(), s.value.value());
      ASSERT_TRUE(s.iteration == 0 || (s.launch == 0 && s.iteration == unknown_iteration));
    }
    EXPECT_EQ(capture.info().totals.at(0).warps, launches * blocks);
    expect_true_totals(capture.info(), device);
  }
  EXPECT_GT(kept[0], 190U);
  EXPECT_EQ(kept[1], kept[0]);
}

TEST(Rings, ReplaysWithNoCursorStayApartByTheirHardwareSlots) {
  gpu device({2, 4, 64, 16, 1 << 13});
  const u64 where = device.add_site("step", 0);
  const steady_sm sm;
  for (u32 replay = 0; replay < 200; ++replay) {
    for (u32 i = 0; i < 6; ++i) {  // Each warp pauses between its passes for as long as the replays do.
      const u32 turn = replay * 3 + i / 2;
      const double ns = turn * 3000.0;
      device.close_bare({9, i % 2, 0, i % 2, replay % 4}, where, sm(ns), sm(ns + 500), replay);
    }
  }
  const cutictoc::capture capture = device.collect();
  ASSERT_EQ(capture.samples().size(), 1200U);
  for (const cutictoc::sample& s : capture.samples()) ASSERT_EQ(s.launch, s.value);
}

TEST(Rings, ASharedRingThatWrapsGivesNoFalseIteration) {
  gpu device(one_ring);
  const u64 where = device.add_site("step", 0);
  for (u32 i = 0; i < 41; ++i) {
    device.close_bare({1, i / 39}, where, steady_sm{}(i * 1e3), steady_sm{}(i * 1e3 + 500), i % 39);
    const cutictoc::capture capture = device.collect();
    ASSERT_EQ(capture.samples().size() + lost(capture), i + 1);
    for (const cutictoc::sample& s : capture.samples())
      ASSERT_EQ(s.iteration, s.block == 0 && i >= 4 ? unknown_iteration : i64{s.value.value()}) << i;
  }
}

TEST(Rings, AnInnerCursorAndABareRegionCountUnderTheirKernel) {
  gpu device(one_ring);
  const u64 where = device.add_site("step", 0);
  const steady_sm sm;
  warp outer = device.begin({}, sm(0));
  run_warp(device, where, {}, 100, 2);
  device.close_bare({}, where, sm(9000), sm(9500));
  device.end(outer, sm(10'000));
  const cutictoc::capture capture = device.collect();
  EXPECT_EQ(distinct_values(capture.samples(), [](const auto& s) { return s.iteration; }),
            (std::set<std::int64_t>{0, 1, 2}));
  ASSERT_EQ(capture.info().totals.size(), 1U);
  EXPECT_EQ(capture.info().totals[0].kernel, "kernel");
  expect_true_totals(capture.info(), device);
}

TEST(Rings, PassesWhileACollectHoldsTheRingsAreInTheTotalsAndNoOverflow) {
  gpu device(one_ring);
  device.buffer.states[0].claim.frozen = 1;
  run_warp(device, device.add_site("step", 0), {}, 0, 5);
  const cutictoc::capture capture = device.collect();
  EXPECT_EQ(capture.info().devices[0].losses.no_ring, 5U);
  EXPECT_EQ(capture.info().devices[0].losses.overflowed, 0U);
  expect_true_totals(capture.info(), device);
}

TEST(Rings, AWarpThatNeverLeftIsNamedAndHarmsNoOther) {
  gpu device(tiny);
  const u64 where = device.add_site("step", 0);
  warp gone = device.begin({1, 9, 0, 0, 1}, steady_sm{}(0));
  device.close(gone, where, steady_sm{}(100).clock, steady_sm{}(200));
  const cutictoc::capture capture = run_loop(device, {where}, 3);
  EXPECT_EQ(capture.samples().size(), 4U);
  EXPECT_FALSE(capture.info().devices[0].losses.exact);
  EXPECT_TRUE(has_note(capture.info(), "abandoned_rings"));
}

}  // namespace
