// Count, total, mean, longest pass and share cover every pass, whatever the rings lost.
#include "tests/gpu/known_answers.cuh"

namespace {

using cutictoc::keep;

class totals : public every_cursor_use {};
WITH_EVERY_CURSOR_USE(totals);

TEST_P(totals, regions_whose_lengths_swap_late_keep_their_true_shares) {
  for (const keep policy : {keep::latest, keep::first}) {
    SCOPED_TRACE(static_cast<int>(policy));
    const device_truth first, second;
    cutictoc::profiler_options options = small_rings();
    options.keep = policy;
    cutictoc::profiler profiler(options);
    launch_body(GetParam(), 132, 128, swapping_phases{20'000, first.get(), second.get()});
    const cutictoc::capture capture = profiler.collect();
    EXPECT_EQ(capture.samples().size() + lost(capture), 528U * 40'000);
    EXPECT_LT(capture.samples().size(), 528U * 1000);
    expect_true_totals(capture.summary(), "first", first.read(), GetParam());
    expect_true_totals(capture.summary(), "second", second.read(), GetParam());
    EXPECT_THAT(capture.summary().to_string(), testing::HasSubstr("kept"));
  }
}

TEST_P(totals, the_longest_pass_outlives_its_sample) {
  const device_truth step;
  cutictoc::profiler profiler(small_rings());
  launch_body(GetParam(), 132, 128, early_spike{step.get()});
  const cutictoc::capture capture = profiler.collect();
  const truth own = step.read();
  std::int64_t longest_sample = 0;
  for (const cutictoc::sample& s : capture.samples()) longest_sample = std::max(longest_sample, s.cycles);
  EXPECT_LT(longest_sample, 2'000'000);
  const double longest_ns = static_cast<double>(own.longest) * own.ns_a_cycle();
  EXPECT_NEAR(row_of(capture.summary(), "step").duration.max_ns, longest_ns, 0.02 * longest_ns);
  expect_true_totals(capture.summary(), "step", own, GetParam());
}

TEST_P(totals, agree_with_the_samples_where_all_are_kept) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), 16, 128, even_steps{1500, 3000});
  const cutictoc::capture capture = profiler.collect();
  const cutictoc::statistics sampled = capture.statistics({}).at(0).duration;
  ASSERT_EQ(capture.info().totals.size(), 1U);
  const cutictoc::kernel_total& kernel = capture.info().totals[0];
  EXPECT_EQ(kernel.kernel.substr(0, 13), GetParam() == cursor_use::none ? "" : "void run_body");
  EXPECT_EQ(kernel.warps, GetParam() == cursor_use::none ? 0U : 64U);
  const cutictoc::region_total& total = kernel.regions.at(0);
  EXPECT_EQ(std::tuple(total.count, sampled.count, total.lanes), std::tuple(96'000U, 96'000U, 32U * 96'000));
  EXPECT_NEAR(total.total_ns, sampled.sum_ns, 0.01 * sampled.sum_ns);
  EXPECT_NEAR(total.max_ns, sampled.max_ns, 0.05 * sampled.max_ns);
}

TEST_P(totals, start_anew_at_each_collect_and_obey_a_pause) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), 8, 64, even_steps{3, 1'000'000});
  const cutictoc::region_total slow = profiler.collect().info().totals.at(0).regions.at(0);
  EXPECT_EQ(slow.count, 16U * 3);

  profiler.pause();
  launch_body(GetParam(), 8, 64, even_steps{3, 1'000'000});
  profiler.resume();
  launch_body(GetParam(), 8, 64, even_steps{7, 10'000});
  const cutictoc::region_total quick = profiler.collect().info().totals.at(0).regions.at(0);
  EXPECT_EQ(quick.count, 16U * 7);
  EXPECT_LT(quick.max_ns, slow.max_ns / 10);
  EXPECT_LT(quick.total_ns, slow.total_ns / 10);
  EXPECT_EQ(count_in(profiler.collect().summary()), 0U);
}

TEST_P(totals, a_launch_of_few_warps_can_fill_the_buffer_with_samples) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), 132, 128, even_steps{40'000, 0});
  const cutictoc::capture capture = profiler.collect();
  // A ring grows by doubling, so up to half of the buffer can stay unused. A pass with no cursor takes two slots.
  const std::size_t slots = (std::size_t{255} << 20) / sizeof(cutictoc::detail::slot);
  EXPECT_GT(capture.samples().size(), slots / 2 / (GetParam() == cursor_use::in_scope ? 1 : 2));
  EXPECT_EQ(capture.samples().size() + lost(capture), 528U * 40'000);
  EXPECT_EQ(count_in(capture.summary()), 528U * 40'000);
}

#define SET_UP(name) \
  TIC(name);         \
  TOC(name)
#define SET_UP_FIVE(prefix) \
  SET_UP(prefix##0);        \
  SET_UP(prefix##1);        \
  SET_UP(prefix##2);        \
  SET_UP(prefix##3);        \
  SET_UP(prefix##4)
#define SET_UP_TWENTY(prefix) \
  SET_UP_FIVE(prefix##0);     \
  SET_UP_FIVE(prefix##1);     \
  SET_UP_FIVE(prefix##2);     \
  SET_UP_FIVE(prefix##3)

/// Has more regions than a warp has counters, so some of them share one.
struct long_set_up {
  __device__ __forceinline__ void operator()(cutictoc::cursor cursor) const {
    TICTOC_USE(cursor);
    SET_UP_TWENTY(a);
    SET_UP_TWENTY(b);
#pragma unroll 1
    for (int i = 0; i < 40'000; ++i) {
      TIC(loop);
      TOC(loop, cutictoc::value(i));
    }
  }
};

TEST_P(totals, forty_regions_before_a_loop_that_wraps_leave_counts_right_and_no_iteration_wrong) {
  cutictoc::profiler profiler(small_rings());
  launch_body(GetParam(), 2, 64, long_set_up{});
  const cutictoc::capture capture = profiler.collect();
  const cutictoc::summary summary = capture.summary();
  EXPECT_EQ(summary.rows().size(), 41U);
  for (const cutictoc::summary_row& row : summary.rows())
    EXPECT_EQ(row.duration.count, row.region == "loop" ? 4U * 40'000 : 4U) << row.region;
  EXPECT_GT(lost(capture), 0U);
  EXPECT_FALSE(capture.samples("loop").empty());
  for (const cutictoc::sample& s : capture.samples("loop"))
    ASSERT_THAT(s.iteration, testing::AnyOf(-1, std::int64_t{s.value.value()}));
}

}  // namespace
