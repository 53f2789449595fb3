// A random workload for the model of the probe.
#pragma once

#include <random>

#include "tests/support/ring_model.hpp"

namespace ring_model {

/// Two SMs with two hardware slots each, and a pool that lets a few rings grow before all wrap.
inline constexpr ring_layout tiny{2, 2, 64, 16, 160};
inline constexpr std::array<const char*, 3> region_names{"load", "compute", "store"};

struct pass {
  identity who;
  std::string region;
  i64 iteration;
  std::optional<u32> value;
  double start_ns;
};

/// Runs three launches of warps that take random turns. Each pass lasts a number of cycles that no other does.
/// The clock of each SM begins a new epoch on the way.
inline std::map<i64, pass> interleave(gpu& device, std::mt19937& random, bool with_values) {
  struct runner {
    identity who;
    bool bare;
    u32 left;
    std::optional<warp> held;
    std::array<i64, 3> passes;
  };
  const auto below = [&](std::size_t n) { return static_cast<u32>(random() % n); };
  const std::array<u64, 4> sites{device.add_site(region_names[0], 1), device.add_site(region_names[1], 2),
                                 device.add_site(region_names[2], 13), device.add_site(region_names[0], 30)};
  const auto sm_of = [](const identity& who) { return steady_sm{1.98e9, (u64{who.sm + 1} << 36) - 1'000'000}; };
  std::map<i64, pass> ran;
  double now = 0;
  for (u32 grid = 1; grid <= 3; ++grid) {
    std::vector<runner> waiting, running;
    for (u32 i = 1 + below(8); i > 0; --i) {  // The lowest comes last, and starts first.
      waiting.push_back({{grid, i / 2 * 70'000, i % 2 * 31}, below(4) == 0, below(below(2) == 0 ? 8 : 120), {}, {}});
    }
    while (!waiting.empty() || !running.empty()) {
      const u32 sm_id = below(device.layout.sm_count), seat = below(device.layout.warps_per_sm);
      const bool is_free = std::none_of(running.begin(), running.end(),
                                        [&](const runner& r) { return r.who.sm == sm_id && r.who.seat == seat; });
      if (!waiting.empty() && is_free && (running.empty() || below(20) == 0)) {
        runner& added = running.emplace_back(waiting.back());
        added.who.sm = sm_id;
        added.who.seat = seat;
        if (!added.bare) added.held = device.begin(added.who, sm_of(added.who)(now += 3100));
        waiting.pop_back();
      }
      const auto own = running.begin() + below(running.size());
      const steady_sm sm = sm_of(own->who);
      const reading start = sm(now += 3100);
      if (own->left == 0) {
        if (own->held) device.end(*own->held, start);
        running.erase(own);
      } else {
        --own->left;
        const u32 which = below(sites.size());
        const auto cycles = static_cast<i64>(ran.size()) + 1;
        std::optional<u32> value;
        if (with_values && which != 1) value = below(4) == 0 ? ~0U : static_cast<u32>(random());
        ran[cycles] = {own->who, region_names[which % 3], own->passes[which % 3]++, value, now};
        const reading end{start.clock + cycles, sm(now + static_cast<double>(cycles) / 1.98).timer};
        if (own->bare) {
          device.close_bare(own->who, sites[which], start, end, value);
        } else {
          device.close(*own->held, sites[which], start.clock, end, value);
        }
      }
    }
  }
  device.facts.now_ns = static_cast<double>(device.facts.now_timer - steady_sm{}.first_timer);
  return ran;
}

/// The same under settings that vary with `seed`.
inline gpu run_warps(u32 seed, std::mt19937& random) {
  gpu device(seed % 3 == 0 ? ring_layout{2, 2, 128, 32, 4000} : tiny,
             seed % 4 == 0 ? cutictoc::keep::first : cutictoc::keep::latest);
  device.facts.regions_per_warp = seed % 7 == 0 ? 5 : 0;
  device.facts.model = seed % 11 == 0 ? cutictoc::clock_model::nominal : cutictoc::clock_model::measured;
  interleave(device, random, seed % 5 != 0);
  return device;
}

}  // namespace ring_model
