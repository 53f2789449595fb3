// Code that is compiled with CUTICTOC_TOTALS_ONLY has true totals, and no samples.
#define CUTICTOC_TOTALS_ONLY
#include "tests/gpu/known_answers.cuh"

namespace {

class totals_only : public every_cursor_use {};
WITH_EVERY_CURSOR_USE(totals_only);

/// With no cursor and no sample nothing reads the timer, so a time can only use the nominal rate.
std::optional<double> rate_for(cursor_use use) {
  if (use != cursor_use::none) return std::nullopt;
  int kilohertz = 0;
  CUTICTOC_CHECK(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, 0));
  return 1e6 / kilohertz;
}

TEST_P(totals_only, shares_are_true_and_no_sample_is_kept_or_lost) {
  const device_truth first, second;
  cutictoc::profiler profiler;
  launch_body(GetParam(), 132, 128, swapping_phases{5000, first.get(), second.get()});
  const cutictoc::capture capture = profiler.collect();
  EXPECT_EQ(capture.samples().size(), 0U);
  EXPECT_EQ(lost(capture), 0U);
  expect_true_totals(capture.summary(), "first", first.read(), GetParam(), rate_for(GetParam()));
  expect_true_totals(capture.summary(), "second", second.read(), GetParam(), rate_for(GetParam()));
}

TEST_P(totals_only, the_longest_pass_is_true) {
  const device_truth step;
  cutictoc::profiler profiler;
  launch_body(GetParam(), 132, 128, early_spike{step.get()});
  const cutictoc::summary summary = profiler.collect().summary();
  const truth own = step.read();
  const double longest_ns = static_cast<double>(own.longest) * rate_for(GetParam()).value_or(own.ns_a_cycle());
  EXPECT_NEAR(row_of(summary, "step").duration.max_ns, longest_ns, 0.02 * longest_ns);
}

TEST_P(totals_only, streams_and_snapshots_have_the_totals) {
  const device_truth first, second;
  cutictoc::profiler profiler(streamed());
  for (int i = 0; i < 3; ++i) {
    launch_body(GetParam(), 132, 128, swapping_phases{2000, first.get(), second.get()});
    profiler.flush();
  }
  ASSERT_CUDA(cudaDeviceSynchronize());
  const cutictoc::summary seen = profiler.snapshot().summary();
  profiler.close();
  for (const cutictoc::summary& summary : {seen, profiler.summary()}) {
    EXPECT_EQ(kept_in(summary), 0U);
    expect_true_totals(summary, "first", first.read(), GetParam(), rate_for(GetParam()));
  }
}

TEST_P(totals_only, short_warps_are_drawn_and_estimated) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), 200'000, 128, even_steps{1, 2000});
  const cutictoc::summary_row row = row_of(profiler.collect().summary(), "step");
  EXPECT_LT(row.duration.count, 400'000U);
  EXPECT_NEAR(row.estimated_count, 800'000, 40'000);
}

struct wait_of_the_upper_lanes {
  __device__ __forceinline__ void operator()(cutictoc::cursor cursor) const {
    TICTOC_USE(cursor);
#pragma unroll 1
    for (int i = 0; i < 100; ++i) {
      if (threadIdx.x >= 48) {
        TIC(upper);
        spin(40'000);
        TOC(upper);
      }
      __syncwarp();
      TIC(wait);
      __syncthreads();
      TOC(wait);
    }
  }
};

TEST_P(totals_only, barriers_and_other_lanes_count_as_they_do_with_samples) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), 1, 64, wait_of_the_upper_lanes{});
  const cutictoc::summary summary = profiler.collect().summary();
  const cutictoc::summary_row upper = row_of(summary, "upper"), wait = row_of(summary, "wait");
  EXPECT_EQ(std::tuple(upper.duration.count, wait.duration.count), std::tuple(100U, 200U));
  EXPECT_EQ(upper.lanes.value_or(0), 16);
  // The first warp waits for the second one's region, and for that region's probe.
  EXPECT_THAT(wait.duration.sum_ns / upper.duration.sum_ns, is_between(0.98, 1.15));
}

__global__ void two_laps(truth* of_load, truth* of_compute) {
  TICTOC_KERNEL();
  witness load(of_load), compute(of_compute);
#pragma unroll 1
  for (int i = 0; i < 5000; ++i) {
    load.pass(1000);
    TICTOC_LAP(load);
    compute.pass(3000);
    TICTOC_LAP(compute);
  }
}

class totals_only_laps : public gpu_test {};

TEST_F(totals_only_laps, have_true_totals) {
  const device_truth load, compute;
  cutictoc::profiler profiler;
  two_laps<<<132, 128>>>(load.get(), compute.get());
  const cutictoc::capture capture = profiler.collect();
  EXPECT_EQ(capture.samples().size(), 0U);
  expect_true_totals(capture.summary(), "load", load.read(), cursor_use::in_scope);
  expect_true_totals(capture.summary(), "compute", compute.read(), cursor_use::in_scope);
}

}  // namespace
