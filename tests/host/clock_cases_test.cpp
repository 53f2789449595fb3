// From readings of the two clocks to times, through the whole decoder.
#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/checks.hpp"
#include "tests/support/ring_model.hpp"

namespace {

using namespace ring_model;
using cutictoc::clock_model;
using testing::HasSubstr;
using testing::Not;

struct interval {
  double start_ns, duration_ns;
};

/// `count` regions, one every `period_ns`, each half as long.
std::vector<interval> evenly(int count, double period_ns, double from_ns = 0) {
  std::vector<interval> all(count);
  for (int i = 0; i < count; ++i) all[i] = {from_ns + i * period_ns, period_ns / 2};
  return all;
}

class Clocks : public testing::Test {
 protected:
  using clocks = std::function<reading(double ns)>;

  /// One warp on `sm`, which takes its cursor as the first region starts and leaves as the last one ends.
  void run(const clocks& read, const std::vector<interval>& regions, u32 sm = 0) {
    const u32 block = blocks_++;
    warp w = device.begin({1, block, 0, sm}, read(regions.front().start_ns));
    for (const interval& each : regions) {
      device.close(w, step, read(each.start_ns).clock, read(each.start_ns + each.duration_ns));
      truth_.push_back(each);
    }
    device.end(w, read(regions.back().start_ns + regions.back().duration_ns));
  }

  /// Times count from the first region's start.
  void expect_true_times(const cutictoc::capture& capture, double tolerance_ns = 64) const {
    const auto samples = capture.samples();
    ASSERT_EQ(samples.size(), truth_.size());
    EXPECT_FALSE(has_note(capture.info(), "damaged_rings"));
    for (std::size_t i = 0; i < truth_.size(); ++i) {
      EXPECT_NEAR(samples[i].start_ns - samples[0].start_ns, truth_[i].start_ns - truth_[0].start_ns, tolerance_ns)
          << i;
      EXPECT_NEAR(samples[i].duration_ns, truth_[i].duration_ns, tolerance_ns) << i;
    }
  }

  gpu device{{1024, 1, 64, 16, 1 << 14}};
  u64 step = device.add_site("step", 0);

 private:
  u32 blocks_ = 0;
  std::vector<interval> truth_;
};

TEST_F(Clocks, TwoPairsGiveTheRate) {
  device.facts.nominal_hz = 2.5e9;
  warp w = device.begin({}, {1000, 0});
  device.close(w, step, 1000, {1990, 500});
  device.end(w, {1'981'000, 1'000'000});
  const auto samples = device.collect().samples();
  ASSERT_EQ(samples.size(), 1U);
  EXPECT_EQ(samples[0].cycles, 990);
  EXPECT_NEAR(samples[0].duration_ns, 500, 0.01);
}

TEST_F(Clocks, AThrottledRateIsUsedAndNamed) {
  run(steady_sm{1.2e9}, evenly(100, 20'000));
  const cutictoc::capture capture = device.collect();
  expect_true_times(capture);
  EXPECT_NEAR(capture.info().devices[0].measured_hz, 1.2e9, 1e5);
  EXPECT_THAT(capture.summary().to_string(), testing::AllOf(testing::ContainsRegex("1,?200"),
                                                            testing::ContainsRegex("1,?980"), HasSubstr("throttled")));
}

TEST_F(Clocks, TheNominalModelIgnoresThePairs) {
  device.facts.model = clock_model::nominal;
  run(steady_sm{1.2e9}, evenly(100, 19'800));
  const cutictoc::capture capture = device.collect();
  EXPECT_NEAR(capture.samples()[50].duration_ns, 6000, 1);
  EXPECT_TRUE(capture.info().devices[0].throttled());
  EXPECT_FALSE(has_note(capture.info(), "nominal_fallback"));
}

TEST_F(Clocks, ARateThatChangesIsFollowed) {
  // Times that are all whole microseconds would show a coarse timer.
  static constexpr double period_ns = 20'100, change_ns = 49.5 * period_ns;
  run(
      [](double ns) {
        const double cycles = std::min(ns, change_ns) * 1.98 + std::max(ns - change_ns, 0.0) * 1.3;
        return reading{static_cast<u64>(cycles), steady_sm{}(ns).timer};
      },
      evenly(100, period_ns));
  expect_true_times(device.collect());
}

TEST_F(Clocks, KilohertzDoNotOverflow) { EXPECT_EQ(kilohertz_to_hertz(2'520'000), 2.52e9); }

TEST_F(Clocks, SparseSmsWithUnrelatedCountersShareOneTimeline) {
  run(steady_sm{}, evenly(20, 3000), 3);
  run(steady_sm{1.98e9, 1'000'000'000'000}, evenly(20, 3000, 5000), 143);
  run(steady_sm{1.98e9, ~u64{0} << 20}, evenly(20, 3000, 10'000), 1023);
  const cutictoc::capture capture = device.collect();
  expect_true_times(capture);
  EXPECT_EQ(distinct_values(capture.samples(), [](const auto& s) { return s.sm; }), (std::set{3, 143, 1023}));
  EXPECT_EQ(capture.info().launches.size(), 1U);
}

TEST_F(Clocks, AFiveSecondRegionIsFiveSeconds) {
  run(steady_sm{1.755e9}, {{0, 1000}, {2000, 5e9}, {5e9 + 3000, 1000}});
  const cutictoc::capture capture = device.collect();
  expect_true_times(capture);
  EXPECT_EQ(capture.samples()[1].cycles, 8'775'000'000);
}

TEST_F(Clocks, AWarpCrossesManyEpochsAndItsTotalsHoldAPassOfSeveral) {
  std::vector<interval> regions = evenly(60, 7e8);
  regions.push_back({43e9, 9e9});
  run(steady_sm{1.5e9}, regions);
  const cutictoc::capture capture = device.collect();
  expect_true_times(capture);
  const cutictoc::region_total& total = capture.info().totals.at(0).regions.at(0);
  EXPECT_EQ(total.count, 61U);
  EXPECT_NEAR(total.total_ns, 30e9, 100);
  EXPECT_NEAR(total.max_ns, 9e9, 100);
}

TEST_F(Clocks, AFiveSecondBareRegionIsFiveSeconds) {
  const steady_sm sm{1.755e9};
  device.close_bare({}, step, sm(1e9), sm(6e9));
  EXPECT_NEAR(device.collect().samples()[0].duration_ns, 5e9, 64);
}

/// The parameter is the bit that a clock carries into, in the middle of a region.
class Wraps : public Clocks, public testing::WithParamInterface<int> {};

TEST_P(Wraps, OfTheCycleCounterKeepTrueLengths) {
  run(steady_sm{1.5e9, (u64{1} << GetParam()) - 152'000}, evenly(20, 10'000));
  expect_true_times(device.collect());
}

TEST_P(Wraps, OfTheTimerKeepTrueLengths) {
  run(steady_sm{1.5e9, 1000, (u64{1} << GetParam()) - 102'400}, evenly(20, 10'000));
  expect_true_times(device.collect());
}

INSTANTIATE_TEST_SUITE_P(Clocks, Wraps, testing::Values(32, 37, 40, 47, 48));

// A pass's timer wraps every 137 s, and its clock every 2^32 cycles.
TEST_F(Clocks, GapsAndRegionsMayWrapTheEntrysTimer) {
  run(steady_sm{1.2e9}, {{0, 1000}, {140e9, 1000}, {420e9, 300e9}, {721e9, 1000}, {1400e9, 1000}});
  expect_true_times(device.collect());
}

TEST_F(Clocks, ABareRegionMayWrapTheEntrysTimer) {
  const steady_sm sm{1.755e9};
  device.close_bare({}, step, sm(1e9), sm(201e9));
  EXPECT_NEAR(device.collect().samples()[0].duration_ns, 200e9, 64);
}

TEST_F(Clocks, ACoarseTimerAndAShortKernelFallBackToNominal) {
  device.facts.step_ns = 1024;
  run(steady_sm{1.98e9, 1000, 700, 1024}, {{0, 500}, {1000, 1000}});
  const cutictoc::capture capture = device.collect();
  expect_true_times(capture, 1);
  EXPECT_EQ(capture.info().devices[0].model, clock_model::nominal);
  EXPECT_EQ(capture.info().devices[0].measured_hz, 0);
  EXPECT_TRUE(has_note(capture.info(), "nominal_fallback"));
}

TEST_F(Clocks, ACoarseTimerAndALongKernelStillFit) {
  device.facts.step_ns = 1024;
  run(steady_sm{1.2e9, 1000, 700, 1024}, evenly(900, 3000));
  const cutictoc::capture capture = device.collect();
  expect_true_times(capture, 1024);
  for (const cutictoc::sample& s : capture.samples()) EXPECT_NEAR(s.duration_ns, 1500, 15);
  EXPECT_FALSE(has_note(capture.info(), "nominal_fallback"));
}

TEST_F(Clocks, ACursorTakenAgainWithinAStepOfACoarseTimerIsOneLaunch) {
  device.facts.step_ns = 1024;
  const steady_sm sm{1.59e9, 1000, 700, 1024};
  for (int i = 0; i < 100; ++i) {
    warp w = device.begin({}, sm(i * 2300.0));
    device.close(w, step, sm(i * 2300.0 + 100).clock, sm(i * 2300.0 + 1900));
    device.end(w, sm(i * 2300.0 + 2000));
  }
  const cutictoc::capture capture = device.collect();
  EXPECT_EQ(capture.info().launches.size(), 1U);
  EXPECT_EQ(capture.samples()[99].iteration, 99);
}

TEST(CoarseTimer, MeasuresAShortThrottledKernelWhereverItsStepsFall) {
  for (u64 trial = 0; trial < 128; ++trial) {
    SCOPED_TRACE(trial);
    gpu device({1, 1, 128, 16, 0});
    device.facts.step_ns = 1024;
    device.facts.nominal_hz = 1.59e9;
    const u64 step = device.add_site("step", 0);
    const steady_sm sm{1.1e9, 1000, trial % 16 * 64, 1024};
    const u64 stretch = trial / 16;
    const double period_ns = 980 + 7 * static_cast<double>(stretch);
    warp w = device.begin({}, sm(0));
    for (int i = 0; i < 80; ++i) device.close(w, step, sm(i * period_ns / 2).clock, sm(i * period_ns / 2 + 400));
    device.end(w, sm(40 * period_ns));
    const cutictoc::capture capture = device.collect();
    for (const cutictoc::sample& s : capture.samples()) ASSERT_NEAR(s.duration_ns, 400, 8);
    ASSERT_NEAR(capture.info().totals.at(0).regions.at(0).total_ns, 80 * 400, 80 * 8);
  }
}

TEST_F(Clocks, ATimerThatHasBecomeCoarserThanItWasMeasuredIsNoticed) {
  run(steady_sm{1.755e9, 1000, 700, 1024}, evenly(300, 4000));
  const cutictoc::capture capture = device.collect();
  EXPECT_EQ(capture.info().devices[0].timer_step_ns, 1024);
  ASSERT_EQ(capture.samples().size(), 300U);
  for (const cutictoc::sample& s : capture.samples()) ASSERT_NEAR(s.duration_ns, 2000, 20);
  EXPECT_NEAR(capture.info().totals.at(0).regions.at(0).total_ns, 300 * 2000, 300 * 20);
}

/// The parameters are which of a warp's 22 readings of the timer is wrong, and by how many times 2^32 ns.
class TornTimer : public Clocks, public testing::WithParamInterface<std::tuple<int, int>> {};

TEST_P(TornTimer, LeavesEveryRegionRight) {
  const auto [torn, sign] = GetParam();
  const steady_sm sm{1.5e9};
  const auto read = [&, torn = torn, sign = sign](int i) {
    reading now = sm(i * 1e4);
    if (i == torn) now.timer += static_cast<u64>(sign) << 32;
    return now;
  };
  warp w = device.begin({}, read(0));
  for (int i = 1; i <= 20; ++i) device.close(w, step, sm(i * 1e4 - 5000).clock, read(i));
  device.end(w, read(21));
  device.facts.now_timer = sm(1e6).timer;
  device.facts.now_ns = 1e6;
  const cutictoc::capture capture = device.collect();
  ASSERT_EQ(capture.samples().size(), 20U);
  for (const cutictoc::sample& s : capture.samples()) {
    EXPECT_NEAR(s.start_ns, static_cast<double>(s.iteration + 1) * 1e4 - 5000, 64);
    EXPECT_NEAR(s.duration_ns, 5000, 64);
  }
  EXPECT_FALSE(has_note(capture.info(), "clock_pause"));
  EXPECT_FALSE(has_note(capture.info(), "damaged_rings"));
}

INSTANTIATE_TEST_SUITE_P(Clocks, TornTimer,
                         testing::Combine(testing::Values(0, 1, 2, 10, 19, 20, 21), testing::Values(-1, 1)));

TEST_F(Clocks, TimesThatWereReadLateAreNoPauseAndLeaveEveryRegionRight) {
  constexpr double period_ns = 1130;  // With 1000, the readings would be those of a coarse timer.
  const steady_sm sm{1.5e9};
  warp w = device.begin({}, sm(0));
  for (int i = 1; i <= 60; ++i) {
    const double late_ns = i % 20 >= 5 && i % 20 < 9 ? 9000 : 0;
    device.close(w, step, sm(i * period_ns - 800).clock, {sm(i * period_ns).clock, sm(i * period_ns + late_ns).timer});
  }
  device.end(w, sm(61 * period_ns));
  device.facts.now_timer = sm(1e6).timer;
  device.facts.now_ns = 1e6;
  const cutictoc::capture capture = device.collect();
  ASSERT_EQ(capture.samples().size(), 60U);
  for (const cutictoc::sample& s : capture.samples()) {
    EXPECT_NEAR(s.start_ns, static_cast<double>(s.iteration + 1) * period_ns - 800, 64);
    EXPECT_NEAR(s.duration_ns, 800, 16);
  }
  EXPECT_NEAR(capture.info().devices[0].measured_hz, 1.5e9, 3e6);
  EXPECT_FALSE(has_note(capture.info(), "clock_pause"));
}

TEST_F(Clocks, APauseThatTheCounterMissedIsSplitOff) {
  std::vector<interval> regions = evenly(50, 10'000);
  for (const interval& later : evenly(50, 10'000, 2.9e6)) regions.push_back(later);
  const steady_sm sm{1.5e9};
  run([&](double ns) { return reading{sm(ns < 1e6 ? ns : ns - 2.4e6).clock, sm(ns).timer}; }, regions);
  const cutictoc::capture capture = device.collect();
  expect_true_times(capture);
  EXPECT_NEAR(capture.info().devices[0].measured_hz, 1.5e9, 1e6);
  EXPECT_TRUE(has_note(capture.info(), "clock_pause"));
}

TEST_F(Clocks, AWarpThatResumesOnAnotherSmIsSetAsideAlone) {
  const steady_sm own{1.5e9}, other{1.5e9, own.first_clock + 3000};
  for (const u32 sm : {0, 1}) run(sm == 0 ? own : other, evenly(200, 1000), sm);
  warp w = device.begin({1, 9, 0, 0}, own(0));
  for (const interval& each : evenly(200, 1000, 100)) {
    w.who.sm = each.start_ns < 80'000 ? 0 : 1;
    const steady_sm& read = w.who.sm == 0 ? own : other;
    device.close(w, step, read(each.start_ns).clock, read(each.start_ns + each.duration_ns));
  }
  device.end(w, other(201'000));
  const cutictoc::capture capture = device.collect();
  expect_true_times(capture, 40);
  for (const cutictoc::sample& s : capture.samples()) ASSERT_NEAR(s.duration_ns, 500, 5);
  EXPECT_TRUE(has_note(capture.info(), "moved_warps"));
  EXPECT_EQ(lost(capture), 0U);
  // The warp may have added some of its first 80 passes to the totals before it moved.
  const cutictoc::region_total& total = capture.info().totals.at(0).regions.at(0);
  EXPECT_THAT(total.count, testing::AllOf(testing::Ge(400U), testing::Le(480U)));
  EXPECT_NEAR(total.total_ns / static_cast<double>(total.count), 500, 1);
  EXPECT_NEAR(total.max_ns, 500, 2);
}

TEST_F(Clocks, NoSamplesSayNoDataAndWhy) {
  const cutictoc::capture capture = device.collect();
  EXPECT_TRUE(capture.samples().empty());
  EXPECT_THAT(capture.summary().to_string(), HasSubstr("no data. Likely causes"));
}

TEST_F(Clocks, AWarpWithNoRegionsIsALaunchWithNoSamples) {
  warp w = device.begin({}, steady_sm{}(0));
  device.end(w, steady_sm{}(0));
  const cutictoc::capture capture = device.collect();
  EXPECT_EQ(capture.info().launches.size(), 1U);
  EXPECT_THAT(capture.summary().to_string(), HasSubstr("no data"));
}

TEST_F(Clocks, OneEmptySampleGivesNoNan) {
  run(steady_sm{}, {{0, 1}});
  const cutictoc::capture capture = device.collect();
  expect_true_times(capture, 1);
  EXPECT_TRUE(std::isfinite(capture.info().devices[0].fit_error_ns));
  EXPECT_THAT(capture.summary().to_string(),
              testing::AllOf(HasSubstr("step"), Not(HasSubstr("nan")), Not(HasSubstr("inf"))));
}

}  // namespace
