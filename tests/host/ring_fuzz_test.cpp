// Stray writes into the rings and their tables. CUTICTOC_FUZZ_SCALE multiplies the number of seeds.
#include <gmock/gmock.h>

#include "host/decode/decode.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/raw_file.hpp"
#include "tests/support/ring_workload.hpp"
#include "tests/support/stray_writes.hpp"
#include "tests/support/strict_backend.hpp"

namespace {

using namespace ring_model;

bool same_rows(const columns& a, const columns& b) {
  bool same = a.size == b.size;
  for_each_column(
      [&](const char*, auto member) { same = same && std::equal(a.*member, a.*member + a.size, b.*member); });
  return same;
}

/// Also holds the GPU's algorithms to the host's result.
capture_data decode_both_ways(const raw_rings& raw, const site_directory::reader& read_site, capture_data on_host) {
  catalog names;
  site_directory sites(names, read_site);
  strict_backend backend;
  sample_table rows;
  const decoded found = decode(backend, raw, sites, [&](std::size_t n) { return (rows = allocate_samples(n)).view; });
  EXPECT_TRUE(same_rows(rows.view, on_host.samples.view));
  EXPECT_EQ(found.fit_error_ns, on_host.info.devices[0].fit_error_ns);
  EXPECT_TRUE(!found.damaged || has_note(on_host.info, "damaged_rings"));
  return on_host;
}

capture_data collect(const gpu& device) {
  const gpu::contents copy = device.copy_out();
  return decode_both_ways(copy.raw, device.site_reader(), decode_all(copy.raw, copy.counted, device.site_reader()));
}

TEST(RingFuzz, HealthyRingsAreNeverCalledDamaged) {
  for (u32 seed = 0; seed < fuzz_seeds(210); ++seed) {
    std::mt19937 random(seed);
    const gpu device = run_warps(seed, random);
    ASSERT_FALSE(warns_of_damage(collect(device).info)) << seed;
  }
}

TEST(RingFuzz, AnyDamageGivesACaptureThatCanBeSavedAndLoaded) {
  for (u32 seed = 0; seed < fuzz_seeds(700) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    gpu device = run_warps(seed, random);
    damage(device, 1U << seed % 9, random);
    const capture_data data = collect(device);
    ASSERT_LE(data.samples.view.size, device.layout.slot_count());
    expect_well_formed(data, seed % 16 == 0);
  }
}

/// The parameter is what is written over one whole slot.
class OneSlot : public testing::TestWithParam<stray> {};

TEST_P(OneSlot, HardlyEverChangesSamplesUnnoticed) {
  u32 changed = 0, unnoticed = 0;
  for (u32 seed = 0; seed < fuzz_seeds(250); ++seed) {
    std::mt19937 random(seed);
    gpu device = run_warps(seed, random);
    const capture_data healthy = device.collect_data();
    const std::size_t at = random() % device.layout.pool_start();
    stray_write({&slots_of(device)[at * sizeof(slot)], sizeof(slot)}, GetParam(), random, true);
    const capture_data data = device.collect_data();
    if (same_rows(data.samples.view, healthy.samples.view)) continue;
    ++changed;
    unnoticed += warns_of_damage(data.info) ? 0 : 1;
  }
  EXPECT_GT(changed, 50U);
  EXPECT_LT(unnoticed, changed / 20) << "of " << changed;
}

INSTANTIATE_TEST_SUITE_P(RingFuzz, OneSlot, testing::Values(stray::zeros, stray::ones, stray::floats, stray::noise));

TEST(RingFuzz, NoFlippedBitMakesMinutesOfAMicrosecondUnnoticed) {
  for (u32 seed = 0; seed < fuzz_seeds(1000); ++seed) {
    std::mt19937 random(seed);
    gpu device = run_warps(seed, random);
    stray_write(slots_of(device), stray::bit_flip, random);
    const cutictoc::capture capture = device.collect();
    if (warns_of_damage(capture.info())) continue;
    for (const cutictoc::sample& s : capture.samples()) ASSERT_LT(s.duration_ns, 120e9) << seed;
  }
}

TEST(RingFuzz, DamageIsNoOverflowToBeCuredByMoreRoom) {
  gpu device(tiny);
  const u64 where = device.add_site("step", 0);
  const steady_sm sm;
  for (u32 block = 0; block < 3; ++block) {
    warp w = device.begin({1, block}, sm(block * 400.0));
    device.close(w, where, sm(block * 400.0 + 50).clock, sm(block * 400.0 + 200));
    device.end(w, sm(block * 400.0 + 300));
  }
  device.buffer.slots[device.layout.first_slot(0, cursor_ring) + 4] = {};  // The second warp's pass.
  const cutictoc::capture capture = device.collect();
  EXPECT_EQ(capture.samples().size(), 2U);
  EXPECT_TRUE(has_note(capture.info(), "damaged_rings"));
  const cutictoc::loss_info& losses = capture.info().devices[0].losses;
  EXPECT_FALSE(losses.exact);
  EXPECT_EQ(losses.needed_bytes, 0U);
}

TEST(RingFuzz, ImpossibleStatesAndExtentsAreNoticed) {
  const std::vector<std::function<void(const config&)>> writes{
      [](const config& buffer) { buffer.states[3] = {}; },
      [](const config& buffer) { buffer.states[0].rings[cursor_ring].head.next += 2; },
      [](const config& buffer) { buffer.states[0].rings[cursor_ring].head.next -= 2; },
      [](const config& buffer) { buffer.states[0].rings[cursor_ring].head.next = ~0U; },
      [](const config& buffer) { buffer.states[0].rings[cursor_ring].growth.step = 1; },
      [](const config& buffer) { buffer.states[0].rings[cursor_ring].growth.step = ring_growth::lap_step; },
      [](const config& buffer) { buffer.states[0].rings[cursor_ring].growth.extents = 2; },
      [](const config& buffer) { buffer.states[1].rings[shared_ring].growth.extents = 0x3F80'0000; },
      [](const config& buffer) { buffer.states[1].rings[shared_ring].head.next += 2; },
      [](const config& buffer) { buffer.extents[0] = 0; },
  };
  for (std::size_t i = 0; i < writes.size(); ++i) {
    gpu device(tiny);
    warp w = device.begin({}, steady_sm{}(0));
    device.close(w, device.add_site("step", 0), steady_sm{}(100).clock, steady_sm{}(200));
    device.end(w, steady_sm{}(300));
    writes[i](device.buffer);
    EXPECT_TRUE(has_note(device.collect().info(), "damaged_rings")) << i;
  }
}

TEST(RingFuzz, ATrackKeepsAPairThoughEachLooksTorn) {
  gpu device(tiny);
  const u64 where = device.add_site("step", 0);
  const auto read = [](double ns, i64 off) {
    const reading now = steady_sm{}(ns);
    return reading{now.clock, now.timer + static_cast<u64>(off * (i64{1} << 32))};
  };
  warp w = device.begin({}, read(0, 0));
  device.close(w, where, read(1000, 0).clock, read(1500, -1));
  device.close(w, where, read(2000, 0).clock, read(2500, 1));
  device.end(w, read(3000, 0));
  const capture_data data = collect(device);
  EXPECT_EQ(data.samples.view.size, 2U);
  expect_well_formed(data, true);
}

TEST(RingFuzz, PassesThatAddUpToCenturiesCanBeSaved) {
  gpu device({1, 1, 1 << 18, 16, 0});
  const u64 where = device.add_site("step", 0);
  warp w = device.begin({}, {0, 0});
  device.facts.nominal_hz = 1e8;
  for (u32 i = 0; i < 110'000; ++i) device.close(w, where, 0 - (u64{1} << 45), {1'000'001 - i, 0});
  device.end(w, {2'000'000, 0});
  const capture_data data = device.collect_data();
  EXPECT_TRUE(has_note(data.info, "damaged_rings"));
  expect_well_formed(data, true);
}

class Recorded : public testing::TestWithParam<const char*> {};

TEST_P(Recorded, RingsAreHealthyAndSurviveDamage) {
  raw_file healthy;
  healthy.read(std::filesystem::path(CUTICTOC_TEST_DATA) / GetParam());
  for (u32 seed = 0; seed < fuzz_seeds(100) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    raw_file file = healthy;
    for (u32 hits = seed == 0 ? 0 : 1U << seed % 8; hits > 0; --hits) {
      stray_write(bytes_of(file.slots), any_stray(random), random);
    }
    const raw_rings raw = file.as_raw();
    const capture_data data = decode_all(raw, {}, file.site_reader());
    EXPECT_TRUE(seed != 0 || !warns_of_damage(data.info));
    expect_well_formed(decode_both_ways(raw, file.site_reader(), data), seed % 16 == 0);
  }
}

INSTANTIATE_TEST_SUITE_P(RingFuzz, Recorded, testing::Values("mixed.rings", "throttled.rings"));

}  // namespace
