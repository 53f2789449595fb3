// How fast the output half of streaming takes parts, and whether its memory stays flat. Needs no GPU.
// Usage: run_log_speed SECONDS [FILE]. With no file it keeps statistics alone. The file grows by over 1 GB a second.
#include <fmt/format.h>
#include <sys/resource.h>

#include <chrono>
#include <cstdlib>
#include <random>

#include "host/live/run_log.hpp"

namespace {

using namespace cutictoc;

// The target's proportion: 50,000 launches to 20 million samples.
constexpr std::uint32_t launches_a_part = 500;
constexpr std::size_t rows_a_launch = 400;
constexpr std::size_t rows_a_part = launches_a_part * rows_a_launch;
constexpr std::uint16_t regions = 4;
constexpr double target = 20e6;

detail::capture_data model_part() {
  detail::capture_data part;
  part.info.roles = {"", "producer", "consumer"};
  part.info.devices.emplace_back().id = 0;
  for (std::uint16_t i = 0; i < regions; ++i) {
    part.info.regions.push_back(fmt::format("region {}", i));
    part.info.sites.push_back({i, site_kind::region, false, i == 0, "kernel.cu", i, "kernel"});
  }
  part.samples = detail::allocate_samples(rows_a_part);
  const detail::columns& rows = part.samples.view;
  detail::for_each_column([&](const char*, auto member) { std::fill_n(rows.*member, rows.size, 0); });
  std::mt19937_64 random(1);
  std::lognormal_distribution<double> duration(7, 1);
  for (std::size_t i = 0; i < rows.size; ++i) {
    rows.region[i] = rows.site[i] = i % regions;
    rows.role[i] = 1 + i / 16 % 2;
    rows.duration_ns[i] = duration(random);
  }
  return part;
}

/// Shares all columns with `model` but `launch`. Every label is new.
detail::capture_data next_part(const detail::capture_data& model, std::uint32_t first_launch) {
  detail::capture_data part = model;
  const auto ids = std::make_shared<std::vector<std::uint32_t>>();
  ids->reserve(rows_a_part);
  for (std::uint32_t id = first_launch; id < first_launch + launches_a_part; ++id) {
    ids->insert(ids->end(), rows_a_launch, id);
    const double start = 20000.123456 * id;
    const double end = start + 15000.7;
    part.info.launches.push_back({id, 0, "kernel", id, start, end, {{1, 12, start / 7}, {2, 13, end / 7}}});
    part.info.measures.push_back({id, fmt::format("step {}", id), 0, start, end, 17000.31, end - start});
  }
  part.samples.view.launch = ids->data();
  part.samples.owner = ids;
  return part;
}

long peak_mib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024;
}

int run(double seconds, const char* path) {
  const detail::capture_data model = model_part();
  detail::run_log log(path, {});
  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(); };
  std::uint32_t launches = 0;
  for (int quarter = 1; quarter <= 4; ++quarter) {
    for (; elapsed() < seconds * quarter / 4; launches += launches_a_part) log.append(next_part(model, launches));
    const double before = elapsed();
    const std::size_t rows = log.summary().rows().size();
    fmt::print("{:6.1f} s: peak memory {} MiB; a summary of {} rows took {:.1f} ms\n", before, peak_mib(), rows,
               1e3 * (elapsed() - before));
  }
  log.finish();
  const double total = elapsed();
  const double samples = static_cast<double>(launches) * rows_a_launch;
  fmt::print("{:.1f} million samples and {:.0f} launches a second (target {:.0f} million); {:.0f} ns of CPU a sample\n",
             samples / total / 1e6, launches / total, target / 1e6,
             1e9 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC / samples);
  return samples / total >= target ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try {
  return run(argc > 1 ? std::strtod(argv[1], nullptr) : 5, argc > 2 ? argv[2] : "");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
