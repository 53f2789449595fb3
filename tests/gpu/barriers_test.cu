// The wait at a barrier belongs to the region that holds the barrier in the source, with no tie.
#include "tests/gpu/known_answers.cuh"

namespace {

class barriers : public every_cursor_use {};
WITH_EVERY_CURSOR_USE(barriers);

constexpr int rounds = 21;
constexpr double delay = 40'000;

/// Makes the first warp of a block of two wait at the next barrier.
__device__ __forceinline__ void delay_second_warp() {
  if (threadIdx.x >= 32) spin(static_cast<long long>(delay));
}

/// The two warps leave a barrier together, and run the same probes until the next, so the wait is near the delay.
auto is_the_wait() { return is_between(delay - 1000, delay + 1500); }

struct block_barrier {
  __device__ __forceinline__ static void meet() { __syncthreads(); }
};

struct named_barrier {
  __device__ __forceinline__ static void meet() { asm volatile("bar.sync 1, 64;" : : : "memory"); }
};

template <class Barrier>
struct barrier_inside {
  __device__ __forceinline__ void operator()(cutictoc::cursor cursor) const {
    TICTOC_USE(cursor);
    __shared__ volatile int cell[64];
#pragma unroll 1
    for (int i = 0; i < rounds; ++i) {
      delay_second_warp();
      TIC(wait);
      Barrier::meet();
      TOC(wait);
      TIC(after);
      cell[threadIdx.x] = i;
      TOC(after);
    }
    (void)cell;
  }
};

void expect_wait_inside(const cutictoc::capture& capture) {
  EXPECT_EQ(capture.samples().size(), 2U * 2 * rounds);
  EXPECT_THAT(median_cycles(capture, "wait"), is_the_wait());
  EXPECT_THAT(median_cycles(capture, "after"), is_between(0, edge_cycles));
  EXPECT_THAT(median_cycles(capture, "wait", 1), is_between(0, 1000)) << "the late warp waits for nobody";
}

TEST_P(barriers, a_region_that_ends_just_after_a_barrier_has_the_wait) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), 1, 64, barrier_inside<block_barrier>{});
  expect_wait_inside(profiler.collect());
}

TEST_P(barriers, a_region_that_ends_just_after_a_named_barrier_has_the_wait) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), 1, 64, barrier_inside<named_barrier>{});
  expect_wait_inside(profiler.collect());
}

struct barrier_before {
  __device__ __forceinline__ void operator()(cutictoc::cursor cursor) const {
    TICTOC_USE(cursor);
    __shared__ volatile int cell[64];
#pragma unroll 1
    for (int i = 0; i < rounds; ++i) {
      delay_second_warp();
      __syncthreads();
      TIC(next);
      cell[threadIdx.x] = i;
      TOC(next);
    }
    (void)cell;
  }
};

TEST_P(barriers, a_region_that_starts_just_after_a_barrier_has_none_of_the_wait) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), 1, 64, barrier_before{});
  EXPECT_THAT(median_cycles(profiler.collect(), "next"), is_between(0, edge_cycles));
}

/// The barrier of `outer` follows another probe, which has already asked whether the warp records.
struct barriers_in_other_macros {
  __device__ __forceinline__ void operator()(cutictoc::cursor cursor) const {
    TICTOC_USE(cursor);
#pragma unroll 1
    for (int i = 0; i < rounds; ++i) {
      delay_second_warp();
      {
        TICTOC_SCOPE(scope);
        __syncthreads();
      }
      delay_second_warp();
      cutictoc::token open = TICTOC_START(token);
      __syncthreads();
      TICTOC_END(open);
      delay_second_warp();
      TIC(outer);
      TIC(inner);
      TOC(inner);
      __syncthreads();
      TOC(outer);
    }
  }
};

TEST_P(barriers, scopes_tokens_and_outer_regions_have_their_waits_too) {
  cutictoc::profiler profiler;
  launch_body(GetParam(), 1, 64, barriers_in_other_macros{});
  const cutictoc::capture capture = profiler.collect();
  for (const char* region : {"scope", "token"}) EXPECT_THAT(median_cycles(capture, region), is_the_wait()) << region;
  EXPECT_THAT(median_cycles(capture, "outer"), is_between(delay - 1000, delay + 2500));  // It holds a probe too.
  EXPECT_THAT(median_cycles(capture, "inner"), is_between(0, edge_cycles));
}

}  // namespace
