#define CUTICTOC_OPEN_REGIONS
#include "host/profiler/profiler_hooks.hpp"
#include "tests/gpu/live_fixture.cuh"

namespace {

using namespace std::chrono_literals;
using namespace cutictoc::detail;
using Hangs = gpu_test;

/// Each block stops at another place.
__global__ void stops(gate::view door, int passes) {
  TICTOC_KERNEL();
  for (int i = 0; i < passes; ++i) {
    TIC(loop);
    TOC(loop, cutictoc::value(i));
  }
  TIC(outer);
  {
    TICTOC_SCOPE(scope);
    TIC(inner);
    if (blockIdx.x == 0) door.wait();
    TOC(inner);
    if (blockIdx.x == 1) door.wait();
  }
  cutictoc::token copy = TICTOC_START(copy);
  if (blockIdx.x == 2) door.wait();
  TOC(outer);
  if (blockIdx.x == 3) door.wait();
  TICTOC_END(copy);
  if (blockIdx.x == 4) door.wait();
}

std::vector<std::string> places(const cutictoc::capture_info& info) {
  std::vector<std::string> all;
  all.reserve(info.running.size());
  for (const cutictoc::running_warp& warp : info.running)
    all.push_back(!warp.site ? "nowhere"
                             : (warp.inside ? "in " : "after ") + info.regions[info.sites[*warp.site].region]);
  return all;
}

TEST_F(Hangs, ASnapshotNamesTheInnermostOpenRegion) {
  for (const int passes : {2, 25'000}) {
    cutictoc::profiler profiler(small_rings());
    const gate door;
    stops<<<6, 32>>>(door.get(), passes);
    const std::vector<std::string> expected{"in inner", "in scope", "in outer", "in copy", "after copy"};
    EXPECT_TRUE(comes_true([&] { return places(profiler.snapshot().info()) == expected; }));
    EXPECT_EQ(places(profiler.snapshot().info()), expected);
    door.open();
    const cutictoc::capture whole = profiler.collect();
    EXPECT_EQ(lost(whole) != 0, passes > 2) << lost(whole);
    EXPECT_EQ(whole.samples().size() + lost(whole), 6U * (passes + 4));
    for (const cutictoc::sample& s : whole.samples("loop")) ASSERT_EQ(s.value, s.iteration);
  }
}

TEST_F(Hangs, TheWatchdogSavesWhileTheProgramWaitsInCuda) {
  const std::filesystem::path path = own_path();
  cutictoc::profiler_options options;
  options.watchdog = {50ms, path};
  cutictoc::profiler profiler(options);
  auto memory = allocate_device<int>(1, "for a test");
  const std::function<void()> waits[] = {
      [&] {
        int copy = 0;
        CUTICTOC_CHECK(cudaMemcpy(&copy, memory.get(), sizeof copy, cudaMemcpyDeviceToHost));
      },
      [&] { memory.reset(); }, [&] { EXPECT_TRUE(has_note(profiler.collect().info(), "watchdog_saved")); }};
  for (const auto& wait : waits) {
    const gate door;
    profiler.measure("stuck", [&] { stops<<<6, 32>>>(door.get(), 2); });
    std::thread user([&] {
      EXPECT_TRUE(comes_true([&] { return std::filesystem::remove(path); }));
      EXPECT_EQ(profiler.snapshot().info().running.size(), 5U);
      door.open();
    });
    wait();
    user.join();
  }
}

TEST_F(Hangs, TheWatchdogSavesALaterLaunchWhileAReportedOneRunsOn) {
  const std::filesystem::path path = own_path();
  cutictoc::profiler_options options;
  options.watchdog = {50ms, path};
  const cutictoc::profiler profiler(options);
  const owned_stream streams[] = {make_stream(), make_stream()};
  const gate door;
  for (const owned_stream& stream : streams) {
    stops<<<6, 32, 0, stream.get()>>>(door.get(), 2);
    ASSERT_TRUE(comes_true([&] { return std::filesystem::remove(path); }));
    std::this_thread::sleep_for(200ms);
    EXPECT_FALSE(std::filesystem::exists(path));
  }
}

TEST_F(Hangs, TheWatchdogTakesNoSlowCollectForAHang) {
  const std::filesystem::path path = own_path();
  cutictoc::profiler_options options;
  options.watchdog = {100ms, path};
  bool is_slow = false, was_slow = false;
  profiler_hooks hooks;
  hooks.collect.decoded_on_host = [&](const raw_rings&, const site_directory&) {
    if (is_slow) std::this_thread::sleep_for(400ms);
    was_slow = is_slow;
  };
  cutictoc::profiler profiler(options, hooks);
  const gate door;
  door.open();
  stops<<<6, 32>>>(door.get(), 2);
  is_slow = true;
  EXPECT_NO_THROW((void)profiler.collect());
  std::this_thread::sleep_for(100ms);
  EXPECT_TRUE(was_slow);
  EXPECT_FALSE(std::filesystem::remove(path));
}

}  // namespace
