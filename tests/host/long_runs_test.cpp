// A whole profiler on CPU threads and model GPUs: streaming, snapshots, the watchdog, crashes and several devices.
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <cutictoc/cutictoc.cuh>
#include <thread>

#include "host/profiler/streamer.hpp"
#include "tests/support/background.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/model_gpu.hpp"
#include "tests/support/stray_writes.hpp"

namespace {

using namespace std::chrono_literals;
using ring_model::live_gpu;
using testing::HasSubstr;

std::uint64_t count_of(const cutictoc::summary& summary, const std::string& region) {
  std::uint64_t count = 0;
  for (const auto& row : summary.rows()) count += row.region == region ? row.duration.count : 0;
  return count;
}

class LongRuns : public testing::Test {
 protected:
  ring_model::warp begin(int device, std::uint32_t grid) {
    live_gpu& gpu = gpus.devices.at(device);
    const std::lock_guard lock(gpu.mutex);
    return gpu.rings.begin({grid, 0, 0, 0, grid % 8}, live_gpu::now());
  }

  void run(int device, ring_model::warp& w, int passes, bool to_the_end) {
    live_gpu& gpu = gpus.devices.at(device);
    const std::lock_guard lock(gpu.mutex);
    for (int i = 0; i < passes; ++i) {
      const auto start = live_gpu::now();
      gpu.rings.close(w, work_.at(device), start.clock, live_gpu::now());
    }
    if (to_the_end) gpu.rings.end(w, live_gpu::now());
  }

  void launch(int device, std::uint32_t grid, int passes) {
    ring_model::warp w = begin(device, grid);
    run(device, w, passes, true);
  }

  ring_model::platform gpus;

 private:
  std::array<std::uint64_t, 2> work_{gpus.devices[0].rings.add_site("work", 1),
                                     gpus.devices[1].rings.add_site("work", 1)};
};

TEST_F(LongRuns, OneProfilerCoversEveryDeviceInUse) {
  gpus.devices[1].in_use = true;
  cutictoc::profiler profiler({}, gpus.hooks());
  launch(0, 1, 3);
  launch(1, 1, 5);
  const cutictoc::capture capture = profiler.collect();
  std::map<std::pair<int, std::uint32_t>, int> counts;
  for (const cutictoc::sample& s : capture.samples()) ++counts[{s.device, s.launch}];
  EXPECT_EQ(counts, (decltype(counts){{{0, 0}, 3}, {{1, 1}, 5}}));
  EXPECT_FALSE(has_note(capture.info(), "late_device"));
  profiler.pause();
  EXPECT_FALSE(gpus.devices[0].recording || gpus.devices[1].recording);
}

TEST_F(LongRuns, ADeviceThatComesIntoUseLaterIsCoveredWithANote) {
  cutictoc::profiler profiler({}, gpus.hooks());
  EXPECT_EQ(profiler.collect().info().devices.size(), 1U);
  gpus.chosen = 1;
  profiler.label("late", nullptr, [&] { launch(1, 1, 2); });
  const cutictoc::capture capture = profiler.collect();
  EXPECT_EQ(capture.samples().size(), 2U);
  EXPECT_TRUE(has_note(capture.info(), "late_device"));
}

TEST_F(LongRuns, NamedDevicesAreTheOnlyOnes) {
  cutictoc::profiler_options options;
  options.devices = {1};
  gpus.devices[0].in_use = true;
  cutictoc::profiler profiler(options, gpus.hooks());
  const cutictoc::capture capture = profiler.collect();
  ASSERT_EQ(capture.info().devices.size(), 1U);
  EXPECT_EQ(capture.info().devices[0].id, 1);
}

TEST_F(LongRuns, ACrashOfOneDeviceLosesNothingOfAnother) {
  gpus.devices[1].in_use = true;
  cutictoc::profiler profiler({}, gpus.hooks());
  launch(0, 1, 3);
  gpus.devices[1].crashed = true;
  EXPECT_THROW((void)profiler.collect(), cutictoc::cuda_error);
  gpus.devices[1].crashed = false;
  EXPECT_EQ(profiler.collect().samples().size(), 3U);
}

TEST_F(LongRuns, RingsInHostMemoryGiveOneCaptureAfterACrash) {
  cutictoc::profiler_options options;
  options.memory = cutictoc::ring_memory::host;
  cutictoc::profiler profiler(options, gpus.hooks());
  ring_model::warp w = begin(0, 1);
  run(0, w, 4, false);
  gpus.devices[0].crashed = true;
  const cutictoc::capture capture = profiler.collect();
  EXPECT_EQ(capture.samples("work").size(), 4U);
  EXPECT_EQ(capture.info().running.size(), 1U);
  EXPECT_TRUE(has_note(capture.info(), "crashed"));
  EXPECT_THROW((void)profiler.collect(), cutictoc::cuda_error);
}

TEST_F(LongRuns, TheSummaryGrowsUnaskedWhileThreadsAndDevicesRecord) {
  gpus.devices[1].in_use = true;
  cutictoc::profiler profiler(streamed(), gpus.hooks());
  std::vector<std::thread> threads;
  threads.reserve(2);
  for (const int device : {0, 1}) {
    threads.emplace_back([&, device] {
      for (std::uint32_t grid = 1; grid <= 40; ++grid) {
        CUTICTOC_TIC(submit);
        launch(device, grid, 5);
        (void)profiler.summary();
        if (grid % 10 == 0) (void)profiler.snapshot();
        std::this_thread::sleep_for(1ms);
        CUTICTOC_TOC(submit);
      }
    });
  }
  for (std::thread& each : threads) each.join();
  EXPECT_TRUE(comes_true([&] { return count_of(profiler.summary(), "work") == 400; }));
  profiler.close();
  profiler.close();
  EXPECT_EQ(count_of(profiler.summary(), "work"), 400U);
  EXPECT_EQ(count_of(profiler.summary(), "submit"), 80U);
}

TEST_F(LongRuns, AStreamGoesOnThroughStrayWrites) {
  const std::filesystem::path path = own_path();
  cutictoc::profiler_options options = streamed();
  options.streaming->path = path;
  cutictoc::profiler profiler(options, gpus.hooks());
  std::mt19937 random(1);
  for (std::uint32_t grid = 1; grid <= fuzz_seeds(200); ++grid) {
    ring_model::warp w = begin(0, grid);
    for (const bool to_the_end : {false, true}) {
      run(0, w, static_cast<int>(random() % 30), to_the_end);
      const std::lock_guard lock(gpus.devices[0].mutex);
      damage(gpus.devices[0].rings, 1, random);
    }
    if (grid % 8 == 0) profiler.flush();
  }
  profiler.close();
  EXPECT_GT(count_of(profiler.summary(), "work"), 1000U);
  EXPECT_THAT(profiler.summary().to_string(), testing::AllOf(HasSubstr("stray write"), has_no_nan()));
  EXPECT_TRUE(std::filesystem::remove(path));
}

TEST_F(LongRuns, ClosingAfterACrashThrowsAndKeepsWhatWasDrained) {
  cutictoc::profiler profiler(streamed(), gpus.hooks());
  launch(0, 1, 7);
  profiler.flush();
  {
    const std::lock_guard lock(gpus.devices[0].mutex);
    gpus.devices[0].crashed = true;
  }
  EXPECT_THROW(profiler.close(), cutictoc::cuda_error);
  EXPECT_EQ(count_of(profiler.summary(), "work"), 7U);
  EXPECT_THAT(profiler.summary().to_string(), HasSubstr("It crashed."));
}

TEST_F(LongRuns, AStreamThatMustEndCountsWhatItHasNoTimeToDecode) {
  std::uint64_t kept = 0;
  cutictoc::loss_info lost;
  cutictoc::detail::profiler_hooks hooks = gpus.hooks();
  hooks.on_streamed_part = [&](const cutictoc::detail::capture_data& part) {
    kept += part.samples.view.size;
    for (const cutictoc::device_info& device : part.info.devices) lost.overflowed += device.losses.overflowed;
  };
  cutictoc::detail::recorders sources(streamed(), hooks);
  cutictoc::detail::streamer stream(sources, "");
  launch(0, 1, 7);
  stream.flush();
  stream.decode_until(std::chrono::steady_clock::now());
  launch(0, 2, 5);
  stream.close();
  EXPECT_EQ(std::tuple(kept, lost.overflowed, count_of(stream.summary(), "work")), std::tuple(7U, 5U, 12U));
  EXPECT_THAT(stream.summary().to_string(), HasSubstr("had to end"));
}

TEST_F(LongRuns, TheWatchdogSavesOnceForAWarpThatOverruns) {
  const std::filesystem::path path = own_path();
  cutictoc::profiler_options options;
  options.watchdog = {30ms, path};
  cutictoc::profiler profiler(options, gpus.hooks());
  launch(0, 1, 3);
  std::this_thread::sleep_for(80ms);
  EXPECT_FALSE(std::filesystem::exists(path));
  ring_model::warp w = begin(0, 2);
  run(0, w, 2, false);
  ASSERT_TRUE(comes_true([&] { return has_note(profiler.snapshot().info(), "watchdog_saved"); }));
  EXPECT_TRUE(std::filesystem::remove(path));
  std::this_thread::sleep_for(80ms);
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST_F(LongRuns, TheWatchdogSavesALaterLaunchWhileAReportedWarpRunsOn) {
  const std::filesystem::path path = own_path();
  cutictoc::profiler_options options;
  options.watchdog = {30ms, path};
  const cutictoc::profiler profiler(options, gpus.hooks());
  for (const std::uint32_t grid : {1, 2, 3}) {
    ring_model::warp w = begin(0, grid);
    run(0, w, 2, false);
    ASSERT_TRUE(comes_true([&] { return std::filesystem::remove(path); })) << "launch " << grid;
    std::this_thread::sleep_for(80ms);
    EXPECT_FALSE(std::filesystem::exists(path));
  }
}

TEST_F(LongRuns, CallsThatCannotWorkSayWhy) {
  const auto error = [](auto call) { return message_of<cutictoc::usage_error>(call); };
  {
    cutictoc::profiler plain({}, gpus.hooks());
    EXPECT_THAT(error([&] { plain.flush(); }), HasSubstr("needs the option `streaming`"));
    EXPECT_THAT(error([&] { (void)plain.summary(); }), HasSubstr("needs the option `streaming`"));
  }
  {
    cutictoc::profiler streaming(streamed(), gpus.hooks());
    EXPECT_THAT(error([&] { (void)streaming.collect(); }), HasSubstr("while streaming"));
  }
  cutictoc::profiler_options options = streamed();
  options.keep = cutictoc::keep::first;
  EXPECT_THAT(error([&] { const cutictoc::profiler refused(options, gpus.hooks()); }), HasSubstr("keep::latest"));
  options = {};
  options.watchdog = {1s, "no such folder/hang.arrows"};
  EXPECT_THROW(const cutictoc::profiler refused(options, gpus.hooks()), std::filesystem::filesystem_error);
}

TEST(CpuStream, IterationsAndLaunchesGoOnAcrossDrains) {
  using cutictoc::detail::cpu_recorder;
  const auto recorder = std::make_shared<cpu_recorder>(streamed(), std::make_shared<cutictoc::detail::catalog>(), 0);
  cpu_recorder::install(recorder);
  static constexpr cutictoc::detail::site frame(cutictoc::detail::use::region, {"frame", 0}, "", {""}, 0);
  std::uint32_t next_launch = 0;
  std::uint64_t warps = 0;
  double lifetime_ns = 0;
  for (int i = 0; i < 3; ++i) {
    cpu_recorder::record(&frame, 1000 + 100 * i, 1040 + 100 * i, nullptr);
    const auto part = recorder->drain(next_launch, cpu_recorder::mode::stream);
    EXPECT_EQ(std::pair(part.samples.view.launch[0], part.samples.view.iteration[0]), std::pair(0U, std::int64_t{i}));
    warps += part.info.launches.at(0).roles.at(0).warps;
    lifetime_ns += part.info.launches.at(0).roles.at(0).lifetime_ns;
  }
  cpu_recorder::install(nullptr);
  EXPECT_EQ(std::pair(warps, lifetime_ns), std::pair(std::uint64_t{1}, 240.0));
}

TEST(CpuStream, BusyThreadsShareOnePoolAndTheirLossesAreCounted) {
  using cutictoc::detail::cpu_recorder;
  constexpr std::size_t threads = 3, passes = 550'000;
  const auto recorder = std::make_shared<cpu_recorder>(streamed(), std::make_shared<cutictoc::detail::catalog>(), 0);
  cpu_recorder::install(recorder);
  static constexpr cutictoc::detail::site frame(cutictoc::detail::use::region, {"frame", 0}, "", {""}, 0);
  for (std::size_t i = 0; i < threads; ++i) {
    std::thread([] {
      for (std::size_t at = 0; at < passes; ++at) cpu_recorder::record(&frame, at, at + 1, nullptr);
    }).join();
  }
  cpu_recorder::install(nullptr);
  std::uint32_t next_launch = 0;
  const auto part = recorder->drain(next_launch, cpu_recorder::mode::stream);
  const cutictoc::detail::columns& rows = part.samples.view;
  EXPECT_LT(rows.size, 1'100'000U);
  EXPECT_EQ(rows.size + part.info.devices[0].losses.overflowed, threads * passes);
  EXPECT_EQ(std::tuple(rows.iteration[0], rows.iteration[rows.size - 1]), std::tuple(0, passes - 1));
}

TEST(CpuStream, AForkedChildTakesNoLockThatTheParentsThreadsMayHaveHeld) {
  cutictoc::profiler profiler(streamed());
  std::atomic<bool> done{false};
  std::thread busy([&] {
    while (!done) (void)profiler.snapshot();
  });
  int status = 0;
  for (int i = 0; i < 100 && status == 0; ++i) {
    if (fork() == 0) {
      alarm(2);
      CUTICTOC_MARK(in_child);  // This thread has never recorded, like one that the child starts.
      _exit(0);
    }
    wait(&status);
  }
  done = true;
  busy.join();
  EXPECT_EQ(status, 0);
}

TEST(CpuStream, ASnapshotEmptiesNothing) {
  cutictoc::profiler profiler;
  profiler.measure("once", [] { CUTICTOC_MARK(here); });
  for (const cutictoc::capture& seen : {profiler.snapshot(), profiler.snapshot(), profiler.collect()})
    EXPECT_EQ(seen.samples().size(), 1U);
  EXPECT_TRUE(profiler.snapshot().samples().empty());
}

}  // namespace
