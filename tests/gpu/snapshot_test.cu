#include "tests/gpu/live_fixture.cuh"

namespace {

using namespace std::chrono_literals;
using cutictoc::sample;
using Snapshot = gpu_test;

__global__ void stops_after(gate::view door, unsigned first_stuck, unsigned stuck) {
  TICTOC_KERNEL();
  TIC(first);
  TOC(first);
  TIC(second);
  TOC(second);
  if (blockIdx.x - first_stuck < stuck) door.wait();
}

/// Each warp's values must be its own, and rise by one from sample to sample, as their times do.
void expect_unbroken(const cutictoc::capture& seen) {
  std::map<std::uint32_t, sample> last;
  for (const sample& s : seen.samples()) {
    ASSERT_EQ(s.region, "stamped");
    ASSERT_TRUE(s.iteration < 0 || s.value == stamp_of(s));
    const auto [before, first] = last.try_emplace(s.block * 32 + s.warp, s);
    ASSERT_TRUE(first || (s.value == before->second.value.value() + 1 && s.start_ns >= before->second.start_ns))
        << *before->second.value << " at " << before->second.start_ns << ", then " << *s.value << " at " << s.start_ns;
    ASSERT_LT(s.duration_ns, 1e8);
    before->second = s;
  }
}

TEST_F(Snapshot, OfAKernelOnEverySmHasNoTornStaleOrDoubledEntry) {
  struct pace {
    long long cycles;
    std::size_t bytes;
    std::optional<std::size_t> max_regions;
  };
  // The quickest warps would go round a small ring several times while it is copied, so they get large ones.
  for (const auto& [cycles, bytes, max_regions] :
       {pace{0, 255 << 20, 200'000}, pace{2'000, 8 << 20, {}}, pace{100'000, 4 << 20, {}}}) {
    SCOPED_TRACE(cycles);
    cutictoc::profiler_options options = every_warp();
    options.bytes = bytes;
    cutictoc::profiler profiler(options);
    stamped<<<2000, 256>>>(300);
    (void)profiler.collect();
    const gate door;
    const unsigned blocks = resident_blocks();
    stamped_loop<<<blocks, 1024>>>(door.get(), cycles, 1, nullptr);
    ASSERT_TRUE(comes_true([&] { return profiler.snapshot(1).info().running.size() == blocks; }));
    std::size_t kept = 0;
    for (int i = 0; i < 12; ++i) {
      std::this_thread::sleep_for(2ms);
      const cutictoc::capture seen = profiler.snapshot(max_regions);
      ASSERT_NO_FATAL_FAILURE(expect_unbroken(seen));
      kept += seen.samples().size();
      EXPECT_EQ(seen.info().running.size(), blocks);
    }
    // The warps overwrite their rings during each copy, so how much is left depends on the host's speed.
    EXPECT_GT(kept, 12U * blocks);
  }
}

TEST_F(Snapshot, BetweenBackToBackLaunchesHasOnlyTrueEntries) {
  cutictoc::profiler_options options = room_for(100);
  options.bytes = 16 << 20;
  cutictoc::profiler profiler(options);
  std::atomic<bool> stop{false};
  std::thread launcher([&] {
    while (!stop) stamped<<<16, 128>>>(30);
  });
  std::size_t kept = 0;
  (void)comes_true([&] {
    const cutictoc::capture seen = profiler.snapshot();
    if (seen.samples().empty()) return false;
    EXPECT_EQ(wrongly_stamped(seen), 0U);
    EXPECT_EQ(seen.info().regions, std::vector<std::string>{"stamped"});
    kept += seen.samples().size();
    return kept > 2'000'000;
  });
  stop = true;
  launcher.join();
  EXPECT_GT(kept, 100'000U);
}

TEST_F(Snapshot, ShowsTheLastClosedRegionAndEmptiesNothing) {
  for (const unsigned blocks : {20U, 50'000U}) {
    SCOPED_TRACE(blocks);
    cutictoc::profiler profiler(every_warp());
    const gate door;
    profiler.measure("stuck", [&] { stops_after<<<blocks, 128>>>(door.get(), blocks - 10, 3); });
    ASSERT_TRUE(comes_true([&] { return profiler.snapshot().samples().size() == blocks * 8; }));
    std::this_thread::sleep_for(100ms);
    const cutictoc::capture seen = profiler.snapshot();
    const cutictoc::capture_info& info = seen.info();
    ASSERT_EQ(info.running.size(), 12U);
    for (const cutictoc::running_warp& warp : info.running) {
      EXPECT_EQ(info.regions[info.sites[warp.site.value()].region], "second");
      EXPECT_FALSE(warp.inside);
      EXPECT_GT(warp.for_ns, 0.99e8);
      EXPECT_LT(warp.block - (blocks - 10), 3U);
    }
    ASSERT_EQ(info.launches.size(), 1U);
    EXPECT_EQ(info.launches[0].measure, info.measures.at(0).id);
    door.open();
    EXPECT_EQ(profiler.collect().samples().size(), blocks * 8);
    EXPECT_TRUE(profiler.snapshot().samples().empty());
  }
}

TEST_F(Snapshot, WorksWhileAnotherThreadWaitsInCollect) {
  cutictoc::profiler profiler;
  const gate door;
  stops_after<<<2, 32>>>(door.get(), 0, 2);
  std::thread waiting([&] { EXPECT_EQ(profiler.collect().samples().size(), 4U); });
  std::this_thread::sleep_for(50ms);
  EXPECT_EQ(profiler.snapshot().info().running.size(), 2U);
  door.open();
  waiting.join();
}

}  // namespace
