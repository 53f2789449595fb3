// What the tests of running kernels share.
#pragma once

#include <chrono>
#include <thread>

#include "host/cuda/collector.hpp"
#include "host/profiler/streamer.hpp"
#include "tests/gpu/profiler_fixture.cuh"
#include "tests/support/background.hpp"

/// Lets the host end a kernel that loops. The kernel gives up by itself after about ten seconds.
class gate {
 public:
  struct view {
    volatile int* open;

    __device__ bool is_shut(long long since) const { return *open == 0 && clock64() - since < 20'000'000'000; }
    __device__ void wait() const {
      for (const long long since = clock64(); is_shut(since);) __nanosleep(500'000);
    }
  };

  gate() { *flag_ = 0; }
  gate(const gate&) = delete;
  gate& operator=(const gate&) = delete;
  ~gate() {
    open();
    cudaDeviceSynchronize();
  }

  void open() const { *get().open = 1; }
  [[nodiscard]] view get() const { return {flag_.get()}; }

 private:
  cutictoc::detail::pinned_memory<int> flag_ = cutictoc::detail::allocate_pinned<int>(1);
};

/// Keeps the parts of a stream. Read them after a flush.
struct stream_tap {
  [[nodiscard]] cutictoc::detail::profiler_hooks hooks() {
    cutictoc::detail::profiler_hooks given;
    given.on_streamed_part = [this](const cutictoc::detail::capture_data& part) {
      const std::lock_guard lock(mutex);
      parts.push_back(cutictoc::detail::capture_data::wrap(part));
    };
    return given;
  }

  template <class F>
  std::size_t each_sample(F f) {
    const std::lock_guard lock(mutex);
    std::size_t count = 0;
    for (const cutictoc::capture& part : parts) {
      for (const cutictoc::sample& s : part.samples()) f(s);
      count += part.samples().size();
    }
    return count;
  }

  std::uint64_t missed() {
    const std::lock_guard lock(mutex);
    std::uint64_t count = 0;
    for (const cutictoc::capture& part : parts) count += part.info().devices.empty() ? 0 : lost(part);
    return count;
  }

  std::mutex mutex;
  std::vector<cutictoc::capture> parts;
};

inline int sm_count() { return cutictoc::detail::describe_cuda_device(0).sm_count; }

/// Like `stamped`, with regions of `cycles` each, in the first `warps` of a block, until the gate opens.
[[maybe_unused]] static __global__ void __launch_bounds__(1024, 1)
    stamped_loop(gate::view door, long long cycles, unsigned warps, unsigned long long* ran) {
  TICTOC_KERNEL_IF(threadIdx.x / 32 < warps);
  const long long since = clock64();
  int i = 0;
  for (; threadIdx.x / 32 < warps && (i % 256 != 0 || __any_sync(~0U, door.is_shut(since))); ++i) {
    TIC(stamped);
    for (const long long begin = clock64(); clock64() - begin < cycles;) {
    }
    TOC(stamped, cutictoc::value((blockIdx.x * 32 + threadIdx.x / 32) * 4099 + i));
  }
  if (ran != nullptr && threadIdx.x % 32 == 0) atomicAdd(ran, static_cast<unsigned long long>(i));
  __syncthreads();
}

/// How many blocks of 1,024 threads of `stamped_loop` fill the device.
[[maybe_unused]] static int resident_blocks() {
  int each = 0;
  CUTICTOC_CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, stamped_loop, 1024, 0));
  return each * sm_count();
}
