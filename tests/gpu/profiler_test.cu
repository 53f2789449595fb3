// Launches, measures, pauses, clocks and errors.
#include <dlfcn.h>

#include <atomic>
#include <thread>

#include "tests/gpu/clock_kernels.cuh"
#include "tests/gpu/profiler_fixture.cuh"

using cutictoc::sample;
using cutictoc::detail::allocate_pinned;
using cutictoc::detail::make_stream;
using testing::HasSubstr;

namespace {

class launches : public both_decoders {};
ON_BOTH_DECODERS(launches);

std::string label_of(const cutictoc::capture& capture, const cutictoc::launch_info& launch) {
  for (const cutictoc::measure_info& measure : capture.info().measures) {
    if (measure.id == launch.measure) return measure.label;
  }
  return "";
}

template <int Copies, class T>
__global__ void instance(T* out) {
  TICTOC_KERNEL();
  TICTOC_SCOPE(load);
  T all[Copies];
  for (int i = 0; i < Copies; ++i) all[i] = static_cast<volatile T*>(out)[i];
  for (int i = 0; i < Copies; ++i) static_cast<volatile T*>(out)[i] = all[Copies - 1 - i];
}

TEST_P(launches, of_two_instances_have_their_own_names_shapes_and_registers) {
  const auto out = cutictoc::detail::allocate_device<float>(64, "for a test");
  cutictoc::profiler profiler({}, hooks());
  instance<1><<<dim3(5, 3, 2), dim3(8, 4, 2), 40'000>>>(out.get());
  instance<60><<<7, 1024 / 4>>>(out.get());
  stamped<<<1, 1024>>>(1);
  const cutictoc::capture capture = profiler.collect();
  const std::vector<cutictoc::launch_info>& all = capture.info().launches;
  ASSERT_EQ(all.size(), 3U);
  EXPECT_THAT(all[0].kernel, testing::EndsWith("instance(T *) [with int Copies = 1; T = float]"));
  EXPECT_EQ(all[2].kernel, "stamped");
  EXPECT_THAT(all[0].grid, testing::ElementsAre(5, 3, 2));
  EXPECT_THAT(all[0].block, testing::ElementsAre(8, 4, 2));
  EXPECT_THAT(all[2].block, testing::ElementsAre(1024, 1, 1));
  int most_threads = 0;
  CUTICTOC_CHECK(cudaDeviceGetAttribute(&most_threads, cudaDevAttrMaxThreadsPerMultiProcessor, 0));
  for (const auto& [launch, kernel, threads, shared] :
       {std::tuple(all[0], &instance<1, float>, 64, 40'000), {all[1], &instance<60, float>, 256, 0}}) {
    cudaFuncAttributes truth{};
    int blocks = 0;
    CUTICTOC_CHECK(cudaFuncGetAttributes(&truth, kernel));
    CUTICTOC_CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared));
    EXPECT_EQ(static_cast<int>(launch.registers), truth.numRegs);
    EXPECT_FLOAT_EQ(launch.occupancy * static_cast<float>(most_threads), static_cast<float>(blocks * threads));
  }
  EXPECT_THAT(capture.summary().to_string(),
              testing::AllOf(testing::HasSubstr("instance<1, float>"), testing::HasSubstr("instance<60, float>")));
}

__global__ void bare_mark() { TICTOC_MARK(bare); }

TEST_P(launches, two_streams_at_once_keep_their_own_labels) {
  const auto one = make_stream();
  const auto two = make_stream();
  const auto truth = allocate_pinned<double>(64);
  cutictoc::profiler profiler({}, hooks());
  profiler.measure("one", one.get(),
                   [&] { clock_kernels::timed_regions<<<1, 32, 0, one.get()>>>(truth.get(), 3, 500'000); });
  profiler.label("two", two.get(),
                 [&] { clock_kernels::timed_regions<<<2, 32, 0, two.get()>>>(truth.get(), 3, 100'000); });
  stamped<<<3, 32, 0, two.get()>>>(1);
  const cutictoc::capture capture = profiler.collect();
  ASSERT_EQ(capture.info().launches.size(), 3U);
  const char* const label_by_warps[] = {"", "one", "two", ""};
  for (const cutictoc::launch_info& launch : capture.info().launches) {
    EXPECT_EQ(label_of(capture, launch), label_by_warps[launch.roles.at(0).warps]);
  }
  EXPECT_TRUE(capture.info().measures.at(0).event_ns.has_value());
  EXPECT_FALSE(capture.info().measures.at(1).event_ns.has_value());
}

TEST_P(launches, each_replay_of_a_graph_is_a_launch_and_obeys_a_pause) {
  const auto stream = make_stream();
  const graph early(stream.get(), [&] {
    stamped<<<200, 64, 0, stream.get()>>>(2);
    stamped<<<1, 32, 0, stream.get()>>>(2);
  });
  cutictoc::profiler profiler({}, hooks());
  profiler.pause(stream.get());
  profiler.measure("warm-up", stream.get(), [&] { early.replay(); });
  profiler.resume(stream.get());
  profiler.measure("replays", stream.get(), [&] {
    for (int i = 0; i < 3; ++i) early.replay();
  });
  const cutictoc::capture capture = profiler.collect();
  EXPECT_EQ(capture.info().launches.size(), 6U);
  EXPECT_EQ(capture.samples().size(), 3U * 802);
  EXPECT_EQ(wrongly_stamped(capture), 0U);
  EXPECT_EQ(capture.info().measures.size(), 1U);
  for (const cutictoc::launch_info& launch : capture.info().launches) EXPECT_EQ(label_of(capture, launch), "replays");
}

TEST_P(launches, a_measure_inside_a_graph_counts_each_replay_even_on_the_bare_path) {
  const auto stream = make_stream();
  cutictoc::profiler profiler({}, hooks());
  const graph labelled(
      stream.get(), [&] { profiler.measure("node", stream.get(), [&] { bare_mark<<<2, 32, 0, stream.get()>>>(); }); });
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < 3; ++i) labelled.replay();
    const cutictoc::capture capture = profiler.collect();
    EXPECT_EQ(capture.info().measures.size(), 3U);
    EXPECT_EQ(capture.info().launches.size(), 3U);
    for (const cutictoc::launch_info& launch : capture.info().launches) EXPECT_EQ(label_of(capture, launch), "node");
  }
}

TEST_P(launches, a_host_stall_inside_a_measure_is_time_outside_the_kernel) {
  cutictoc::profiler profiler({}, hooks());
  profiler.measure("stall", [] {
    cudaStreamSynchronize(nullptr);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    stamped<<<1, 32>>>(1);
  });
  const std::vector<cutictoc::measure_row> rows = profiler.collect().summary().measures();
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_GE(rows[0].outside_ns.value_or(0), 1e6);
}

TEST_P(launches, a_library_opened_late_and_closed_early_keeps_its_names) {
  const auto path = std::filesystem::read_symlink("/proc/self/exe").replace_filename("late.so");
  cutictoc::profiler profiler({}, hooks());
  for (int i = 0; i < 2; ++i) {
    void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    ASSERT_NE(library, nullptr) << dlerror();
    EXPECT_EQ(reinterpret_cast<int (*)()>(dlsym(library, "run_late"))(), 0);
    ASSERT_EQ(dlclose(library), 0);
    EXPECT_EQ(dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD), nullptr);
    stamped<<<1, 32>>>(1);
  }
  const cutictoc::capture capture = profiler.collect();
  EXPECT_EQ(capture.samples("late_kernel").size(), 4U);
  EXPECT_EQ(capture.samples("late_host").size(), 2U);
  EXPECT_EQ(capture.samples("stamped").size(), 2U);
}

TEST_P(launches, a_library_with_its_own_runtime_has_its_kernels_described) {
  const auto path = std::filesystem::read_symlink("/proc/self/exe").replace_filename("late.so");
  cutictoc::profiler profiler({}, hooks());
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  ASSERT_NE(library, nullptr) << dlerror();
  EXPECT_EQ(reinterpret_cast<int (*)()>(dlsym(library, "run_late"))(), 0);
  const cutictoc::capture capture = profiler.collect();
  ASSERT_EQ(dlclose(library), 0);
  EXPECT_THAT(capture.info().launches,
              testing::Contains(testing::Field(&cutictoc::launch_info::registers, testing::Gt(0U))));
}

class clocks : public both_decoders {};
ON_BOTH_DECODERS(clocks);

TEST_P(clocks, regions_agree_with_the_timer_that_the_kernel_read) {
  const auto truth = allocate_pinned<double>(80);
  cutictoc::profiler profiler({}, hooks());
  clock_kernels::same_moments<<<16, 32>>>(8);
  clock_kernels::timed_regions<<<16, 32>>>(truth.get(), 5, 400'000);
  const cutictoc::capture capture = profiler.collect();
  const cutictoc::device_info& device = capture.info().devices.at(0);
  EXPECT_EQ(device.model, cutictoc::clock_model::measured);
  EXPECT_LT(clock_kernels::worst_region_error(capture, truth.get(), truth.get(), 5), 0.005);
  EXPECT_LT(clock_kernels::worst_disagreement_ns(capture), 100 + 2 * device.timer_step_ns);
  EXPECT_GT(device.empty_region_cycles, 0);
  EXPECT_GT(device.probe_cycles, 0);
  EXPECT_GT(device.bare_probe_cycles, 0);
}

TEST_P(clocks, the_nominal_model_divides_by_the_clock_rate) {
  int kilohertz = 0;
  ASSERT_CUDA(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, 0));
  cutictoc::profiler_options options;
  options.clock = cutictoc::clock_model::nominal;
  cutictoc::profiler profiler(options, hooks());
  stamped<<<2, 32>>>(100);
  const cutictoc::capture capture = profiler.collect();
  ASSERT_EQ(capture.samples().size(), 200U);
  for (const sample& s : capture.samples())
    EXPECT_DOUBLE_EQ(s.duration_ns, static_cast<double>(s.cycles) * 1e6 / kilohertz);
}

class profiler_on_gpu : public gpu_test {};

TEST_F(profiler_on_gpu, a_region_of_five_seconds_reads_five_seconds) {
  const auto truth = allocate_pinned<double>(1);
  cutictoc::profiler profiler;
  clock_kernels::timed_regions<<<1, 32>>>(truth.get(), 1, 5'000'000'000);
  const cutictoc::capture capture = profiler.collect();
  EXPECT_NEAR(capture.samples("spin")[0].duration_ns, *truth, 1e4);
  const cutictoc::region_total& total = capture.info().totals.at(0).regions.at(0);
  EXPECT_NEAR(total.total_ns, *truth, 1e5);
  EXPECT_NEAR(total.max_ns, *truth, 1e5);
}

TEST_F(profiler_on_gpu, kernels_run_and_record_nothing_with_no_profiler) {
  {
    const cutictoc::profiler gone;
  }
  stamped<<<4, 64>>>(10);
  bare_mark<<<4, 64>>>();
  ASSERT_CUDA(cudaDeviceSynchronize());
  cutictoc::profiler profiler;
  EXPECT_THAT(profiler.collect().summary().to_string(), HasSubstr("no data"));
}

TEST_F(profiler_on_gpu, a_failed_launch_is_named_and_loses_nothing) {
  cutictoc::profiler profiler;
  stamped<<<1, 32>>>(3);
  const std::string message =
      message_of<cutictoc::cuda_error>([&] { profiler.measure("too wide", [] { stamped<<<1, 4096>>>(1); }); });
  EXPECT_THAT(message, testing::AllOf(HasSubstr("too wide"), HasSubstr("invalid")));
  EXPECT_THROW(profiler.measure("throws", [] { throw std::out_of_range(""); }), std::out_of_range);
  EXPECT_EQ(profiler.collect().samples().size(), 3U);
}

/// Leaves `spare` bytes of the device free, for as long as the result lives.
cutictoc::detail::device_memory<char> crowd_device(std::size_t spare) {
  std::size_t available = 0;
  std::size_t total = 0;
  CUTICTOC_CHECK(cudaMemGetInfo(&available, &total));
  return cutictoc::detail::allocate_device<char>(available - spare, "");
}

TEST_F(profiler_on_gpu, too_little_device_memory_is_named_and_loses_nothing) {
  {
    cutictoc::profiler profiler;
    stamped<<<1000, 64>>>(200);
    const auto taken = crowd_device(std::size_t{100} << 20);
    EXPECT_EQ(profiler.collect().samples().size(), 400'000U);
  }
  const auto taken = crowd_device(std::size_t{100} << 20);
  EXPECT_THAT(message_of<cutictoc::cuda_error>([] { const cutictoc::profiler profiler; }),
              testing::AllOf(HasSubstr("out of memory"), HasSubstr("bytes")));
}

TEST_F(profiler_on_gpu, collecting_while_another_thread_launches_counts_every_region_once) {
  cutictoc::profiler profiler;
  std::atomic<bool> done{false};
  std::thread launcher([&] {
    const auto stream = make_stream();
    for (int i = 0; i < 2000; ++i) {
      stamped<<<8, 64, 0, stream.get()>>>(5);
      cudaStreamSynchronize(stream.get());
    }
    done = true;
  });
  std::uint64_t seen = 0;
  for (bool last = false; !last;) {
    last = done;
    const cutictoc::capture capture = profiler.collect();
    seen += capture.samples().size() + lost(capture);
    if (!capture.samples().empty()) {
      EXPECT_EQ(wrongly_stamped(capture), 0U);
    }
  }
  launcher.join();
  EXPECT_EQ(seen, 2000U * 80);
}

}  // namespace
