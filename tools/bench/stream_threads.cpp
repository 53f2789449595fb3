// Streams CPU threads to a file, for kill_trial.py and the tests of a full disk. Needs no GPU.
// Usage: stream_threads STEPS FILE. It goes on after a file error, prints that and its summary, and then returns 1.
#include <cstdlib>
#include <cutictoc/cutictoc.cuh>
#include <cutictoc/cutictoc.hpp>
#include <future>
#include <iostream>
#include <string>

namespace {

constexpr unsigned threads = 2;
constexpr unsigned frames = 50;
constexpr unsigned long steps_a_flush = 4;

void work(bool late) {
  TICTOC_KERNEL("worker");
  for (unsigned i = 0; i < frames; ++i) {
    TIC(frame);
    TOC(frame, cutictoc::value(i));
  }
  if (!late) return;
  TIC(late_region);
  TOC(late_region);
}

int run(unsigned long steps, const char* path) {
  cutictoc::profiler_options options;
  options.streaming = {path};
  cutictoc::profiler profiler(options);
  std::string failure;
  for (unsigned long step = 0; step < steps; ++step) {
    profiler.measure("step", [&] {
      std::vector<std::future<void>> workers(threads);
      for (auto& worker : workers) worker = std::async(std::launch::async, work, step >= steps_a_flush);
    });
    try {
      if (step + 1 == steps) {
        profiler.close();
      } else if ((step + 1) % steps_a_flush == 0) {
        profiler.flush();
      }
    } catch (const std::filesystem::filesystem_error& error) {
      failure = error.what();
    }
  }
  std::cout << profiler.summary();
  if (!failure.empty()) std::cerr << failure << '\n';
  return failure.empty() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 3) return run(std::strtoul(argv[1], nullptr, 10), argv[2]);
  std::cerr << "usage: stream_threads STEPS FILE\n";
  return 2;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
