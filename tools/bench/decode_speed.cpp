// Times the decoder on one CPU thread, as streaming runs it, on rings that the tests' model of the probe wrote.
// Usage: decode_speed [REPEATS] [SHAPE]
#include <cstdio>
#include <ctime>
#include <random>

#include "host/arrays/host_backend.hpp"
#include "tests/support/ring_model.hpp"

namespace {

using namespace ring_model;

struct shape {
  const char* name;
  u32 launches, warps, regions;
  double region_ns;
  bool values, bare;
};

constexpr u32 sms = 132, resident_warps = sms * 64, block_warps = 8;

constexpr std::array shapes{
    shape{"8,448 warps, 20 regions, 3 launches", 3, resident_warps, 20, 2000, false, false},
    shape{"8,448 warps, 2 regions, 30 launches", 30, resident_warps, 2, 2000, false, false},
    shape{"1,056 warps, 10 regions, 48 launches", 48, 1056, 10, 20'000, false, false},
    shape{"132 warps, 4,000 regions with values", 1, sms, 4000, 20'000, true, false},
    shape{"8,448 warps, 20 bare regions, 3 launches", 3, resident_warps, 20, 2000, false, true},
};

gpu record(const shape& kernel) {
  gpu device({sms, resident_warps / sms, 64, 16, 1U << 23});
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

double thread_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

/// Shows that a faster decoder still gives the same samples.
std::size_t checksum(const columns& rows) {
  std::size_t sum = 0;
  for_each_column([&](const char*, auto member) {
    const std::string_view bytes(reinterpret_cast<const char*>(rows.*member), rows.size * sizeof *(rows.*member));
    sum = sum * 31 + std::hash<std::string_view>{}(bytes);
  });
  return sum;
}

void measure(const shape& kernel, int repeats) {
  const gpu device = record(kernel);
  const gpu::contents copy = device.copy_out();
  catalog names;
  host_backend scratch;
  std::vector<double> rates;
  capture_data data;
  for (int i = 0; i < repeats; ++i) {
    const double start = thread_seconds();
    site_directory sites(names, device.site_reader());
    data = {};
    decode_on_host(copy.raw, sites, data, &scratch);
    rates.push_back(static_cast<double>(data.samples.view.size) / (thread_seconds() - start) / 1e6);
  }
  const double first = rates.front();
  std::sort(rates.begin(), rates.end());
  std::printf("| %s | %zu | %.1f | %.1f | %016zx |\n", kernel.name, data.samples.view.size, first,
              rates[rates.size() / 2], checksum(data.samples.view));
}

}  // namespace

int main(int argc, char** argv) try {
  const int repeats = argc > 1 ? std::max(1, std::stoi(argv[1])) : 11;
  std::puts("| Batch | Regions | Millions a CPU-second: first | Median | Checksum |\n|---|---|---|---|---|");
  if (argc > 2) {
    measure(shapes.at(std::stoul(argv[2])), repeats);
  } else {
    for (const shape& kernel : shapes) measure(kernel, repeats);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
