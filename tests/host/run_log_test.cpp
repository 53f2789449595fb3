// What needs no Arrow reader. tests/python reads streamed files.
#include "host/live/run_log.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <cutictoc/errors.hpp>
#include <random>
#include <thread>

#include "host/model/joined_launches.hpp"
#include "host/stats/run_statistics.hpp"
#include "tests/host/synthetic_capture.hpp"
#include "tests/support/small_disk.hpp"

namespace cutictoc::test {
namespace {

using detail::run_log;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

using streaming_log = folder_test;

detail::capture_data part_of(file_info info, const std::vector<row>& rows) {
  return detail::capture_data::of(make_capture(std::move(info), rows));
}

void expect_alike(const summary_row& got, const summary_row& exact) {
  EXPECT_EQ(std::tie(got.region, got.role, got.device), std::tie(exact.region, exact.role, exact.device));
  EXPECT_EQ(
      std::tie(got.duration.count, got.duration.min_ns, got.duration.max_ns, got.bare_count, got.unknown_iterations),
      std::tie(exact.duration.count, exact.duration.min_ns, exact.duration.max_ns, exact.bare_count,
               exact.unknown_iterations));
  EXPECT_NEAR(got.share.value_or(-1), exact.share.value_or(-1), 1e-11 * std::abs(exact.share.value_or(-1)));
  for (const auto field : {&statistics::sum_ns, &statistics::mean_ns, &statistics::stddev_ns}) {
    EXPECT_NEAR(got.duration.*field, exact.duration.*field, 1e-10 * exact.duration.*field);
  }
  for (const auto field :
       {&statistics::p10_ns, &statistics::p50_ns, &statistics::p90_ns, &statistics::p99_ns, &statistics::p999_ns}) {
    EXPECT_NEAR(got.duration.*field, exact.duration.*field, 0.008 * exact.duration.*field);
  }
}

/// Launches recur, their lifetimes come before, with or after their rows, and some never get one.
TEST_F(streaming_log, summarises_as_the_joined_parts_would) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    std::mt19937_64 random(seed);
    std::lognormal_distribution<double> duration(6, 0.2 * static_cast<double>(seed + 1));
    file_info whole = gpu_info({"a", "b", "c"});
    whole.roles = {"", "1", "2", "3", "4", "5"};
    whole.sites[2].bare = true;
    whole.launches.clear();
    const file_info names = whole;
    std::vector<row> all;
    run_log log("", {});
    for (std::uint32_t step = 0; step < 30; ++step) {
      file_info info = names;
      std::vector<row> rows;
      for (int n = 0; n < 3; ++n) {
        launch_info& launch = info.launches.emplace_back();
        launch.id = step + random() % 8;
        launch.device = 0;
        const auto role = static_cast<std::uint16_t>(random() % 6);
        if (random() % 3 != 0) launch.roles = {{role, 1, 1e4 + duration(random)}};
        for (std::uint64_t left = random() % 2 * (random() % 200); left > 0; --left) {
          rows.push_back({static_cast<std::uint16_t>(random() % (1 + launch.id % 3)),
                          random() % 8 == 0 ? 0 : duration(random), 0,
                          random() % 2 == 0 ? role : static_cast<std::uint16_t>(random() % 6), launch.id});
          rows.back().iteration = random() % 16 == 0 ? -1 : 0;
        }
      }
      std::shuffle(rows.begin(), rows.end(), random);
      all.insert(all.end(), rows.begin(), rows.end());
      whole.launches.insert(whole.launches.end(), info.launches.begin(), info.launches.end());
      log.append(part_of(info, rows));
    }
    log.finish();
    detail::join_launches(whole);
    const auto got = log.summary().rows();
    const auto exact = make_capture(whole, all).summary().rows();
    ASSERT_EQ(got.size(), exact.size());
    for (std::size_t i = 0; i < got.size(); ++i) expect_alike(got[i], exact[i]);
    EXPECT_THAT(words(log.summary()), HasSubstr("from " + std::to_string(whole.launches.size()) + " launches"));
  }
}

TEST_F(streaming_log, sums_do_not_drift_over_a_million_parts) {
  const auto part = part_of(gpu_info({"a"}), {{0, 1e9 + 0.1}});
  detail::run_statistics run;
  for (int i = 0; i < 1'000'000; ++i) run.add(part.info, part.samples.view);
  const statistics s = run.summarize(part.info).rows().at(0).duration;
  EXPECT_EQ(s.sum_ns, 1e6 * (1e9 + 0.1));
  EXPECT_EQ(s.stddev_ns, 0);
  EXPECT_EQ(s.p99_ns, 1e9 + 0.1);
}

TEST_F(streaming_log, a_launch_counts_once_while_others_come_and_go_and_ids_wrap) {
  detail::run_statistics run(4);
  file_info info = gpu_info({"loop", "other"});
  const std::uint32_t persistent = UINT32_MAX - 50;
  for (std::uint32_t i = 1; i <= 100; ++i) {
    info.launches = {{persistent, 0, "", {}, 0, 0, {{0, 0, 10}}}, {persistent + i, 0, "", {}, 0, 0, {}}};
    const auto part = part_of(info, i == 100 ? std::vector<row>{{0, 250, 0, 0, persistent}} : std::vector<row>{});
    run.add(part.info, part.samples.view);
  }
  EXPECT_THAT(words(run.summarize(info)), AllOf(HasSubstr("from 101 launches"), HasSubstr("loop 25.0%")));
}

TEST_F(streaming_log, bounds_labels_and_notes_and_says_so) {
  run_log log("", {});
  for (std::uint32_t i = 0; i < 1500; ++i) {
    file_info info = gpu_info({"a"});
    info.measures = {{i, "step " + std::to_string(i), 0, 0, 10, 10, 5}};
    info.notes = {{"clock_pause", "Pause " + std::to_string(i) + "."}};
    log.append(part_of(info, {{0, 1}}));
  }
  log.wait();
  const auto measures = log.summary().measures();
  ASSERT_EQ(measures.size(), 1001U);
  EXPECT_EQ(measures.back().calls, 500U);
  EXPECT_THAT(words(log.summary()), AllOf(HasSubstr("first 1,000 labels"), HasSubstr("Pause 3."),
                                          Not(HasSubstr("Pause 4.")), HasSubstr("which are left out")));
}

TEST_F(streaming_log, says_what_was_missed_and_keeps_the_latest_running_warps) {
  run_log log("", {});
  file_info info = gpu_info({"a"});
  info.devices[0].losses = {3, 0, true, 1 << 20, 64};
  info.launches[0].kernel = "loop";
  for (const std::uint32_t block : {1, 2}) {
    info.running = {{0, 0, block, 0, 0, 0, 0, true, 5}};
    log.append(part_of(info, {{0, 1}}));
  }
  file_info idle = gpu_info({"a"});
  idle.launches.clear();
  idle.devices[0].model = clock_model::nominal;
  idle.devices[0].measured_hz = 1e9;
  log.append(part_of(idle, {}));
  log.wait();
  EXPECT_THAT(words(log.summary()),
              AllOf(HasSubstr("missed 6 regions, so every figure is over the kept regions"), HasSubstr("75% of those"),
                    HasSubstr("set sampling"), Not(HasSubstr("To keep all")), HasSubstr("of loop - block 2 is in"),
                    HasSubstr("1980 MHz measured; times use the measured")));
}

TEST_F(streaming_log, a_full_disk_is_an_error_each_time_and_the_statistics_go_on) {
  const small_disk disk(20000, SIG_DFL);
  run_log log(folder / "run.arrows", {});
  for (int i = 0; i < 10; ++i) log.append(part_of(gpu_info({"a"}), std::vector<row>(100, {0, 5})));
  const auto full = ThrowsMessage<std::filesystem::filesystem_error>(HasSubstr("File too large"));
  EXPECT_THAT([&] { log.wait(); }, full);
  log.append(part_of(gpu_info({"a"}), {{0, 5}}));
  EXPECT_THAT([&] { log.finish(); }, full);
  EXPECT_THAT([&] { log.finish(); }, full);
  EXPECT_THAT(words(log.summary()), AllOf(HasSubstr("1,001 samples"), HasSubstr("run.arrows: File too large")));
  EXPECT_EQ(file_count(), 1);
}

TEST_F(streaming_log, opens_at_once_and_does_not_grow_while_idle) {
  EXPECT_THROW(run_log(folder / "missing" / "a", {}), std::filesystem::filesystem_error);
  const auto path = folder / "run.arrows";
  run_log log(path, {});
  EXPECT_THAT(contents(path), HasSubstr(R"("streamed":true)"));
  file_info idle = gpu_info({"a"});
  idle.launches.clear();
  log.append(part_of(idle, {}));
  log.wait();
  const std::string before = contents(path);
  for (int i = 0; i < 100; ++i) log.append(part_of(idle, {}));
  log.finish();
  log.finish();
  EXPECT_EQ(contents(path), before + std::string("\xff\xff\xff\xff\0\0\0\0", 8));
  EXPECT_THROW(log.append(part_of(idle, {})), usage_error);
}

TEST_F(streaming_log, another_thread_sees_only_whole_parts) {
  run_log log(folder / "run.arrows", {});
  std::atomic<bool> done{false};
  std::thread reader([&] {
    for (std::uint64_t seen = 0; !done; std::this_thread::yield()) {
      for (const summary_row& each : log.summary().rows()) {
        EXPECT_EQ(each.duration.count % 100, 0U);
        EXPECT_GE(each.duration.count, seen);
        seen = each.duration.count;
      }
    }
  });
  for (int i = 0; i < 200; ++i) log.append(part_of(gpu_info({"a"}), std::vector<row>(100, {0, 5})));
  log.finish();
  done = true;
  reader.join();
  EXPECT_EQ(log.summary().rows().at(0).duration.count, 20000U);
}

}  // namespace
}  // namespace cutictoc::test
