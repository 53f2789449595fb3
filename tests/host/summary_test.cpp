#include <gmock/gmock.h>

#include <locale>
#include <random>

#include "tests/host/synthetic_capture.hpp"

namespace cutictoc::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

using test::words;

std::string words(const file_info& info, const std::vector<row>& rows) {
  return words(make_capture(info, rows).summary());
}

/// One producer and eight consumers live 1,000 ns each, and wait for 400 of them.
capture pipeline() {
  file_info info = gpu_info({"wait", "load", "math"});
  info.roles = {"", "producer", "consumer"};
  info.launches[0].roles = {{1, 1, 1000}, {2, 8, 8000}};
  info.measures = {{0, "gemm", 0, 0, 6000, 5000, 1000}};
  std::vector<row> rows{{0, 400, 0, 1}, {1, 500, 400, 1}};
  for (std::uint8_t warp = 1; warp <= 8; ++warp)
    rows.insert(rows.end(), {{0, 400, 0, 2, 0, 0, 0, 0, warp}, {2, 250, 400, 2, 0, 0, 0, 0, warp}});
  return make_capture(info, rows);
}

TEST(summary, leads_with_shares_by_role) {
  EXPECT_EQ(pipeline().summary().to_string(),
            R"(cutictoc: 18 samples from 1 launch; a share is of the lifetime of the role's warps

GPU 0: Test GPU, 4 SMs
  region          share   count     mean      p50      p99      max     total
  role consumer
    wait          40.0%       8   400 ns   400 ns   400 ns   400 ns   3.20 µs
    math          25.0%       8   250 ns   250 ns   250 ns   250 ns   2.00 µs
    (no region)   35.0%
  role producer
    load          50.0%       1   500 ns   500 ns   500 ns   500 ns    500 ns
    wait          40.0%       1   400 ns   400 ns   400 ns   400 ns    400 ns
    (no region)   10.0%

  clock   1980 MHz nominal, 1980 MHz measured; times use the measured clock
  error   within 40.0 ns on this GPU and 1.50 µs against the CPU; %globaltimer runs in steps of 32.0 ns
  probe   an empty region reads 8 cycles (4.04 ns), not subtracted; each region costs 26 cycles (13.1 ns)

Measures, mean of a call
  label   calls   cudaEvent   in-kernel span   outside kernels
  gemm        1     5.00 µs          1.00 µs           4.00 µs
)");
}

TEST(summary, a_share_counts_only_launches_that_ran_the_region_and_have_a_lifetime) {
  file_info info = gpu_info({"first", "second", "unknown"});
  info.launches = {
      {4, 0, "k", {}, 0, 0, {{0, 1, 100}}}, {9, 0, "k", {}, 0, 0, {{0, 1, 900}}}, {11, 0, "k", {}, 0, 0, {}}};
  const auto rows =
      make_capture(info, {{0, 20, 0, 0, 4}, {1, 90, 0, 0, 9}, {0, 30, 0, 0, 4}, {0, 777, 0, 0, 11}, {2, 5, 0, 0, 11}})
          .summary()
          .rows();
  ASSERT_EQ(rows.size(), 3U);
  EXPECT_EQ(rows[0].share, 0.5);
  EXPECT_EQ(rows[1].share, 0.1);
  EXPECT_EQ(rows[2].share, std::nullopt);
}

TEST(summary, names_throttling_and_shows_both_rates) {
  file_info info = gpu_info({"a"});
  info.devices[0].nominal_hz = 2.52e9;
  info.devices[0].measured_hz = 1.2e9;
  EXPECT_THAT(words(info, {{0, 1}}),
              HasSubstr("2520 MHz nominal, 1200 MHz measured: throttled to 48%; times use the measured"));
  info.devices[0].model = clock_model::nominal;
  EXPECT_THAT(words(info, {{0, 1}}), HasSubstr("nominal rate, so they read too short"));
}

TEST(summary, says_no_data_and_is_never_nan) {
  file_info info = gpu_info({"a"});
  info.devices[0].nominal_hz = info.devices[0].measured_hz = 0;
  info.launches[0].roles = {{0, 1, 0}};
  const auto finite = Not(ContainsRegex("nan|inf"));
  EXPECT_THAT(words(info, {}), AllOf(HasSubstr("no data"), HasSubstr("CUTICTOC_DISABLE"), finite));
  EXPECT_THAT(words(summary()), HasSubstr("no data"));
  EXPECT_THAT(words(info, {{0, 0}}), AllOf(HasSubstr("1 sample "), finite));
  info.devices[0].losses.no_ring = 5;
  EXPECT_THAT(words(info, {}), HasSubstr("no data: every region was lost"));
}

TEST(summary, says_what_was_lost_and_what_would_keep_it) {
  file_info info = gpu_info({"a", "b"});
  info.devices[0].losses = {136, 0, true, 3 << 20, 256};
  info.notes = {{"other_lanes", "Only other lanes ran b."}};
  row unknown{1, 5};
  unknown.iteration = -1;
  EXPECT_THAT(
      words(info, {{0, 1}, unknown}),
      AllOf(HasSubstr("136 regions did not fit"), HasSubstr("regions_per_warp = 256 and bytes = 3145728 (3 MiB)"),
            ContainsRegex("iteration is unknown for 1 sample, [a-z ]*: b "), HasSubstr("Only other lanes ran b.")));
}

TEST(summary, names_only_bare_regions_whose_cost_matters) {
  file_info info = gpu_info({"brief", "slow", "fast_path"});
  info.sites[0].bare = info.sites[2].bare = true;
  EXPECT_THAT(words(info, {{0, 1000}, {1, 1e6}, {2, 10}}), HasSubstr("of: brief. Put TICTOC_KERNEL()"));
  EXPECT_THAT(words(info, {{1, 1e6}, {2, 10}}), Not(HasSubstr("TICTOC_KERNEL")));
}

TEST(summary, compares_events_and_spans_of_the_same_calls) {
  file_info info = gpu_info({"a"});
  info.measures = {{0, "run", 0, 0, 0, 1.1e6, 1e5}, {1, "run", 0, 0, 0, 9e9, std::nullopt}};
  EXPECT_THAT(words(info, {{0, 1}}),
              AllOf(HasSubstr("run 2 1.10 ms 100 µs 1.00 ms"), HasSubstr("kept no region: run (1 of 2 calls)")));
  for (std::uint32_t i = 2; i < 1000; ++i) info.measures.push_back({i, "step " + std::to_string(i), 0, 0, 0, i, i});
  EXPECT_THAT(words(info, {{0, 1}}), AllOf(HasSubstr("step 999 "), HasSubstr("and 979 labels with less time")));
}

TEST(summary, labels_stay_text_within_the_page) {
  file_info info = gpu_info({"a\nb\x1b[2J\xff", "=\"x\", $y <z> {} \\", "加载 é", std::string(80, 'w')});
  info.notes = {{"long", std::string(90, 'n') + ' ' + std::string(90, 'n')}};
  const std::string text = make_capture(info, {{0, 1}, {1, 1}, {2, 1}, {3, 1}}).summary().to_string();
  EXPECT_THAT(text, AllOf(HasSubstr("\n  a\\nb\\x1b[2J\\xff         -"), HasSubstr("\n  =\"x\", $y <z> {} \\       -"),
                          HasSubstr("\n  加载 é                  -"), HasSubstr(std::string(80, 'w') + '\n')));
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) EXPECT_LE(line.size(), 110U) << line;
}

TEST(summary, ignores_a_locale_with_decimal_commas) {
  struct commas : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
  };
  const std::string expected = pipeline().summary().to_string();
  const std::locale earlier = std::locale::global(std::locale(std::locale::classic(), new commas));
  std::ostringstream out;
  out << pipeline().summary();
  std::locale::global(earlier);
  EXPECT_EQ(out.str(), expected);
}

TEST(summary, merges_by_name_within_the_stated_error) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    std::mt19937_64 random(seed);
    std::lognormal_distribution<double> duration(8, 0.2 * static_cast<double>(seed + 1));
    summary merged;
    std::vector<row> all;
    for (std::uint16_t rank = 0; rank < 2; ++rank) {
      file_info info = rank == 0 ? gpu_info({"work"}) : gpu_info({"other", "work"});
      info.devices[0].id = rank;
      std::vector<row> rows(1 + random() % 3000);
      for (row& r : rows) {
        r = {rank, random() % 8 == 0 ? 0 : duration(random), 0, 0, 0, static_cast<std::int8_t>(rank)};
        all.push_back({0, r.duration_ns});
      }
      EXPECT_EQ(merged.percentile_error(), 0);
      merged.merge(make_capture(info, rows).summary());
    }
    const statistics exact = make_capture(gpu_info({"work"}), all).statistics({})[0].duration;
    ASSERT_EQ(merged.rows().size(), 1U);
    const statistics& got = merged.rows()[0].duration;
    EXPECT_EQ(got.count, exact.count);
    for (const auto field : {&statistics::sum_ns, &statistics::min_ns, &statistics::max_ns, &statistics::mean_ns,
                             &statistics::stddev_ns}) {
      EXPECT_NEAR(got.*field, exact.*field, 1e-11 * exact.*field);
    }
    EXPECT_LT(merged.percentile_error(), 0.01);
    for (const auto field :
         {&statistics::p10_ns, &statistics::p50_ns, &statistics::p90_ns, &statistics::p99_ns, &statistics::p999_ns}) {
      EXPECT_NEAR(got.*field, exact.*field, merged.percentile_error() * exact.*field);
    }
  }
}

TEST(summary, merging_keeps_shares_and_parts_gpu_models) {
  summary merged = pipeline().summary();
  merged.merge(merged);
  file_info other = gpu_info({"wait"});
  other.devices[0].name = "Other GPU";
  merged.merge(make_capture(other, {{0, 1}}).summary());
  EXPECT_THAT(words(merged), AllOf(HasSubstr("wait 40.0% 16 400 ns"), HasSubstr("GPU 1: Other GPU"),
                                   HasSubstr("gemm 2 5.00 µs"), HasSubstr("within 0.8%")));
}

TEST(summary, says_what_was_sampled_and_marks_estimates) {
  file_info info = gpu_info({"a"});
  info.devices.emplace_back();
  info.sampling = {16, 2, {}, {}};
  const summary drawn = make_capture(info, {{0, 100}, {0, 300}, {0, 50, 0, 0, 0, cpu_device}}).summary();
  EXPECT_EQ(drawn.rows()[0].duration.count, 2U);
  EXPECT_EQ(drawn.rows()[0].estimated_count, 64);
  EXPECT_EQ(drawn.rows()[0].estimated_total_ns, 12800);
  EXPECT_EQ(drawn.rows()[1].estimated_total_ns, 50) << "CPU threads always record";
  EXPECT_THAT(words(drawn),
              AllOf(HasSubstr("samples est. count mean p50 p99 max est. total a - 2 64 200 ns"), HasSubstr("12.8 µs"),
                    HasSubstr("one launch in 2 and one block in 16"), HasSubstr("wrapped in measure or label")));
  info.sampling = {1, 1, {3, 17}, {0}};
  EXPECT_THAT(words(info, {{0, 1}}), AllOf(HasSubstr("only blocks 3, 17 and only warp 0 of a block"),
                                           Not(HasSubstr("est.")), Not(HasSubstr("graph"))));
  EXPECT_THAT(words(gpu_info({"a"}), {{0, 1}}), Not(HasSubstr("Sampling")));
}

TEST(summary, merging_weighs_each_capture_by_its_sampling) {
  file_info info = gpu_info({"a"});
  info.launches[0].roles = {{0, 1, 100}};
  summary merged = make_capture(info, {{0, 10}}).summary();
  info.sampling.one_block_in = 9;
  merged.merge(make_capture(info, {{0, 60}}).summary());
  const summary_row row = merged.rows().at(0);
  EXPECT_EQ(row.estimated_count, 10);
  EXPECT_EQ(row.estimated_total_ns, 550);
  EXPECT_EQ(row.share, 0.55);
  EXPECT_THAT(words(merged), AllOf(HasSubstr("recorded everything"), HasSubstr("recorded one block in 9")));
}

/// Each of 132 blocks has a producer and 63 consumers, which wait. Block 17's producer is stuck elsewhere.
file_info hung(bool inside) {
  file_info info = gpu_info({"full", "load", "empty"});
  info.roles = {"", "producer", "consumer"};
  info.launches[0].kernel = "gemm";
  info.sites[0].file = "/src/gemm.cu";
  for (std::uint32_t block = 0; block < 132; ++block) {
    info.running.push_back({0, 0, block, 0, 5, 1, block == 17 ? 2 : 4, inside, 2e9});
    for (int warp = 1; warp < 64; ++warp) info.running.push_back({0, 0, block, warp, 5, 2, 0, inside, 2e9});
  }
  return info;
}

TEST(summary, groups_running_warps_at_the_top) {
  EXPECT_THAT(make_capture(hung(true), {}).summary().to_string(), testing::StartsWith(R"(cutictoc: no samples so far

Still running on GPU 0: 8,448 warps in 132 blocks of gemm
  - 132 blocks wait in `full` at gemm.cu:7 for 2.00 s (consumer, 8,316 warps)
  - 131 blocks wait in `empty` at a.cu:7 for 2.00 s (producer, 131 warps; all but block 17)
  - block 17's producer is in `load` at a.cu:7 for 2.00 s (warp 0 on SM 5)

GPU 0)"));
  file_info closed = hung(false);
  closed.running[0].site.reset();
  closed.notes = {{"crashed", "A trap."}};
  EXPECT_THAT(
      words(closed, {{0, 1}}),
      AllOf(HasSubstr("Running at the crash"), HasSubstr("17's producer last closed `load` at a.cu:7, 2.00 s ago"),
            HasSubstr("0's producer began 2.00 s ago and has closed no region"), HasSubstr("-DCUTICTOC_OPEN_REGIONS")));
}

TEST(summary, does_not_say_that_a_warp_with_batches_has_closed_no_region) {
  file_info info = hung(false);
  for (running_warp& warp : info.running) warp.site.reset(), warp.batched = true;
  EXPECT_THAT(words(info, {{0, 1}}), HasSubstr("132 blocks began 2.00 s ago; only a profiler with a watchdog can"));
}

TEST(summary, running_warps_take_few_lines_and_keep_the_odd_one) {
  file_info info = hung(true);
  info.sites.resize(1000, info.sites[0]);
  for (std::size_t i = 0; i < info.running.size(); ++i) {
    if (info.running[i].role == 2) info.running[i].site = 6 + i % 994;
  }
  const summary one = make_capture(info, {}).summary();
  EXPECT_THAT(words(one), AllOf(HasSubstr("and 984 places"), HasSubstr("block 17's producer is in `load`")));
  summary many;
  for (int rank = 0; rank < 64; ++rank) many.merge(one);
  const std::string text = many.to_string();
  EXPECT_LT(std::count(text.begin(), text.end(), '\n'), 80);
  EXPECT_THAT(text, HasSubstr("More kernels were running"));
}

TEST(summary, no_data_names_code_that_was_not_attached) {
  file_info info = gpu_info({"a"});
  EXPECT_THAT(words(info, {}), AllOf(HasSubstr("not given to attach()"), HasSubstr("sampling")));
  info.notes = {{"not_attached", "Attach it."}};
  EXPECT_THAT(words(info, {}), AllOf(HasSubstr("no data"), HasSubstr("Attach it."), Not(HasSubstr("Likely"))));
}

}  // namespace
}  // namespace cutictoc::test
