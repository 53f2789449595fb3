// By default every warp records, except in a large grid of short warps, of which a fair draw of blocks does.
#include "tests/gpu/known_answers.cuh"

namespace {

using cutictoc::sample;
using testing::HasSubstr;

class draw : public every_cursor_use {};
WITH_EVERY_CURSOR_USE(draw);

constexpr int warps_a_block = 4, threads = 32 * warps_a_block;
constexpr int many_blocks = 200'000;
constexpr long long short_cycles = 2000, long_cycles = 120'000;
static_assert(long_cycles > cutictoc::detail::short_cycles);

/// Checks that the capture has all `passes` of its one launch, and marks nothing as an estimate.
void expect_every_warp(const cutictoc::capture& capture, std::uint64_t passes) {
  const cutictoc::summary_row row = row_of(capture.summary(), "step");
  EXPECT_EQ(row.duration.count, passes);
  EXPECT_EQ(row.samples, passes);
  EXPECT_EQ(row.estimated_count, static_cast<double>(passes));
  ASSERT_EQ(capture.info().launches.size(), 1U);
  EXPECT_EQ(capture.info().launches[0].one_block_in, 1U);
  EXPECT_THAT(capture.summary().to_string(), testing::Not(HasSubstr("est. count")));
}

TEST_P(draw, long_lived_warps_all_record_however_large_the_grid) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), 50'000, threads, even_steps{1, long_cycles});
  expect_every_warp(profiler.collect(), 50'000 * warps_a_block);
}

struct odd_blocks_return {
  __device__ __forceinline__ void operator()(cutictoc::cursor cursor) const {
    if (blockIdx.x % 2 == 0) even_steps{1, long_cycles}(cursor);
  }
};

TEST_P(draw, blocks_that_return_before_any_region_start_no_draw) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), 50'000, threads, odd_blocks_return{});
  expect_every_warp(profiler.collect(), 25'000 * warps_a_block);
}

TEST_P(draw, short_warps_all_record_in_a_grid_that_fits_the_device) {
  cutictoc::profiler profiler;
  const int blocks = 4 * sm_count();
  launch_body(GetParam(), blocks, threads, even_steps{1, short_cycles});
  expect_every_warp(profiler.collect(), blocks * warps_a_block);
}

TEST_P(draw, one_block_in_one_keeps_every_short_warp) {
  cutictoc::profiler profiler(every_warp());
  launch_body(GetParam(), many_blocks, threads, even_steps{1, short_cycles});
  expect_every_warp(profiler.collect(), many_blocks * warps_a_block);
}

/// Every eighth block takes three steps and the rest one, so a draw with a fixed stride would miscount.
struct periodic_blocks {
  static constexpr double passes = many_blocks * warps_a_block * 1.25;

  __host__ __device__ static int steps_of(unsigned block) { return block % 8 == 0 ? 3 : 1; }
  __device__ __forceinline__ void operator()(cutictoc::cursor cursor) const {
    even_steps{steps_of(blockIdx.y * gridDim.x + blockIdx.x), short_cycles}(cursor);
  }
};

TEST_P(draw, short_warps_are_drawn_in_their_first_launch_and_the_estimates_are_near_the_truth) {
  for (const dim3 grid : {dim3(many_blocks), dim3(400, many_blocks / 400)}) {
    cutictoc::profiler profiler;
    launch_body(GetParam(), grid, threads, periodic_blocks{});
    const cutictoc::capture capture = profiler.collect();
    const std::string text = capture.summary().to_string();
    SCOPED_TRACE(testing::Message() << grid.x << " by " << grid.y << " blocks:\n" << text);
    const cutictoc::summary_row row = row_of(capture.summary(), "step");
    constexpr double passes = periodic_blocks::passes;
    ASSERT_EQ(capture.info().launches.size(), 1U);
    const double weight = capture.info().launches[0].one_block_in;
    EXPECT_GT(weight, 1);
    EXPECT_LT(row.duration.count, passes / 2);
    EXPECT_EQ(lost(capture), 0U);
    EXPECT_NEAR(row.estimated_count, passes, 0.05 * passes);
    EXPECT_NEAR(static_cast<double>(row.samples) * weight, passes, 0.05 * passes);
    // On a full SM a warp waits its turn to read the clock, so its spin lasts longer than it asked for.
    const double cycles = row.estimated_total_ns * capture.info().devices.at(0).measured_hz / 1e9;
    EXPECT_THAT(cycles / passes, is_between(0.95 * short_cycles, 1.5 * short_cycles));
    EXPECT_THAT(text, testing::AllOf(HasSubstr("est. count"), HasSubstr("one_block_in = 1")));
  }
}

TEST_P(draw, takes_whole_blocks_evenly_from_all_of_the_grid) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), many_blocks, threads, periodic_blocks{});
  const cutictoc::capture capture = profiler.collect();
  std::map<std::uint32_t, int> sizes;
  for (const sample& s : capture.samples()) ++sizes[s.block];
  std::array<double, 10> tenths{};
  for (const auto& [block, size] : sizes) {
    ASSERT_EQ(size, warps_a_block * periodic_blocks::steps_of(block)) << "block " << block;
    ++tenths.at(block / (many_blocks / 10));
  }
  const double even = many_blocks / 10.0 / capture.info().launches.at(0).one_block_in;
  EXPECT_THAT(tenths, testing::Each(testing::DoubleNear(even, 0.15 * even)));
}

TEST_P(draw, of_one_launch_leaves_the_next_launch_of_the_kernel_whole) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), many_blocks, threads, even_steps{1, short_cycles});
  launch_body(GetParam(), 20'000, threads, even_steps{1, long_cycles});
  const cutictoc::capture capture = profiler.collect();
  const std::vector<cutictoc::launch_info>& launches = capture.info().launches;
  ASSERT_EQ(launches.size(), 2U);
  EXPECT_GT(launches[0].one_block_in, 1U);
  EXPECT_EQ(launches[1].one_block_in, 1U);
  EXPECT_EQ(capture.statistics({cutictoc::key::launch}).at(1).duration.count, 20'000U * warps_a_block);
  constexpr double passes = (many_blocks + 20'000) * warps_a_block;
  EXPECT_NEAR(row_of(capture.summary(), "step").estimated_count, passes, 0.05 * passes);
}

TEST_P(draw, keeps_replays_apart_and_estimates_them_all) {
  const auto stream = cutictoc::detail::make_stream();
  cutictoc::profiler profiler;
  const graph work(stream.get(),
                   [&] { launch_body(GetParam(), many_blocks, threads, periodic_blocks{}, stream.get()); });
  for (int i = 0; i < 10; ++i) work.replay();
  const cutictoc::capture capture = profiler.collect();
  EXPECT_EQ(capture.info().launches.size(), 10U);
  for (const cutictoc::launch_info& launch : capture.info().launches) EXPECT_GT(launch.one_block_in, 1U) << launch.id;
  constexpr double passes = 10 * periodic_blocks::passes;
  EXPECT_NEAR(row_of(capture.summary(), "step").estimated_count, passes, 0.05 * passes);
}

TEST_P(draw, is_weighed_in_a_stream_too) {
  cutictoc::profiler profiler(streamed());
  for (int i = 0; i < 10; ++i) launch_body(GetParam(), many_blocks, threads, periodic_blocks{});
  profiler.close();
  const cutictoc::summary_row row = row_of(profiler.summary(), "step");
  constexpr double passes = 10 * periodic_blocks::passes;
  EXPECT_LT(row.duration.count, passes / 2);
  EXPECT_NEAR(row.estimated_count, passes, 0.05 * passes);
  EXPECT_THAT(profiler.summary().to_string(), HasSubstr("est. count"));
}

}  // namespace
