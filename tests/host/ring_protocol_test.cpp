// Warps that share small rings.
#include <gtest/gtest.h>

#include <random>

#include "tests/support/checks.hpp"
#include "tests/support/ring_workload.hpp"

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
    device.huge_grid = policy == keep::latest && seed % 4 == 0;
    device.facts.regions_per_warp = seed % 3 == 0 ? 5 : 0;
    auto ran = interleave(device, random, with_values);
    const cutictoc::capture capture = device.collect();
    ASSERT_EQ(capture.samples().size() + lost(capture), ran.size());
    ASSERT_TRUE(capture.info().devices[0].losses.exact);
    ASSERT_FALSE(has_note(capture.info(), "unknown_sites"));
    ASSERT_FALSE(has_note(capture.info(), "damaged_rings"));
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
cutictoc::capture run_loop(gpu& device, const std::vector<u64>& sites, u32 passes) {
  const steady_sm sm;
  double now = 0;
  warp w = device.claim({}, 0, sm(now));
  for (u32 i = 0; i < passes; ++i) {
    for (const u64 where : sites) {
      now += 1000;
      device.close(w, where, sm(now), sm(now + 500).clock, i);
    }
  }
  device.release(w, sm(now + 1000));
  return device.collect();
}

TEST(Rings, RoomFor64RegionsLosesExactlyTheRest) {
  for (const keep policy : {keep::latest, keep::first}) {
    for (const auto& [written, expected] : {std::pair{63U, 0U}, {64U, 0U}, {65U, 1U}, {200U, 136U}}) {
      gpu device({ring_shift_for(64), 1, 1}, policy);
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

/// A visit that starts at `ns`, waits 5 µs, runs `passes` regions of 1 µs each, and leaves.
void visit_ring(gpu& device, u64 where, identity who, double ns, u32 passes, bool resident) {
  const steady_sm sm;
  warp w = device.claim(who, 0, sm(ns), resident);
  ns += 5000;
  for (u32 i = 0; i < passes; ++i, ns += 1000) device.close(w, where, sm(ns), sm(ns + 500).clock);
  device.release(w, sm(ns));
}

TEST(Rings, AResidentsBlankTakesTheOldestSlotAndNoMore) {
  for (const auto& [visits, kept] : {std::pair{21U, 21U}, {22U, 21U}, {23U, 21U}, {42U, 21U}, {43U, 21U}}) {
    gpu device(tiny);  // 64 slots, and three for each visit.
    const u64 where = device.add_site("step", 0);
    for (u32 i = 0; i < visits; ++i) visit_ring(device, where, {1, i}, i * 1e4, 1, true);
    const cutictoc::capture capture = device.collect();
    EXPECT_EQ(capture.samples().size(), kept) << visits;
    EXPECT_EQ(lost(capture), visits - kept);
    EXPECT_FALSE(has_note(capture.info(), "damaged_rings")) << visits;
  }
}

TEST(Rings, AResidentsBlankThatLandsLateHarmsNoWarpOfAnotherSm) {
  gpu device(tiny);
  const u64 where = device.add_site("step", 0);
  visit_ring(device, where, {1, 0, 0, 0}, 0, 1, true);
  visit_ring(device, where, {2, 0, 0, 1}, 1e4, 2, false);
  device.slots[3] = {};
  const cutictoc::capture capture = device.collect();
  EXPECT_EQ(capture.samples().size(), 3U);
  EXPECT_EQ(lost(capture), 0U);
  EXPECT_FALSE(has_note(capture.info(), "damaged_rings"));
}

TEST(Rings, AShortVisitKeepsItsStartWhenALaterOneOverwritesItsClaim) {
  gpu device(tiny);
  const u64 where = device.add_site("step", 0);
  visit_ring(device, where, {1}, 0, 40, false);
  visit_ring(device, where, {2}, 1e5, 30, false);
  const cutictoc::capture capture = device.collect();
  ASSERT_GT(lost(capture), 0U);
  const cutictoc::launch_info& first = capture.info().launches.at(0);
  EXPECT_NEAR(first.end_ns - first.start_ns, 45'000, 64);
  EXPECT_FALSE(has_note(capture.info(), "damaged_rings"));
}

TEST(Rings, RegionsThatShareACounterGetNoFalseIteration) {
  gpu device(tiny);
  const cutictoc::capture capture = run_loop(
      device, {device.add_site("a", 5), device.add_site("b", 5 + counter_count), device.add_site("alone", 6)}, 100);
  ASSERT_GT(capture.samples().size(), 20U);
  for (const cutictoc::sample& s : capture.samples()) {
    EXPECT_EQ(s.iteration, s.region == "alone" ? i64{*s.value} : unknown_iteration) << s.region;
  }
}

TEST(Rings, ConcurrentBareKernelsGetNoFalseIteration) {
  gpu device(tiny);
  const steady_sm sm;
  const u64 where = device.add_site("step", 0);
  for (u32 i = 0; i < 40; ++i) {
    device.close_bare({1 + i % 2}, 0, where, sm(i * 1e3), sm(i * 1e3 + 500), i / 2);
  }
  const cutictoc::capture capture = device.collect();
  ASSERT_EQ(capture.samples().size(), 8U);
  for (const cutictoc::sample& s : capture.samples()) EXPECT_EQ(s.iteration, unknown_iteration);
}

TEST(Rings, ATornBareRecordIsCountedAsLost) {
  gpu device(tiny);
  const u64 where = device.add_site("step", 0);
  const auto run = [&](u32 i) { device.close_bare({}, 0, where, steady_sm{}(i * 1e3), steady_sm{}(i * 1e3 + 500), i); };
  for (u32 i = 0; i < 8; ++i) run(i);
  const slot late = device.bare[0].closing;
  run(8);
  device.bare[0].closing = late;
  const cutictoc::capture capture = device.collect();
  EXPECT_EQ(distinct_values(capture.samples(), [](const auto& s) { return s.value.value_or(0); }),
            (std::set<u32>{1, 2, 3, 4, 5, 6, 7}));
  EXPECT_EQ(lost(capture), 2U);
}

TEST(Rings, AWarpThatNeverLeftIsNamedAndHarmsNoOther) {
  gpu device(tiny);
  const u64 where = device.add_site("step", 0);
  warp gone = device.claim({1, 9}, 1, steady_sm{}(0));
  device.close(gone, where, steady_sm{}(100), steady_sm{}(200).clock);
  const cutictoc::capture capture = run_loop(device, {where}, 3);
  EXPECT_EQ(capture.samples().size(), 3U);
  EXPECT_FALSE(capture.info().devices[0].losses.exact);
  EXPECT_TRUE(has_note(capture.info(), "abandoned_rings"));
}

}  // namespace
