#include "host/stats/moments.hpp"

#include <gtest/gtest.h>

#include "host/stats/duration_accumulator.hpp"

namespace cutictoc::test {
namespace {

using detail::moments;

moments moments_of(double centre, std::initializer_list<double> values) {
  moments result{0, centre, {}};
  for (const double value : values) result.add(value);
  return result;
}

TEST(moments, merge_whatever_their_centres_beside_a_large_mean) {
  const moments merged = moments_of(5e12, {5e12 + 1, 5e12 + 2}) + moments_of(5e12 + 7, {5e12 + 3, 5e12 + 4, 5e12 + 5});
  EXPECT_EQ(merged.count, 5U);
  EXPECT_EQ(merged.mean(), 5e12 + 3);
  EXPECT_DOUBLE_EQ(merged.stddev(), std::sqrt(2.5));
}

TEST(moments, an_empty_set_reads_zero_and_changes_no_other) {
  const moments some = moments_of(1, {1, 2, 3});
  for (const moments& merged : {some + moments{}, moments::of({}) + some}) {
    EXPECT_EQ(merged.mean(), 2);
    EXPECT_EQ(merged.stddev(), 1);
  }
  const moments none = moments{} + moments{};
  EXPECT_EQ(none.mean(), 0);
  EXPECT_EQ(none.stddev(), 0);
}

TEST(moments, a_streamed_mean_does_not_drift_when_the_durations_change) {
  constexpr int half = 2'500'000;
  detail::duration_accumulator durations;
  for (int i = 0; i < 2 * half; ++i) durations.add(i < half ? 100.1 : 900.7);
  detail::reduced_row row;
  durations.describe(row);
  EXPECT_NEAR(row.duration.mean_ns, 500.4, 1e-14 * 500.4);
  EXPECT_NEAR(row.duration.stddev_ns, 400.3 * std::sqrt(2.0 * half / (2 * half - 1)), 1e-10 * 400.3);
}

}  // namespace
}  // namespace cutictoc::test
