// Launches of several shapes on an H100, as the tests' model of the probe writes them.
#pragma once

#include <random>

#include "tests/support/ring_model.hpp"

namespace ring_model {

struct shape {
  const char* name;
  u32 launches, warps, regions;
  double region_ns;
  bool values, bare;
  u32 fill;  ///< This many times the launches nearly fill the rings.
};

inline constexpr u32 sms = 132, resident_warps = sms * 64, block_warps = 8;

inline constexpr std::array shapes{
    shape{"8,448 warps, 20 regions", 3, resident_warps, 20, 2000, false, false, 13},
    shape{"8,448 warps, 5 regions", 12, resident_warps, 5, 400'000, false, false, 9},
    shape{"8,448 warps, 2 regions", 30, resident_warps, 2, 2000, false, false, 4},
    shape{"1,056 warps, 10 regions", 48, 1056, 10, 20'000, false, false, 1},
    shape{"132 warps, 4,000 regions with values", 1, sms, 4000, 20'000, true, false, 4},
    shape{"8,448 warps, 20 bare regions", 3, resident_warps, 20, 2000, false, true, 3},
    shape{"8,448 warps, 900 regions", 1, resident_warps, 900, 200, false, false, 1},
};

/// The rings are those of a stream with default options.
inline gpu record(const shape& kernel) {
  cutictoc::profiler_options options;
  options.streaming.emplace();
  gpu device(plan_layout(options, sms, resident_warps / sms));
  const std::array sites{device.add_site("load", 1), device.add_site("math", 2), device.add_site("store", 3)};
  std::minstd_rand random(1);
  std::uniform_real_distribution<double> jitter(0.5, 1);
  const double launch_ns = (kernel.regions + 1) * kernel.region_ns + 5000;
  for (u32 launch = 0; launch < kernel.launches; ++launch) {
    for (u32 i = 0; i < kernel.warps; ++i) {
      const u32 block = kernel.warps == sms ? i : i / block_warps;
      const identity who{launch + 1, block, i % block_warps, block % sms, block / sms * block_warps + i % block_warps};
      const steady_sm sm{1.755e9, u64{who.sm} << 30};
      double now = launch * launch_ns + jitter(random) * kernel.region_ns;
      warp held;
      if (!kernel.bare) held = device.begin(who, sm(now));
      for (u32 region = 0; region < kernel.regions; ++region) {
        const reading start = sm(now += 20);
        const reading end = sm(now += jitter(random) * (kernel.region_ns - 20));
        const auto value = kernel.values ? std::optional(region) : std::nullopt;
        if (kernel.bare) {
          device.close_bare(who, sites[region % 3], start, end, value);
        } else {
          device.close(held, sites[region % 3], start.clock, end, value);
        }
      }
      if (!kernel.bare) device.end(held, sm(now + 20));
    }
  }
  return device;
}

}  // namespace ring_model
