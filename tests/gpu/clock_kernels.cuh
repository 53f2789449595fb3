// Kernels that read %globaltimer themselves, so that the profiler's times can be held against theirs.
#pragma once

#include <algorithm>
#include <cmath>
#include <cutictoc/cutictoc.cuh>
#include <cutictoc/cutictoc.hpp>
#include <map>

namespace clock_kernels {

__device__ inline unsigned long long timer_ns() {
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now) : : "memory");
  return now;
}

__device__ inline void spin_until(unsigned long long until) {
  while (timer_ns() < until) {
  }
}

/// Each block of one warp runs `regions` regions of about `ns`, and notes how long each was by its own readings: those
/// just inside the region in `truth`, and those just outside it in `outer`, if that is given.
[[maybe_unused]] static __global__ void timed_regions(double* truth, int regions, unsigned long long ns,
                                                      double* outer = nullptr) {
  TICTOC_KERNEL();
  for (int i = 0; i < regions; ++i) {
    const unsigned long long before = timer_ns();
    TIC(spin);
    const unsigned long long begin = timer_ns();
    spin_until(begin + ns);
    const unsigned long long end = timer_ns();
    TOC(spin);
    const unsigned long long after = timer_ns();
    if (outer != nullptr) outer[blockIdx.x * regions + i] = static_cast<double>(after - before);
    truth[blockIdx.x * regions + i] = static_cast<double>(end - begin);
  }
}

/// Every block marks the same moments: multiples of 2^16 ns. `late`, if given, gets the time from each moment to the
/// warp's own reading just after its mark.
[[maybe_unused]] static __global__ void same_moments(int moments, double* late = nullptr) {
  TICTOC_KERNEL();
  for (int i = 0; i < moments; ++i) {
    const unsigned long long moment = (timer_ns() >> 16) + 1;
    spin_until(moment << 16);
    TICTOC_MARK(moment, cutictoc::value(moment));
    const unsigned long long after = timer_ns();
    if (late != nullptr) late[blockIdx.x * moments + i] = static_cast<double>(after - (moment << 16));
  }
}

/// The largest relative error of a sample of one launch of `timed_regions`, from iteration `first` on. The true
/// length lies between `inner` and `outer`.
inline double worst_region_error(const cutictoc::capture& capture, const double* inner, const double* outer,
                                 int regions, int first = 0) {
  double worst = 0;
  for (const cutictoc::sample& s : capture.samples("spin")) {
    const std::size_t i = std::size_t{s.block} * regions + s.iteration;
    if (s.iteration >= first) worst = std::max({worst, 1 - s.duration_ns / inner[i], s.duration_ns / outer[i] - 1});
  }
  return worst;
}

/// The most that two marks of one moment lie apart; with `late`, beyond what the later one's warp was itself late by.
/// The first moment is left out, as its code was not yet cached.
inline double worst_disagreement_ns(const cutictoc::capture& capture, const double* late = nullptr, int moments = 0) {
  std::map<unsigned, double> earliest;
  for (const cutictoc::sample& s : capture.samples("moment")) {
    if (s.iteration == 0) continue;
    double& first = earliest.try_emplace(s.value.value_or(0), s.start_ns).first->second;
    first = std::min(first, s.start_ns);
  }
  double worst = 0;
  for (const cutictoc::sample& s : capture.samples("moment")) {
    if (s.iteration == 0) continue;
    const double own_delay = late != nullptr ? late[std::size_t{s.block} * moments + s.iteration] : 0;
    worst = std::max(worst, s.start_ns - earliest[s.value.value_or(0)] - own_delay);
  }
  return worst;
}

}  // namespace clock_kernels
