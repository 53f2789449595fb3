// Full rings, grids of every shape, and what is lost.
#include <numeric>

#include "host/decode/ring_layout.hpp"
#include "tests/gpu/clock_kernels.cuh"
#include "tests/gpu/profiler_fixture.cuh"

using cutictoc::keep;
using cutictoc::sample;

namespace {

class rings : public both_decoders {};
ON_BOTH_DECODERS(rings);

TEST_P(rings, room_for_64_regions_loses_exactly_the_rest) {
  for (const keep policy : {keep::latest, keep::first}) {
    cutictoc::profiler profiler(room_for(64, policy), hooks());
    for (const int written : {63, 64, 65, 200}) {
      stamped<<<1, 32>>>(written);
      const cutictoc::capture capture = profiler.collect();
      const int over = std::max(written - 64, 0);
      const cutictoc::loss_info losses = capture.info().devices.at(0).losses;
      EXPECT_EQ(losses.total(), over);
      EXPECT_TRUE(losses.exact);
      ASSERT_EQ(capture.samples().size(), written - over);
      EXPECT_EQ(capture.samples()[0].iteration, policy == keep::latest ? over : 0);
      EXPECT_EQ(wrongly_stamped(capture), 0U);
      EXPECT_GE(losses.needed_regions_per_warp, over == 0 ? 0 : written);
    }
  }
}

__global__ void add_up(int regions, int* sums) {
  TICTOC_KERNEL();
  auto sum = static_cast<int>(threadIdx.x);
  for (int i = 0; i < regions; ++i) {
    TIC(add);
    sum += i;
    TOC(add, cutictoc::value(i));
  }
  sums[threadIdx.x] = sum;
}

class full_ring : public gpu_test {};

template <class T>
std::vector<T> download(const T* from, std::size_t count) {
  std::vector<T> copy(count);
  CUTICTOC_CHECK(cudaMemcpy(copy.data(), from, count * sizeof(T), cudaMemcpyDeviceToHost));
  return copy;
}

TEST_F(full_ring, leaves_the_bytes_around_it_and_the_kernels_output_intact) {
  using namespace cutictoc::detail;
  const auto is_written = [](const slot& s) { return s.a != 0xA5A5A5A5 || s.b != s.a || s.c != s.a || s.tag != s.a; };
  const auto sums = allocate_pinned<int>(32);
  for (const keep policy : {keep::latest, keep::first}) {
    // The first counts lie around the end of the first extent. The last empties the pool.
    for (const int written : {25, 26, 27, 28, 29, 200, 40'000}) {
      SCOPED_TRACE(testing::Message() << written << " regions, keep " << static_cast<int>(policy));
      cutictoc::profiler_options options = small_rings();
      options.keep = policy;
      const cutictoc::profiler profiler(options);
      const config settings = device_settings();
      ASSERT_CUDA(cudaMemset(settings.slots, 0xA5, settings.slot_count * sizeof(slot)));

      add_up<<<1, 32>>>(written, sums.get());

      std::vector<slot> slots = download(settings.slots, settings.slot_count);
      for (int lane = 0; lane < 32; ++lane) EXPECT_EQ(sums.get()[lane], lane + written * (written - 1) / 2);
      // The first extents of the cursor rings lie first in the buffer, so the lowest written slot names the ring.
      const auto lowest = static_cast<u32>(std::find_if(slots.begin(), slots.end(), is_written) - slots.begin());
      ASSERT_GE(lowest, ring_layout::unused_slots);
      ASSERT_LT(lowest, settings.slot_count - small_pool_slots);
      const u32 hardware_slot = (lowest - ring_layout::unused_slots) / settings.first_cursor_extent;
      const ring_growth growth = download(settings.states + hardware_slot, 1)[0].rings[cursor_ring].growth;
      EXPECT_EQ(growth.laps(), 2 * written > small_pool_slots ? 1U : 0U);
      const std::vector<u32> extents =
          download(settings.extents + (hardware_slot * ring_kinds + cursor_ring) * most_extents, growth.extents);
      std::ptrdiff_t in_own_ring = 0;
      for (u32 i = 0; i < extents.size(); ++i) {
        const u32 end = extents[i] + extent_slots(settings.first_cursor_extent, i);
        ASSERT_LE(end, settings.slot_count);
        in_own_ring += std::count_if(slots.begin() + extents[i], slots.begin() + end, is_written);
      }
      EXPECT_EQ(std::count_if(slots.begin(), slots.end(), is_written), in_own_ring);
    }
  }
}

__global__ void prologue_and_loop(int n) {
  TICTOC_KERNEL();
  TICTOC_MARK(setup);
  TICTOC_MARK(load, cutictoc::value(0));
  for (int i = 0; i < n; ++i) {
    TICTOC_MARK(load, cutictoc::value(i + 1));
    if (i % 7 == 0) TICTOC_MARK(rare, cutictoc::value(i / 7));
  }
}

TEST_P(rings, iterations_stay_true_after_a_ring_wraps) {
  cutictoc::profiler profiler(small_rings(), hooks());
  prologue_and_loop<<<3, 64>>>(35'000);
  const cutictoc::capture capture = profiler.collect();
  EXPECT_GT(lost(capture), 0U);
  EXPECT_EQ(capture.samples().size() + lost(capture), 6U * (2 + 35'000 + 5000));
  std::size_t wrong = 0;
  for (const sample& s : capture.samples()) wrong += s.value != s.iteration ? 1 : 0;
  EXPECT_EQ(wrong, 0U);
}

__global__ void bare_stamped(int regions) {
  for (int i = 0; i < regions; ++i)
    TICTOC_MARK(stamped, cutictoc::value((blockIdx.x * 32 + threadIdx.x / 32) * 4099 + i));
}

TEST_P(rings, the_suggested_options_keep_everything) {
  struct shape {
    void (*kernel)(int);
    int blocks, regions;
  };
  for (const keep policy : {keep::latest, keep::first}) {
    for (const shape run : {shape{stamped, 4, 10'000}, shape{stamped, 60'000, 2}, shape{bare_stamped, 16, 2000}}) {
      cutictoc::profiler_options options = every_warp(small_rings());
      options.keep = policy;
      const std::uint64_t total = std::uint64_t{2} * run.blocks * run.regions;
      for (const bool sized : {false, true}) {
        cutictoc::profiler profiler(options, hooks());
        run.kernel<<<run.blocks, 64>>>(run.regions);
        const cutictoc::capture capture = profiler.collect();
        const cutictoc::loss_info losses = capture.info().devices.at(0).losses;
        EXPECT_EQ(capture.samples().size() + losses.total(), total) << run.blocks;
        EXPECT_EQ(losses.total() == 0, sized) << run.blocks << " blocks, keep " << static_cast<int>(policy);
        EXPECT_EQ(wrongly_stamped(capture), 0U);
        options.bytes = losses.needed_bytes;
        if (losses.needed_regions_per_warp != 0) options.regions_per_warp = losses.needed_regions_per_warp;
      }
    }
  }
}

__global__ void one_slow_warp() {
  TICTOC_KERNEL();
  const int regions = blockIdx.x == 0 ? 20 : 3;
  for (int i = 0; i < regions; ++i) {
    TIC(stamped);
    if (blockIdx.x == 0) clock_kernels::spin_until(clock_kernels::timer_ns() + 1'000'000);
    TOC(stamped, cutictoc::value(blockIdx.x * 32 * 4099 + i));
  }
}

TEST_P(rings, a_slow_warp_keeps_its_ring_while_the_rest_lap_the_buffer) {
  cutictoc::profiler profiler(every_warp(small_rings()), hooks());
  one_slow_warp<<<200'000, 32>>>();
  const cutictoc::capture capture = profiler.collect();
  EXPECT_GT(lost(capture), 0U);
  EXPECT_EQ(capture.samples().size() + lost(capture), 20 + 199'999U * 3);
  int of_slow_warp = 0;
  for (const sample& s : capture.samples()) {
    ASSERT_LT(*s.value - s.block * 32 * 4099, s.block == 0 ? 20U : 3U);
    of_slow_warp += s.block == 0 ? 1 : 0;
  }
  EXPECT_EQ(of_slow_warp, 20);
  EXPECT_EQ(wrongly_stamped(capture), 0U);
}

template <bool Fast>
__global__ void identify() {
  TICTOC_KERNEL_IF(Fast);
  unsigned sm = 0;
  asm("mov.u32 %0, %%smid;" : "=r"(sm));
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const cutictoc::cursor own = TICTOC_CURSOR();
  {
    TICTOC_USE(Fast ? own : cutictoc::cursor());
    TICTOC_MARK(here, cutictoc::value(block << 10 | sm));
  }
}

TEST_P(rings, any_grid_and_block_shape_decodes) {
  cutictoc::profiler profiler(every_warp(), hooks());
  for (const auto kernel : {identify<true>, identify<false>}) {
    for (const auto& [grid, block, warps] :
         {std::tuple{dim3(3, 4, 5), dim3(8, 8, 2), 240U}, std::tuple{dim3(1), dim3(33), 2U},
          std::tuple{dim3(70'001), dim3(1), 70'001U}}) {
      kernel<<<grid, block>>>();
      const cutictoc::capture capture = profiler.collect();
      EXPECT_EQ(capture.samples().size(), warps);
      EXPECT_EQ(distinct_values(capture.samples(), [](const sample& s) { return std::pair(s.block, s.warp); }).size(),
                warps);
      EXPECT_EQ(capture.info().launches.size(), 1U);
      for (const sample& s : capture.samples()) ASSERT_EQ(s.value, s.block << 10 | s.sm);
    }
  }
}

__global__ void leaves_by_exit() {
  TICTOC_KERNEL();
  TICTOC_MARK(before_exit);
  if (blockIdx.x == 1) asm volatile("exit;");
}

TEST_P(rings, a_ring_left_by_exit_is_reported_and_freed) {
  cutictoc::profiler profiler({}, hooks());
  leaves_by_exit<<<3, 32>>>();
  const cutictoc::capture capture = profiler.collect();
  // The ring has the mark of the warp that left. Its sums were in registers, so the totals lack it.
  EXPECT_EQ(capture.samples().size(), 3U);
  EXPECT_EQ(capture.info().totals.at(0).regions.at(0).count, 2U);
  EXPECT_TRUE(has_note(capture.info(), "abandoned_rings"));
  EXPECT_FALSE(capture.info().devices.at(0).losses.exact);

  stamped<<<3, 32>>>(2);
  const cutictoc::capture next = profiler.collect();
  EXPECT_EQ(next.samples().size(), 6U);
  EXPECT_FALSE(has_note(next.info(), "abandoned_rings"));
}

class large_runs : public gpu_test {};

TEST_F(large_runs, a_million_blocks_and_a_persistent_kernel_are_kept_or_counted) {
  cutictoc::profiler profiler(every_warp());
  stamped<<<1'000'000, 32>>>(1);
  const cutictoc::capture alone = profiler.collect();
  EXPECT_EQ(distinct_values(alone.samples(), [](const sample& s) { return s.block; }).size(), 1'000'000U);
  EXPECT_EQ(wrongly_stamped(alone), 0U);

  profiler.measure("blocks", [] { stamped<<<1'000'000, 32>>>(2); });
  profiler.measure("persistent", [] { stamped<<<132, 128>>>(4000); });
  const cutictoc::capture both = profiler.collect();
  EXPECT_EQ(both.samples().size() + lost(both), 2'000'000U + 132 * 4 * 4000);
  ASSERT_EQ(both.info().launches.size(), 2U);
  EXPECT_EQ(wrongly_stamped(both), 0U);
}

/// Block 0 lingers before its regions, and block 1 runs many.
__global__ void huge_grid(unsigned long long linger_ns) {
  TICTOC_KERNEL();
  if (blockIdx.x == 0) clock_kernels::spin_until(clock_kernels::timer_ns() + linger_ns);
  const int regions = blockIdx.x == 1 ? 20 : static_cast<int>(blockIdx.x % 3);
  for (int i = 0; i < regions; ++i)
    TICTOC_MARK(stamped, cutictoc::value((blockIdx.x * 32 + threadIdx.x / 32) * 4099 + i));
}

TEST_F(large_runs, a_huge_grid_keeps_its_regions_and_its_warps_lifetimes) {
  cutictoc::profiler profiler(every_warp());
  // In the longer time the high half of the SM's clock changes.
  for (const unsigned long long linger_ns : {50'000'000ULL, 2'400'000'000ULL}) {
    huge_grid<<<30'000, 128>>>(linger_ns);
    const cutictoc::capture capture = profiler.collect();
    EXPECT_EQ(capture.samples().size(), 4U * (30'000 + 19));
    EXPECT_EQ(lost(capture), 0U);
    EXPECT_EQ(wrongly_stamped(capture), 0U);
    ASSERT_EQ(capture.info().launches.size(), 1U);
    const cutictoc::launch_info& launch = capture.info().launches[0];
    EXPECT_EQ(launch.roles.at(0).warps, 120'000U);
    EXPECT_NEAR(launch.end_ns - launch.start_ns, static_cast<double>(linger_ns), 0.02 * static_cast<double>(linger_ns));
    EXPECT_GE(launch.roles.at(0).lifetime_ns, 3.9 * static_cast<double>(linger_ns));
  }
}

TEST_F(large_runs, a_huge_grid_and_small_ones_can_share_rings_at_the_same_time) {
  const auto huge = cutictoc::detail::make_stream();
  cudaStream_t urgent = nullptr;  // Its blocks take the place of the huge grid's as they end.
  CUTICTOC_CHECK(cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, -1));
  const cutictoc::detail::owned_stream small(urgent);
  for (const std::size_t bytes : {std::size_t{16} << 20, std::size_t{255} << 20}) {
    cutictoc::profiler_options options = every_warp();
    options.bytes = bytes;
    cutictoc::profiler profiler(options);
    for (int round = 0; round < 4; ++round) {
      huge_grid<<<90'000, 128, 0, huge.get()>>>(0);
      for (int i = 0; i < 25; ++i) stamped<<<100, 128, 0, small.get()>>>(2);
    }
    const cutictoc::capture capture = profiler.collect();
    EXPECT_EQ(capture.samples().size() + lost(capture), 4U * 4 * (90'000 + 19 + 25 * 100 * 2));
    EXPECT_TRUE(capture.info().devices.at(0).losses.exact);
    EXPECT_FALSE(has_note(capture.info(), "damaged_rings"));
    for (const sample& s : capture.samples()) ASSERT_LT(*s.value - (s.block * 32 + s.warp) * 4099, 20U);
  }
}

TEST_F(large_runs, replays_that_outgrow_their_first_extent_take_room_from_the_pool) {
  const auto stream = cutictoc::detail::make_stream();
  cutictoc::profiler profiler(small_rings());
  for (int i = 0; i < 10; ++i) stamped<<<25, 128, 0, stream.get()>>>(8);
  const graph small(stream.get(), [&] { stamped<<<1, 32, 0, stream.get()>>>(9); });
  for (int i = 0; i < 100; ++i) small.replay();
  const cutictoc::capture capture = profiler.collect();
  std::size_t replays = 0;
  for (const sample& s : capture.samples()) replays += s.value == 8U ? 1 : 0;
  EXPECT_EQ(replays, 100U);  // A first extent holds two.
}

TEST_F(large_runs, ten_thousand_small_launches_or_replays_are_all_kept) {
  const auto stream = cutictoc::detail::make_stream();
  cutictoc::profiler profiler;
  for (int i = 0; i < 10'000; ++i) stamped<<<2, 64, 0, stream.get()>>>(4);
  const cutictoc::capture plain = profiler.collect();
  EXPECT_EQ(plain.samples().size(), 160'000U);
  EXPECT_EQ(plain.info().launches.size(), 10'000U);

  const graph small(stream.get(), [&] { stamped<<<2, 64, 0, stream.get()>>>(4); });
  for (int i = 0; i < 10'000; ++i) small.replay();
  const cutictoc::capture replayed = profiler.collect();
  EXPECT_EQ(replayed.samples().size(), 160'000U);
  EXPECT_EQ(replayed.info().launches.size(), 10'000U);
  EXPECT_EQ(wrongly_stamped(replayed), 0U);
}

TEST_F(large_runs, the_gpu_reduction_agrees_with_a_plain_one) {
  using cutictoc::key;
  cutictoc::profiler_options options;
  options.groupings = {{key::region},           {key::region, key::iteration}, {key::sm},
                       {key::block, key::warp}, {key::launch, key::role},      {key::value}};
  cutictoc::profiler profiler(options);
  prologue_and_loop<<<100, 128>>>(100);
  stamped<<<300, 96>>>(50);
  const cutictoc::capture capture = profiler.collect();
  ASSERT_TRUE(cutictoc::detail::capture_data::of(capture).summary.has_value());
  ASSERT_EQ(cutictoc::detail::capture_data::of(capture).groupings.size(), options.groupings.size());
  const auto value_of = [&](const sample& s, key k) -> std::int64_t {
    const std::int64_t all[] = {
        capture.info().sites[s.site].region,  s.site, 0, s.launch, s.device, s.sm, s.block, s.warp, s.iteration,
        s.value ? std::int64_t{*s.value} : -1};
    return all[static_cast<int>(k)];
  };
  for (const std::vector<key>& keys : options.groupings) {
    std::map<std::vector<std::int64_t>, std::vector<double>> plain;
    for (const sample& s : capture.samples()) {
      std::vector<std::int64_t> own(keys.size());
      std::transform(keys.begin(), keys.end(), own.begin(), [&](key k) { return value_of(s, k); });
      plain[own].push_back(s.duration_ns);
    }
    const std::vector<cutictoc::group> groups = capture.statistics(keys);
    ASSERT_EQ(groups.size(), plain.size());
    for (const auto& [own, found] : groups) {
      std::vector<double>& all = plain.at(own);
      std::sort(all.begin(), all.end());
      const auto n = static_cast<double>(all.size());
      const double sum = std::accumulate(all.begin(), all.end(), 0.0);
      double squares = 0;
      for (const double x : all) squares += (x - sum / n) * (x - sum / n);
      ASSERT_EQ(found.count, all.size());
      ASSERT_EQ(found.min_ns, all.front());
      ASSERT_EQ(found.max_ns, all.back());
      ASSERT_EQ(found.p50_ns, all[(all.size() + 1) / 2 - 1]);
      ASSERT_EQ(found.p99_ns, all[(all.size() * 99 + 99) / 100 - 1]);
      ASSERT_NEAR(found.sum_ns, sum, 1e-9 * sum);
      ASSERT_NEAR(found.stddev_ns, n > 1 ? std::sqrt(squares / (n - 1)) : 0, 1e-6);
    }
  }
  auto unreduced = cutictoc::detail::capture_data::of(capture);
  unreduced.summary.reset();
  EXPECT_EQ(capture.summary().to_string(), cutictoc::detail::capture_data::wrap(unreduced).summary().to_string());
}

}  // namespace
