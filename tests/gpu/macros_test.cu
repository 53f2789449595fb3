// Each macro, on the fast and the bare path.
#include "tests/gpu/profiler_fixture.cuh"

using cutictoc::sample;

namespace {

class macros : public both_decoders {};
ON_BOTH_DECODERS(macros);

struct pipeline {
  cutictoc::cursor cursor;

  __device__ int step(int i) const {
    TICTOC_USE(cursor);
    TICTOC_SCOPE(step, cutictoc::value(i));
    if (i % 2 == 0) return 1;
    return 2;
  }
};

__device__ __forceinline__ void use_everything(cutictoc::cursor cursor, int* out) {
  TICTOC_USE(cursor);
  const pipeline stages{TICTOC_CURSOR()};
  cutictoc::token copy;
  int sum = 0;
  TICTOC_MARK(begin, cutictoc::value(0xFFFFFFFFU));
  TIC(outer);
  for (int i = 0; i < 5; ++i) {
    TICTOC_END(copy);
    copy = TICTOC_START(copy, cutictoc::value(10 + i));
    TIC(inner);
    sum += stages.step(i);
    TOC(inner);
  }
  TICTOC_END(copy);
  TICTOC_END(copy);
  TOC(outer);
  out[threadIdx.x] = sum;
}

__global__ void fast_everything(int* out) {
  TICTOC_KERNEL("worker");
  use_everything(TICTOC_CURSOR(), out);
}

__global__ void bare_everything(int* out) { use_everything({}, out); }

TEST_P(macros, marks_tokens_scopes_and_values_are_kept_and_paired) {
  const auto out = cutictoc::detail::allocate_pinned<int>(32);
  cutictoc::profiler profiler({}, hooks());
  for (const bool fast : {true, false}) {
    (fast ? fast_everything : bare_everything)<<<1, 32>>>(out.get());
    const cutictoc::capture capture = profiler.collect();
    EXPECT_EQ(out.get()[31], 7);
    ASSERT_EQ(capture.samples().size(), 17U);
    EXPECT_EQ(lost(capture), 0U);
    const sample mark = capture.samples("begin")[0];
    const sample outer = capture.samples("outer")[0];
    EXPECT_EQ(mark.value, 0xFFFFFFFFU);
    EXPECT_EQ(mark.duration_ns, 0);
    EXPECT_LE(mark.start_ns, outer.start_ns);
    EXPECT_EQ(outer.value, std::nullopt);
    EXPECT_EQ(outer.role, fast ? "worker" : "");
    const cutictoc::site_info& site = capture.info().sites[outer.site];
    EXPECT_EQ(site.bare, !fast);
    EXPECT_THAT(site.file, testing::EndsWith("macros_test.cu"));
    EXPECT_EQ(site.function, "use_everything");
    for (unsigned i = 0; i < 5; ++i) {
      const sample copy = capture.samples("copy")[i];
      const sample inner = capture.samples("inner")[i];
      EXPECT_EQ(copy.value, 10 + i);
      EXPECT_EQ(copy.iteration, i);
      EXPECT_EQ(capture.samples("step")[i].value, i);
      EXPECT_LE(copy.start_ns, inner.start_ns);
      EXPECT_GE(copy.start_ns + copy.duration_ns, inner.start_ns + inner.duration_ns);
      EXPECT_GE(outer.start_ns + outer.duration_ns, copy.start_ns + copy.duration_ns);
    }
  }
}

__global__ void tied(const float* in, float* out, float seed) {
  TICTOC_KERNEL();
  for (int i = 0; i < 4; ++i) {
    const float* from = in + std::ptrdiff_t{i} * 1024;
    TIC(load, cutictoc::tie(from));
    const float loaded = *from;
    TOC(load, cutictoc::tie(loaded));
    float x = seed;
    TIC(math, cutictoc::tie(x));
    for (int k = 0; k < 64; ++k) x = x * x + 0.25F;
    TOC(math, cutictoc::tie(x));
    if (loaded > 1) *out = x;
  }
}

TEST_P(macros, ties_keep_a_load_and_invariant_work_inside_their_regions) {
  const auto data = cutictoc::detail::allocate_device<float>(4096, "");
  ASSERT_CUDA(cudaMemset(data.get(), 0, 4096 * sizeof(float)));
  cutictoc::profiler profiler({}, hooks());
  tied<<<1, 32>>>(data.get(), data.get(), 0.1F);
  const cutictoc::capture capture = profiler.collect();
  ASSERT_EQ(capture.samples().size(), 8U);
  for (const sample& s : capture.samples()) EXPECT_GE(s.cycles, s.region == "load" ? 150 : 4 * 64) << s.region;
}

__global__ void late_to_barrier() {
  TICTOC_KERNEL();
  for (int round = 0; round < 2; ++round) {
    for (const long long start = clock64(); threadIdx.x >= 32 && clock64() - start < 50'000;) {
    }
    if (round == 0) {
      TIC(waiting);
      __syncthreads();
      TOC(waiting, cutictoc::tie());
    } else {
      __syncthreads();
      TIC(afterwards, cutictoc::tie());
      TOC(afterwards, cutictoc::tie());
    }
  }
}

TEST_P(macros, an_empty_tie_puts_a_barriers_wait_on_its_own_side) {
  cutictoc::profiler profiler({}, hooks());
  late_to_barrier<<<1, 64>>>();
  const cutictoc::capture capture = profiler.collect();
  EXPECT_GT(capture.samples("waiting")[0].cycles, 40'000);
  EXPECT_LT(capture.samples("afterwards")[0].cycles, 10'000);
}

__global__ void divergent(int* out) {
  TICTOC_KERNEL();
  if (threadIdx.x % 32 >= 24) return;
  int sum = 0;
  for (unsigned i = 0; i < 3; ++i) {
    TIC(all);
    for (unsigned k = 0; k < threadIdx.x % 5; ++k) sum += out[64];
    TOC(all);
    if (threadIdx.x == 0) {
      TIC(first_thread);
      sum += 100;
      TOC(first_thread);
    }
  }
  out[threadIdx.x] = sum;
}

TEST_P(macros, early_returns_and_divergence_change_no_result_and_lose_nothing) {
  const auto out = cutictoc::detail::allocate_pinned<int>(65);
  std::fill_n(out.get(), 65, 1);
  cutictoc::profiler profiler({}, hooks());
  divergent<<<1, 64>>>(out.get());
  const cutictoc::capture capture = profiler.collect();
  for (int t = 0; t < 64; ++t) EXPECT_EQ(out.get()[t], t % 32 >= 24 ? 1 : t % 5 * 3 + (t == 0 ? 300 : 0));
  EXPECT_EQ(capture.samples("all").size(), 6U);
  EXPECT_EQ(capture.samples("first_thread").size(), 3U);
  EXPECT_EQ(lost(capture), 0U);
}

__global__ void only_lane_five(bool recorder_leaves) {
  TICTOC_KERNEL();
  TICTOC_MARK(everyone);
  if (recorder_leaves && threadIdx.x == 0) return;
  if (threadIdx.x == 5) TICTOC_MARK(lane_five);
}

__global__ void following_lane_five() {
  if (threadIdx.x == 5) {
    TICTOC_KERNEL("five");
    TICTOC_MARK(followed);
  } else if (threadIdx.x > 20) {
    TICTOC_MARK(bare_subset);
  }
}

TEST_P(macros, a_region_that_only_other_lanes_run_is_kept_and_one_lane_can_take_a_cursor) {
  cutictoc::profiler profiler({}, hooks());
  for (const bool recorder_leaves : {false, true}) {
    only_lane_five<<<1, 32>>>(recorder_leaves);
    const cutictoc::capture capture = profiler.collect();
    EXPECT_EQ(capture.samples("everyone").size(), 1U) << recorder_leaves;
    EXPECT_EQ(capture.samples("lane_five").size(), 1U) << recorder_leaves;
    EXPECT_EQ(count_in(capture.summary()), 2U) << recorder_leaves;
  }
  following_lane_five<<<1, 32>>>();
  const cutictoc::capture capture = profiler.collect();
  EXPECT_EQ(capture.samples("followed").size(), 1U);
  EXPECT_EQ(capture.samples("bare_subset").size(), 1U);
  EXPECT_EQ(lost(capture), 0U);
}

__device__ __forceinline__ void index_an_array(cutictoc::cursor cursor, int at) {
  TICTOC_USE(cursor);
  int words[512];  // Too many for registers.
#pragma unroll 1
  for (int& word : words) word = static_cast<int>(clock64());
  TICTOC_MARK(indexed, cutictoc::value(words[at]));
}

__global__ void fast_with_array(int at) {
  TICTOC_KERNEL();
  index_an_array(TICTOC_CURSOR(), at);
}

__global__ void bare_with_array(int at) { index_an_array({}, at); }

TEST_P(macros, a_kernel_that_uses_local_memory_is_remarked_on) {
  cutictoc::profiler profiler({}, hooks());
  for (const auto kernel : {fast_with_array, bare_with_array}) {
    cudaFuncAttributes attributes{};
    ASSERT_EQ(cudaFuncGetAttributes(&attributes, kernel), cudaSuccess);
    ASSERT_GE(attributes.localSizeBytes, 2048U);
    kernel<<<4, 64>>>(3);
    const cutictoc::capture capture = profiler.collect();
    const std::vector<cutictoc::note>& notes = capture.info().notes;
    const std::string warning = "uses " + std::to_string(attributes.localSizeBytes) + " bytes of local memory";
    EXPECT_TRUE(std::any_of(notes.begin(), notes.end(), [&](const cutictoc::note& each) {
      return each.code == "local_memory" && each.text.find(warning) != std::string::npos;
    }));
  }
  following_lane_five<<<1, 32>>>();
  EXPECT_FALSE(has_note(profiler.collect().info(), "local_memory"));
}

__global__ void allocates(void** where) { *where = malloc(8); }

TEST_P(macros, loading_a_kernel_that_calls_malloc_gives_no_other_kernel_local_memory) {
  cutictoc::profiler profiler({}, hooks());
  cudaFuncAttributes attributes{};
  ASSERT_EQ(cudaFuncGetAttributes(&attributes, allocates), cudaSuccess);
  following_lane_five<<<1, 32>>>();
  EXPECT_FALSE(has_note(profiler.collect().info(), "local_memory"));
}

__global__ void chosen_warps() {
  TICTOC_KERNEL_IF(threadIdx.x / 32 == 1 && blockIdx.x % 2 == 0, "chosen");
  [=] { TICTOC_MARK(captured); }();
  if (threadIdx.x == 0 && blockIdx.x == 0) {
    [] {
      TICTOC_BARE();
      TICTOC_MARK(uncaptured);
    }();
  }
}

TEST_P(macros, only_chosen_warps_record_and_lambdas_share_the_cursor) {
  cutictoc::profiler profiler({}, hooks());
  chosen_warps<<<4, 96>>>();
  const cutictoc::capture capture = profiler.collect();
  using who = std::tuple<std::uint32_t, int, std::string_view>;
  EXPECT_THAT(
      distinct_values(capture.samples("captured"), [](const sample& s) { return who(s.block, s.warp, s.role); }),
      testing::ElementsAre(who(0, 1, "chosen"), who(2, 1, "chosen")));
  EXPECT_EQ(capture.samples().size(), 3U);
  EXPECT_EQ(lost(capture), 0U);
}

template <class F>
__global__ void call(F f) {
  f();
}

void launch_lambda_from_instrumented_host_code() {
  TICTOC_KERNEL("host");
  TIC(on_cpu);
  call<<<1, 32>>>([=] __device__() { TICTOC_MARK(in_lambda); });
  cudaDeviceSynchronize();
  TOC(on_cpu);
}

TEST_P(macros, a_device_lambda_that_captures_a_host_cursor_records_on_the_same_timeline) {
  cutictoc::profiler profiler({}, hooks());
  launch_lambda_from_instrumented_host_code();
  const cutictoc::capture capture = profiler.collect();
  ASSERT_EQ(capture.samples().size(), 2U);
  const sample cpu = capture.samples("on_cpu")[0];
  const sample gpu = capture.samples("in_lambda")[0];
  const double error = capture.info().devices.at(0).host_error_ns;
  EXPECT_EQ(cpu.device, cutictoc::cpu_device);
  EXPECT_GT(gpu.start_ns, cpu.start_ns - error);
  EXPECT_LT(gpu.start_ns, cpu.start_ns + cpu.duration_ns + error);
}

#define ONE(name) \
  if (i == next++) open = TICTOC_START(name)
#define TEN(p) \
  ONE(p##0);   \
  ONE(p##1);   \
  ONE(p##2);   \
  ONE(p##3);   \
  ONE(p##4);   \
  ONE(p##5);   \
  ONE(p##6);   \
  ONE(p##7);   \
  ONE(p##8);   \
  ONE(p##9)
#define HUNDRED(p) \
  TEN(p##0);       \
  TEN(p##1);       \
  TEN(p##2);       \
  TEN(p##3);       \
  TEN(p##4);       \
  TEN(p##5);       \
  TEN(p##6);       \
  TEN(p##7);       \
  TEN(p##8);       \
  TEN(p##9)

/// The sites are tokens that share one TICTOC_END, since the end of a region takes far longer to compile than its
/// start.
__global__ void many_sites() {
  TICTOC_KERNEL();
#pragma unroll 1
  for (int i = 0; i < 300; ++i) {
    cutictoc::token open;
    int next = 0;
    HUNDRED(s1);
    HUNDRED(s2);
    HUNDRED(s3);
    TICTOC_END(open);
  }
}

TEST_P(macros, three_hundred_sites_keep_their_names) {
  cutictoc::profiler profiler({}, hooks());
  many_sites<<<1, 32>>>();
  const cutictoc::capture capture = profiler.collect();
  const cutictoc::sample_range samples = capture.samples();
  ASSERT_EQ(samples.size(), 300U);
  const std::vector<cutictoc::region_total>& totals = capture.info().totals.at(0).regions;
  EXPECT_EQ(totals.size(), 300U);
  EXPECT_THAT(totals, testing::Each(testing::Field(&cutictoc::region_total::count, 1U)));
  for (std::size_t i = 0; i < 300; ++i) EXPECT_EQ(samples[i].region, "s" + std::to_string(100 + i));
}

}  // namespace
