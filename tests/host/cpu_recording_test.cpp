// The macros on CPU threads, through the public profiler.
#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <cutictoc/cutictoc.cuh>
#include <map>
#include <thread>

#include "tests/support/checks.hpp"

namespace {

using namespace std::chrono_literals;
using cutictoc::sample;
using testing::ElementsAre;
using testing::HasSubstr;

/// Each value is its pass's number, counted from `first`.
void steps(int count, int first = 0) {
  for (int i = 0; i < count; ++i) {
    TIC(step);
    TOC(step, cutictoc::value(first + i));
  }
}

template <class Field>
auto column(const cutictoc::sample_range& samples, Field sample::* field) {
  std::vector<Field> all;
  for (const sample& s : samples) all.push_back(s.*field);
  return all;
}

const cutictoc::loss_info& cpu_losses(const cutictoc::capture& capture) { return capture.info().devices.back().losses; }

cutictoc::profiler_options room_for(std::size_t regions, cutictoc::keep policy = cutictoc::keep::latest) {
  cutictoc::profiler_options options;
  options.regions_per_warp = regions;
  options.keep = policy;
  return options;
}

TEST(CpuRecording, RegionsNestOnTheSteadyClock) {
  cutictoc::profiler profiler;
  const auto now_ns = [] { return std::chrono::steady_clock::now().time_since_epoch() / 1ns; };
  const auto before = now_ns();
  int work = 1;
  TIC(outer, cutictoc::tie(work));
  {
    TICTOC_SCOPE("inner part", cutictoc::value(7));
    std::this_thread::sleep_for(2ms);
    TICTOC_MARK(woke);
  }
  TOC(outer, cutictoc::tie(work));
  const auto after = now_ns();

  const cutictoc::capture capture = profiler.collect();
  const auto all = capture.samples();
  ASSERT_THAT(column(all, &sample::region), ElementsAre("woke", "inner part", "outer"));
  EXPECT_THAT(column(all, &sample::value), ElementsAre(std::nullopt, 7, std::nullopt));
  EXPECT_THAT(column(all, &sample::device), testing::Each(cutictoc::cpu_device));
  EXPECT_EQ(all[0].duration_ns, 0);
  EXPECT_GE(all[1].duration_ns, 2e6);
  const auto end = [](const sample& s) { return s.start_ns + s.duration_ns; };
  const auto origin = capture.info().origin_steady_ns;
  const std::vector<double> in_order{
      static_cast<double>(before - origin), all[2].start_ns, all[1].start_ns, all[0].start_ns, end(all[1]), end(all[2]),
      static_cast<double>(after - origin)};
  EXPECT_TRUE(std::is_sorted(in_order.begin(), in_order.end())) << testing::PrintToString(in_order);
  EXPECT_THAT(capture.info().sites[all[0].site].file, testing::EndsWith("cpu_recording_test.cpp"));
  EXPECT_EQ(capture.info().sites[all[0].site].kind, cutictoc::site_kind::mark);
}

TEST(CpuRecording, OneNameAtTwoSitesIsOneRegion) {
  cutictoc::profiler profiler;
  steps(2);
  TIC(step);
  TOC(step, cutictoc::value(-1));
  const cutictoc::capture capture = profiler.collect();
  EXPECT_THAT(column(capture.samples("step"), &sample::iteration), ElementsAre(0, 1, 2));
  EXPECT_THAT(column(capture.samples("step"), &sample::value), ElementsAre(0, 1, 0xFFFFFFFF));
  EXPECT_EQ(capture.info().sites.size(), 2U);
}

TEST(CpuRecording, TokensOverlapAndEndOnce) {
  cutictoc::profiler profiler;
  cutictoc::token pending;
  for (int i = 0; i < 3; ++i) {
    const cutictoc::token next = TICTOC_START(copy, cutictoc::value(i));
    TICTOC_END(pending);
    pending = next;
  }
  TICTOC_END(pending, cutictoc::value(9));
  TICTOC_END(pending);
  const auto copies = profiler.collect().samples("copy");
  ASSERT_THAT(column(copies, &sample::value), ElementsAre(0, 1, 9));
  EXPECT_LE(copies[1].start_ns, copies[0].start_ns + copies[0].duration_ns);
}

void borrow(cutictoc::cursor at) {
  TICTOC_USE(at);
  TICTOC_MARK(borrowed);
  {
    TICTOC_BARE();
    TICTOC_MARK(bare);
  }
}

TEST(CpuRecording, RolesAndSilenceLastForTheirScope) {
  cutictoc::profiler profiler;
  {
    TICTOC_KERNEL("producer");
    for (const bool wanted : {false, true}) {
      TICTOC_KERNEL_IF(wanted, "consumer");
      steps(1, wanted ? 1 : 0);
    }
    borrow(TICTOC_CURSOR());
  }
  steps(1, 2);
  const cutictoc::capture capture = profiler.collect();
  EXPECT_THAT(column(capture.samples(), &sample::role), ElementsAre("consumer", "producer", "producer", ""));
  EXPECT_THAT(column(capture.samples("step"), &sample::value), ElementsAre(1, 2));
  EXPECT_EQ(cpu_losses(capture).total(), 0U);
}

TEST(CpuRecording, EachMeasureIsALaunch) {
  cutictoc::profiler profiler;
  profiler.measure("first", [] { steps(2); });
  profiler.label("second", nullptr, [] { std::thread(steps, 1, 0).join(); });
  const auto fail = [] {
    steps(1);
    throw std::runtime_error("the caller's own");
  };
  EXPECT_EQ(message_of<std::runtime_error>([&] { profiler.measure("failed", fail); }), "the caller's own");
  steps(1);

  const cutictoc::capture capture = profiler.collect();
  std::map<std::uint32_t, std::string> measures, launches;
  for (const auto& measure : capture.info().measures) {
    measures[measure.id] = measure.label;
    EXPECT_LE(measure.span_ns.value_or(1e18), measure.end_ns - measure.start_ns) << measure.label;
  }
  for (const auto& launch : capture.info().launches)
    launches[launch.id] = launch.measure ? measures[*launch.measure] : "";
  std::multiset<std::string> labels;
  for (const sample& s : capture.samples()) {
    labels.insert(launches.at(s.launch));
    EXPECT_EQ(s.value, s.iteration);
  }
  EXPECT_THAT(labels, ElementsAre("", "failed", "first", "first", "second"));
}

TEST(CpuRecording, NothingIsRecordedOrLostWhilePaused) {
  cutictoc::profiler profiler;
  steps(1, 0);
  profiler.pause();
  profiler.measure("warm-up", [] { steps(5, 10); });
  profiler.resume();
  steps(1, 1);
  const cutictoc::capture capture = profiler.collect();
  EXPECT_THAT(column(capture.samples(), &sample::value), ElementsAre(0, 1));
  EXPECT_TRUE(capture.info().measures.empty());
  EXPECT_EQ(cpu_losses(capture).total(), 0U);
}

TEST(CpuRecording, AFullRingLosesExactlyTheRest) {
  for (const auto policy : {cutictoc::keep::latest, cutictoc::keep::first}) {
    cutictoc::profiler profiler(room_for(64, policy));
    for (const auto& [written, expected] : {std::pair{200, 136}, {63, 0}, {64, 0}, {65, 1}}) {
      steps(written);
      const cutictoc::capture capture = profiler.collect();
      EXPECT_EQ(capture.samples().size(), written - expected);
      EXPECT_EQ(cpu_losses(capture).overflowed, expected);
      EXPECT_EQ(cpu_losses(capture).needed_regions_per_warp, expected == 0 ? 0 : written);
      int next = policy == cutictoc::keep::first ? 0 : expected;
      for (const sample& s : capture.samples()) {
        EXPECT_EQ(s.iteration, next);
        EXPECT_EQ(s.value, next++);
      }
    }
  }
}

TEST(CpuRecording, ThreadsThatEndedAreCollectedOnce) {
  cutictoc::profiler profiler;
  for (int t = 0; t < 8; ++t) std::thread(steps, 10, 100 * t).join();
  const cutictoc::capture capture = profiler.collect();
  ASSERT_EQ(capture.samples().size(), 80U);
  for (const sample& s : capture.samples()) EXPECT_EQ(s.value, std::int64_t{100} * s.block + s.iteration);
  EXPECT_TRUE(profiler.collect().samples().empty());
}

TEST(CpuRecording, CollectingWhileThreadsRecordCountsEveryRegion) {
  cutictoc::profiler profiler(room_for(500));
  std::atomic<int> running{3};
  std::array<std::thread, 3> threads;
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      steps(50'000);
      --running;
    });
  }
  std::uint64_t counted = 0;
  for (bool last = false; !last;) {
    last = running == 0;
    const cutictoc::capture capture = profiler.collect();
    counted += capture.samples().size() + cpu_losses(capture).total();
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(counted, 150'000U);
}

TEST(CpuRecording, ASecondProfilerIsRefusedAndTheFirstGoesOn) {
  cutictoc::profiler profiler;
  steps(1);
  EXPECT_THAT(message_of<cutictoc::usage_error>([] { const cutictoc::profiler second; }),
              HasSubstr("another profiler is alive"));
  steps(1);
  EXPECT_EQ(profiler.collect().samples().size(), 2U);
}

TEST(CpuRecording, AProfilerSeesOnlyItsOwnLife) {
  steps(1, 1);
  EXPECT_THROW(cutictoc::profiler{room_for(0)}, cutictoc::usage_error);
  std::optional<cutictoc::profiler> profiler(std::in_place);
  {
    TICTOC_KERNEL("old");
    steps(1, 2);
    TIC(straddles);
    profiler.emplace();
    TOC(straddles);
  }
  steps(1, 3);
  const cutictoc::capture capture = profiler->collect();
  profiler.reset();
  EXPECT_THAT(column(capture.samples(), &sample::value), ElementsAre(3));
  EXPECT_THAT(column(capture.samples(), &sample::role), ElementsAre(""));
}

TEST(CpuRecording, AnUnknownRegionIsANamedError) {
  cutictoc::profiler profiler;
  steps(1);
  const cutictoc::capture capture = profiler.collect();
  EXPECT_THAT(message_of<cutictoc::usage_error>([&] { (void)capture.samples("stpe"); }), HasSubstr("stpe"));
}

TEST(CpuNames, KeepTheirQuotesAndBackslashes) {
  cutictoc::profiler profiler;
  TICTOC_MARK("wait \"full\"");
  TICTOC_MARK("wait \"empty\"", cutictoc::value(1));
  TICTOC_MARK("a\\");
  const cutictoc::capture capture = profiler.collect();
  EXPECT_THAT(capture.info().regions, testing::ElementsAre("wait \"full\"", "wait \"empty\"", "a\\"));
}

}  // namespace
