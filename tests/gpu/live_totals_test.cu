// The totals reach streams and snapshots.
#include "tests/gpu/known_answers.cuh"

namespace {

class live_totals : public every_cursor_use {};
WITH_EVERY_CURSOR_USE(live_totals);

TEST_P(live_totals, a_stream_that_misses_samples_has_true_shares) {
  const device_truth first, second;
  cutictoc::profiler profiler(streamed(small_rings()));
  for (int i = 0; i < 3; ++i) {
    launch_body(GetParam(), 132, 128, swapping_phases{10'000, first.get(), second.get()});
    profiler.flush();
  }
  profiler.close();
  const cutictoc::summary summary = profiler.summary();
  EXPECT_LT(kept_in(summary), count_in(summary));
  expect_true_totals(summary, "first", first.read(), GetParam());
  expect_true_totals(summary, "second", second.read(), GetParam());
}

TEST_P(live_totals, a_stream_that_misses_samples_has_the_longest_pass) {
  const device_truth step;
  cutictoc::profiler profiler(streamed(small_rings()));
  launch_body(GetParam(), 132, 128, early_spike{step.get()});
  profiler.close();
  const truth own = step.read();
  const double longest_ns = static_cast<double>(own.longest) * own.ns_a_cycle();
  EXPECT_NEAR(row_of(profiler.summary(), "step").duration.max_ns, longest_ns, 0.02 * longest_ns);
  expect_true_totals(profiler.summary(), "step", own, GetParam());
}

TEST_P(live_totals, a_snapshot_after_a_kernel_has_true_totals_and_leaves_them_for_the_collect) {
  const device_truth first, second;
  cutictoc::profiler profiler(small_rings());
  launch_body(GetParam(), 132, 128, swapping_phases{5000, first.get(), second.get()});
  ASSERT_CUDA(cudaDeviceSynchronize());
  for (const cutictoc::capture& capture : {profiler.snapshot(), profiler.snapshot(), profiler.collect()}) {
    EXPECT_EQ(capture.samples().size() + lost(capture), 528U * 10'000);
    expect_true_totals(capture.summary(), "first", first.read(), GetParam());
    expect_true_totals(capture.summary(), "second", second.read(), GetParam());
  }
}

struct steps_then_stop {
  even_steps steps;
  volatile int* stopped;
  gate::view door;

  __device__ __forceinline__ void operator()(cutictoc::cursor cursor) const {
    steps(cursor);
    __threadfence_system();
    *stopped = 1;
    door.wait();
  }
};

TEST_P(live_totals, a_snapshot_of_a_running_warp_lacks_only_the_passes_in_its_registers) {
  constexpr int steps = 100'000;
  constexpr int in_registers = cutictoc::detail::recent_passes{cutictoc::detail::recent_passes::pass_limit, 0}.passes();
  const auto memory = cutictoc::detail::allocate_pinned<int>(1);
  volatile int* const stopped = memory.get();
  *stopped = 0;
  cutictoc::profiler profiler(small_rings());
  const gate door;
  launch_body(GetParam(), 1, 32, steps_then_stop{{steps, 100}, stopped, door.get()});
  ASSERT_TRUE(comes_true([&] { return *stopped == 1; }));

  const cutictoc::summary_row seen = row_of(profiler.snapshot().summary(), "step");
  EXPECT_THAT(seen.duration.count, is_between(steps - (GetParam() == cursor_use::in_scope ? in_registers : 0), steps));
  EXPECT_THAT(seen.samples, is_between(1, small_pool_slots));
  door.open();
  EXPECT_EQ(count_in(profiler.collect().summary()), std::uint64_t{steps});
}

}  // namespace
