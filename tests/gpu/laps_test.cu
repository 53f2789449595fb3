// TICTOC_LAP ends the region since the last lap, or since the cursor began, and starts the next.
#include "tests/gpu/known_answers.cuh"

namespace {

using cutictoc::sample;

class laps : public gpu_test {};

__device__ __forceinline__ void last_stage(cutictoc::cursor cursor, witness& own, int step) {
  TICTOC_USE(cursor);
  own.pass(12'000);
  TICTOC_LAP(compute, cutictoc::value(step));
}

__global__ void two_stages(int steps, truth* of_load, truth* of_compute) {
  TICTOC_KERNEL();
  witness load(of_load), compute(of_compute);
#pragma unroll 1
  for (int i = 0; i < steps; ++i) {
    load.pass(4000);
    TICTOC_LAP(load);
    last_stage(TICTOC_CURSOR(), compute, i);
  }
}

TEST_F(laps, follow_each_other_with_no_gap_and_keep_their_values) {
  const device_truth load, compute;
  cutictoc::profiler profiler;
  two_stages<<<1, 32>>>(100, load.get(), compute.get());
  const cutictoc::capture capture = profiler.collect();
  const cutictoc::sample_range samples = capture.samples();
  ASSERT_EQ(samples.size(), 200U);
  const double error_ns = capture.info().devices.at(0).fit_error_ns;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const sample s = samples[i];
    ASSERT_EQ(s.region, i % 2 == 0 ? "load" : "compute") << i;
    ASSERT_EQ(s.iteration, i / 2);
    ASSERT_EQ(s.value, i % 2 == 0 ? std::nullopt : std::optional<std::uint32_t>(i / 2));
    if (i != 0) {
      ASSERT_NEAR(s.start_ns, samples[i - 1].start_ns + samples[i - 1].duration_ns, error_ns) << i;
    }
  }
}

TEST_F(laps, have_true_totals_and_fill_the_warps_life_though_the_rings_wrap) {
  const device_truth load, compute;
  cutictoc::profiler profiler(small_rings());
  two_stages<<<8, 64>>>(4000, load.get(), compute.get());
  const cutictoc::capture capture = profiler.collect();
  const cutictoc::summary summary = capture.summary();
  EXPECT_GT(lost(capture), 0U);
  expect_true_totals(summary, "load", load.read(), cursor_use::in_scope);
  expect_true_totals(summary, "compute", compute.read(), cursor_use::in_scope);
  EXPECT_NEAR(row_of(summary, "load").share.value_or(0) + row_of(summary, "compute").share.value_or(0), 1, 0.002);
  for (const sample& s : capture.samples("compute")) ASSERT_EQ(s.iteration, s.value.value());
}

__global__ void laps_around_a_region() {
  spin(100'000);
  TICTOC_KERNEL();
  spin(100'000);
  TICTOC_LAP(since_cursor);
  spin(100'000);
  TIC(inner);
  spin(100'000);
  TOC(inner);
  TICTOC_LAP(around);
}

TEST_F(laps, start_at_the_cursor_and_ignore_other_regions) {
  cutictoc::profiler profiler;
  laps_around_a_region<<<1, 32>>>();
  const cutictoc::capture capture = profiler.collect();
  // Each probe runs once, so its code comes from memory, which takes thousands of cycles.
  EXPECT_THAT(median_cycles(capture, "since_cursor"), is_between(100'000, 130'000));
  EXPECT_THAT(median_cycles(capture, "inner"), is_between(100'000, 130'000));
  EXPECT_THAT(median_cycles(capture, "around"), is_between(200'000, 250'000));
}

__global__ void laps_at_a_barrier() {
  TICTOC_KERNEL();
#pragma unroll 1
  for (int i = 0; i < 21; ++i) {
    if (threadIdx.x >= 32) spin(40'000);
    TICTOC_LAP(work);
    __syncthreads();
    TICTOC_LAP(wait);
    TICTOC_LAP(after);
  }
}

TEST_F(laps, the_one_that_ends_after_a_barrier_has_the_wait) {
  cutictoc::profiler profiler;
  laps_at_a_barrier<<<1, 64>>>();
  const cutictoc::capture capture = profiler.collect();
  EXPECT_THAT(median_cycles(capture, "wait"), is_between(39'000, 41'500));
  EXPECT_THAT(median_cycles(capture, "work", 1), is_between(40'000, 41'000));
  for (const char* region : {"work", "after"})
    EXPECT_THAT(median_cycles(capture, region), is_between(0, 1000)) << region;
}

__global__ void lap_of_the_upper_lanes() {
  TICTOC_KERNEL();
  if (threadIdx.x % 32 < 16) return;
#pragma unroll 1
  for (int i = 0; i < 11; ++i) {
    spin(100'000);
    TICTOC_LAP(upper);
  }
}

TEST_F(laps, count_whichever_lanes_run_them) {
  cutictoc::profiler profiler;
  lap_of_the_upper_lanes<<<4, 32>>>();
  const cutictoc::capture capture = profiler.collect();
  const cutictoc::summary_row row = row_of(capture.summary(), "upper");
  EXPECT_EQ(row.duration.count, 4U * 11);
  EXPECT_EQ(row.lanes.value_or(0), 16);
  EXPECT_THAT(median_cycles(capture, "upper"), is_between(100'000, 105'000));
  EXPECT_THAT(row.share.value_or(0), is_between(0.95, 1.001));
}

}  // namespace
