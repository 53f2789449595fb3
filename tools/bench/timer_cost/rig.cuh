// What the parts of timer_cost.cu share: a stream, work of a known length, and the tables' cells.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include "kernels/check.hpp"

namespace {

using action = std::function<void()>;

cudaStream_t stream = nullptr;

__device__ std::uint64_t global_ns() {
  std::uint64_t ns = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return ns;
}

__device__ void wait_ns(std::uint64_t ns) {
  for (const std::uint64_t start = global_ns(); global_ns() - start < ns;) {
  }
}

__global__ void spin(std::uint64_t ns) { wait_ns(ns); }

void drain() {
  CUTICTOC_CHECK(cudaGetLastError());
  CUTICTOC_CHECK(cudaDeviceSynchronize());
}

template <class F>
double host_us(int count, const F& f) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < count; ++i) f();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / count;
}

struct spread {
  std::vector<double> values;

  void add(double value) { values.insert(std::upper_bound(values.begin(), values.end(), value), value); }
  [[nodiscard]] double median() const { return values[values.size() / 2]; }
  void print(int digits = 2) const {
    std::printf(" %.*f (%.*f to %.*f) |", digits, median(), digits, values.front(), digits, values.back());
  }
};

struct target {
  std::string what;
  double measured;
  double limit;
  const char* unit;
};
std::vector<target> targets;

void print_targets() {
  std::puts("\n| What | Measured | Target | |\n|---|---|---|---|");
  for (const target& each : targets) {
    std::printf("| %s | %.3g%s | at most %g%s | %s |\n", each.what.c_str(), each.measured, each.unit, each.limit,
                each.unit, each.measured <= each.limit ? "met" : "MISSED");
  }
}

}  // namespace
