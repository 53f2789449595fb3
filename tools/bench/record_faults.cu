// Records one kernel built to have each fault that `cutictoc report` finds, and healthy ones.
// The captures in tests/data/faults/ come from: record_faults FOLDER
#include <cuda_runtime.h>

#include <cstdio>
#include <cutictoc/cutictoc.cuh>
#include <cutictoc/cutictoc.hpp>
#include <exception>
#include <filesystem>
#include <string>
#include <utility>

#include "kernels/check.hpp"
#include "tools/bench/throttler.cuh"

namespace {

constexpr int warp_size = 32;
constexpr int unit = 1024;  // Dependent FMAs: about 2 µs.
constexpr int experts = 8;
constexpr int slow_expert = 3;

__device__ float sink;

__device__ float churn(float x, int fmas) {
#pragma unroll 16
  for (int i = 0; i < fmas; ++i) x = fmaf(x, 0.999F, 0.5F);
  return x;
}

/// Keeps the work alive: it never gives a negative result, but the compiler cannot know.
__device__ void consume(float x) {
  if (x < 0) sink = x;
}

__device__ unsigned sm_id() {
  unsigned id = 0;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
  return id;
}

enum class fault { none, slow_block, slow_sm, slow_start, drift, outliers };

__device__ int step_cost(fault kind, int step) {
  switch (kind) {
    case fault::slow_block:
      return blockIdx.x == 17 ? 3 * unit : unit;
    case fault::slow_sm:
      return sm_id() == 5 ? 2 * unit : unit;
    case fault::slow_start:
      return step < 2 ? 4 * unit : unit;
    case fault::drift:
      return unit + step * unit / 16;
    case fault::outliers:
      return (step + 5 * static_cast<int>(blockIdx.x)) % 128 == 100 ? 30 * unit : unit;
    default:
      return unit;
  }
}

__global__ void stepper(fault kind, int steps) {
  TICTOC_KERNEL();
  auto x = static_cast<float>(threadIdx.x);
  for (int i = 0; i < steps; ++i) {
    const int cost = step_cost(kind, i);
    TIC(step, cutictoc::tie(x));
    x = churn(x, cost);
    TOC(step, cutictoc::tie(x));
  }
  consume(x);
}

/// Every block serves every expert equally often, so a slow expert makes no block late.
__global__ void mixture(int slow_factor) {
  TICTOC_KERNEL();
  auto x = static_cast<float>(threadIdx.x);
  for (unsigned i = 0; i < 2 * experts; ++i) {
    const unsigned id = (blockIdx.x + i) % experts;
    TIC(expert, cutictoc::tie(x));
    x = churn(x, id == slow_expert ? slow_factor * unit : unit);
    TOC(expert, cutictoc::tie(x), cutictoc::value(id));
  }
  consume(x);
}

__global__ void nested(int unmarked_fmas) {
  TICTOC_KERNEL();
  auto x = static_cast<float>(threadIdx.x);
  for (int i = 0; i < 5; ++i) {
    TIC(tile, cutictoc::tie(x));
    TIC(first, cutictoc::tie(x));
    x = churn(x, unit);
    TOC(first, cutictoc::tie(x));
    x = churn(x, unit);
    TIC(second, cutictoc::tie(x));
    x = churn(x, 2 * unit);
    TOC(second, cutictoc::tie(x));
    TOC(tile, cutictoc::tie(x));
    x = churn(x, unmarked_fmas);
  }
  consume(x);
}

__global__ void tiny_regions(int steps) {
  TICTOC_KERNEL();
  auto x = static_cast<float>(threadIdx.x);
  for (int i = 0; i < steps; ++i) {
    TIC(tiny, cutictoc::tie(x));
    x = fmaf(x, 0.999F, 0.5F);
    TOC(tiny, cutictoc::tie(x));
  }
  consume(x);
}

__device__ void await(const volatile int& counter, int least) {
  while (counter < least) {
  }
  __syncwarp();
}

/// One producer warp and one consumer warp. With one stage they can only take turns.
__global__ void pipeline(int stages, int load_fmas, int math_fmas) {
  constexpr int tiles = 32;
  __shared__ volatile int loaded;
  __shared__ volatile int used;
  if (threadIdx.x == 0) {
    loaded = 0;
    used = 0;
  }
  __syncthreads();
  auto x = static_cast<float>(threadIdx.x);
  if (threadIdx.x < warp_size) {
    TICTOC_KERNEL("producer");
    for (int i = 0; i < tiles; ++i) {
      TIC(wait_empty);
      await(used, i + 1 - stages);
      TOC(wait_empty);
      TIC(load, cutictoc::tie(x));
      x = churn(x, load_fmas);
      TOC(load, cutictoc::tie(x));
      loaded = i + 1;
    }
  } else {
    TICTOC_KERNEL("consumer");
    for (int i = 0; i < tiles; ++i) {
      TIC(wait_full);
      await(loaded, i + 1);
      TOC(wait_full);
      TIC(math, cutictoc::tie(x));
      x = churn(x, math_fmas);
      TOC(math, cutictoc::tie(x));
      used = i + 1;
    }
  }
  consume(x);
}

constexpr int stream_threads = 256;
constexpr int stream_chunks = 16;
constexpr int stream_chunk = 32 * stream_threads;

/// Bound by memory, so its times have the scatter that arithmetic lacks.
__global__ void scale(float4* data) {
  TICTOC_KERNEL_IF(threadIdx.x < warp_size);
  for (unsigned chunk = 0; chunk < stream_chunks; ++chunk) {
    float4* part = data + std::size_t{chunk * gridDim.x + blockIdx.x} * stream_chunk;
    TIC(chunk);
    for (unsigned i = threadIdx.x; i < stream_chunk; i += stream_threads) {
      const float4 v = part[i];
      part[i] = {2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w};
    }
    __syncthreads();
    TOC(chunk);
  }
}

constexpr int team_threads = 4 * warp_size;
constexpr unsigned late_warp = 2;

/// A block whose warps meet at a barrier after each step.
__global__ void lockstep(int late_fmas) {
  TICTOC_KERNEL();
  auto x = static_cast<float>(threadIdx.x);
  for (int i = 0; i < 2; ++i) {
    TIC(work, cutictoc::tie(x));
    x = churn(x, threadIdx.x / warp_size == late_warp ? late_fmas : 4 * unit);
    TOC(work, cutictoc::tie(x));
    TIC(meet);
    __syncthreads();
    TOC(meet);
  }
  consume(x);
}

/// All warps work, and then the first finishes alone.
__global__ void finisher(int last_fmas) {
  TICTOC_KERNEL();
  auto x = static_cast<float>(threadIdx.x);
  TIC(together, cutictoc::tie(x));
  x = churn(x, 8 * unit);
  TOC(together, cutictoc::tie(x));
  if (threadIdx.x < warp_size) {
    TIC(finish, cutictoc::tie(x));
    x = churn(x, last_fmas);
    TOC(finish, cutictoc::tie(x));
  }
  consume(x);
}

class recorder {
 public:
  explicit recorder(std::filesystem::path folder) : folder_(std::move(folder)) {
    std::filesystem::create_directories(folder_);
    profiler_.name_value("expert", slow_expert, "attention");
  }

  /// Runs `warm_up` unrecorded, then saves what `launch` records.
  template <class W, class F>
  void record(const std::string& name, W warm_up, F launch) {
    profiler_.pause();
    warm_up();
    profiler_.resume();
    profiler_.measure(name, launch);
    const std::filesystem::path path = folder_ / (name + ".arrows");
    profiler_.collect().save(path);
    std::printf("%s: %ju bytes\n", path.c_str(), std::filesystem::file_size(path));
  }

  template <class F>
  void record(const std::string& name, F launch) {
    record(name, launch, launch);
  }

 private:
  std::filesystem::path folder_;
  cutictoc::profiler profiler_;
};

#if CUTICTOC_HAVE_CUBLAS
void record_throttled(recorder& out, int sms) {
  const rig::throttler gemms(nullptr);
  out.record(
      "throttling", [&] { gemms.queue(1500); },
      [&] {
        for (int i = 0; i < 4; ++i) {
          gemms.queue(20);
          stepper<<<sms, warp_size>>>(fault::none, 4);
        }
      });
}
#endif

void record_all(recorder& out) {
  cudaDeviceProp device{};
  CUTICTOC_CHECK(cudaGetDeviceProperties(&device, 0));
  const int sms = device.multiProcessorCount;
  // Unused shared memory sets how many blocks an SM holds, and so the size of a wave.
  const auto one_block_an_sm = static_cast<int>(device.sharedMemPerMultiprocessor * 6 / 10);
  const auto two_blocks_an_sm = static_cast<int>(device.sharedMemPerMultiprocessor * 4 / 10);
  CUTICTOC_CHECK(cudaFuncSetAttribute(stepper, cudaFuncAttributeMaxDynamicSharedMemorySize, one_block_an_sm));

  out.record("healthy_steps", [&] { stepper<<<sms, warp_size>>>(fault::none, 16); });
  out.record("healthy_waves", [&] { stepper<<<4 * sms, warp_size, one_block_an_sm>>>(fault::none, 4); });
  out.record("healthy_values", [&] { mixture<<<sms, warp_size>>>(1); });
  out.record("healthy_nested", [&] { nested<<<sms, warp_size>>>(0); });
  out.record("healthy_pipeline", [&] { pipeline<<<16, 2 * warp_size>>>(4, 2 * unit, 2 * unit); });

  float4* data = nullptr;
  const std::size_t bytes = sizeof(float4) * stream_chunk * stream_chunks * sms;
  CUTICTOC_CHECK(cudaMalloc(&data, bytes));
  CUTICTOC_CHECK(cudaMemset(data, 0, bytes));
  out.record("healthy_memory", [&] { scale<<<sms, stream_threads>>>(data); });
  CUTICTOC_CHECK(cudaFree(data));

  out.record("slow_block", [&] { stepper<<<sms, warp_size>>>(fault::slow_block, 16); });
  out.record("slow_sm", [&] { stepper<<<2 * sms, warp_size, two_blocks_an_sm>>>(fault::slow_sm, 8); });
  out.record("slow_value", [&] { mixture<<<sms, warp_size>>>(4); });
  out.record("idle_tail", [&] { stepper<<<2 * sms + 8, warp_size, one_block_an_sm>>>(fault::none, 8); });
  out.record("role_wait", [&] { pipeline<<<16, 2 * warp_size>>>(4, 3 * unit, unit); });
  out.record("no_overlap", [&] { pipeline<<<16, 2 * warp_size>>>(1, 2 * unit, 2 * unit); });
  out.record("slow_start", [&] { stepper<<<sms, warp_size>>>(fault::slow_start, 16); });
  out.record("drift", [&] { stepper<<<64, warp_size>>>(fault::drift, 32); });
  out.record("outliers", [&] { stepper<<<16, warp_size>>>(fault::outliers, 128); });
  out.record("too_short", [&] { tiny_regions<<<8, warp_size>>>(256); });
  out.record("no_region", [&] { nested<<<sms, warp_size>>>(6 * unit); });
  out.record("small_grid", [&] { stepper<<<8, warp_size>>>(fault::none, 16); });
  out.record("healthy_barriers", [&] { lockstep<<<sms, team_threads>>>(4 * unit); });
  out.record("straggler", [&] { lockstep<<<sms, team_threads>>>(20 * unit); });
  out.record("serial_tail", [&] { finisher<<<sms, team_threads>>>(12 * unit); });
  // The pipeline of role_wait, with each of its two regions of work halved.
  out.record("halved_load", [&] { pipeline<<<16, 2 * warp_size>>>(4, 3 * unit / 2, unit); });
  out.record("halved_math", [&] { pipeline<<<16, 2 * warp_size>>>(4, 3 * unit, unit / 2); });
#if CUTICTOC_HAVE_CUBLAS
  record_throttled(out, sms);  // Last, since it leaves the chip hot.
#else
  std::puts("throttling: left out, since this build has no cuBLAS");
#endif
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: record_faults FOLDER\n", stderr);
    return 2;
  }
  try {
    recorder out(argv[1]);
    record_all(out);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
