// Reading rings that are being written, on the model: warps run between the pieces of every copy.
#include <gtest/gtest.h>

#include <random>

#include "host/arrays/host_backend.hpp"
#include "host/live/launch_joiner.hpp"
#include "host/model/joined_launches.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/model_gpu.hpp"
#include "tests/support/stray_writes.hpp"

namespace {

using namespace ring_model;
using cutictoc::capture;
using cutictoc::sample;

/// A model GPU with a clock that the test moves, and one stream of reads.
struct bench {
  explicit bench(ring_layout layout) : device(layout) {}

  reading tick(double ns = 700) { return sm(now_ns += ns); }

  void pass(warp& w, u64 where, std::optional<u32> value = {}) {
    const reading start = tick(100);
    if (with_openings) device.open(w, where == work ? work_opening : where, start);
    device.close(w, where, start, tick().clock, value);
  }

  [[nodiscard]] raw_facts facts() const {
    raw_facts all = device.facts;
    all.now_timer = sm.first_timer;
    return all;
  }

  capture as_capture(decoded_batch part) {
    join_launches(part.data.info);
    if (with_strays) expect_well_formed(part.data, false);
    warned += warns_of_damage(part.data.info) ? 1 : 0;
    EXPECT_TRUE(with_strays || warned == 0);
    return capture_data::wrap(std::move(part.data));
  }

  /// Returns how many samples it brought.
  std::size_t drain(reach how_far = reach::settled) {
    tick(read_gap_ns);
    reader.look();
    ring_batch batch = reader.read(how_far);
    batch.device.id = 0;
    batch.device.timer_step_ns = 32;
    const std::size_t before = samples.size();
    for (decoded_batch& each : decode_in_parts(std::move(batch), names, device.site_reader(), scratch, 8)) {
      joiner.join(each, next_launch);
      const capture& part = parts.emplace_back(as_capture(std::move(each)));
      missed += lost(part);
      exact = exact && part.info().devices[0].losses.exact;
      for (const sample& s : part.samples()) samples.push_back(s);
    }
    return samples.size() - before;
  }

  capture snapshot(u64 most = ~u64{0}) {
    ring_reader fresh(device.layout, facts(), bytes);
    fresh.look();
    ring_batch batch = fresh.read(reach::everything, most);
    batch.device.id = 0;
    return as_capture(decode_batch(std::move(batch), names, device.site_reader()));
  }

  gpu device;
  steady_sm sm{1.98e9, 0x3A'FFFF'0000, 0x18A5'77C1'FFF0'0000};
  double now_ns = 0;
  double read_gap_ns = 0;
  bool with_openings = false, with_strays = false;
  u32 warned = 0;
  u64 work = device.add_site("work", 1), work_opening = device.add_site("work", 2), wait = device.add_site("wait", 3);
  source bytes{device, [this] { return sm(now_ns).timer; }};
  ring_reader reader{device.layout, facts(), bytes};
  catalog names;
  host_backend scratch;
  launch_joiner joiner;
  u32 next_launch = 0;
  std::vector<capture> parts;
  std::vector<sample> samples;
  u64 missed = 0;
  bool exact = true;
};

/// Launches one after the other, of four warps that each stamp their passes. One step is one action of one warp.
class program {
 public:
  program(bench& on, u32 seed, u32 longest) : on_(on), random_(seed), longest_(longest) {}

  void step() {
    if (std::all_of(warps_.begin(), warps_.end(), [](const runner& r) { return r.done; })) {
      if (stopping) return;
      ++grid_;
      on_.tick(5000);
      warps_.assign(4, {});
    }
    const u32 block = random_() % 4;
    runner& own = warps_[block];
    if (own.done || (block != 0 && !warps_[block - 1].lease)) return;  // Blocks start in order.
    if (!own.lease) {
      u32 ring = random_() % on_.device.layout.ring_count;
      while ((on_.device.words[ring] & 1) != 0) ring = (ring + 1) % on_.device.layout.ring_count;
      own.lease = on_.device.claim({grid_, block, 0, 0}, ring, on_.tick(), grid_ % 3 == 0);
      own.length = random_() % (grid_ % 2 == 0 ? longest_ : 6);
    } else if (own.passes < own.length) {
      const u32 stamp = grid_ << 20 | block << 16 | own.passes++;
      on_.pass(*own.lease, on_.work, stamp);
      starts[stamp] = on_.now_ns - 700;
      ++ran;
      if (random_() % 3 != 0) return;
      on_.pass(*own.lease, on_.wait);
      ++ran;
    } else {
      on_.device.release(*own.lease, on_.tick());
      own.done = true;
    }
  }

  void finish() {
    stopping = true;
    while (!std::all_of(warps_.begin(), warps_.end(), [](const runner& r) { return r.done; })) step();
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
  u64 ran = 0;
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
  for (u32 seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    bench b({13, 6, 2});
    b.with_openings = seed % 2 == 1;
    b.read_gap_ns = 2.1e6;
    program kernels(b, seed, 1500);
    kernels.run_during_copies(0.02);
    for (int round = 0; round < 250; ++round) {
      for (int i = 0; i < 30; ++i) kernels.step();
      b.drain();
    }
    b.bytes.meanwhile = nullptr;
    for (kernels.stopping = true;
         std::any_of(b.device.words.begin(), b.device.words.end(), [](u64 w) { return w & 1; }); b.drain()) {
      for (int i = 0; i < 30; ++i) kernels.step();
    }
    b.drain(reach::everything);
    ASSERT_EQ(b.missed, 0U);
    ASSERT_TRUE(b.exact);
    ASSERT_EQ(b.samples.size(), kernels.ran);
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
      for (const auto& launch : part.info().launches) warps[launch.id] += launch.roles.at(0).warps;
    }
    warps.erase(warps.rbegin()->first);  // The last may not have begun all of them.
    for (const auto& [launch, count] : warps) ASSERT_EQ(count, 4U) << launch;
  }
}

TEST(LiveRings, AStreamThatFallsBehindKeepsOnlyTrueRegionsAndCountsTheRest) {
  for (u32 seed = 0; seed < 70; ++seed) {
    SCOPED_TRACE(seed);
    bench b({11, 5, 2});
    b.with_openings = seed % 2 == 1;
    b.read_gap_ns = 2.1e6;
    program kernels(b, seed, seed % 4 < 2 ? 900 : 60);
    kernels.run_during_copies(seed % 3 == 0 ? 0.9 : 0.1);
    std::mt19937 random(seed);
    for (int round = 0; round < 40; ++round) {
      for (u32 i = random() % (round % 4 == 0 ? 600 : 30); i > 0; --i) kernels.step();
      b.drain();
    }
    kernels.finish();
    b.drain(reach::everything);
    ASSERT_NO_FATAL_FAILURE(kernels.expect_true(b.samples));
    ASSERT_GT(b.missed, 0U);
    ASSERT_GT(b.samples.size(), 100U);
    ASSERT_EQ(b.samples.size() + b.missed, kernels.ran);
  }
}

TEST(LiveRings, ASnapshotHasNoTornStaleOrDoubledEntry) {
  for (u32 seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    bench b({11, 5, 2});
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
  for (const bool huge : {false, true}) {
    for (const int passes : {3, 500}) {
      for (const double hung_ns : {2e9, 700e9}) {
        SCOPED_TRACE(testing::Message() << huge << " " << passes << " " << hung_ns);
        bench b({11, 4, 2});
        warp inside = b.device.claim({7, 17, 1, 0}, 0, b.tick(), huge);
        warp outside = b.device.claim({7, 18, 2, 0}, 1, b.tick(), huge);
        b.device.claim({7, 19, 3, 0}, 2, b.tick(), huge);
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
}

TEST(LiveRings, ARingThatACollectHoldsShowsNoRunningWarp) {
  for (const bool huge : {false, true}) {
    bench b({11, 2, 2});
    warp w = b.device.claim({}, 0, b.tick(), huge);
    for (int i = 0; i < 5; ++i) b.pass(w, b.work);
    b.device.release(w, b.tick());
    for (u64& word : b.device.words) word |= 1;
    const capture seen = b.snapshot();
    EXPECT_TRUE(seen.info().running.empty());
    EXPECT_EQ(seen.samples().size(), 5U);
  }
}

TEST(LiveRings, AWarpThatIdlesForHoursGoesOnWhereItStopped) {
  bench b({11, 1, 2});
  b.read_gap_ns = 2.1e6;
  warp w = b.device.claim({}, 0, b.tick());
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
  b.device.release(w, b.tick());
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
    bench b({12, 4, 2});
    u32 blocks = 0;
    for (u32 replay = 0; replay < 6; ++replay) {
      b.tick(3000);
      warp last = b.device.claim({9, 0, 0, 0}, 0, b.tick());
      for (u32 block = 1; block <= 10; ++block) {
        warp next;
        if (block < 10) next = b.device.claim({9, block, 0, 0}, block % 4, b.tick());
        b.pass(last, b.work, replay);
        b.device.release(last, b.tick());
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

TEST(LiveRings, BareRegionsCountOnAcrossReadsUntilSomeAreLost) {
  bench b({11, 1, 3});
  u32 ran = 0;
  const auto run = [&](int count) {
    for (int i = 0; i < count; ++i) {
      const reading start = b.tick();
      b.device.close_bare({}, 5, b.work, start, b.tick(), ran++);
    }
    b.drain();
  };
  for (int i = 0; i < 6; ++i) run(5);
  ASSERT_EQ(b.samples.size(), 30U);
  for (const sample& s : b.samples) ASSERT_EQ(std::tuple(s.launch, s.iteration), std::tuple(0U, s.value.value()));

  ++b.device.counters[5].bare_tickets;  // A record that is about to be written.
  EXPECT_EQ(b.drain(), 0U);
  --b.device.counters[5].bare_tickets;
  run(20);
  run(2);
  EXPECT_EQ(b.missed, 12U);
  EXPECT_EQ(b.samples.size(), 40U);
  EXPECT_EQ(b.samples.back().iteration, -1);
}

TEST(LiveRings, StrayWritesLeaveEveryReadWellFormedAndBounded) {
  u32 warned = 0;
  for (u32 seed = 0; seed < fuzz_seeds(60) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    bench b({11, 6, 2});
    b.with_openings = seed % 2 == 1;
    b.with_strays = true;
    program kernels(b, seed, seed % 4 < 2 ? 400 : 40);
    std::mt19937 random(seed);
    const auto step = [&] {
      kernels.step();
      if (random() % 8 == 0) b.device.close_bare({}, 0, b.work, b.sm(b.now_ns - 500), b.tick());
      if (random() % (4U << seed % 7) == 0) damage_while_running(b.device, random);
    };
    b.bytes.meanwhile = [&] {
      if (random() % 8 == 0) step();
    };
    for (int round = 0; round < 20; ++round) {
      for (u32 i = random() % 60; i > 0; --i) step();
      const reach how_far = round == 19 ? reach::everything : reach::settled;
      ASSERT_LE(round % 7 == 6 ? b.snapshot().samples().size() : b.drain(how_far),
                3 * b.device.slots.size() + b.device.bare.size());
    }
    warned += b.warned != 0 ? 1 : 0;
  }
  EXPECT_GT(warned, 40U);
}

TEST(LiveRings, AStateThatGoesBackIsDamageAndNoOverflow) {
  bench b({11, 1, 2});
  b.with_strays = true;
  for (int i = 0; i < 2; ++i) {
    warp w = b.device.claim({}, 0, b.tick());
    b.pass(w, b.work);
    b.device.release(w, b.tick());
  }
  b.drain();
  b.device.words[0] = 0;
  b.drain();
  EXPECT_TRUE(has_note(b.parts.back().info(), "damaged_rings"));
  EXPECT_EQ(b.missed, 0U);
}

}  // namespace
