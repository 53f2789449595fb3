// Decodes rings that tools/bench/record_rings.cu recorded on an H100.
#include <gtest/gtest.h>

#include <cmath>

#include "tests/support/checks.hpp"
#include "tests/support/raw_file.hpp"
#include "tests/support/ring_model.hpp"

namespace {

using namespace cutictoc::detail;
using cutictoc::clock_model;

raw_file recording(const char* name) {
  raw_file file;
  file.read(std::filesystem::path(CUTICTOC_TEST_DATA) / name);
  return file;
}

cutictoc::capture decode_file(raw_file file, clock_model model = clock_model::measured) {
  raw_rings raw = file.as_raw();
  raw.facts.model = model;
  capture_data data = ring_model::decode_all(raw, {}, file.site_reader());
  EXPECT_FALSE(has_note(data.info, "damaged_rings"));
  EXPECT_FALSE(has_note(data.info, "unknown_sites"));
  return capture_data::wrap(std::move(data));
}

TEST(RecordedRings, EveryValueIsItsIteration) {
  const cutictoc::capture capture = decode_file(recording("mixed.rings"));
  ASSERT_EQ(capture.info().launches.size(), 2U);
  std::array<std::map<std::string_view, int>, 2> counts;
  for (const cutictoc::sample& s : capture.samples()) {
    ASSERT_EQ(s.value, s.iteration) << s.region;
    EXPECT_EQ(s.role, "mixed");
    EXPECT_EQ(capture.info().sites[s.site].bare, s.region == "bare");
    ++counts.at(s.launch - capture.info().launches[0].id)[s.region];
  }
  // Two blocks of 33 threads are four warps.
  EXPECT_EQ(counts[1], (std::map<std::string_view, int>{{"setup", 4}, {"outer", 40}, {"third", 16}, {"bare", 4}}));
  // The first launch overflowed its ring, so its iterations come from its tally.
  EXPECT_EQ(counts[0]["setup"], 0);
  EXPECT_EQ(counts[0]["bare"], 1);
  EXPECT_GT(counts[0]["outer"], 300);
  const auto outer = capture.samples("outer");
  EXPECT_EQ(outer[counts[0]["outer"] - 1].iteration, 8999);
}

TEST(RecordedRings, MarksLieInsideTheirRegions) {
  const cutictoc::capture capture = decode_file(recording("mixed.rings"));
  std::vector<double> marks_ns;
  int checked = 0;
  for (const cutictoc::sample& s : capture.samples()) {
    if (s.region == "third" || s.region == "bare") marks_ns.push_back(s.start_ns);
    if (s.region != "outer") continue;
    for (const double mark_ns : std::exchange(marks_ns, {})) {
      EXPECT_GE(mark_ns, s.start_ns);
      EXPECT_LE(mark_ns, s.start_ns + s.duration_ns);
      ++checked;
    }
  }
  EXPECT_GT(checked, 100);
}

TEST(RecordedRings, ALaunchOfManyShortWarpsHasOneWeight) {
  constexpr double blocks = 40'000;
  const raw_file file = recording("huge.rings");
  const cutictoc::capture capture = decode_file(file);
  ASSERT_EQ(capture.info().launches.size(), 1U);
  const cutictoc::launch_info& launch = capture.info().launches[0];
  ASSERT_EQ(launch.one_block_in, 128U);
  const auto samples = capture.samples("brief");
  EXPECT_NEAR(static_cast<double>(samples.size()) * launch.one_block_in, blocks, 0.05 * blocks);
  EXPECT_EQ(launch.roles.at(0).warps, samples.size());
  EXPECT_GT(launch.roles.at(0).lifetime_ns, 0);
  double early = 0;
  for (const cutictoc::sample& s : samples) {
    EXPECT_EQ(s.value, s.block);
    early += s.block < blocks / 4 ? 1 : 0;
  }
  // The first blocks all recorded, before the odds were set, and must not count for more than the others.
  EXPECT_GT(std::count_if(file.slots.begin(), file.slots.end(), is_pass), samples.size() + 300);
  EXPECT_NEAR(early / static_cast<double>(samples.size()), 0.25, 0.03);
}

double worst_error(const cutictoc::capture& capture, const std::vector<double>& truth) {
  EXPECT_EQ(capture.samples("spin").size(), truth.size());
  double worst = 0;
  for (const cutictoc::sample& s : capture.samples("spin")) {
    worst = std::max(worst, std::fabs(s.duration_ns / truth.at(std::size_t{s.block} * 100 + s.iteration) - 1));
  }
  return worst;
}

TEST(RecordedRings, ThrottledRegionsAreRightWhereNominalOnesAreNot) {
  const raw_file file = recording("throttled.rings");
  const cutictoc::capture measured = decode_file(file);
  EXPECT_TRUE(measured.info().devices[0].throttled());
  EXPECT_LT(worst_error(measured, file.truth), 0.005);
  EXPECT_GT(worst_error(decode_file(file, clock_model::nominal), file.truth), 0.1);
}

TEST(RecordedRings, SmsAgreeOnTheSameMoments) {
  const cutictoc::capture capture = decode_file(recording("throttled.rings"));
  const auto marks = capture.samples("moment");
  ASSERT_EQ(marks.size(), 160U);
  EXPECT_GT(distinct_values(marks, [](const auto& s) { return s.sm; }).size(), 1U);
  std::map<u32, std::multiset<double>> moments;
  for (const cutictoc::sample& s : marks) {
    if (s.iteration != 0) moments[*s.value].insert(s.start_ns);  // At the first, the code was not yet cached.
  }
  EXPECT_LT(moments.size(), 72U);
  for (const auto& [moment, times] : moments) EXPECT_LT(*times.rbegin() - *times.begin(), 100) << moment;
}

}  // namespace
