// The same macros on CPU threads, which needs no GPU. Usage: cpu_threads [CAPTURE.arrows]
#include <algorithm>
#include <cutictoc/cutictoc.cuh>
#include <cutictoc/cutictoc.hpp>
#include <future>
#include <iostream>
#include <random>

namespace {

constexpr int threads = 4;
constexpr int rounds = 100;

bool sort_batches(unsigned seed) {
  TICTOC_KERNEL("worker");
  std::mt19937 random(seed);
  std::vector<unsigned> batch(4000);
  bool sorted = true;
  for (int round = 0; round < rounds; ++round) {
    TIC(fill);
    std::generate(batch.begin(), batch.end(), std::ref(random));
    TOC(fill);
    TIC(sort);
    std::sort(batch.begin(), batch.end());
    TOC(sort);
    sorted = sorted && std::is_sorted(batch.begin(), batch.end());
  }
  return sorted;
}

}  // namespace

int main(int argc, char** argv) try {
  cutictoc::profiler profiler;
  bool right = true;
  profiler.measure("sort batches", [&] {
    std::vector<std::future<bool>> workers(threads);
    unsigned seed = 0;
    for (auto& worker : workers) worker = std::async(std::launch::async, sort_batches, ++seed);
    for (auto& worker : workers) right = worker.get() && right;
  });
  const cutictoc::capture capture = profiler.collect();
  std::cout << capture.summary();
  if (argc > 1) capture.save(argv[1]);
  if (right && capture.samples("sort").size() == std::size_t{threads} * rounds) return 0;
  std::cerr << "wrong result\n";
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
