// Owners of what the collector takes from CUDA. None throws when it lets go.
#pragma once

#include <memory>

#include "kernels/check.hpp"

namespace cutictoc::detail {

/// Set while a thread lets go of what belonged to a context that was reset. The program may own those addresses by now.
inline thread_local bool context_is_gone = false;

template <auto Free>
struct free_with {
  template <class T>
  void operator()(T* held) const {
    // NOLINTNEXTLINE(bugprone-multi-level-implicit-pointer-conversion): memory may hold pointers.
    if (!context_is_gone && Free(held) != cudaSuccess) cudaGetLastError();
  }
};

template <class T>
using device_memory = std::unique_ptr<T, free_with<cudaFree>>;
template <class T>
using pinned_memory = std::unique_ptr<T, free_with<cudaFreeHost>>;
using owned_stream = std::unique_ptr<CUstream_st, free_with<cudaStreamDestroy>>;
using owned_event = std::unique_ptr<CUevent_st, free_with<cudaEventDestroy>>;

template <class T>
device_memory<T> allocate_device(std::size_t count, const std::string& purpose) {
  void* memory = nullptr;
  const std::size_t bytes = count * sizeof(T);
  check(cudaMalloc(&memory, bytes), "allocating " + std::to_string(bytes) + " bytes of device memory " + purpose);
  return device_memory<T>(static_cast<T*>(memory));
}

/// Kernels can use the same address.
template <class T>
pinned_memory<T> allocate_pinned(std::size_t count) {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, count * sizeof(T), cudaHostAllocMapped), "allocating pinned host memory");
  return pinned_memory<T>(static_cast<T*>(memory));
}

inline owned_stream make_stream() {
  cudaStream_t stream = nullptr;
  CUTICTOC_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return owned_stream(stream);
}

inline owned_event make_event() {
  cudaEvent_t event = nullptr;
  CUTICTOC_CHECK(cudaEventCreate(&event));
  return owned_event(event);
}

}  // namespace cutictoc::detail
