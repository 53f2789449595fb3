// A region counts whichever lanes run it. Lanes that run it together make one pass.
#include "tests/gpu/known_answers.cuh"

namespace {

class lanes : public every_cursor_use {};
WITH_EVERY_CURSOR_USE(lanes);

/// Checks that a region has a sample for each of its passes, and how many lanes took part on average.
void expect_passes(const cutictoc::capture& capture, const std::string& region, unsigned passes, double mean_lanes) {
  const cutictoc::summary_row row = row_of(capture.summary(), region);
  EXPECT_EQ(row.duration.count, passes) << region;
  EXPECT_EQ(row.samples, passes) << region;
  EXPECT_NEAR(row.lanes.value_or(0), mean_lanes, 1e-9) << region;
  EXPECT_EQ(lost(capture), 0U);
}

struct each_lane_in_turn {
  __device__ __forceinline__ void operator()(cutictoc::cursor cursor) const {
    TICTOC_USE(cursor);
#pragma unroll 1
    for (unsigned i = 0; i < 32; ++i) {
      if (threadIdx.x % 32 == i) {
        TIC(branch);
        spin(2000);
        TOC(branch, cutictoc::value(i));
      }
      __syncwarp();
    }
  }
};

TEST_P(lanes, a_branch_that_each_lane_takes_in_turn_has_a_pass_for_each_in_order) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), 4, 32, each_lane_in_turn{});
  const cutictoc::capture capture = profiler.collect();
  expect_passes(capture, "branch", 128, 1);
  EXPECT_THAT(median_cycles(capture, "branch"), is_between(2000, 2100 + edge_cycles));
  EXPECT_EQ(capture.info().launches.size(), 1U);
  for (const cutictoc::sample& s : capture.samples()) EXPECT_EQ(s.iteration, s.value.value_or(99)) << s.block;
}

/// The first lane takes `of_first` steps. Each later lane takes `of_second`, less `fewer` for each lane in between.
struct uneven_loop {
  int of_first, of_second, fewer;
  long long cycles;

  __device__ __forceinline__ void operator()(cutictoc::cursor cursor) const {
    TICTOC_USE(cursor);
    const int lane = static_cast<int>(threadIdx.x % 32);
    const int steps = lane == 0 ? of_first : of_second - fewer * (lane - 1);
#pragma unroll 1
    for (int i = 0; i < steps; ++i) {
      TIC(step);
      spin(cycles);
      TOC(step);
    }
  }
};

TEST_P(lanes, a_loop_that_the_first_lane_leaves_early_fills_the_warps_life) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), 4, 32, uneven_loop{1, 20, 0, 200'000});
  const cutictoc::capture capture = profiler.collect();
  expect_passes(capture, "step", 4 * 20, (1 + 31 * 20) / 20.0);
  if (GetParam() != cursor_use::none) {
    EXPECT_THAT(row_of(capture.summary(), "step").share.value_or(0), is_between(0.95, 1.001));
  }
}

TEST_P(lanes, a_loop_that_the_lanes_leave_one_by_one_counts_those_that_stay) {
  cutictoc::profiler profiler;
  // The first lane stays longest in one launch, and leaves first in the other.
  for (const uneven_loop loop : {uneven_loop{32, 31, 1, 1000}, uneven_loop{1, 2, -1, 1000}}) {
    SCOPED_TRACE(loop.of_first);
    launch_body(GetParam(), 4, 64, loop);
    expect_passes(profiler.collect(), "step", 8 * 32, 16.5);
  }
}

struct first_thread_returns {
  __device__ __forceinline__ void operator()(cutictoc::cursor cursor) const {
    TICTOC_USE(cursor);
    if (threadIdx.x < 1) return;
    TIC(rest);
    spin(2000);
    TOC(rest);
  }
};

TEST_P(lanes, a_warp_whose_first_lane_has_returned_still_records) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), 4, 64, first_thread_returns{});
  expect_passes(profiler.collect(), "rest", 8, 31.5);
}

struct two_sides {
  __device__ __forceinline__ void operator()(cutictoc::cursor cursor) const {
    TICTOC_USE(cursor);
#pragma unroll 1
    for (int i = 0; i < 1500; ++i) {
      if (threadIdx.x % 32 < 8) {
        TIC(few);
        spin(100);
        TOC(few);
      } else {
        TIC(many);
        spin(300);
        TOC(many);
      }
      __syncwarp();
    }
  }
};

TEST_P(lanes, both_sides_of_a_branch_count_in_every_step) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), 4, 64, two_sides{});
  const cutictoc::capture capture = profiler.collect();
  expect_passes(capture, "few", 8 * 1500, 8);
  expect_passes(capture, "many", 8 * 1500, 24);
}

TEST_P(lanes, a_warp_that_is_not_full_shows_its_own_lanes) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), 3, 40, even_steps{5, 100});
  expect_passes(profiler.collect(), "step", 6 * 5, (32 + 8) / 2.0);
}

}  // namespace
