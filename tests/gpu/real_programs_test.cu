// What programs do around their kernels. Whatever kills a context, or ends a process, runs in a process of its own.
#include <cooperative_groups.h>

#include <fstream>

#include "tests/gpu/live_fixture.cuh"

namespace {

using namespace std::chrono_literals;
using namespace cutictoc::detail;
using cutictoc::sample;
using testing::HasSubstr;

class RealPrograms : public gpu_test {
 protected:
  RealPrograms() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  /// The same in a test's own process and in its children.
  const std::filesystem::path path = testing::TempDir() + testing::UnitTest::GetInstance()->current_test_info()->name();
};

[[noreturn]] void end_with_result() {
  for (int i = 0; i < testing::UnitTest::GetInstance()->current_test_info()->result()->total_part_count(); ++i)
    std::cerr << testing::UnitTest::GetInstance()->current_test_info()->result()->GetTestPartResult(i) << '\n';
  std::exit(testing::Test::HasFailure() ? 1 : 0);
}

#define IN_OWN_PROCESS(call) EXPECT_EXIT((call, end_with_result()), testing::ExitedWithCode(0), "")

std::string bytes_of(const std::filesystem::path& path) {
  std::ifstream in(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(in), {}};
}

__global__ void crashes(int* nowhere, bool trap) {
  TICTOC_KERNEL("victim");
  TIC(prepare);
  TOC(prepare);
  for (int i = 0; i < 5; ++i) __nanosleep(1'000'000);
  for (int i = 0; blockIdx.x != 1 && i < 2000; ++i) __nanosleep(1'000'000);
  if (trap) __trap();
  *nowhere = 1;
  for (int i = 0; i < 2000; ++i) __nanosleep(1'000'000);  // A store faults only some time after it is issued.
}

__global__ void sums(int* total, int passes) {
  TICTOC_KERNEL();
  for (int i = 0; i < passes; ++i) {
    TIC(add);
    __nanosleep(10'000);
    atomicAdd(total, 1);
    TOC(add);
  }
}

__global__ void cooperates() {
  TICTOC_KERNEL();
  TIC(grid_sync);
  cooperative_groups::this_grid().sync();
  TOC(grid_sync);
}

TEST_F(RealPrograms, ManyThreadsAndStreamsKeepTheirOwnMeasures) {
  for (const bool streaming : {false, true}) {
    cutictoc::profiler profiler(streaming ? streamed() : cutictoc::profiler_options{});
    std::vector<std::thread> threads;
    threads.reserve(8);
    for (int t = 0; t < 8; ++t) {
      threads.emplace_back([&, t] {
        const owned_stream stream = make_stream();
        for (int i = 0; i < 100; ++i)
          profiler.measure(std::to_string(t), stream.get(), [&] { stamped<<<2, 64, 0, stream.get()>>>(5); });
      });
    }
    for (std::thread& each : threads) each.join();
    if (streaming) profiler.close();
    const cutictoc::summary summary = streaming ? profiler.summary() : profiler.collect().summary();
    EXPECT_EQ(count_in(summary), 8U * 100 * 20);
    EXPECT_EQ(kept_in(summary), 8U * 100 * 20);
    EXPECT_EQ(summary.measures().size(), 8U);
    for (const cutictoc::measure_row& row : summary.measures()) EXPECT_EQ(row.calls, 100U);
  }
}

TEST_F(RealPrograms, CooperativeAndClusterLaunchesRecord) {
  cutictoc::profiler profiler;
  ASSERT_CUDA(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(cooperates), sm_count(), 64, nullptr, 0, nullptr));
  EXPECT_EQ(profiler.collect().samples().size(), 2U * sm_count());

  int clusters = 0;
  ASSERT_CUDA(cudaDeviceGetAttribute(&clusters, cudaDevAttrClusterLaunch, 0));
  if (clusters == 0) GTEST_SKIP() << "this GPU has no clusters";
  cudaLaunchAttribute cluster{};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {4, 1, 1};
  const cudaLaunchConfig_t shape{dim3(64), dim3(64), 0, nullptr, &cluster, 1};
  ASSERT_CUDA(cudaLaunchKernelEx(&shape, stamped, 3));
  const cutictoc::capture capture = profiler.collect();
  EXPECT_EQ(std::tuple(capture.samples().size(), wrongly_stamped(capture), capture.info().launches.size()),
            std::tuple(384U, 0U, 1U));
}

TEST_F(RealPrograms, ProfilersThatComeAndGoWhileKernelsRunChangeNoResult) {
  const auto total = allocate_device<int>(1, "for a test");
  ASSERT_CUDA(cudaMemset(total.get(), 0, sizeof(int)));
  std::atomic<bool> stop{false};
  int launches = 0;
  std::thread launcher([&] {
    const owned_stream stream = make_stream();
    for (; !stop; ++launches) {
      sums<<<8, 32, 0, stream.get()>>>(total.get(), 50);
      EXPECT_EQ(cudaStreamSynchronize(stream.get()), cudaSuccess);
    }
  });
  for (int i = 0; i < 4; ++i) {
    const cutictoc::profiler profiler(i % 2 == 0 ? streamed() : cutictoc::profiler_options{});
    EXPECT_THROW(const cutictoc::profiler second, cutictoc::usage_error);
    std::this_thread::sleep_for(10ms);
  }
  stop = true;
  launcher.join();
  int result = 0;
  ASSERT_CUDA(cudaMemcpy(&result, total.get(), sizeof result, cudaMemcpyDeviceToHost));
  EXPECT_EQ(result, launches * 8 * 32 * 50);
}

/// Streams for a second, which is long enough to overlap with another process that does.
void stream_beside_another() {
  stream_tap tap;
  cutictoc::profiler profiler(streamed(), tap.hooks());
  {
    const gate door;
    stamped_loop<<<sm_count(), 32>>>(door.get(), 400'000, 1, nullptr);
    std::this_thread::sleep_for(1s);
  }
  profiler.close();
  std::vector<std::int64_t> next(sm_count());
  int wrong = 0;
  EXPECT_GT(tap.each_sample(
                [&](const sample& s) { wrong += s.iteration != next[s.block]++ || s.value != stamp_of(s) ? 1 : 0; }),
            100'000U);
  EXPECT_EQ(std::tuple(wrong, tap.missed()), std::tuple(0, 0U));
}

TEST_F(RealPrograms, ASecondProcessOnTheGpuLosesNothing) {
  std::optional<gate> door;
  if (!testing::internal::InDeathTestChild())
    stamped_loop<<<sm_count(), 32>>>(door.emplace().get(), 400'000, 1, nullptr);
  IN_OWN_PROCESS(stream_beside_another());
}

void crash_with_host_rings(bool trap) {
  cutictoc::profiler_options options;
  options.memory = cutictoc::ring_memory::host;
  options.bytes = 16 << 20;
  cutictoc::profiler profiler(options);
  crashes<<<4, 32>>>(nullptr, trap);
  const cutictoc::capture capture = profiler.collect();
  const cutictoc::capture_info& info = capture.info();
  EXPECT_TRUE(has_note(info, "crashed"));
  EXPECT_EQ(capture.samples("prepare").size(), 4U);
  ASSERT_EQ(info.running.size(), 4U);
  EXPECT_EQ(info.roles[info.running[1].role], "victim");
  EXPECT_THAT(info.sites[info.running[1].site.value()].file, HasSubstr("real_programs_test.cu"));
}

TEST_F(RealPrograms, ATrapLeavesACaptureWithHostRings) { IN_OWN_PROCESS(crash_with_host_rings(true)); }

TEST_F(RealPrograms, AnIllegalAddressLeavesACaptureWithHostRings) { IN_OWN_PROCESS(crash_with_host_rings(false)); }

void crash_with_device_rings(bool streaming) {
  cutictoc::profiler profiler(streaming ? streamed() : cutictoc::profiler_options{});
  stamped<<<2, 32>>>(5);
  ASSERT_CUDA(cudaDeviceSynchronize());
  if (streaming) profiler.flush();
  crashes<<<4, 32>>>(nullptr, false);
  const std::string error =
      message_of<cutictoc::cuda_error>([&] { streaming ? profiler.close() : (void)profiler.collect(); });
  EXPECT_THAT(error, testing::AllOf(HasSubstr("crashed"), HasSubstr("cudaErrorIllegalAddress"),
                                    HasSubstr("ring_memory::host")));
  EXPECT_TRUE(!streaming || kept_in(profiler.summary()) >= 10);
}

TEST_F(RealPrograms, ACrashIsNamedByCollect) { IN_OWN_PROCESS(crash_with_device_rings(false)); }

TEST_F(RealPrograms, ACrashEndsAStreamWithWhatWasDrained) { IN_OWN_PROCESS(crash_with_device_rings(true)); }

void reset_under_profilers() {
  for (const bool streaming : {false, true}) {
    constexpr int size = 1 << 20;
    std::vector<device_memory<int>> own;
    {
      cutictoc::profiler profiler(streaming ? streamed() : cutictoc::profiler_options{});
      profiler.measure("before", [] { stamped<<<2, 32>>>(5); });
      ASSERT_CUDA(cudaDeviceSynchronize());
      ASSERT_CUDA(cudaDeviceReset());
      for (int i = 0; i < 100; ++i) {  // At the addresses that the profiler had.
        own.push_back(allocate_device<int>(size, "for a test"));
        ASSERT_CUDA(cudaMemset(own.back().get(), 1, size * sizeof(int)));
      }
      stamped<<<2, 32>>>(5);
      EXPECT_THAT(message_of<cutictoc::cuda_error>([&] { profiler.measure("after", [] {}); }), HasSubstr("was reset"));
      if (streaming) {
        profiler.close();
        EXPECT_EQ(count_in(profiler.summary()), 10U);
        EXPECT_EQ(kept_in(profiler.summary()), 10U);
        EXPECT_THAT(profiler.summary().to_string(), HasSubstr("was reset"));
      } else {
        EXPECT_THAT(message_of<cutictoc::cuda_error>([&] { (void)profiler.collect(); }), HasSubstr("was reset"));
        EXPECT_THAT(message_of<cutictoc::cuda_error>([&] { (void)profiler.snapshot(); }), HasSubstr("was reset"));
      }
    }
    std::vector<int> copy(size);
    for (const auto& each : own) {
      ASSERT_CUDA(cudaMemcpy(copy.data(), each.get(), size * sizeof(int), cudaMemcpyDeviceToHost));
      ASSERT_EQ(std::count(copy.begin(), copy.end(), 0x01010101), size);
    }
    cutictoc::profiler next;
    stamped<<<2, 32>>>(5);
    EXPECT_EQ(next.collect().samples().size(), 10U);
  }
}

TEST_F(RealPrograms, AResetIsNamedAndHarmsNoMemory) { IN_OWN_PROCESS(reset_under_profilers()); }

void leave_everything_running(const std::filesystem::path& path) {
  cutictoc::profiler_options options = streamed();
  options.streaming->path = path;
  options.watchdog = {1h, path};
  static const auto* const leaked = new cutictoc::profiler(options);
  static const auto* const door = new gate;
  stamped_loop<<<2, 32>>>(door->get(), 400'000, 1, nullptr);
  EXPECT_TRUE(comes_true([] { return kept_in(leaked->summary()) > 0; }));
  door->open();
}

TEST_F(RealPrograms, AnExitWithNoCleanUpEndsTheFile) {
  IN_OWN_PROCESS(leave_everything_running(path));
  const std::string end_of_stream("\xFF\xFF\xFF\xFF\0\0\0\0", 8);
  EXPECT_THAT(bytes_of(path), testing::AllOf(HasSubstr("stamped"), testing::EndsWith(end_of_stream)));
  std::filesystem::remove(path);
}

}  // namespace
