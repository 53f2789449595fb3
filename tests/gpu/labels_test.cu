// Each launch gets the label of the measure that made it, in overlapping streams, threads and graphs.
#include <thread>

#include "tests/gpu/chain_link.cuh"
#include "tests/gpu/clock_kernels.cuh"
#include "tests/gpu/profiler_fixture.cuh"

namespace {

using clock_kernels::spin_until;
using clock_kernels::timer_ns;
using cutictoc::detail::make_stream;
using testing::HasSubstr;

class labels : public gpu_test {};

/// The sample's value is the label that the launch should get.
__global__ void signed_work(int label, unsigned long long ns) {
  TICTOC_KERNEL();
  TIC(work);
  spin_until(timer_ns() + ns);
  TOC(work, cutictoc::value(label));
}

struct verdicts {
  int right = 0, wrong = 0, none = 0;
};

verdicts judge(const cutictoc::capture& capture) {
  std::map<std::uint32_t, std::string> by_measure, by_launch;
  for (const cutictoc::measure_info& each : capture.info().measures) by_measure[each.id] = each.label;
  for (const cutictoc::launch_info& each : capture.info().launches)
    by_launch[each.id] = each.measure ? by_measure.at(*each.measure) : "";
  verdicts found;
  for (const cutictoc::sample& s : capture.samples("work")) {
    const std::string& label = by_launch.at(s.launch);
    ++(label.empty() ? found.none : label == std::to_string(s.value.value_or(0)) ? found.right : found.wrong);
  }
  std::printf("%d right, %d wrong, %d with none\n", found.right, found.wrong, found.none);
  return found;
}

TEST_F(labels, two_graphs_in_two_streams_keep_their_own) {
  const auto one = make_stream(), two = make_stream();
  const graph slow(one.get(), [&] { signed_work<<<1, 32, 0, one.get()>>>(1, 300'000); });
  const graph quick(two.get(), [&] { signed_work<<<1, 32, 0, two.get()>>>(2, 30'000); });
  cutictoc::profiler profiler;
  for (const bool in_step : {false, true}) {
    for (int i = 0; i < 300; ++i) {
      profiler.measure("1", one.get(), [&] { slow.replay(); });
      for (int k = 0; k < (in_step ? 1 : 10); ++k) profiler.measure("2", two.get(), [&] { quick.replay(); });
      if (in_step) CUTICTOC_CHECK(cudaDeviceSynchronize());
    }
    const verdicts found = judge(profiler.collect());
    EXPECT_EQ(found.wrong, 0);
    EXPECT_GE(found.right, (in_step ? 600 : 3300) * 0.98);
  }
}

TEST_F(labels, eight_threads_with_a_stream_each_keep_their_own) {
  cutictoc::profiler profiler;
  for (const bool waits_inside : {false, true}) {
    std::vector<std::thread> threads;
    threads.reserve(8);
    for (int t = 0; t < 8; ++t) {
      threads.emplace_back([&, t] {
        const auto stream = make_stream();
        for (int i = 0; i < 400; ++i) {
          profiler.measure(std::to_string(t), stream.get(), [&] {
            signed_work<<<1, 32, 0, stream.get()>>>(t, 20'000 + 50'000 * t);
            if (waits_inside) cudaStreamSynchronize(stream.get());
          });
        }
      });
    }
    for (std::thread& each : threads) each.join();
    const verdicts found = judge(profiler.collect());
    EXPECT_EQ(found.wrong, 0);
    EXPECT_GE(found.right, 3200 * 0.98);
  }
}

TEST_F(labels, a_launch_into_another_stream_gets_none_and_the_summary_says_why) {
  const auto side = make_stream();
  cutictoc::profiler profiler;
  profiler.measure("1", [&] { signed_work<<<1, 32, 0, side.get()>>>(1, 5'000'000); });
  const cutictoc::capture capture = profiler.collect();
  EXPECT_EQ(judge(capture).none, 1);
  EXPECT_THAT(capture.summary().to_string(), HasSubstr("another stream"));
}

TEST_F(labels, leave_programmatic_launches_overlapping_and_in_order) {
  cudaFuncAttributes compiled{};
  CUTICTOC_CHECK(cudaFuncGetAttributes(&compiled, link_of_chain));
  if (compiled.ptxVersion < 90) GTEST_SKIP() << "programmatic dependent launch needs compute capability 9.0";
  const auto stream = make_stream();
  const auto stamps = cutictoc::detail::allocate_pinned<unsigned long long>(32);
  cutictoc::profiler profiler;
  const auto chain = [&] {
    cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization, {}, {}};
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t shape{1, 32, 0, stream.get(), &early, 1};
    for (int i = 0; i < 6; ++i) {
      profiler.label(std::to_string(i), stream.get(),
                     [&] { CUTICTOC_CHECK(cudaLaunchKernelEx(&shape, link_of_chain, i, stamps.get())); });
    }
  };
  const graph captured(stream.get(), chain);
  for (const bool replays : {false, true}) {
    std::fill_n(stamps.get(), 32, 0);
    replays ? captured.replay() : chain();
    EXPECT_EQ(judge(profiler.collect()).right, 6);
    for (int i = 1; i < 6; ++i) {
      EXPECT_LT(stamps.get()[2 * i], stamps.get()[2 * i - 1]) << "kernel " << i << " did not start early";
      EXPECT_EQ(stamps.get()[16 + i], 1U) << "kernel " << i << " did not wait";
    }
  }
}

}  // namespace
