#include "tests/gpu/live_fixture.cuh"

namespace {

using namespace cutictoc::detail;
using cutictoc::sample;
using Sampled = gpu_test;

cutictoc::profiler_options with(cutictoc::sampling rules) {
  cutictoc::profiler_options options;
  options.sampling = std::move(rules);
  return options;
}

__global__ void both_paths() {
  TIC(bare);
  TOC(bare);
  TICTOC_KERNEL();
  TIC(fast);
  TOC(fast);
}

TEST_F(Sampled, BlocksAreWholeAndTheSameOnBothPaths) {
  cutictoc::profiler profiler(with({16, 1, {}, {}}));
  both_paths<<<dim3(400, 100), 128>>>();
  const cutictoc::capture capture = profiler.collect();
  std::map<std::uint32_t, int> sizes;
  for (const sample& s : capture.samples()) ++sizes[s.block];
  ASSERT_EQ(sizes.size(), 2500U);
  for (const auto& [block, size] : sizes) ASSERT_EQ(size, 8) << block;
  EXPECT_EQ(lost(capture), 0U);
  EXPECT_GT(capture.info().devices[0].probe_cycles, 0);
  EXPECT_THAT(capture.summary().to_string(), testing::HasSubstr("estimate"));
}

TEST_F(Sampled, ChosenBlocksAndWarpsObeyPause) {
  cutictoc::profiler profiler(with({1, 1, {3, 70'000}, {2}}));
  profiler.pause();
  both_paths<<<100'000, 128>>>();
  profiler.resume();
  both_paths<<<100'000, 128>>>();
  const cutictoc::capture capture = profiler.collect();
  EXPECT_EQ(capture.samples().size(), 4U);
  EXPECT_EQ(distinct_values(capture.samples(), [](const sample& s) { return std::pair(s.block, s.warp); }),
            (std::set<std::pair<std::uint32_t, int>>{{3, 2}, {70'000, 2}}));
}

TEST_F(Sampled, LaunchesAreWholeInEveryPhaseOfAPeriod) {
  cutictoc::profiler profiler(with({1, 4, {}, {}}));
  for (int i = 0; i < 3200; ++i) stamped<<<2, 32>>>(1 + i % 4);
  const cutictoc::capture capture = profiler.collect();
  std::map<std::uint32_t, int> sizes;
  for (const sample& s : capture.samples()) ++sizes[s.launch];
  std::map<int, int> launches;
  for (const auto& [launch, size] : sizes) ++launches[size];
  EXPECT_EQ(launches.size(), 4U);
  for (const int size : {2, 4, 6, 8}) EXPECT_NEAR(launches[size], 200, 60);
}

TEST_F(Sampled, LabelledReplaysOfAGraphDrawAnew) {
  const owned_stream stream = make_stream();
  const graph step(stream.get(), [&] { stamped<<<8, 32, 0, stream.get()>>>(1); });
  cutictoc::profiler profiler(with({8, 4, {}, {}}));
  for (int i = 0; i < 800; ++i) profiler.label("step", stream.get(), [&] { step.replay(); });
  const cutictoc::capture capture = profiler.collect();
  EXPECT_NEAR(static_cast<double>(capture.samples().size()), 200, 60);
  EXPECT_EQ(distinct_values(capture.samples(), [](const sample& s) { return s.block; }).size(), 8U);
}

}  // namespace
