#include <atomic>
#include <cutictoc/timers.hpp>
#include <numeric>
#include <thread>

#include "host/io/metadata.hpp"
#include "host/model/capture_data.hpp"
#include "host/model/validate.hpp"
#include "host/timers/timer_capture.hpp"
#include "tests/support/timer_matchers.hpp"

namespace cutictoc {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

void invoke(named_timers& timers, std::string_view name, int times = 1) {
  for (int i = 0; i < times; ++i) {
    timers.start(name);
    timers.stop(name);
  }
}

std::vector<std::int64_t> iterations(const capture& timers) {
  std::vector<std::int64_t> all;
  for (const sample& each : timers.samples()) all.push_back(each.iteration);
  return all;
}

TEST(named_timers_test, a_stopped_timer_reads_the_same_later_and_a_new_start_is_fresh) {
  named_timers timers;
  const seconds outer = host_time([&] {
    const auto timed = timers.scope("sleep");
    std::this_thread::sleep_for(5ms);
  });
  const seconds first = timers.last("sleep");
  EXPECT_THAT(first.count(), in_range(5e-3, outer.count()));
  std::this_thread::sleep_for(2ms);
  EXPECT_EQ(timers.last("sleep"), first);

  const seconds second_outer = host_time([&] { invoke(timers, "sleep"); });
  EXPECT_LE(timers.last("sleep"), second_outer);
  EXPECT_DOUBLE_EQ(timers.total("sleep").count(), (first + timers.last("sleep")).count());
}

TEST(named_timers_test, misuse_names_its_cause_and_leaves_earlier_samples) {
  named_timers timers;
  invoke(timers, "load", 3);
  const seconds before = timers.total("load");
  EXPECT_THAT([&] { timers.stop("load"); }, throws_usage("\"load\" was stopped without a start"));
  EXPECT_THAT([&] { timers.stop("laod"); }, throws_usage("\"laod\" is unknown"));
  EXPECT_THAT([&] { return timers.statistics("laod"); }, throws_usage("\"laod\" is unknown"));
  EXPECT_THAT([&] { timers.reset("laod"); }, throws_usage("unknown"));
  EXPECT_THAT([&] { timers.start(""); }, throws_usage("empty"));
  EXPECT_THAT([&] { timers.start_numbered("load", -1); }, throws_usage("negative"));
  timers.start("load");
  EXPECT_THAT([&] { timers.start("load"); }, throws_usage("while it was running"));
  std::thread([&] { EXPECT_THAT([&] { timers.stop("load"); }, throws_usage("by this thread")); }).join();
  EXPECT_EQ(timers.count("load"), 3);
  EXPECT_EQ(timers.total("load"), before);
  EXPECT_THAT(timers.names(), ElementsAre("load"));
}

TEST(named_timers_test, a_ring_of_size_zero_is_refused) {
  EXPECT_THAT([] { named_timers({0, 0}); }, throws_usage("size 0"));
  EXPECT_THAT([] { stream_clock(0); }, throws_usage("size 0"));
  EXPECT_THAT([] { stream_clock(-1); }, throws_usage("cannot have size"));
}

TEST(named_timers_test, a_skipped_frame_has_no_value) {
  named_timers timers;
  for (const int frame : {0, 1, 3}) {
    timers.start_numbered("stage", frame);
    timers.stop("stage");
  }
  EXPECT_EQ(timers.duration("stage", 3), timers.last("stage"));
  EXPECT_EQ(timers.duration("stage", 2), std::nullopt);
  EXPECT_EQ(timers.duration("stage", 4), std::nullopt);
  EXPECT_THAT(iterations(timers.to_capture()), ElementsAre(0, 1, 3));
}

TEST(named_timers_test, keeps_the_latest_and_counts_all_but_the_warm_ups) {
  named_timers timers({4, 2});
  invoke(timers, "step", 2);
  EXPECT_THAT([&] { return timers.last("step"); }, throws_usage("no interval"));
  EXPECT_EQ(timers.statistics("step").count, 0);
  EXPECT_THAT(timers.table(), Not(HasSubstr("nan")));

  invoke(timers, "step", 9);
  EXPECT_EQ(timers.count("step"), 9);
  const capture kept = timers.to_capture();
  EXPECT_THAT(iterations(kept), ElementsAre(7, 8, 9, 10));
  EXPECT_EQ(kept.info().devices.at(0).losses.overflowed, 5);
  EXPECT_THAT(timers.table("step"), HasSubstr("the latest 4 of 9 invocations"));
  EXPECT_EQ(timers.duration("step", 6), std::nullopt);
}

TEST(named_timers_test, reset_forgets_one_or_all_and_running_intervals_run_on) {
  named_timers timers;
  invoke(timers, "a", 2);
  invoke(timers, "b", 2);
  timers.reset("a");
  EXPECT_EQ(timers.count("a"), 0);
  EXPECT_EQ(timers.count("b"), 2);
  timers.start("b");
  timers.reset();
  timers.stop("b");
  EXPECT_THAT(iterations(timers.to_capture()), ElementsAre(0));
}

TEST(named_timers_test, an_interval_that_spans_a_switch_is_dropped_quietly) {
  named_timers timers;
  timers.start("a");
  timers.disable();
  timers.stop("a");
  timers.start("b");
  invoke(timers, "never");
  timers.enable();
  timers.stop("b");
  invoke(timers, "a");
  EXPECT_THAT(timers.names(), ElementsAre("a"));
  EXPECT_EQ(timers.count("a"), 1);
  EXPECT_THAT([&] { timers.stop("a"); }, throws_usage("without a start"));
}

TEST(named_timers_test, threads_share_names_while_another_reads) {
  named_timers timers;
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&] {
      for (int i = 0; i < 5000; ++i) invoke(timers, "name " + std::to_string(i % 50));
    });
  }
  for (int i = 0; i < 20; ++i) EXPECT_LE(timers.to_capture().samples().size(), 20'000);
  for (std::thread& each : threads) each.join();
  ASSERT_EQ(timers.names().size(), 50);
  std::vector<std::int64_t> expected(400);
  std::iota(expected.begin(), expected.end(), 0);
  for (const std::string& name : timers.names()) EXPECT_EQ(iterations(timers.to_capture(name)), expected);
}

TEST(named_timers_test, switching_from_another_thread_raises_no_error) {
  named_timers timers;
  std::atomic<bool> done{false};
  std::thread switcher([&] {
    while (!done) {
      timers.disable();
      timers.enable();
    }
  });
  EXPECT_NO_THROW(invoke(timers, "work", 500'000));
  done = true;
  switcher.join();
}

TEST(named_timers_test, prints_one_or_all_as_plain_text) {
  named_timers timers;
  EXPECT_THAT(timers.table(), HasSubstr("no data"));
  invoke(timers, "one\n{}");
  invoke(timers, "второй");
  const std::string all = timers.table();
  EXPECT_THAT(all, testing::AllOf(HasSubstr("stddev"), HasSubstr("{}"), HasSubstr("второй")));
  EXPECT_EQ(std::count(all.begin(), all.end(), '\n'), 3);
  EXPECT_THAT(timers.table("второй"), Not(HasSubstr("one")));
}

TEST(timer_capture_test, is_a_valid_capture_with_exact_figures_far_from_the_epoch) {
  constexpr std::int64_t hour_ns = 3'600'000'000'000;
  detail::interval_log log(8);
  log.add({7, 10'000, 0, 0});
  log.add({7 + 2 * hour_ns + 1, 10'002, 2, 2});
  log.add({7 + hour_ns, 10'001, 1, 1});
  const capture made =
      detail::make_timer_capture({{"idle", cpu_device, {}}, detail::series_of("step", log, cpu_device)});
  const detail::capture_data& data = detail::capture_data::of(made);
  EXPECT_NO_THROW(detail::validate(detail::from_json(detail::to_json(data.info)), data.samples.view));
  EXPECT_EQ(made.info().sites.at(1).kind, site_kind::timer);
  EXPECT_EQ(made.samples("step")[2].start_ns, 2 * hour_ns + 1);

  const std::vector<statistics> all = detail::statistics_by_timer(made);
  EXPECT_EQ(all.at(0).count, 0);
  EXPECT_EQ(all.at(1).sum_ns, 30'003);
  EXPECT_EQ(all.at(1).p50_ns, 10'001);
  EXPECT_DOUBLE_EQ(all.at(1).stddev_ns, 1);
}

}  // namespace
}  // namespace cutictoc
