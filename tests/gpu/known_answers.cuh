// What the tests share that hold the profiler's figures against a kernel's own counts and clock readings.
#pragma once

#include <array>
#include <ostream>

#include "tests/gpu/clock_kernels.cuh"
#include "tests/gpu/live_fixture.cuh"

/// The ways in which a region can stand to a cursor.
enum class cursor_use : std::uint8_t {
  in_scope,   ///< The region has the kernel's cursor.
  in_caller,  ///< The kernel has a cursor, and the region is in a function that was not given it.
  none,       ///< The kernel has no cursor.
};

inline std::ostream& operator<<(std::ostream& out, cursor_use use) {
  return out << std::array{"in_scope", "in_caller", "none"}[static_cast<int>(use)];
}

/// Runs a test once for each `cursor_use`.
class every_cursor_use : public gpu_test, public testing::WithParamInterface<cursor_use> {};

#define WITH_EVERY_CURSOR_USE(suite)                                                                       \
  INSTANTIATE_TEST_SUITE_P(cursor, suite,                                                                  \
                           testing::Values(cursor_use::in_scope, cursor_use::in_caller, cursor_use::none), \
                           testing::PrintToStringParamName())

template <cursor_use Use, class Body>
static __global__ void run_body(Body body) {
  if constexpr (Use == cursor_use::none) {
    body(cutictoc::cursor());
  } else {
    TICTOC_KERNEL();
    body(Use == cursor_use::in_scope ? TICTOC_CURSOR() : cutictoc::cursor());
  }
}

/// Launches a kernel that calls `body` with a cursor, which is empty unless `use` is `in_scope`.
template <class Body>
static void launch_body(cursor_use use, dim3 grid, dim3 block, Body body, cudaStream_t stream = nullptr) {
  const std::array kernels{run_body<cursor_use::in_scope, Body>, run_body<cursor_use::in_caller, Body>,
                           run_body<cursor_use::none, Body>};
  kernels[static_cast<int>(use)]<<<grid, block, 0, stream>>>(body);
  CUTICTOC_CHECK(cudaGetLastError());
}

/// Returns the cycles that it really took, which are a few more than `cycles`.
__device__ __forceinline__ long long spin(long long cycles) {
  const long long from = clock64();
  long long taken = 0;
  do {
    taken = clock64() - from;
  } while (taken < cycles);
  return taken;
}

/// The most cycles that a region may read beyond those of its contents, where few warps share an SM.
inline constexpr double edge_cycles = 200;

/// What the warps of a kernel found out about one region by themselves, summed over the warps.
struct truth {
  unsigned long long passes, cycles, longest;
  unsigned long long life_cycles, life_ns;

  [[nodiscard]] double ns_a_cycle() const { return static_cast<double>(life_ns) / static_cast<double>(life_cycles); }
};

/// A `truth` in device memory, which starts at zero.
class device_truth {
 public:
  device_truth() {
    CUTICTOC_CHECK(cudaMemset(get(), 0, sizeof(truth)));
    CUTICTOC_CHECK(cudaDeviceSynchronize());
  }

  [[nodiscard]] truth* get() const { return memory_.get(); }
  [[nodiscard]] truth read() const {
    truth copy{};
    CUTICTOC_CHECK(cudaMemcpy(&copy, get(), sizeof copy, cudaMemcpyDeviceToHost));
    return copy;
  }

 private:
  cutictoc::detail::device_memory<truth> memory_ = cutictoc::detail::allocate_device<truth>(1, "for a test");
};

/// Counts one warp's passes through one region, and adds them to a `truth` at the end of its scope.
class witness {
 public:
  __device__ __forceinline__ explicit witness(truth* into) : into_(into) {
    began_ = clock64();
    began_ns_ = clock_kernels::timer_ns();
  }
  witness(const witness&) = delete;
  witness& operator=(const witness&) = delete;
  __device__ __forceinline__ ~witness() {
    const unsigned long long cycles = clock64() - began_, ns = clock_kernels::timer_ns() - began_ns_;
    if (threadIdx.x % 32 != 0) return;
    atomicAdd(&into_->passes, passes_);
    atomicAdd(&into_->cycles, cycles_);
    atomicMax(&into_->longest, longest_);
    atomicAdd(&into_->life_cycles, cycles);
    atomicAdd(&into_->life_ns, ns);
  }

  /// The contents of one pass.
  __device__ __forceinline__ void pass(long long cycles) {
    const unsigned long long taken = spin(cycles);
    ++passes_;
    cycles_ += taken;
    longest_ = max(longest_, taken);
  }

 private:
  truth* into_;
  unsigned long long began_, began_ns_;
  unsigned long long passes_ = 0, cycles_ = 0, longest_ = 0;
};

inline auto is_between(double low, double high) { return testing::AllOf(testing::Ge(low), testing::Le(high)); }

/// Throws, which fails the test, if the summary lacks the region.
inline cutictoc::summary_row row_of(const cutictoc::summary& summary, const std::string& region) {
  for (const cutictoc::summary_row& row : summary.rows()) {
    if (row.region == region) return row;
  }
  throw std::out_of_range("no region " + region + " in:\n" + summary.to_string());
}

/// The median leaves out a warp's first pass, whose code is not cached yet. It is -1 if the warp has no sample.
inline double median_cycles(const cutictoc::capture& capture, std::string_view region, int warp = 0) {
  std::vector<std::int64_t> cycles;
  for (const cutictoc::sample& s : capture.samples(region)) {
    if (s.warp == warp) cycles.push_back(s.cycles);
  }
  std::sort(cycles.begin(), cycles.end());
  return cycles.empty() ? -1 : static_cast<double>(cycles[cycles.size() / 2]);
}

/// Checks a region's count, total, mean and share. Times use the clock rate that the warps saw, or else `ns_a_cycle`.
inline void expect_true_totals(const cutictoc::summary& summary, const std::string& region, const truth& own,
                               cursor_use use, std::optional<double> ns_a_cycle = std::nullopt) {
  SCOPED_TRACE(region + " in:\n" + summary.to_string());
  const cutictoc::summary_row row = row_of(summary, region);
  const auto passes = static_cast<double>(own.passes), life = static_cast<double>(own.life_cycles);
  const double least = 0.98 * static_cast<double>(own.cycles);
  const double most = 1.02 * (static_cast<double>(own.cycles) + edge_cycles * passes);
  const double rate = ns_a_cycle.value_or(own.ns_a_cycle());
  EXPECT_EQ(row.duration.count, own.passes);
  EXPECT_EQ(row.estimated_count, passes);
  EXPECT_THAT(row.duration.sum_ns / rate, is_between(least, most));
  EXPECT_THAT(row.duration.mean_ns / rate, is_between(least / passes, most / passes));
  EXPECT_EQ(row.lanes.value_or(0), 32);
  if (use == cursor_use::none) {
    EXPECT_FALSE(row.share.has_value()) << "no lifetime is known, yet the share is " << row.share.value_or(0);
  } else {
    EXPECT_THAT(row.share.value_or(0), is_between(least / life, most / life));
  }
}

/// Two regions, `first` and `second`, of 3,000 and 300 cycles. They swap lengths for the last twentieth of the steps,
/// which is all that a ring keeps if it wraps.
struct swapping_phases {
  int steps;
  truth *of_first, *of_second;

  __device__ __forceinline__ void operator()(cutictoc::cursor cursor) const {
    TICTOC_USE(cursor);
    witness one(of_first), other(of_second);
#pragma unroll 1
    for (int i = 0; i < steps; ++i) {
      const bool late = i >= steps - steps / 20;
      TIC(first);
      one.pass(late ? 300 : 3000);
      TOC(first);
      TIC(second);
      other.pass(late ? 3000 : 300);
      TOC(second);
    }
  }
};

/// A region `step` of 200 cycles, but for one early pass of two million.
struct early_spike {
  truth* of_step;

  __device__ __forceinline__ void operator()(cutictoc::cursor cursor) const {
    TICTOC_USE(cursor);
    witness own(of_step);
#pragma unroll 1
    for (int i = 0; i < 5000; ++i) {
      TIC(step);
      own.pass(i == 100 ? 2'000'000 : 200);
      TOC(step);
    }
  }
};

/// A region `step`, which every warp passes `steps` times.
struct even_steps {
  int steps;
  long long cycles;

  __device__ __forceinline__ void operator()(cutictoc::cursor cursor) const {
    TICTOC_USE(cursor);
#pragma unroll 1
    for (int i = 0; i < steps; ++i) {
      TIC(step);
      spin(cycles);
      TOC(step);
    }
  }
};
