// Reading rings that are being written, on the model: warps run between the pieces of every copy.
#include <gtest/gtest.h>

#include <random>

#include "host/live/batch_split.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/model_stream.hpp"
#include "tests/support/stray_writes.hpp"
#include "tests/support/true_totals.hpp"

namespace {

using namespace ring_model;
using cutictoc::capture;
using cutictoc::sample;

/// Launches one after the other, of four warps that each stamp their passes. One step is one action of one warp.
class program {
 public:
  program(bench& on, u32 seed, u32 longest) : on_(on), random_(seed), longest_(longest) {}

  void step() {
    if (is_idle()) {
      if (stopping) return;
      ++grid_;
      on_.tick(5000);
      warps_.assign(4, {});
    }
    if (random_() % 400 == 0) on_.tick(1.3e9);  // Now and then into the next epoch.
    const u32 block = random_() % 4;
    runner& own = warps_[block];
    if (own.done || (block != 0 && !warps_[block - 1].lease)) return;  // Blocks start in order.
    if (!own.lease) {
      own.lease = on_.device.begin({grid_, block, 0, 0, (grid_ + block) % on_.device.layout.warps_per_sm}, on_.tick());
      own.length = random_() % (grid_ % 2 == 0 ? longest_ : 6);
    } else if (own.passes < own.length) {
      const u32 stamp = grid_ << 20 | block << 16 | own.passes++;
      on_.pass(*own.lease, on_.work, stamp);
      starts[stamp] = on_.now_ns - 700;
      if (random_() % 3 != 0) return;
      if (grid_ % 3 != 0) return on_.pass(*own.lease, on_.wait);
      on_.bare_pass(own.lease->who, on_.wait);  // As in a helper function, which has no cursor in scope.
    } else {
      on_.device.end(*own.lease, on_.tick());
      own.done = true;
    }
  }

  [[nodiscard]] bool is_idle() const {
    return std::all_of(warps_.begin(), warps_.end(), [](const runner& r) { return r.done; });
  }

  void finish() {
    stopping = true;
    while (!is_idle()) step();
  }

  /// Steps with this chance between two pieces of a copy.
  void run_during_copies(double chance) {
    on_.bytes.meanwhile = [this, chance] {
      if (std::generate_canonical<double, 32>(random_) < chance) step();
    };
  }

  /// Every sample is one that ran, once, at its time, with its own value, and an iteration that is right or unknown.
  void expect_true(const std::vector<sample>& samples) const {
    std::set<u32> seen;
    for (const sample& s : samples) {
      ASSERT_NE(s.region, "(unknown)");
      ASSERT_NEAR(s.duration_ns, 700, 40);
      if (s.region != "work") continue;
      ASSERT_TRUE(s.value) << s.start_ns << " in block " << s.block << ", iteration " << s.iteration;
      const u32 stamp = s.value.value();
      ASSERT_TRUE(seen.insert(stamp).second) << "doubled " << std::hex << stamp;
      ASSERT_NEAR(s.start_ns, starts.at(stamp), 64) << std::hex << stamp;
      ASSERT_EQ(s.block, stamp >> 16 & 15);
      ASSERT_TRUE(s.iteration == -1 || s.iteration == (stamp & 0xFFFF)) << s.iteration << " " << std::hex << stamp;
    }
  }

  std::map<u32, double> starts;
  bool stopping = false;

 private:
  struct runner {
    std::optional<warp> lease;
    u32 length = 0, passes = 0;
    bool done = false;
  };

  bench& on_;
  std::mt19937 random_;
  u32 longest_;
  u32 grid_ = 0;
  std::vector<runner> warps_;
};

TEST(LiveRings, AStreamThatKeepsUpHasEveryRegionOnceWithItsLaunchAndIteration) {
  for (u32 seed = 0; seed < fuzz_seeds(8); ++seed) {
    SCOPED_TRACE(seed);
    bench b({1, 6, 256, 128, 1024});
    b.with_openings = seed % 2 == 1;
    b.read_gap_ns = 2.1e6;
    program kernels(b, seed, 1500);
    kernels.run_during_copies(0.02);
    for (int round = 0; round < 250; ++round) {
      for (int i = 0; i < 30; ++i) kernels.step();
      b.drain();
    }
    b.bytes.meanwhile = nullptr;
    for (kernels.stopping = true; !kernels.is_idle(); b.drain()) {
      for (int i = 0; i < 30; ++i) kernels.step();
    }
    b.drain(reach::everything);
    ASSERT_EQ(b.missed, 0U);
    ASSERT_TRUE(b.exact);
    ASSERT_EQ(b.samples.size(), b.device.ran);
    expect_true_totals(b.whole, b.device);
    ASSERT_NO_FATAL_FAILURE(kernels.expect_true(b.samples));
    for (const capture& part : b.parts) ASSERT_FALSE(has_note(part.info(), "damaged_rings"));
    std::map<u32, u32> launch_of_grid;
    for (const sample& s : b.samples) {
      ASSERT_GE(s.iteration, 0);
      if (s.value) {
        ASSERT_EQ(launch_of_grid.try_emplace(*s.value >> 20, s.launch).first->second, s.launch);
      }
    }
    std::map<u32, u64> warps;
    for (const capture& part : b.parts) {
      for (const auto& launch : part.info().launches) {
        for (const auto& role : launch.roles) warps[launch.id] += role.warps;
      }
    }
    warps.erase(warps.rbegin()->first);  // The last may not have begun all of them.
    for (const auto& [launch, count] : warps) ASSERT_EQ(count, 4U) << launch;
  }
}

TEST(LiveRings, AStreamThatFallsBehindKeepsOnlyTrueRegionsAndCountsTheRest) {
  u32 told_early = 0;
  for (u32 seed = 0; seed < fuzz_seeds(70); ++seed) {
    SCOPED_TRACE(seed);
    bench b({1, 5, 64, 16, 200});
    b.with_openings = seed % 2 == 1;
    b.read_gap_ns = 2.1e6;
    program kernels(b, seed, seed % 4 < 2 ? 900 : 60);
    kernels.run_during_copies(seed % 3 == 0 ? 0.9 : 0.1);
    std::mt19937 random(seed);
    for (int round = 0; round < 40; ++round) {
      for (u32 i = random() % (round % 4 == 0 ? 600 : 30); i > 0; --i) kernels.step();
      b.drain();
      ASSERT_LE(b.samples.size() + b.missed, b.device.ran);
    }
    told_early += b.missed != 0 ? 1 : 0;
    kernels.finish();
    b.drain(reach::everything);
    ASSERT_NO_FATAL_FAILURE(kernels.expect_true(b.samples));
    ASSERT_GT(b.missed, 0U);
    ASSERT_GT(b.samples.size(), 100U);
    ASSERT_EQ(b.samples.size() + b.missed, b.device.ran);
    ASSERT_TRUE(b.exact);
    expect_true_totals(b.whole, b.device);
  }
  EXPECT_GT(told_early, fuzz_seeds(65));
}

TEST(LiveRings, ASnapshotHasNoTornStaleOrDoubledEntry) {
  for (u32 seed = 0; seed < fuzz_seeds(100); ++seed) {
    SCOPED_TRACE(seed);
    bench b({1, 5, 64, 16, 200});
    b.with_openings = seed % 2 == 1;
    program kernels(b, seed, 400);
    kernels.run_during_copies(seed % 3 == 0 ? 0.9 : 0.1);
    std::size_t kept = 0;
    for (int round = 0; round < 30; ++round) {
      for (int i = 0; i < 100; ++i) kernels.step();
      const capture seen = b.snapshot(round % 5 == 4 ? 100 : ~u64{0});
      const auto samples = seen.samples();
      ASSERT_NO_FATAL_FAILURE(kernels.expect_true({samples.begin(), samples.end()}));
      ASSERT_FALSE(has_note(seen.info(), "damaged_rings"));
      kept += samples.size();
    }
    ASSERT_GT(kept, 1500U);
  }
}

TEST(LiveRings, ASnapshotSaysWhereEachWarpIsAndForHowLong) {
  for (const int passes : {3, 500}) {
    for (const double hung_ns : {2e9, 700e9}) {
      SCOPED_TRACE(testing::Message() << passes << " " << hung_ns);
      bench b({1, 4, 128, 16, 0});
      warp inside = b.device.begin({7, 17, 1, 0, 0}, b.tick());
      warp outside = b.device.begin({7, 18, 2, 0, 1}, b.tick());
      b.device.begin({7, 19, 3, 0, 2}, b.tick());
      for (int i = 0; i < passes; ++i) {
        b.pass(inside, b.work);
        b.pass(outside, b.work, 5);
      }
      b.device.open(inside, b.wait, b.tick());
      b.tick(hung_ns);
      const capture seen = b.snapshot();
      const auto& info = seen.info();
      ASSERT_EQ(info.running.size(), 3U);
      const auto region = [&](int i) { return info.regions[info.sites[info.running[i].site.value()].region]; };
      EXPECT_EQ(std::tuple(region(0), info.running[0].inside, info.running[0].block, info.running[0].warp),
                std::tuple("wait", true, 17U, 1));
      EXPECT_EQ(std::tuple(region(1), info.running[1].inside), std::tuple("work", false));
      EXPECT_FALSE(info.running[2].site);
      for (const auto& each : info.running) EXPECT_NEAR(each.for_ns, hung_ns, 1e6);
      EXPECT_EQ(info.launches.size(), 1U);
      EXPECT_TRUE(passes != 3 || seen.samples().size() == 6);
    }
  }
}

TEST(LiveRings, ARingThatACollectHoldsShowsNoRunningWarp) {
  bench b({1, 1, 128, 16, 0});
  warp w = b.device.begin({}, b.tick());
  for (int i = 0; i < 5; ++i) b.pass(w, b.work);
  b.device.end(w, b.tick());
  b.device.buffer.states[0].claim.frozen = 1;
  const capture seen = b.snapshot();
  EXPECT_TRUE(seen.info().running.empty());
  EXPECT_EQ(seen.samples().size(), 5U);
}

TEST(LiveRings, ASnapshotOfRingsThatKeepTheFirstHasWhatACollectHas) {
  for (u32 seed = 0; seed < 20; ++seed) {
    bench b({1, 5, 64, 16, 200}, cutictoc::keep::first);
    program kernels(b, seed, 400);
    for (int i = 0; i < 2000; ++i) kernels.step();
    kernels.finish();
    const capture seen = b.snapshot(), collected = b.device.collect();
    ASSERT_GT(lost(collected), 0U);
    ASSERT_EQ(seen.samples().size(), collected.samples().size()) << seed;
    ASSERT_EQ(lost(seen), lost(collected)) << seed;
    const auto samples = seen.samples();
    ASSERT_NO_FATAL_FAILURE(kernels.expect_true({samples.begin(), samples.end()}));
  }
}

TEST(LiveRings, AReadThatStopsShortOfAnEpochGivesNoPassTheNextOnesTime) {
  bench b({1, 1, 1 << 14, 16, 0});
  b.read_gap_ns = 2.1e6;
  warp w = b.device.begin({}, b.tick());
  std::vector<double> starts;
  for (int i = 0; i < 3000; ++i) {
    if (i == 2000) b.tick(5e9);
    b.pass(w, b.work, i);
    starts.push_back(b.now_ns - 700);
  }
  for (int i = 0; i < 4; ++i) b.drain();
  ASSERT_EQ(b.samples.size(), starts.size());
  for (const sample& s : b.samples) {
    ASSERT_EQ(s.iteration, s.value);
    ASSERT_NEAR(s.start_ns, starts.at(s.iteration), 64) << s.iteration;
  }
}

TEST(LiveRings, ARareRegionOfAWarpThatLostRecordsGetsNoFalseIteration) {
  bench b({1, 1, 64, 16, 0});
  b.read_gap_ns = 2.1e6;
  warp w = b.device.begin({}, b.tick());
  b.pass(w, b.wait, 0);
  for (u32 i = 0; i < 200; ++i) b.pass(w, b.work, i);
  ASSERT_GT(b.drain(), 0U);
  b.pass(w, b.wait, 1);
  ASSERT_EQ(b.drain(), 1U);
  EXPECT_EQ(b.samples.back().iteration, unknown_iteration);
  b.pass(w, b.wait, 2);
  b.device.end(w, b.tick());
  ASSERT_EQ(b.drain(), 1U);
  EXPECT_EQ(b.samples.back().iteration, 2);
}

TEST(LiveRings, PassesThatWaitInARingAreNotCalledLost) {
  bench b({1, 2, 4096, 16, 0});
  for (u32 i = 0; i < 20; ++i) b.device.close_bare({}, b.wait, b.sm(b.now_ns), b.tick());
  const std::size_t kept = b.drain();
  warp w = b.device.begin({2}, b.tick());
  for (u32 i = 0; i < 1500; ++i) b.pass(w, b.work);  // Too young to be followed, it has added to the totals already.
  for (int i = 0; i < 3; ++i) ASSERT_EQ(b.drain(), 0U);
  b.device.end(w, b.tick());
  ASSERT_EQ(b.drain(reach::everything), 1500U);
  EXPECT_EQ(b.missed, 20 - kept);
}

TEST(LiveRings, ThousandsOfCloseReplaysStayApartWhileTheyAreRead) {
  constexpr u32 replays = 5000, blocks = 3;
  bench b({1, 4, 2048, 16, 0});
  std::mt19937 random(1);
  std::vector<warp> running;
  u32 replay = 0;
  const auto step = [&] {
    if (!running.empty()) {  // The warps end in any order.
      const auto own = running.begin() + static_cast<i64>(random() % running.size());
      b.pass(*own, b.work, replay - 1);
      b.device.end(*own, b.tick(20));
      running.erase(own);
    } else if (replay < replays) {
      b.tick(3000);
      for (u32 i = 0; i < blocks; ++i) running.push_back(b.device.begin({9, i, 0, 0, (replay + i) % 4}, b.tick(20)));
      ++replay;
    }
  };
  u32 one_in = 1;
  b.bytes.meanwhile = [&] {
    if (random() % one_in == 0) step();
  };
  for (u32 round = 0; replay < replays || !running.empty(); ++round) {
    one_in = 1 + round % 3;
    for (u32 i = 0; i < 2 * blocks; ++i) step();
    b.drain();
  }
  b.drain(reach::everything);
  ASSERT_EQ(b.samples.size(), replays * blocks);
  for (const sample& s : b.samples) ASSERT_EQ(std::tuple(s.launch, s.iteration), std::tuple(s.value.value(), 0));
}

TEST(LiveRings, ReplaysWithNoCursorStayApartWhereverTheReadsFall) {
  for (const u32 passes_a_read : {1, 4, 6, 25}) {
    bench b({1, 4, 64, 128, 0});
    for (u32 replay = 0, passes = 0; replay < 60; ++replay) {
      b.tick(3000);
      for (u32 i = 0; i < 6; ++i) {
        b.bare_pass({9, i % 2, 0, 0, (replay + i % 2) % 4}, b.work, replay * 3 + i / 2);
        if (++passes % passes_a_read == 0) b.drain();
      }
    }
    b.drain(reach::everything);
    ASSERT_EQ(b.samples.size(), 360U);
    for (const sample& s : b.samples)
      ASSERT_EQ(std::tuple(s.launch, s.iteration), std::tuple(s.value.value() / 3, s.value.value() % 3))
          << passes_a_read;
    expect_true_totals(b.whole, b.device);
  }
}

TEST(LiveRings, AReplayIsNewThoughAReadFindsOnlyItsHigherWarpsEnded) {
  bench b({1, 2, 128, 16, 0});
  for (u32 replay = 0; replay < 3; ++replay) {
    b.tick(3000);
    std::array warps{b.device.begin({9, 0, 0, 0, 0}, b.tick()), b.device.begin({9, 1, 0, 0, 1}, b.tick())};
    for (const u32 block : {1, 0}) {
      b.pass(warps.at(block), b.work, replay);
      b.device.end(warps.at(block), b.tick());
      ASSERT_EQ(b.drain(), 1U);
    }
  }
  for (const sample& s : b.samples) ASSERT_EQ(std::tuple(s.launch, s.iteration), std::tuple(s.value.value(), 0));
}

TEST(LiveRings, AWarpWhoseLostRecordsSpanEpochsStaysInItsLaunch) {
  bench b({1, 2, 64, 16, 0});
  b.read_gap_ns = 2.1e6;
  warp slow = b.device.begin({}, b.tick());
  warp quick = b.device.begin({1, 1, 0, 0, 1}, b.tick());
  b.pass(quick, b.work);
  b.device.end(quick, b.tick());
  for (int burst = 0; burst < 3; ++burst) {
    for (int i = 0; i < 200; ++i) b.pass(slow, b.work);
    ASSERT_GT(b.drain(), 0U);
    b.tick(5e9);
  }
  b.device.end(slow, b.tick());
  b.drain();
  EXPECT_EQ(b.next_launch, 1U);
  EXPECT_EQ(b.device.collect().info().launches.size(), 1U);
}

TEST(LiveRings, AWarpThatEachReadFindsInsideARegionStaysInItsLaunch) {
  bench b({1, 1, 128, 16, 0});
  b.read_gap_ns = 2.1e6;
  warp w = b.device.begin({}, b.tick());
  for (u32 i = 0; i < 5; ++i) {
    const reading start = b.tick(5000);
    b.device.open(w, b.work_opening, start);
    b.drain();
    b.device.close(w, b.work, start.clock, b.tick(), i);
  }
  ASSERT_EQ(b.drain(), 1U);
  for (const sample& s : b.samples) EXPECT_EQ(std::tuple(s.launch, s.iteration), std::tuple(0U, s.value.value()));
}

TEST(LiveRings, AWarpThatIdlesForHoursGoesOnWhereItStopped) {
  bench b({1, 1, 128, 16, 0});
  b.read_gap_ns = 2.1e6;
  warp w = b.device.begin({}, b.tick());
  std::vector<double> starts;
  for (int burst = 0; burst < 12; ++burst) {
    for (int i = 0; i < 20; ++i) {
      b.pass(w, b.work, starts.size());
      starts.push_back(b.now_ns - 700);
    }
    b.drain();
    for (int i = 0; i < 200; ++i) {
      b.tick(7.3e9);
      b.drain();
    }
  }
  b.device.end(w, b.tick());
  b.drain();
  ASSERT_EQ(b.samples.size(), starts.size());
  for (std::size_t i = 0; i < starts.size(); ++i) {
    ASSERT_EQ(b.samples[i].iteration, static_cast<i64>(i));
    ASSERT_EQ(b.samples[i].value, i);
    ASSERT_NEAR(b.samples[i].start_ns, starts[i], 100) << i;
  }
}

TEST(LiveRings, ReplaysOfAGraphStayApartWhereverTheReadsFall) {
  for (const u32 blocks_a_read : {3, 7, 10, 23}) {
    bench b({1, 4, 256, 16, 0});
    u32 blocks = 0;
    for (u32 replay = 0; replay < 6; ++replay) {
      b.tick(3000);
      warp last = b.device.begin({9}, b.tick());
      for (u32 block = 1; block <= 10; ++block) {
        warp next;
        if (block < 10) next = b.device.begin({9, block, 0, 0, block % 4}, b.tick());
        b.pass(last, b.work, replay);
        b.device.end(last, b.tick());
        last = next;
        if (++blocks % blocks_a_read == 0) b.drain();
      }
    }
    b.drain();
    ASSERT_EQ(b.samples.size(), 60U);
    for (const sample& s : b.samples)
      ASSERT_EQ(std::tuple(s.launch, s.iteration), std::tuple(s.value.value(), 0)) << blocks_a_read;
  }
}

TEST(LiveRings, LargeReplaysAreCutBetweenTheirSmsAndStayApart) {
  constexpr u32 sms = 12, warps = 3, replays = 4, passes = 5;
  constexpr std::size_t most_slots = 120;
  bench b({sms, warps, 256, 16, 0});
  std::mt19937 random(1);
  for (u32 replay = 0; replay < replays; ++replay) {
    b.tick(1e5);
    std::vector<warp> running;
    for (u32 i = 0; i < sms * warps; ++i) {
      const u32 block = i / warps;
      running.push_back(b.device.begin({9, block, i % warps, (block + 5 * replay) % sms, i % warps}, b.tick(20)));
    }
    std::shuffle(running.begin(), running.end(), random);
    for (warp& each : running) {
      for (u32 i = 0; i < passes; ++i) b.pass(each, b.work, replay * passes + i);
      b.device.end(each, b.tick(20));
    }
  }
  b.tick();
  b.reader.look();
  std::map<std::pair<u32, int>, std::set<std::size_t>> parts_of_sm;
  split_batch(b.reader.read(reach::current), most_slots, [&](ring_batch part) {
    EXPECT_LE(part.slots.size(), most_slots);
    decoded_batch decoded = decode_batch(std::move(part), b.names, b.device.site_reader());
    b.joiner.join(decoded, b.next_launch);
    const capture& joined = b.parts.emplace_back(b.as_capture(std::move(decoded)));
    EXPECT_EQ(lost(joined), 0U);
    for (const sample& s : joined.samples()) {
      EXPECT_EQ(s.launch * passes + s.iteration, s.value);
      parts_of_sm[{s.launch, s.sm}].insert(b.parts.size());
      b.samples.push_back(s);
    }
  });
  EXPECT_EQ(b.samples.size(), b.device.ran);
  for (const auto& [sm, parts] : parts_of_sm) EXPECT_EQ(parts.size(), 1U);
}

TEST(LiveRings, BareRegionsCountOnAcrossReadsUntilSomeAreLost) {
  bench b({1, 1, 64, 32, 0});
  u32 ran = 0;
  const auto run = [&](int count) {
    for (int i = 0; i < count; ++i) {
      const reading start = b.tick();
      b.device.close_bare({}, b.work, start, b.tick(), ran++);
    }
    b.drain();
  };
  for (int i = 0; i < 6; ++i) run(5);
  ASSERT_EQ(b.samples.size(), 30U);
  for (const sample& s : b.samples) ASSERT_EQ(std::tuple(s.launch, s.iteration), std::tuple(0U, s.value.value()));

  run(20);
  run(2);
  EXPECT_GE(b.missed, 10U);
  EXPECT_EQ(b.samples.size() + b.missed, 52U);
  EXPECT_EQ(b.samples.back().iteration, -1);
}

TEST(LiveRings, StrayWritesLeaveEveryReadWellFormedAndBounded) {
  u32 warned = 0;
  for (u32 seed = 0; seed < fuzz_seeds(60) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    bench b({1, 6, 64, 16, 256});
    b.with_openings = seed % 2 == 1;
    b.with_strays = true;
    program kernels(b, seed, seed % 4 < 2 ? 400 : 40);
    std::mt19937 random(seed);
    const auto step = [&] {
      kernels.step();
      if (random() % 8 == 0) b.device.close_bare({}, b.work, b.sm(b.now_ns - 500), b.tick());
      if (random() % (4U << seed % 7) == 0) damage(b.device, 1, random);
    };
    b.bytes.meanwhile = [&] {
      if (random() % 8 == 0) step();
    };
    for (int round = 0; round < 20; ++round) {
      for (u32 i = random() % 60; i > 0; --i) step();
      const reach how_far = round == 19 ? reach::everything : reach::settled;
      ASSERT_LE(round % 7 == 6 ? b.snapshot().samples().size() : b.drain(how_far), 3 * b.device.layout.slot_count());
    }
    warned += b.warned != 0 ? 1 : 0;
  }
  EXPECT_GT(warned, 40U);
}

TEST(LiveRings, AStateThatGoesBackIsDamageAndNoOverflow) {
  bench b({1, 1, 128, 16, 0});
  b.with_strays = true;
  for (int i = 0; i < 2; ++i) {
    warp w = b.device.begin({}, b.tick());
    b.pass(w, b.work);
    b.device.end(w, b.tick());
  }
  b.drain();
  b.device.buffer.states[0] = b.device.layout.empty_state(0);
  b.drain();
  EXPECT_TRUE(has_note(b.parts.back().info(), "damaged_rings"));
  EXPECT_EQ(b.missed, 0U);
}

}  // namespace
