// Times what the host does with a large capture: traces, `save` and statistics. The samples are synthetic.
// Usage: trace_speed [SAMPLES] [FOLDER]; the folder should be a RAM disk.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <cutictoc/trace.hpp>
#include <random>

#include "host/model/capture_data.hpp"

namespace {

using namespace cutictoc;

struct shape {
  const char* name;
  std::uint32_t iterations;
  bool values;
};

/// Blocks of 8 warps run in waves over 132 SMs. Each iteration is a `step` around a `load` and a `math`.
capture make_capture(std::size_t size, const shape& kernel) {
  detail::capture_data data;
  data.info.regions = {"load", "math", "step"};
  for (std::uint16_t i = 0; i < 3; ++i) {
    data.info.sites.push_back({i, site_kind::region, false, kernel.values, "gemm.cu", 10U + i, "gemm"});
  }
  data.info.devices.emplace_back().id = 0;
  data.info.launches.emplace_back().device = 0;
  data.samples = detail::allocate_samples(size);

  const detail::columns& rows = data.samples.view;
  std::minstd_rand random(1);
  const std::size_t per_warp = std::size_t{3} * kernel.iterations;
  double now = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t warp = i / per_warp;
    const std::size_t wave = warp / 8 / 132;
    if (i % per_warp == 0) now = 5e8 + 2000.0 * static_cast<double>(wave * kernel.iterations);
    rows.region[i] = rows.site[i] = i % 3;
    rows.role[i] = 0;
    rows.launch[i] = 0;
    rows.device[i] = 0;
    rows.block[i] = warp / 8;
    rows.sm[i] = warp / 8 % 132;
    rows.warp[i] = warp % 8;
    rows.iteration[i] = static_cast<std::int64_t>(i % per_warp / 3);
    rows.value[i] = kernel.values ? random() % 64 : 0;
    if (rows.region[i] == 2) {
      rows.start_ns[i] = rows.start_ns[i - 2] - 15;
      rows.duration_ns[i] = now - rows.start_ns[i];
      now += 15;
    } else {
      rows.start_ns[i] = now;
      rows.duration_ns[i] = 400 + static_cast<double>(random() % 500'000) / 1000;
    }
    rows.cycles[i] = static_cast<std::int64_t>(rows.duration_ns[i] * 1.7);
    now = std::max(now, rows.start_ns[i] + rows.duration_ns[i]) + 15;
  }
  return detail::capture_data::wrap(std::move(data));
}

/// Prints the best of three runs of `work`, which may write `file`.
template <class Work>
void report(std::string_view name, std::size_t samples, const std::filesystem::path& file, Work work) {
  double wall_s = 1e9;
  double cpu_s = 1e9;
  std::string bytes = "-";
  for (int run = 0; run < 3; ++run) {
    const auto wall_start = std::chrono::steady_clock::now();
    const std::clock_t cpu_start = std::clock();
    work();
    cpu_s = std::min(cpu_s, static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC);
    wall_s = std::min(wall_s, std::chrono::duration<double>(std::chrono::steady_clock::now() - wall_start).count());
    if (std::filesystem::exists(file)) {
      bytes =
          fmt::format("{:.1f}", static_cast<double>(std::filesystem::file_size(file)) / static_cast<double>(samples));
      std::filesystem::remove(file);
    }
  }
  const double millions = static_cast<double>(samples) / 1e6;
  fmt::print("{:<44}{:>8.3f}{:>8.3f}{:>12.1f}{:>11.1f}{:>14}\n", name, wall_s, cpu_s, millions / wall_s,
             millions / cpu_s, bytes);
}

void run(std::size_t size, const std::filesystem::path& file) {
  fmt::print("{} samples\n{:<44}{:>8}{:>8}{:>12}{:>11}{:>14}\n", size, "", "wall s", "CPU s", "M/s, wall", "M/s, CPU",
             "bytes/sample");
  trace_options options;
  options.max_slices = 0;
  for (const shape& kernel : {shape{"768 regions a warp", 256, false}, shape{"768 regions a warp, values", 256, true},
                              shape{"48 regions a warp", 16, false}, shape{"3 regions a warp", 1, false}}) {
    const capture recorded = make_capture(size, kernel);
    report(fmt::format("Perfetto, {}", kernel.name), size, file, [&] { save_trace(recorded, file, options); });
  }
  {
    const capture small = make_capture(size / 10 + 1, {"", 256, true});
    options.format = trace_format::chrome_json;
    report("Chrome JSON, a tenth of the samples", small.samples().size(), file,
           [&] { save_trace(small, file, options); });
  }
  const capture recorded = make_capture(size, {"", 256, true});
  report("save", size, file, [&] { recorded.save(file); });
  report("summary", size, file, [&] { static_cast<void>(recorded.summary()); });
  const auto group_by = [&](std::string_view name, const std::vector<key>& keys) {
    report(fmt::format("statistics by {}", name), size, file, [&] { static_cast<void>(recorded.statistics(keys)); });
  };
  group_by("region", {key::region});
  group_by("region, iteration", {key::region, key::iteration});
  group_by("region, block, iteration", {key::region, key::block, key::iteration});
}

}  // namespace

int main(int argc, char** argv) try {
  const long long size = argc > 1 ? std::strtoll(argv[1], nullptr, 10) : 10'000'000;
  if (size < 1 || size > INT32_MAX) throw std::invalid_argument("usage: trace_speed [SAMPLES] [FOLDER]");
  run(size, std::filesystem::path(argc > 2 ? argv[2] : "/dev/shm") / fmt::format("trace_speed.{}", getpid()));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
