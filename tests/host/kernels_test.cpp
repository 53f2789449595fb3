// Summaries keep kernels and labels apart, whatever samples were kept and in whatever parts they came.
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "host/arrays/host_backend.hpp"
#include "host/decode/catalog.hpp"
#include "host/model/coverage.hpp"
#include "host/model/kernel_names.hpp"
#include "host/model/totals.hpp"
#include "host/stats/reduce.hpp"
#include "host/stats/run_statistics.hpp"
#include "tests/host/synthetic_capture.hpp"

namespace cutictoc::test {
namespace {

using detail::coverage;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::vector<std::string> short_names(const std::vector<std::string>& full) {
  const auto names = detail::short_kernel_names(full);
  std::vector<std::string> result(full.size());
  std::transform(full.begin(), full.end(), result.begin(), [&](const std::string& each) { return names.at(each); });
  return result;
}

TEST(kernel_names, are_short_and_tell_instances_apart) {
  EXPECT_THAT(short_names({"void ns::k(float *, int) [with int N = 4; T = float]", "void ns::k<8, a::b<int> >(float*)",
                           "k", "(anonymous namespace)::f(int)", "f(float)", "operator()", "my (odd) name", ""}),
              ElementsAre("ns::k<4, float>", "ns::k<8, a::b<int> >", "k", "f(int)", "f(float)", "operator()",
                          "my (odd) name", ""));
  const auto gemm = [](const char* tile) {
    return "void cutlass::device_kernel<cutlass::gemm::kernel::GemmUniversal<cute::tuple<int, int, int>, Tile" +
           std::string(tile) + ", cutlass::epilogue::collective::DefaultEpilogue<float> > >(Params)";
  };
  EXPECT_THAT(short_names({gemm("128"), gemm("256")}),
              ElementsAre("device_kernel<...Tile128, cutlass::epilogue::collective...>",
                          "device_kernel<...Tile256, cutlass::epilogue::collective...>"));
  EXPECT_EQ(detail::plain_kernel_name(gemm("128")), "device_kernel");
}

TEST(kernel_names, differ_whatever_the_text) {
  const std::vector<std::string> pieces{
      "k", "<", ">", "(", ")", "::", " ", " [with ", "]", " = ", std::string(40, 'x')};
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    std::mt19937_64 random(seed);
    std::vector<std::string> full(200);
    for (std::string& name : full) {
      for (auto left = random() % 9; left > 0; --left) name += pieces[random() % pieces.size()];
    }
    std::set<std::string> distinct;
    for (const auto& [name, shown] : detail::short_kernel_names(full))
      EXPECT_TRUE(distinct.insert(shown).second) << name;
  }
}

/// Launches of one warp each, with their totals. The regions are `load` and `math`.
struct program {
  file_info info = gpu_info({"load", "math"});
  std::vector<row> rows;

  program() { info.launches.clear(); }

  /// The warp runs `load` once, and is in no region for the rest of its life.
  void launch(const std::string& kernel, const std::string& label, double load_ns, double life_ns, bool bare = false) {
    const auto id = static_cast<std::uint32_t>(info.launches.size());
    const double start_ns = id == 0 ? 0 : info.launches.back().end_ns;
    info.launches.push_back({id, 0, kernel, std::nullopt, start_ns, start_ns + life_ns, {}});
    if (!bare) info.launches.back().roles = {{0, 1, life_ns}};
    if (!label.empty()) {
      info.launches.back().measure = id;
      info.measures.push_back({id, label, 0, start_ns, start_ns + life_ns, std::nullopt, life_ns});
    }
    rows.push_back({0, load_ns, start_ns, 0, id});
    info.sites[0].bare = bare;
    const region_total total{0, false, 1, load_ns, load_ns, 32, 1, load_ns};
    detail::add_totals(info.totals,
                       {{0, std::nullopt, bare ? "" : kernel, 0, bare ? 0U : 1U, bare ? 0 : life_ns, {total}}});
  }

  void lose_first_launches(int count) {
    info.launches.erase(info.launches.begin(), info.launches.begin() + count);
    rows.erase(rows.begin(), rows.begin() + count);
    info.devices[0].losses.overflowed += count;
  }

  [[nodiscard]] summary summarize() const { return make_capture(info, rows).summary(); }
};

using brief_row = std::tuple<std::string, std::string, std::uint64_t, double>;

/// Each row's kernel, label, count and mean.
std::vector<brief_row> brief(const std::vector<summary_row>& rows) {
  std::vector<brief_row> all;
  all.reserve(rows.size());
  for (const summary_row& each : rows)
    all.emplace_back(each.kernel, each.label, each.duration.count, each.duration.mean_ns);
  return all;
}

TEST(kernels, that_share_a_region_have_a_row_each_and_the_longest_leads) {
  program run;
  run.launch("void small(float *) [with int N = 4]", "", 870, 1000);
  for (int i = 0; i < 2; ++i) run.launch("big", "", 200, 10000);
  run.info.launches[0].grid = {132, 2, 1};
  run.info.launches[0].block = {256, 1, 1};
  run.info.launches[0].registers = 40;
  run.info.launches[0].occupancy = 0.75;
  run.info.launches[1].grid = {1, 1, 1};
  run.info.launches[2].grid = {2, 1, 1};
  EXPECT_THAT(run.summarize().to_string(), HasSubstr(R"(GPU 0: Test GPU, 4 SMs
  big: 2 launches of 10.0 µs, 20.0 µs in all
  grids vary, slowed about 8% by the probe
  region        share   count     mean      p50      p99      max    total
  load           2.0%       2   200 ns   200 ns   200 ns   200 ns   400 ns
  (no region)   98.0%

  small<4>: 1 launch of 1.00 µs
  grid 132x2, block 256, 40 registers, occupancy 75%, slowed about 32% by the probe
  region        share   count     mean      p50      p99      max    total
  load          87.0%       1   870 ns   870 ns   870 ns   870 ns   870 ns
  (no region)   13.0%
)"));
  const auto by_kernel = make_capture(run.info, run.rows).statistics({key::kernel, key::label});
  ASSERT_EQ(by_kernel.size(), 2U);
  EXPECT_THAT(by_kernel[1].keys, ElementsAre(1, -1));
}

/// The probe's effect on `warps` warps that each run `passes` passes in `ns`, on 4 SMs at 1 GHz.
std::optional<double> effect_on(std::uint32_t warps, std::uint64_t passes, double ns, double pass_cycles = 100,
                                std::uint32_t lost_warps = 0, const char* batched_in = nullptr) {
  program run;
  run.launch("kernel", "", ns / 2, ns);
  run.info.devices[0].nominal_hz = run.info.devices[0].measured_hz = 1e9;
  run.info.devices[0].probe_cycles = pass_cycles;
  if (batched_in != nullptr) run.info.sites[0].batched = true, run.info.sites[0].function = batched_in;
  run.info.launches[0].grid = {warps, 1, 1};
  run.info.launches[0].block = {32, 1, 1};
  run.info.launches[0].roles[0] = {0, warps - lost_warps, (warps - lost_warps) * ns};
  run.info.devices[0].losses.overflowed = lost_warps * passes;
  kernel_total& total = run.info.totals[0];
  total.warps = warps;
  total.estimated_lifetime_ns = warps * ns;
  total.regions[0].count = warps * passes;
  total.regions[0].estimated_count = static_cast<double>(warps * passes);
  return run.summarize().kernels().at(0).probe_effect;
}

TEST(kernels, state_the_probes_effect_by_this_builds_cost_and_the_warps_that_share_a_scheduler) {
  EXPECT_NEAR(effect_on(1, 100'000, 15e6).value_or(0), 2, 0.01);  // 100 of each 150 ns.
  EXPECT_NEAR(effect_on(1, 100'000, 15e6, 120).value_or(0), 4, 0.02);
  EXPECT_LT(effect_on(1, 1000, 15e6).value_or(1), 0.01);
  EXPECT_GT(effect_on(256, 10'000, 15e6).value_or(0), 5 * effect_on(16, 10'000, 15e6).value_or(1));
  EXPECT_GT(effect_on(1, 1, 3000).value_or(0), 0.5);  // The cursor's start and end.
  EXPECT_EQ(effect_on(1, 1000, 15e6, 0), std::nullopt);
}

TEST(kernels, state_a_smaller_effect_for_their_own_probes_that_record_in_batches) {
  // Of each 150 ns, a pass of 30 waits for 19.5. Its other 10.5 count for 3.7, since most issue slots are free.
  EXPECT_NEAR(effect_on(1, 100'000, 15e6, 100, 0, "kernel").value_or(0), 23.2 / (150 - 23.2), 0.01);
  EXPECT_NEAR(effect_on(1, 100'000, 15e6, 100, 0, "other").value_or(0), 2, 0.01);
}

TEST(kernels, state_the_same_effect_of_the_probe_when_most_warps_lost_their_samples) {
  EXPECT_DOUBLE_EQ(effect_on(256, 1000, 15e6, 100, 255).value_or(0), effect_on(256, 1000, 15e6).value_or(1));
}

TEST(kernels, that_are_functors_go_by_their_class) {
  EXPECT_EQ(detail::instance_name("void lib::gemm<Tile, lib::is<Tile>>::operator()(char *) [with Tile = lib::tile<8>]"),
            "lib::gemm<lib::tile<8>>");
}

TEST(kernels, keep_their_plain_name_unless_it_would_be_shared) {
  detail::catalog names;
  const auto name = [&](std::string_view full, const char* file = "a.cu") {
    const detail::function_name function{"k", full.data(), static_cast<detail::u32>(full.size())};
    return names.kernel_name({detail::use::cursor, {"", 0}, file, function, 1});
  };
  EXPECT_EQ(name("void <unnamed>::k(int)"), "k");
  EXPECT_EQ(name("void k(float)"), "void k(float)");
  EXPECT_EQ(name("void <unnamed>::k(int)", "src/b.cu"), "b.cu::k");
  EXPECT_EQ(name("void <unnamed>::k(int)", "../a.cu"), "k");
  EXPECT_EQ(name("void lib::k(int)"), "void lib::k(int)");
  EXPECT_EQ(name("void k(T) [with T = int]"), "void k(T) [with T = int]");
}

program two_labels() {
  program run;
  for (int i = 0; i < 3; ++i) {
    run.launch("k", "small", 700, 1000);
    run.launch("k", "large", 26000, 30000);
  }
  return run;
}

TEST(kernels, keep_their_order_when_a_launch_loses_most_of_its_warps) {
  program run;
  run.launch("short", "", 500, 1000);
  run.launch("long", "", 500, 3000);
  run.info.launches[0].grid = {10, 1, 1};
  run.info.launches[0].block = {32, 1, 1};
  const region_total lost{0, false, 9, 9 * 500, 500, 9 * 32, 9, 9 * 500};
  detail::add_totals(run.info.totals, {{0, std::nullopt, "short", 0, 9, 9 * 1000, {lost}}});
  run.info.devices[0].losses.overflowed = 9;
  EXPECT_THAT(brief(run.summarize().rows()),
              ElementsAre(brief_row{"long", "", 1, 500}, brief_row{"short", "", 10, 500}));
}

TEST(kernels, have_a_row_for_each_label_unless_lost_samples_hide_it) {
  program run = two_labels();
  const summary exact = run.summarize();
  EXPECT_THAT(brief(exact.rows()), ElementsAre(brief_row{"k", "large", 3, 26000}, brief_row{"k", "small", 3, 700}));
  EXPECT_EQ(exact.rows()[1].share, 0.7);
  EXPECT_TRUE(exact.kept_rows().empty());

  run.lose_first_launches(3);
  summary lossy = run.summarize();
  EXPECT_THAT(brief(lossy.rows()), ElementsAre(brief_row{"k", "", 6, 13350}));
  EXPECT_THAT(brief(lossy.kept_rows()),
              ElementsAre(brief_row{"k", "large", 2, 26000}, brief_row{"k", "small", 1, 700}));
  EXPECT_THAT(words(lossy), AllOf(HasSubstr("k, all labels: at least 3 launches"),
                                  HasSubstr("k, label small, kept samples only: at least 1 launch")));
  lossy.merge(exact);
  EXPECT_THAT(brief(lossy.rows()), ElementsAre(brief_row{"k", "", 12, 13350}));
  EXPECT_THAT(brief(lossy.kept_rows()),
              ElementsAre(brief_row{"k", "large", 5, 26000}, brief_row{"k", "small", 4, 700}));

  run.lose_first_launches(2);
  EXPECT_THAT(brief(run.summarize().rows()), ElementsAre(brief_row{"k", "", 6, 13350})) << "only `large` is left";
}

TEST(kernels, with_no_cursor_never_get_the_passes_of_another) {
  program run;
  run.info.sites.push_back({0, site_kind::region, true, false, "b.cu", 1, "b"});
  for (const char* kernel : {"a", "a", "b"}) run.launch(kernel, "", kernel[0] == 'a' ? 100 : 700, 1000, true);
  EXPECT_THAT(brief(run.summarize().rows()), ElementsAre(brief_row{"a", "", 2, 100}, brief_row{"b", "", 1, 700}));
  for (int left = 2; left > 0; --left) {
    run.lose_first_launches(1);
    EXPECT_THAT(brief(run.summarize().rows()), ElementsAre(brief_row{"", "", 3, 300}));
    EXPECT_EQ(run.summarize().kept_rows().size(), left);
  }
}

TEST(kernels, take_the_totals_of_a_cursor_in_a_function_that_they_call) {
  program run = two_labels();
  run.info.totals[0].kernel = "consumer";
  EXPECT_THAT(brief(run.summarize().rows()),
              ElementsAre(brief_row{"k", "large", 3, 26000}, brief_row{"k", "small", 3, 700}));
  EXPECT_EQ(run.summarize().kernels().size(), 2U);
}

TEST(kernels, get_their_labels_though_the_gpu_reduced_the_samples_without_them) {
  const program run = two_labels();
  for (const bool with_measures : {false, true}) {
    detail::capture_data data = detail::capture_data::of(make_capture(run.info, run.rows));
    file_info known = run.info;
    if (!with_measures) known.measures.clear();
    detail::host_backend backend;
    data.summary = detail::reduce_summary(backend, data.samples.view, known);
    EXPECT_EQ(detail::capture_data::wrap(data).summary().to_string(), run.summarize().to_string());
  }
}

TEST(kernels, of_a_stream_get_labels_that_come_late) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    std::mt19937_64 random(seed);
    program run;
    const std::uint64_t labels = seed % 3 == 0 ? 1'000'000 : 3;
    for (int i = 0; i < 300; ++i) {
      const std::string label = random() % 4 == 0 ? "" : std::to_string(random() % labels);
      run.launch(random() % 2 == 0 ? "a" : "b", label, static_cast<double>(1 + random() % 999), 1000 + i);
    }
    detail::run_statistics stream;
    file_info part = run.info;
    auto next = run.info.measures.begin();
    for (std::uint32_t id = 0; id < 300; ++id) {
      part.launches = {run.info.launches[id]};
      part.totals = id == 299 ? run.info.totals : std::vector<kernel_total>();
      part.measures.clear();
      const bool catch_up = id == 299 || random() % 4 == 0;
      while (catch_up && next != run.info.measures.end() && next->id <= id) part.measures.push_back(*next++);
      stream.add(part, detail::capture_data::of(make_capture(part, {run.rows[id]})).samples.view);
    }
    const summary got = stream.summarize(run.info), exact = run.summarize();
    ASSERT_EQ(got.rows().size(), seed % 3 == 0 ? 2U : 8U);
    for (std::size_t i = 0; i < got.rows().size(); ++i) {
      const summary_row &a = got.rows()[i], &b = exact.rows().at(i);
      EXPECT_EQ(std::tie(a.kernel, a.label, a.duration.sum_ns, a.share),
                std::tie(b.kernel, b.label, b.duration.sum_ns, b.share));
      EXPECT_NEAR(a.duration.stddev_ns, b.duration.stddev_ns, 1e-9);
      EXPECT_NEAR(a.duration.p50_ns, b.duration.p50_ns, b.duration.p50_ns / 128);
      EXPECT_EQ(got.kernels()[i].launches, exact.kernels()[i].launches);
      EXPECT_EQ(got.kernels()[i].total_ns, exact.kernels()[i].total_ns);
    }
  }
}

TEST(kernels, two_hundred_fit_a_page) {
  program run;
  for (int i = 0; i < 200; ++i) run.launch("kernel" + std::to_string(i), "", 100, 1000 + i);
  const summary all = run.summarize();
  const std::string text = all.to_string();
  EXPECT_LE(std::count(text.begin(), text.end(), '\n'), 66);
  EXPECT_THAT(words(all),
              AllOf(HasSubstr("SMs kernel199: 1 launch"), HasSubstr("kernel185 1 1.19 µs"), HasSubstr("and 180 more")));
  EXPECT_EQ(all.rows().size(), 200U);
}

TEST(kernels, count_nested_time_once_in_the_time_in_no_region) {
  // Each of 100 outer passes holds 100 inner ones, and a stream delivers them a few at a time.
  file_info info = gpu_info({"inner", "outer"});
  info.launches[0].roles = {{0, 1, 100 * 500}};
  std::vector<row> rows;
  for (int outer = 0; outer < 100; ++outer) {
    for (int inner = 0; inner < 100; ++inner) rows.push_back({0, 2, 500.0 * outer + 3 * inner});
    rows.push_back({1, 400, 500.0 * outer});
  }
  detail::run_statistics stream;
  file_info part = info;
  for (auto first = rows.begin(); first != rows.end(); first += 20) {
    stream.add(part, detail::capture_data::of(make_capture(part, {first, first + 20})).samples.view);
    part.launches[0].roles.clear();
  }
  std::reverse(rows.begin(), rows.end());
  for (const summary& all : {make_capture(info, rows).summary(), stream.summarize(info)}) {
    EXPECT_NEAR(all.kernels().at(0).no_region.at(0).share, 0.2, 1e-9);
  }
  info.devices[0].losses.overflowed = 1;
  EXPECT_THAT(words(make_capture(info, rows).summary()), Not(HasSubstr("no region"))) << "there are no totals";
}

TEST(kernels, say_which_launches_have_all_their_samples) {
  program run = two_labels();
  run.launch("other", "", 1, 2);
  const auto covered = [&] {
    return detail::launch_coverage(run.info, detail::capture_data::of(make_capture(run.info, run.rows)).samples.view);
  };
  run.lose_first_launches(2);
  run.rows.erase(run.rows.begin());
  run.info.launches[3].grid = {2, 1, 1};
  EXPECT_THAT(covered(),
              ElementsAre(coverage::gaps, coverage::whole, coverage::whole, coverage::some_warps, coverage::whole));
  run.info.totals.clear();
  EXPECT_THAT(covered(), testing::Each(coverage::gaps));
}

}  // namespace
}  // namespace cutictoc::test
