// Totals from a decoded part or a CPU thread to the summary. tests/python/test_totals.py reads them from files.
#include "host/model/totals.hpp"

#include <gmock/gmock.h>

#include <chrono>
#include <cutictoc/cutictoc.cuh>
#include <cutictoc/errors.hpp>
#include <cutictoc/profiler.hpp>
#include <functional>
#include <map>
#include <random>
#include <thread>

#include "host/io/metadata.hpp"
#include "host/live/run_log.hpp"
#include "host/model/concatenate.hpp"
#include "tests/host/synthetic_capture.hpp"

namespace cutictoc::test {
namespace {

using namespace std::chrono_literals;
using detail::add_totals;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

using totals = folder_test;

region_total passes(std::uint16_t region, std::uint64_t count, double total_ns, double max_ns, double weight = 1) {
  return {region, false, count, total_ns, max_ns, 32 * count, weight * static_cast<double>(count), weight * total_ns};
}

kernel_total kernel(std::string name, double lifetime_ns, std::vector<region_total> regions) {
  return {0, std::nullopt, std::move(name), 0, 1, lifetime_ns, std::move(regions)};
}

summary_row row_of(const summary& all, std::string_view region, std::string_view role = "",
                   const std::string* kernel = nullptr) {
  for (const summary_row& each : all.rows()) {
    if (each.region == region && each.role == role && (kernel == nullptr || each.kernel == *kernel)) return each;
  }
  ADD_FAILURE() << "no row has the region " << region;
  return {};
}

detail::capture_data part_of(file_info info, const std::vector<row>& rows) {
  return detail::capture_data::of(make_capture(std::move(info), rows));
}

/// A warp spends 86% of its life in `early` and 11% in `late`, and its ring keeps two passes of `late`.
file_info wrapped() {
  file_info info = gpu_info({"early", "late"});
  info.launches[0].kernel = "k";
  info.launches[0].roles = {{0, 1, 230}};
  info.devices[0].losses.overflowed = 108;
  info.totals = {kernel("k", 10000, {passes(0, 100, 8600, 1000), passes(1, 10, 1100, 150)})};
  return info;
}

const std::vector<row> two_late_passes{{1, 100}, {1, 120}};

TEST_F(totals, add_up_by_device_rank_kernel_and_role) {
  std::vector<kernel_total> all{kernel("k", 100, {passes(0, 2, 30, 20)})};
  std::vector<kernel_total> others(4, all[0]);
  others[0].device = 1;
  others[1].rank = 0;
  others[2].kernel = "other";
  others[3].role = 1;
  add_totals(all, others);
  add_totals(all, {kernel("k", 50, {passes(1, 1, 5, 5), passes(0, 3, 12, 6, 4)})});
  ASSERT_EQ(all.size(), 5U);
  EXPECT_EQ(all[0].warps, 2U);
  EXPECT_EQ(all[0].estimated_lifetime_ns, 150);
  ASSERT_EQ(all[0].regions.size(), 2U);
  const region_total& sum = all[0].regions[0];
  EXPECT_EQ(std::tie(sum.count, sum.total_ns, sum.max_ns, sum.lanes, sum.estimated_count, sum.estimated_total_ns),
            std::tuple(5U, 42.0, 20.0, 160U, 14.0, 78.0));
  EXPECT_EQ(detail::concatenate({part_of(wrapped(), {}), part_of(wrapped(), two_late_passes)})
                .info.totals.at(0)
                .regions.at(0)
                .count,
            200U);
}

TEST_F(totals, give_the_figures_that_a_wrapped_ring_lost) {
  const summary all = make_capture(wrapped(), two_late_passes).summary();
  const summary_row late = row_of(all, "late");
  EXPECT_EQ(std::tie(late.samples, late.duration.count, late.duration.sum_ns, late.duration.mean_ns),
            std::tuple(2U, 10U, 1100.0, 110.0));
  EXPECT_EQ(std::tie(late.duration.min_ns, late.duration.p99_ns, late.duration.max_ns), std::tuple(100, 120, 150));
  EXPECT_EQ(late.lanes, 32);
  EXPECT_THAT(words(all), AllOf(HasSubstr("2 samples of 110 passes"),
                                HasSubstr("region share samples count mean p50 p99 max total "
                                          "early 86.0% 0 100 86.0 ns - - 1.00 µs 8.60 µs "
                                          "late 11.0% 2 10 110 ns 100 ns 120 ns 150 ns 1.10 µs"),
                                HasSubstr("p50 and p99 cover only the 2 samples kept of 110 passes"),
                                HasSubstr("still cover every pass"), Not(HasSubstr("cover the rest"))));
  EXPECT_EQ(detail::summary_from_json(detail::summary_json(all)).merge(all).rows().at(0).duration.count, 200U);
}

TEST_F(totals, alone_make_a_summary_with_no_percentiles) {
  file_info info = wrapped();
  info.devices[0].losses = {};
  info.regions.emplace_back("done");
  info.totals[0].regions.push_back({2, true, 1, 0, 0, 1, 1, 0});
  info.totals[0].regions[1].lanes = 45;
  const summary all = make_capture(info, {}).summary();
  EXPECT_EQ(row_of(all, "late").lanes, 4.5);
  EXPECT_THAT(words(all), AllOf(HasSubstr("no samples; totals of 111 passes from 1 launch"),
                                HasSubstr("region share count lanes mean max total "
                                          "early 86.0% 100 32.0 86.0 ns 1.00 µs 8.60 µs late 11.0% 10 4.5 110 ns"),
                                HasSubstr("done mark 1 1.0 "), Not(ContainsRegex("nan|inf|p50|lost"))));
}

TEST_F(totals, yield_to_samples_that_cover_as_much) {
  file_info info = gpu_info({"ended", "running"});
  info.launches[0].kernel = "k";
  info.launches[0].roles = {{0, 1, 100}};
  info.totals = {kernel("k", 50, {passes(0, 1, 11, 11), passes(1, 1, 20, 20)})};
  const summary all = make_capture(info, {{0, 10}, {1, 20}, {1, 30}}).summary();
  EXPECT_EQ(row_of(all, "ended").duration.sum_ns, 10);
  EXPECT_EQ(row_of(all, "ended").share, 0.1);
  EXPECT_EQ(row_of(all, "running").duration.count, 2U);
}

TEST_F(totals, with_no_cursor_leave_the_share_to_the_samples) {
  file_info info = gpu_info({"a"});
  info.launches[0].roles = {{0, 1, 100}};
  info.totals = {kernel("", 0, {passes(0, 50, 900, 70)})};
  info.sites[0].bare = true;
  info.devices[0].losses.overflowed = 49;
  const summary all = make_capture(info, {{0, 25}}).summary();
  EXPECT_THAT(words(all), HasSubstr("except the shares of regions that ran outside every TICTOC_KERNEL()"));
  const summary_row bare = row_of(all, "a");
  EXPECT_EQ(bare.duration.count, 50U);
  EXPECT_EQ(bare.share, 0.25);
  EXPECT_EQ(row_of(make_capture(info, {}).summary(), "a").share, std::nullopt);
}

TEST_F(totals, and_samples_weigh_each_launch_by_its_draw) {
  file_info info = gpu_info({"a"});
  info.sampling.one_launch_in = 2;
  info.launches = {{0, 0, "k", {}, 0, 0, {{0, 1, 100}}, 1}, {1, 0, "k", {}, 0, 0, {{0, 1, 100}}, 9}};
  const std::vector<row> rows{{0, 10}, {0, 60, 0, 0, 1}};
  for (const bool with_totals : {false, true}) {
    if (with_totals) info.totals = {kernel("k", 1000, {{0, false, 2, 70, 60, 64, 10, 550}})};
    detail::run_log log("", {});
    log.append(part_of(info, rows));
    log.finish();
    for (const summary& all : {make_capture(info, rows).summary(), log.summary()}) {
      const summary_row a = row_of(all, "a");
      EXPECT_EQ(std::tie(a.duration.count, a.duration.sum_ns, a.duration.mean_ns), std::tuple(2U, 70.0, 55.0));
      EXPECT_EQ(std::tie(a.estimated_count, a.estimated_total_ns, a.share), std::tuple(20.0, 1100.0, 0.55));
      EXPECT_THAT(words(all), AllOf(HasSubstr("est. count"), HasSubstr("one block in 9,"),
                                    HasSubstr("one_block_in = 1 to keep every warp")));
    }
  }
}

void expect_same_figures(const summary& got, const summary& exact) {
  ASSERT_EQ(got.rows().size(), exact.rows().size());
  for (const summary_row& want : exact.rows()) {
    const summary_row have = row_of(got, want.region, want.role, &want.kernel);
    EXPECT_EQ(have.duration.count, want.duration.count);
    EXPECT_EQ(have.duration.max_ns, want.duration.max_ns);
    EXPECT_EQ(have.estimated_count, want.estimated_count);
    EXPECT_NEAR(have.duration.sum_ns, want.duration.sum_ns, 1e-11 * want.duration.sum_ns);
    EXPECT_NEAR(have.duration.mean_ns, want.duration.mean_ns, 1e-11 * want.duration.mean_ns);
    EXPECT_NEAR(have.estimated_total_ns, want.estimated_total_ns, 1e-11 * want.estimated_total_ns);
    EXPECT_NEAR(have.share.value_or(-1), want.share.value_or(-2), 1e-11);
  }
}

/// The truth is the summary of all samples, with no totals. Each launch of a kernel runs all that kernel's regions.
TEST_F(totals, make_the_figures_independent_of_which_samples_are_kept) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    std::lognormal_distribution<double> duration(6, 1);
    file_info names = gpu_info({"a", "b", "c"});
    names.roles = {"", "producer"};
    names.launches.clear();
    names.sampling.one_launch_in = 1 + seed % 2;
    file_info truth = names;
    std::vector<row> all;
    std::vector<detail::capture_data> parts;
    for (std::uint32_t id = 0; id < 8; ++id) {
      const auto first = static_cast<std::uint16_t>(random() % 2);
      const auto role = static_cast<std::uint16_t>(random() % 2);
      const std::uint32_t weight = seed % 3 == 0 ? 1U << random() % 4 : 1;
      const double lifetime_ns = 1e5 + duration(random);
      truth.launches.push_back({id, 0, std::to_string(first), {}, 0, 0, {{role, 1, lifetime_ns}}, weight});
      file_info info = names;
      info.launches = {truth.launches.back()};
      std::vector<row> kept;
      kernel_total total = kernel(std::to_string(first), weight * lifetime_ns, {});
      total.role = role;
      for (const auto region : {first, std::uint16_t{2}}) {
        const std::uint64_t quarters_kept = seed % 5 == 0 ? 0 : random() % 5;
        for (std::uint64_t left = 1 + random() % 30; left > 0; --left) {
          all.push_back({region, duration(random), 0, role, id});
          total.regions.push_back(passes(region, 1, all.back().duration_ns, all.back().duration_ns, weight));
          if (random() % 4 < quarters_kept) kept.push_back(all.back());
        }
      }
      info.devices[0].losses.overflowed = total.regions.size() - kept.size();
      if (info.devices[0].losses.overflowed > 0) info.launches[0].roles[0].lifetime_ns /= 3;
      add_totals(info.totals, {total});
      parts.push_back(part_of(info, kept));
    }
    const summary exact = make_capture(truth, all).summary();

    summary merged;
    detail::run_log log("", {});
    for (const detail::capture_data& part : parts) {
      merged.merge(detail::capture_data::wrap(part).summary());
      log.append(part);
    }
    log.finish();
    detail::capture_data whole = detail::concatenate(parts);
    whole.info.regions = names.regions;
    whole.info.roles = names.roles;
    whole.info.sites = names.sites;
    whole.info.sampling = names.sampling;
    expect_same_figures(detail::capture_data::wrap(whole).summary(), exact);
    expect_same_figures(merged, exact);
    expect_same_figures(log.summary(), exact);
  }
}

TEST_F(totals, of_a_part_with_nothing_else_are_written_in_a_batch_that_does_not_grow) {
  file_info info = wrapped();
  info.launches.clear();
  info.devices[0].losses = {};
  detail::run_log log(folder / "run.arrows", {});
  std::vector<std::uintmax_t> sizes;
  for (int step = 0; step < 200; ++step) {
    log.append(part_of(info, {}));
    log.wait();
    sizes.push_back(std::filesystem::file_size(folder / "run.arrows"));
  }
  EXPECT_GT(sizes[2], sizes[1]);
  EXPECT_EQ(sizes[199] - sizes[198], sizes[2] - sizes[1]);
  EXPECT_EQ(row_of(log.summary(), "early").duration.count, 20000U);
}

TEST_F(totals, that_name_what_is_not_listed_are_refused) {
  const std::map<std::string, std::function<void(file_info&)>> damages{
      {"total's device", [](file_info& info) { info.totals[0].device = 1; }},
      {"total's role", [](file_info& info) { info.totals[0].role = 1; }},
      {"total's rank", [](file_info& info) { info.totals[0].rank = 0; }},
      {"total's region", [](file_info& info) { info.totals[0].regions[0].region = 2; }},
      {"no estimate", [](file_info& info) { info.totals[0].regions[0].estimated_count = 0; }},
      {"one block in zero", [](file_info& info) { info.launches[0].one_block_in = 0; }}};
  for (const auto& [cause, damage] : damages) {
    file_info info = wrapped();
    damage(info);
    EXPECT_THAT([&] { detail::from_json(detail::to_json(info)); },
                testing::ThrowsMessage<format_error>(HasSubstr(cause)));
  }
}

TEST_F(totals, are_absent_from_earlier_versions_which_drew_no_blocks) {
  const file_info info = detail::from_json(R"({"format_version":1,"launches":[{"id":0}]})");
  EXPECT_TRUE(info.totals.empty());
  EXPECT_EQ(info.sampling.one_block_in, 1U);
  EXPECT_EQ(info.launches.at(0).one_block_in, 1U);
}

/// The long pass comes first, so a ring that wraps loses it. The thread's whole life is in `whole`.
void slow_then_quick() {
  TIC(whole);
  for (int i = 0; i < 1000; ++i) {
    TIC(step);
    if (i == 0) std::this_thread::sleep_for(60ms);
    TOC(step);
  }
  TICTOC_MARK(done);
  TOC(whole);
}

void expect_figures_of_two_threads(const summary& all) {
  const summary_row step = row_of(all, "step");
  const summary_row whole = row_of(all, "whole");
  EXPECT_EQ(step.duration.count, 2000U);
  EXPECT_LT(step.samples, 2000U);
  EXPECT_GE(step.duration.max_ns, 60e6);
  EXPECT_GE(step.duration.sum_ns, 120e6);
  EXPECT_EQ(step.share, step.duration.sum_ns / whole.duration.sum_ns);
  EXPECT_EQ(whole.share, 1);
  EXPECT_EQ(step.lanes, std::nullopt);
  EXPECT_THAT(words(all), HasSubstr("done mark"));
}

TEST_F(totals, of_cpu_threads_outlive_a_wrapped_ring) {
  for (const keep policy : {keep::latest, keep::first}) {
    profiler_options options;
    options.regions_per_warp = 8;
    options.keep = policy;
    profiler recorder(options);
    std::thread other(slow_then_quick);
    slow_then_quick();
    other.join();
    expect_figures_of_two_threads(recorder.snapshot().summary());
    const capture taken = recorder.collect();
    expect_figures_of_two_threads(taken.summary());
    ASSERT_EQ(taken.info().totals.size(), 1U);
    EXPECT_EQ(taken.info().totals[0].warps, 2U);
    EXPECT_EQ(taken.info().totals[0].kernel, taken.info().launches.at(0).kernel);
    EXPECT_TRUE(recorder.collect().info().totals.empty());
  }
}

TEST_F(totals, of_cpu_threads_add_up_over_the_drains_of_a_stream) {
  profiler_options options;
  options.regions_per_warp = 8;
  options.streaming = streaming_options{};
  profiler recorder(options);
  std::thread other(slow_then_quick);
  slow_then_quick();
  other.join();
  recorder.flush();
  expect_figures_of_two_threads(recorder.summary());
  EXPECT_THAT(words(recorder.summary()), AllOf(HasSubstr("still cover every pass"), Not(HasSubstr("kept regions"))));

  // A region that spans a drain lengthens a life that is partly counted already.
  recorder.measure("second", [&] {
    TICTOC_KERNEL("worker");
    TIC(outer);
    TICTOC_MARK(begun);
    recorder.flush();
    TOC(outer);
  });
  recorder.close();
  EXPECT_EQ(row_of(recorder.summary(), "outer", "worker").share, 1);
}

}  // namespace
}  // namespace cutictoc::test
