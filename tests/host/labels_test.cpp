// A launch gets the measure that made it, or none. It never gets another.
#include "host/decode/labels.hpp"

#include <gmock/gmock.h>

#include <future>
#include <random>

#include "host/base/launch_turn.hpp"

namespace {

using namespace cutictoc::detail;
using testing::ElementsAre;

constexpr int none = -1;
constexpr i64 us = 1000;

struct scene {
  raw_rings raw;
  std::vector<launch_span> launches;
  unlabelled without;

  /// Measures are numbered in the order of these calls. Times are in microseconds.
  window& measure(u32 first_grid, u32 last_grid, i64 start, i64 end, u64 stream = 0, u64 thread = 0) {
    window added{static_cast<u32>(raw.windows.size()), first_grid, last_grid, false, start * us, end * us};
    added.stream = stream;
    added.thread = thread;
    return raw.windows.emplace_back(added);
  }
  void launch(u32 grid, i64 start, i64 end) { launches.push_back({grid, start * us, end * us}); }

  std::vector<int> labels() {
    const launch_owners found = find_owners(launches, raw, 32);
    without = found.without;
    std::vector<int> ids;
    ids.reserve(found.of_launch.size());
    for (const window* each : found.of_launch) ids.push_back(each == nullptr ? none : static_cast<int>(each->measure));
    return ids;
  }
};

TEST(labels, overlapping_streams_go_by_grid_id_and_nested_measures_by_the_innermost) {
  scene s;
  s.measure(10, 20, 0, 1000, 1);
  s.measure(12, 14, 100, 900, 2);
  s.measure(21, 23, 50, 950, 3);
  for (const u32 grid : {11, 13, 22, 24}) s.launch(grid, 200, 300);
  EXPECT_THAT(s.labels(), ElementsAre(0, 1, 2, none));
}

TEST(labels, a_launch_that_ran_outside_its_measures_stream_is_counted) {
  scene s;
  s.measure(10, 12, 0, 8);
  s.measure(13, 14, 20, 9000);  // It has only a copy.
  s.launch(11, 30, 5000);
  EXPECT_THAT(s.labels(), ElementsAre(none));
  EXPECT_EQ(s.without.elsewhere, 1U);
}

TEST(labels, threads_whose_ids_interleave_go_by_time_or_get_none) {
  scene s;
  s.measure(10, 14, 0, 100, 1, 1);
  s.measure(11, 15, 5, 200, 2, 2);
  s.launch(12, 10, 90);
  s.launch(13, 10, 190);
  EXPECT_THAT(s.labels(), ElementsAre(none, 1));
  EXPECT_EQ(s.without.ambiguous, 1U);
}

TEST(labels, a_worker_keeps_its_launches_while_the_thread_of_the_outer_measure_stands_still) {
  for (const bool alone : {true, false}) {
    scene s;
    s.measure(10, 100, 0, 1000, 0, 1);
    s.measure(20, 23, 100, 200, 2, 2).alone = alone;
    s.launch(21, 110, 120);
    s.launch(22, 130, 140);
    EXPECT_THAT(s.labels(), testing::Each(alone ? 1 : none));
  }
}

TEST(labels, an_earlier_launch_in_another_stream_is_not_taken_for_a_graph) {
  scene s;
  s.measure(10, 12, 0, 1000).settled_grid = 5;
  s.launch(9, 10, 20);
  s.launch(4, 30, 40);  // Every launch before grid 5 had ended, so this one is a replay.
  EXPECT_THAT(s.labels(), ElementsAre(none, 0));
  EXPECT_EQ(s.without.ambiguous, 1U);
}

TEST(labels, a_graph_that_is_instantiated_in_an_outer_measure_belongs_to_the_inner_ones) {
  scene s;
  s.measure(10, 30, 0, 1000);
  s.measure(20, 21, 100, 200);
  s.measure(22, 23, 300, 400);
  for (const i64 start : {110, 310, 510}) s.launch(12, start, start + 80);
  EXPECT_THAT(s.labels(), ElementsAre(1, 2, 0));
}

TEST(labels, a_short_graph_within_a_long_ones_measure_goes_to_the_measure_that_ends_with_it) {
  for (const bool live : {false, true}) {
    scene s;
    s.raw.live = live;
    s.measure(10, 11, 0, 505, 1);
    s.measure(12, 13, 20, 105, 2);
    s.launch(2, 5, 500);
    s.launch(4, 25, 100);
    EXPECT_THAT(s.labels(), ElementsAre(0, live ? none : 1));
  }
}

TEST(labels, graphs_that_begin_and_end_together_get_none) {
  scene s;
  s.measure(10, 11, 0, 105, 1);
  s.measure(12, 13, 1, 106, 2);
  s.launch(2, 5, 100);
  s.launch(4, 6, 101);
  EXPECT_THAT(s.labels(), ElementsAre(none, none));
  EXPECT_EQ(s.without.ambiguous, 2U);
}

TEST(labels, children_belong_to_the_measure_unless_another_kernel_may_be_their_parent) {
  for (const bool disturbed : {false, true}) {
    scene s;
    s.measure(10, 12, 0, 400);
    s.launch(11, 5, 15);
    s.launch(~4U, 20, 70);
    if (disturbed) s.launch(13, 8, 12);
    EXPECT_EQ(s.labels().at(1), disturbed ? none : 0);
  }
}

TEST(labels, replays_in_several_streams_never_get_another_streams_measure) {
  for (u32 seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    const auto between = [&](i64 least, i64 most) { return std::uniform_int_distribution(least, most)(random); };
    scene s;
    std::vector<int> truth;
    std::array<i64, 3> now{0, 3, 7};
    const std::array<i64, 3> length{between(20, 60), between(20, 400), between(20, 400)};
    for (u32 id = 100; id < 700; id += 2) {
      const auto stream = static_cast<u32>(between(0, 2));
      const i64 start = now.at(stream), end = start + 5 + length.at(stream);
      now.at(stream) = end + between(5, 9);
      s.launch(2 * stream, start + 5, end);
      const bool is_measured = stream != 2 || seed % 2 == 0;
      truth.push_back(is_measured ? static_cast<int>(s.measure(id, id + 1, start, end + 3, stream).measure) : none);
    }
    EXPECT_EQ(s.labels(), truth) << "seed " << seed;
  }
}

TEST(launch_turn, is_alone_unless_another_thread_begins_a_measure_meanwhile) {
  launch_turn turn;
  turn.take(0);
  turn.take(1);
  EXPECT_TRUE(turn.is_alone(1));
  turn.give_back(1);
  std::async(std::launch::async, [&] { turn.take(2); }).get();  // Returns although measure 0 is still open.
  EXPECT_FALSE(turn.is_alone(0));
}

TEST(launch_turn, is_not_alone_if_the_thread_of_an_open_measure_has_run) {
  launch_turn turn;
  turn.take(0);
  std::async(std::launch::async, [&] { turn.take(1); }).get();
  for (const std::clock_t start = std::clock(); std::clock() - start < CLOCKS_PER_SEC / 30;) {
  }
  EXPECT_FALSE(turn.is_alone(1));
}

}  // namespace
