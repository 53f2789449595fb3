// The replays of a graph share one grid id. Each is still a launch of its own.
#include "tests/gpu/known_answers.cuh"

namespace {

using cutictoc::detail::make_stream;

class replays : public every_cursor_use {};
WITH_EVERY_CURSOR_USE(replays);

/// How many launches have each number of samples.
std::map<std::uint64_t, int> launches_by_size(const cutictoc::capture& capture) {
  std::map<std::uint64_t, int> launches;
  for (const cutictoc::group& each : capture.statistics({cutictoc::key::launch})) ++launches[each.duration.count];
  return launches;
}

TEST_P(replays, each_is_a_launch_whose_iterations_start_from_zero) {
  const auto stream = make_stream();
  cutictoc::profiler profiler;
  for (const auto& shape : {std::array{8, 2, 1}, std::array{1, 1, 1}, std::array{300, 4, 3}}) {
    const int blocks = shape[0], warps = shape[1], steps = shape[2];
    SCOPED_TRACE(testing::Message() << blocks << " blocks of " << warps << " warps");
    const graph work(stream.get(),
                     [&] { launch_body(GetParam(), blocks, 32 * warps, even_steps{steps, 500}, stream.get()); });
    for (int i = 0; i < 200; ++i) work.replay();
    const cutictoc::capture capture = profiler.collect();
    EXPECT_EQ(capture.info().launches.size(), 200U);
    EXPECT_THAT(launches_by_size(capture), testing::ElementsAre(testing::Pair(blocks * warps * steps, 200)));
    const auto iterations = distinct_values(capture.samples(), [](const cutictoc::sample& s) { return s.iteration; });
    EXPECT_THAT(iterations, testing::Each(is_between(0, steps - 1)));
  }
}

TEST_P(replays, stay_apart_in_a_stream) {
  const auto stream = make_stream();
  stream_tap tap;
  cutictoc::profiler profiler(streamed(), tap.hooks());
  const graph work(stream.get(), [&] { launch_body(GetParam(), 8, 64, even_steps{2, 500}, stream.get()); });
  for (int i = 1; i <= 200; ++i) {
    work.replay();
    if (i % 50 == 0) profiler.flush();
  }
  profiler.close();
  std::map<std::uint32_t, int> sizes;
  tap.each_sample([&](const cutictoc::sample& s) { ++sizes[s.launch]; });
  EXPECT_EQ(sizes.size(), 200U);
  for (const auto& [launch, size] : sizes) ASSERT_EQ(size, 16 * 2) << "launch " << launch;
}

struct steps_with_gaps {
  __device__ __forceinline__ void operator()(cutictoc::cursor cursor) const {
#pragma unroll 1
    for (int i = 0; i < 20; ++i) {
      even_steps{1, 500}(cursor);
      spin(100'000);
    }
  }
};

TEST_P(replays, are_not_split_where_no_warp_records_for_a_while) {
  const auto stream = make_stream();
  cutictoc::profiler profiler;
  const graph work(stream.get(), [&] { launch_body(GetParam(), 8, 64, steps_with_gaps{}, stream.get()); });
  for (int i = 0; i < 5; ++i) work.replay();
  EXPECT_THAT(launches_by_size(profiler.collect()), testing::ElementsAre(testing::Pair(16 * 20, 5)));
}

TEST_P(replays, that_outgrow_the_buffer_keep_as_much_as_plain_launches_and_all_count) {
  constexpr std::uint64_t passes = 1000 * 4096 * 2;
  const auto stream = make_stream();
  const auto launch = [&] { launch_body(GetParam(), 1024, 128, even_steps{2, 100}, stream.get()); };
  cutictoc::profiler profiler(every_warp());
  const graph work(stream.get(), launch);
  const auto kept_of_a_thousand = [&](auto once) {
    for (int i = 0; i < 1000; ++i) once();
    const cutictoc::capture capture = profiler.collect();
    EXPECT_EQ(count_in(capture.summary()), passes);
    EXPECT_EQ(capture.samples().size() + lost(capture), passes);
    return static_cast<double>(capture.samples().size());
  };
  const double plain = kept_of_a_thousand(launch), replayed = kept_of_a_thousand([&] { work.replay(); });
  EXPECT_GT(plain, 0.3 * passes);
  EXPECT_GT(replayed, 0.8 * plain);
}

}  // namespace
