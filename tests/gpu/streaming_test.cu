#include "tests/gpu/live_fixture.cuh"
#include "tests/support/small_disk.hpp"

namespace {

using namespace std::chrono_literals;
using namespace cutictoc::detail;
using cutictoc::sample;
using Streaming = gpu_test;

__global__ void bare_loop(int passes) {
  for (int i = 0; i < passes; ++i) {
    TIC(bare);
    __nanosleep(20'000);
    TOC(bare, cutictoc::value(i));
  }
}

__global__ void slow_blocks() {
  TICTOC_KERNEL();
  TIC(block);
  __nanosleep(300'000);
  TOC(block);
}

std::uint64_t read_count(const device_memory<unsigned long long>& counter) {
  unsigned long long count = 0;
  CUTICTOC_CHECK(cudaMemcpy(&count, counter.get(), sizeof count, cudaMemcpyDeviceToHost));
  return count;
}

/// Keeps every ring at the size that it has.
void empty_the_pool() {
  const config settings = device_settings();
  const u64 end = settings.slot_count;
  CUTICTOC_CHECK(cudaMemcpy(settings.pool, &end, sizeof end, cudaMemcpyHostToDevice));
}

TEST_F(Streaming, KeepsLaunchesThatGoRoundTheRingsManyTimes) {
  stream_tap tap;
  cutictoc::profiler profiler(streamed(room_for(1000)), tap.hooks());
  empty_the_pool();
  for (int i = 0; i < 400; ++i) {
    profiler.measure("launch", [] { stamped<<<16, 128>>>(40); });
    std::this_thread::sleep_for(1ms);
  }
  profiler.close();
  std::map<std::uint32_t, int> sizes;
  int wrong = 0;
  tap.each_sample([&](const sample& s) {
    ++sizes[s.launch];
    wrong += s.value != stamp_of(s) ? 1 : 0;
  });
  EXPECT_EQ(std::tuple(sizes.size(), wrong, tap.missed()), std::tuple(400U, 0, 0U));
  for (const auto& [launch, size] : sizes) ASSERT_EQ(size, 64 * 40) << launch;
  const cutictoc::measure_row measured = profiler.summary().measures().at(0);
  EXPECT_EQ(std::tuple(measured.calls, measured.empty_calls), std::tuple(400U, 0U));
  EXPECT_GT(measured.event_ns.value(), measured.span_ns.value());
}

TEST_F(Streaming, FollowsAKernelThatFillsEverySmWhileTheProgramWaitsInACopy) {
  stream_tap tap;
  const auto ran = allocate_device<unsigned long long>(1, "for a test");
  ASSERT_CUDA(cudaMemset(ran.get(), 0, sizeof(unsigned long long)));
  cutictoc::profiler profiler(streamed(), tap.hooks());
  const gate door;
  const int blocks = resident_blocks();
  profiler.label("loop", nullptr, [&] { stamped_loop<<<blocks, 1024>>>(door.get(), 400'000, 1, ran.get()); });
  std::thread reader([&] {
    EXPECT_TRUE(comes_true([&] { return kept_in(profiler.summary()) > 2000U * blocks; }));
    door.open();
  });
  const std::uint64_t regions = read_count(ran);
  reader.join();
  profiler.close();
  std::vector<std::int64_t> next(blocks);
  int wrong = 0;
  const std::size_t kept = tap.each_sample([&](const sample& s) {
    wrong += s.iteration != next[s.block]++ || s.value != stamp_of(s) || s.launch != 0 ? 1 : 0;
  });
  EXPECT_EQ(std::tuple(kept, wrong, tap.missed()), std::tuple(regions, 0, 0U));
  EXPECT_EQ(count_in(profiler.summary()), regions);
  EXPECT_NEAR(profiler.summary().rows().at(0).share.value(), 1, 0.02);
  EXPECT_EQ(profiler.summary().measures().at(0).empty_calls, 0U);
}

TEST_F(Streaming, CountsExactlyWhatAFasterKernelMadeItMiss) {
  stream_tap tap;
  const auto ran = allocate_device<unsigned long long>(1, "for a test");
  ASSERT_CUDA(cudaMemset(ran.get(), 0, sizeof(unsigned long long)));
  cutictoc::profiler profiler(streamed(every_warp()), tap.hooks());
  empty_the_pool();
  {
    const gate door;
    stamped_loop<<<8, 64>>>(door.get(), 1000, 2, ran.get());
    std::this_thread::sleep_for(100ms);
  }
  stamped<<<1056, 256>>>(1000);
  profiler.close();
  int wrong = 0;
  const std::size_t kept =
      tap.each_sample([&](const sample& s) { wrong += s.iteration >= 0 && s.value != stamp_of(s) ? 1 : 0; });
  EXPECT_EQ(wrong, 0);
  EXPECT_GT(tap.missed(), 0U);
  EXPECT_EQ(kept + tap.missed(), read_count(ran) + 8448 * 1000);
  EXPECT_EQ(count_in(profiler.summary()), read_count(ran) + 8448 * 1000);
  EXPECT_EQ(kept_in(profiler.summary()), kept);
  EXPECT_THAT(profiler.summary().to_string(), testing::HasSubstr("kept"));
}

TEST_F(Streaming, CountsBareRegionsOnAcrossDrains) {
  stream_tap tap;
  cutictoc::profiler profiler(streamed(), tap.hooks());
  bare_loop<<<4, 64>>>(8000);
  profiler.close();
  int wrong = 0;
  const std::size_t kept =
      tap.each_sample([&](const sample& s) { wrong += s.value != s.iteration || s.launch != 0 ? 1 : 0; });
  EXPECT_EQ(std::tuple(kept, wrong), std::tuple(8U * 8000, 0));
  EXPECT_GT(tap.parts.size(), 2U);
}

TEST_F(Streaming, KeepsReplaysOfAGraphApart) {
  const owned_stream stream = make_stream();
  const graph early(stream.get(), [&] { slow_blocks<<<40'000, 128, 0, stream.get()>>>(); });
  stream_tap tap;
  cutictoc::profiler_options roomy = streamed(every_warp());
  roomy.bytes = std::size_t{1} << 30;  // For all replays, however slowly they are read.
  cutictoc::profiler profiler(roomy, tap.hooks());
  for (int i = 0; i < 20; ++i) early.replay();
  profiler.close();
  std::map<std::uint32_t, int> sizes;
  tap.each_sample([&](const sample& s) { sizes[s.launch] += s.iteration == 0 ? 1 : 0; });
  EXPECT_EQ(sizes.size(), 20U);
  for (const auto& [launch, size] : sizes) ASSERT_EQ(size, 160'000) << launch;
}

TEST_F(Streaming, DisturbsNoGraphCapture) {
  cutictoc::profiler profiler(streamed());
  const owned_stream stream = make_stream();
  profiler.measure("before", stream.get(), [&] { stamped<<<4, 32, 0, stream.get()>>>(5); });
  const graph captured(stream.get(), [&] {
    stamped<<<4, 32, 0, stream.get()>>>(5);
    std::thread([&] {
      EXPECT_TRUE(comes_true([&] { return kept_in(profiler.summary()) == 20; }));
      profiler.flush();
      EXPECT_EQ(profiler.snapshot().samples().size(), 20U);
    }).join();
  });
  captured.replay();
  profiler.close();
  EXPECT_EQ(count_in(profiler.summary()), 40U);
  EXPECT_EQ(kept_in(profiler.summary()), 40U);
}

TEST_F(Streaming, AFullDiskIsAnErrorAndTheProgramRunsOn) {
  cutictoc::profiler_options options = streamed();
  const std::filesystem::path path = own_path();
  options.streaming->path = path;
  cutictoc::profiler profiler(options);
  std::optional<cutictoc::test::small_disk> disk(std::in_place, 100'000, SIG_DFL);
  stamped<<<100, 32>>>(100);
  ASSERT_CUDA(cudaDeviceSynchronize());
  const std::string error = message_of<std::filesystem::filesystem_error>([&] { profiler.flush(); });
  disk.reset();
  EXPECT_THAT(error, testing::HasSubstr(path.string()));
  stamped<<<100, 32>>>(100);
  EXPECT_THROW(profiler.close(), std::filesystem::filesystem_error);
  EXPECT_EQ(count_in(profiler.summary()), 20'000U);
  EXPECT_EQ(kept_in(profiler.summary()), 20'000U);
  std::filesystem::remove(path);
}

}  // namespace
