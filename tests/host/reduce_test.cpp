#include "host/stats/reduce.hpp"

#include <gmock/gmock.h>

#include <cutictoc/errors.hpp>
#include <map>
#include <random>

#include "host/arrays/host_backend.hpp"
#include "host/stats/run_statistics.hpp"
#include "tests/host/synthetic_capture.hpp"
#include "tests/support/strict_backend.hpp"

namespace cutictoc::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Few distinct values in each column, but at both ends of its range if `wide`, so that keys outgrow one word.
std::vector<row> random_rows(std::mt19937_64& random, std::size_t count, bool wide) {
  const auto pick = [&](std::int64_t low, std::int64_t high) {
    const auto step = static_cast<std::int64_t>(random() % 2);
    return wide && random() % 2 == 0 ? high - step : low + step;
  };
  std::lognormal_distribution<double> duration(6, 2);
  std::vector<row> rows(count);
  for (row& r : rows) {
    r.region = random() % 3;
    r.duration_ns = random() % 4 == 0 ? static_cast<double>(random() % 5) : duration(random);
    r.role = random() % 2;
    r.launch = pick(0, UINT32_MAX);
    r.device = static_cast<std::int8_t>(pick(-1, 127));
    r.sm = pick(0, UINT16_MAX);
    r.block = pick(0, UINT32_MAX);
    r.warp = pick(0, 31);
    r.iteration = pick(-1, INT64_MAX);
    r.value = pick(-1, UINT32_MAX);
  }
  return rows;
}

void expect_statistics(const statistics& got, std::vector<double> all) {
  std::sort(all.begin(), all.end());
  const auto n = static_cast<long double>(all.size());
  const long double sum = std::accumulate(all.begin(), all.end(), 0.0L);
  long double squares = 0;
  for (const double x : all) squares += (x - sum / n) * (x - sum / n);
  const auto percentile = [&](std::size_t per_mille) {
    std::size_t taken = 1;
    while (1000 * taken < per_mille * all.size()) ++taken;
    return all[taken - 1];
  };
  ASSERT_EQ(got.count, all.size());
  EXPECT_NEAR(got.sum_ns, sum, 1e-11 * got.sum_ns);
  EXPECT_NEAR(got.mean_ns, sum / n, 1e-11 * got.mean_ns);
  EXPECT_NEAR(got.stddev_ns, all.size() > 1 ? std::sqrt(squares / (n - 1)) : 0, 1e-9 * got.stddev_ns);
  EXPECT_THAT((std::vector{got.min_ns, got.p10_ns, got.p50_ns, got.p90_ns, got.p99_ns, got.p999_ns, got.max_ns}),
              ElementsAre(all.front(), percentile(100), percentile(500), percentile(900), percentile(990),
                          percentile(999), all.back()));
}

void expect_groups(const std::vector<group>& got, const std::vector<row>& rows, const std::vector<key>& keys) {
  std::map<std::vector<std::int64_t>, std::vector<double>> expected;
  for (const row& r : rows) {
    const std::vector<std::int64_t> all{
        r.region, 2 * r.region + (r.value >= 0 ? 1 : 0), r.role, r.launch, r.device, r.sm, r.block, r.warp, r.iteration,
        r.value};
    std::vector<std::int64_t> values(keys.size());
    std::transform(keys.begin(), keys.end(), values.begin(), [&](key k) { return all[static_cast<int>(k)]; });
    expected[values].push_back(r.duration_ns);
  }
  ASSERT_EQ(got.size(), expected.size());
  auto next = got.begin();
  for (const auto& [values, durations] : expected) {
    ASSERT_EQ(next->keys, values);
    expect_statistics((next++)->duration, durations);
  }
}

TEST(reduce, matches_a_plain_reference_for_any_keys) {
  for (std::uint64_t seed = 0; seed < 66; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const auto rows = random_rows(random, 1 + random() % (seed % 3 == 0 ? 40 : 4000), seed % 2 == 0);
    std::vector<key> keys(seed % 11);
    for (key& k : keys) k = static_cast<key>(random() % 10);
    const capture recorded = make_capture(gpu_info({"a", "b", "c"}), rows);
    expect_groups(recorded.statistics(keys), rows, keys);
    strict_backend backend;
    expect_groups(
        detail::reduce_groups(backend, detail::capture_data::of(recorded).samples.view, recorded.info(), keys), rows,
        keys);
  }
}

TEST(reduce, summary_rows_match_a_plain_reference) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    std::mt19937_64 random(seed);
    const auto rows = random_rows(random, 3000, seed % 2 == 0);
    const capture recorded = make_capture(gpu_info({"a", "b", "c"}), rows);
    strict_backend backend;
    std::vector<group> groups;
    for (const auto& reduced :
         detail::reduce_summary(backend, detail::capture_data::of(recorded).samples.view, recorded.info()).rows) {
      groups.push_back({{reduced.device, reduced.role, reduced.region}, reduced.duration});
      std::uint64_t binned = 0;
      for (const auto& bin : reduced.histogram) binned += bin.count;
      EXPECT_EQ(binned, reduced.duration.count);
      EXPECT_EQ(reduced.totals.unknown_iterations, std::count_if(rows.begin(), rows.end(), [&](const row& r) {
                  return r.device == reduced.device && r.role == reduced.role && r.region == reduced.region &&
                         r.iteration == -1;
                }));
    }
    expect_groups(groups, rows, {key::device, key::role, key::region});
  }
}

TEST(reduce, percentiles_are_those_of_the_passes_that_drawn_samples_stand_for) {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    file_info info = gpu_info({"a", "b", "c"});
    info.launches.push_back(info.launches[0]);
    info.launches[1].id = 1;
    for (launch_info& launch : info.launches) launch.one_block_in = 1U << random() % 4;
    std::vector<row> drawn = random_rows(random, 1 + random() % 500, false), all;
    for (row& r : drawn) {
      r.device = 0;
      r.role = 0;
      r.duration_ns *= r.launch == 0 ? 1 : 20;
      all.insert(all.end(), info.launches[r.launch].one_block_in, r);
    }
    const capture recorded = make_capture(info, drawn), truth = make_capture(gpu_info({"a", "b", "c"}), all);
    const auto percentiles = [](const statistics& s) {
      return std::vector{s.p10_ns, s.p50_ns, s.p90_ns, s.p99_ns, s.p999_ns};
    };
    const detail::columns& rows = detail::capture_data::of(recorded).samples.view;
    for (const std::vector<key>& keys : {std::vector{key::region}, {key::launch, key::region}}) {
      strict_backend backend;
      const auto got = detail::reduce_groups(backend, rows, info, keys), expected = truth.statistics(keys);
      ASSERT_EQ(got.size(), expected.size());
      for (std::size_t g = 0; g < got.size(); ++g)
        EXPECT_EQ(percentiles(got[g].duration), percentiles(expected[g].duration));
    }

    detail::run_statistics streamed;
    streamed.add(info, rows);
    for (const summary& each : {recorded.summary(), streamed.summarize(info)}) {
      for (const group& expected : truth.statistics({key::region})) {
        const auto own = std::find_if(each.rows().begin(), each.rows().end(),
                                      [&](const summary_row& r) { return r.region == info.regions[expected.keys[0]]; });
        EXPECT_NEAR(own->duration.p50_ns, expected.duration.p50_ns, each.percentile_error() * expected.duration.p50_ns);
      }
    }
  }
}

TEST(reduce, deviation_is_stable_beside_a_large_mean) {
  const auto groups = make_capture(gpu_info({"a"}), {{0, 5e12 + 1}, {0, 5e12 + 2}, {0, 5e12 + 3}}).statistics({});
  ASSERT_EQ(groups.size(), 1U);
  EXPECT_DOUBLE_EQ(groups[0].duration.stddev_ns, 1);
}

TEST(reduce, no_samples_make_no_groups) { EXPECT_TRUE(make_capture(gpu_info({}), {}).statistics({}).empty()); }

TEST(host_backend, sort_is_stable_for_any_spread_of_keys) {
  for (std::uint64_t seed = 0; seed < 64; ++seed) {
    std::mt19937_64 random(seed);
    std::vector<std::uint64_t> keys(random() % 20000);
    for (auto& k : keys) k = random() >> (seed % 2 == 0 ? seed : random() % 64);
    if (seed % 4 == 1) {  // A few bits here and there, on both sides of a power of two.
      std::uint64_t mask = random();
      for (int i = 0; i < 2; ++i) mask &= random();
      const std::uint64_t offset = seed % 8 == 1 ? 0 : mask / 2;
      for (auto& k : keys) k = (std::uint64_t{1} << 63) + (random() & mask >> seed) - (offset >> seed);
    }
    std::vector<std::uint32_t> order(keys.size());
    std::iota(order.begin(), order.end(), 0);
    auto expected = order;
    std::stable_sort(expected.begin(), expected.end(), [&](auto a, auto b) { return keys[a] < keys[b]; });
    detail::host_backend().sort({keys.data(), keys.size()}, {order.data(), order.size()}, 64);
    ASSERT_TRUE(std::is_sorted(keys.begin(), keys.end())) << seed;
    ASSERT_EQ(order, expected) << seed;
  }
}

TEST(capture, samples_outlive_a_temporary_capture) {
  row valued{1, 30, 5};
  valued.value = 9;
  const auto samples = make_capture(gpu_info({"load", "math"}), {{1, 10}, {0, 20}, valued}).samples("math");
  ASSERT_EQ(samples.size(), 2U);
  std::vector<double> durations;
  for (const sample& s : samples) durations.push_back(s.duration_ns);
  EXPECT_THAT(durations, ElementsAre(10, 30));
  EXPECT_EQ(samples.begin()->region, "math");
  EXPECT_EQ(samples[0].value, std::nullopt);
  EXPECT_EQ(samples[1].value, 9U);
}

TEST(capture, an_unknown_region_lists_the_known_ones) {
  const capture recorded = make_capture(gpu_info({"load", "math"}), {{0, 1}});
  EXPECT_TRUE(recorded.samples("math").empty());
  EXPECT_THAT([&] { return recorded.samples("lod"); },
              ThrowsMessage<usage_error>(HasSubstr("unknown region \"lod\"; the capture has load, math")));
}

}  // namespace
}  // namespace cutictoc::test
