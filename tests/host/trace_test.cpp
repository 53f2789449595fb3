// The choice of samples, lanes and nesting.
// tests/python/test_trace.py reads whole traces with Perfetto's importer.
#include <gmock/gmock.h>

#include <cutictoc/errors.hpp>
#include <cutictoc/trace.hpp>

#include "host/trace/lanes.hpp"
#include "host/trace/nesting.hpp"
#include "tests/host/synthetic_capture.hpp"

namespace cutictoc::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// 128 samples of 5 ns, 10 ns apart, with every combination of two values in seven columns.
capture every_combination() {
  file_info info = gpu_info({"load", "math"});
  info.roles.emplace_back("producer");
  info.measures = {{0, "early", 0, 0, 10, {}, {}}, {1, "late", 0, 1000, 1010, {}, {}}};
  std::vector<row> rows;
  for (unsigned i = 0; i < 128; ++i) {
    const auto bit = [&](int n) { return static_cast<std::uint8_t>(i >> n & 1); };
    rows.push_back({bit(0), 5, 10.0 * i, bit(1), bit(2), static_cast<std::int8_t>(bit(3)), bit(4), bit(5), bit(6)});
  }
  return make_capture(info, rows);
}

using trace = folder_test;

TEST_F(trace, each_filter_narrows_it) {
  trace_options options;
  const auto slices = [&] { return save_trace(every_combination(), folder / "trace", options).slices; };
  EXPECT_EQ(slices(), 128U);
  options.regions = {"math"};
  EXPECT_EQ(slices(), 64U);
  options.roles = {"producer"};
  EXPECT_EQ(slices(), 32U);
  options.launches = {9, 1};
  EXPECT_EQ(slices(), 16U);
  options.devices = {0};
  EXPECT_EQ(slices(), 8U);
  options.sms = {1};
  EXPECT_EQ(slices(), 4U);
  options.blocks = {0};
  EXPECT_EQ(slices(), 2U);
  options.warps = {1};
  EXPECT_EQ(slices(), 1U);
}

TEST_F(trace, a_window_and_the_cap_apply_to_measures_too) {
  trace_options options;
  options.from_ns = 3;
  options.to_ns = 20;
  trace_result result = save_trace(every_combination(), folder / "trace", options);
  EXPECT_EQ(result.slices, 3U);
  EXPECT_EQ(result.measures, 1U);
  EXPECT_EQ(result.bytes, std::filesystem::file_size(folder / "trace"));

  options = {};
  options.max_slices = 28;
  result = save_trace(every_combination(), folder / "trace", options);
  EXPECT_THAT(result.note, HasSubstr("100 of 128 samples, which start at 280 ns or later, and 1 measure."));
}

TEST_F(trace, bad_filters_name_the_cause_and_write_nothing) {
  trace_options options;
  const auto save = [&] { save_trace(every_combination(), folder / "trace", options); };
  options.sms = {77};
  EXPECT_THAT(save, ThrowsMessage<usage_error>(HasSubstr("no sample matches")));
  options.roles = {"consumer"};
  EXPECT_THAT(save, ThrowsMessage<usage_error>(HasSubstr("unknown role \"consumer\"")));
  EXPECT_EQ(file_count(), 0);
}

TEST_F(trace, an_empty_capture_makes_an_empty_trace) {
  EXPECT_EQ(save_trace(make_capture(gpu_info({}), {}), folder / "trace").slices, 0U);
  EXPECT_EQ(file_count(), 1);
}

TEST(lanes, as_many_as_overlap_at_once) {
  for (const bool nesting : {false, true}) {
    std::vector<detail::timed_slice> slices;
    slices.reserve(100'000);
    for (std::int64_t i = 0; i < 100'000; ++i) slices.push_back({i, i + 50'000});
    EXPECT_EQ(detail::lane_packer().pack(slices, nesting), 50'000U);
  }
}

TEST(lanes, concurrent_launches_do_not_nest) {
  std::vector<detail::timed_slice> slices{{0, 100, 0, 1}, {10, 20, 1, 1}, {30, 40, 2, 2}};
  detail::lane_packer packer;
  ASSERT_EQ(packer.pack(slices, true), 2U);
  EXPECT_EQ(packer[1][0].index, 2U);
}

TEST(lanes, a_slice_takes_the_first_free_lane) {
  std::vector<detail::timed_slice> slices{{0, 30, 0}, {10, 20, 1}, {40, 50, 2}};
  detail::lane_packer packer;
  ASSERT_EQ(packer.pack(slices, false), 2U);
  EXPECT_EQ(packer[0].back().index, 2U);
}

TEST(nesting, a_moment_belongs_to_the_interval_that_closes_first) {
  // Two intervals that cross, one apart from them, and one around all three.
  const std::vector<std::int64_t> begins{10, 20, 60, 0};
  const std::vector<std::int64_t> ends{30, 40, 70, 100};
  EXPECT_THAT(detail::covered_stretches(begins.data(), ends.data(), begins.size()),
              ElementsAre(FieldsAre(1U, 20, 30), FieldsAre(3U, 60, 70), FieldsAre(3U, 10, 40)));
}

}  // namespace
}  // namespace cutictoc::test
