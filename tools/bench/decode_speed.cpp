// Times the decoder on one CPU thread, as streaming runs it, on rings that the tests' model of the probe wrote.
// Usage: decode_speed [REPEATS] [SHAPE]
#include <cstdio>
#include <ctime>

#include "host/arrays/host_backend.hpp"
#include "host/live/batch_split.hpp"
#include "host/live/decoded_batch.hpp"
#include "tools/bench/model_launches.hpp"

namespace {

using namespace ring_model;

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
  source bytes = device.make_source([&] { return device.facts.now_timer + 1000; });
  const ring_batch batch = ring_reader(device.layout, device.facts, bytes).read(reach::current);
  catalog names;
  host_backend scratch;
  std::vector<double> rates;
  std::size_t regions = 0, sum = 0;
  for (int i = 0; i < repeats; ++i) {
    double seconds = 0;
    regions = sum = 0;
    split_batch(batch, part_slots, [&](ring_batch part) {
      const double start = thread_seconds();
      const capture_data data = decode_batch(std::move(part), names, device.site_reader(), &scratch).data;
      seconds += thread_seconds() - start;
      regions += data.samples.view.size;
      sum = sum * 31 + checksum(data.samples.view);
    });
    rates.push_back(static_cast<double>(regions) / seconds / 1e6);
  }
  std::sort(rates.begin(), rates.end());
  std::printf("| %s | %zu | %.1f | %.1f | %016zx |\n", kernel.name, regions, rates.back(), rates[rates.size() / 2],
              sum);
}

}  // namespace

int main(int argc, char** argv) try {
  const int repeats = argc > 1 ? std::max(1, std::stoi(argv[1])) : 11;
  std::puts("| Batch | Regions | Millions a CPU-second: best | Median | Checksum |\n|---|---|---|---|---|");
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
