// The back end of backend.hpp that runs on the GPU, with CUB, in one stream.
#pragma once

#include <thrust/iterator/discard_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <vector>

#include "host/arrays/backend.hpp"
#include "kernels/launch.cuh"
#include "kernels/scratch.hpp"

namespace cutictoc::detail {

template <class F>
__global__ void __launch_bounds__(256) for_each_index(std::size_t n, F f) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) f(i);
}

/// In gpu_sort.cu, so that the sorts compile once. `values` may be null.
void radix_sort(scratch& memory, cudaStream_t stream, array<std::uint64_t> keys, std::uint32_t* values, int bits);

class gpu_backend {
 public:
  gpu_backend(scratch& memory, cudaStream_t stream) : memory_(memory), stream_(stream) {}

  [[nodiscard]] scratch::scope scope() { return scratch::scope(memory_); }

  void* allocate_bytes(std::size_t bytes) { return memory_.allocate(bytes); }

  template <class T>
  array<T> upload(const std::vector<T>& values) {
    const auto copy = allocate<T>(*this, values.size());
    transfer(copy.data, values.data(), values.size() * sizeof(T));
    return copy;
  }

  template <class T>
  std::vector<T> download(array<T> values) {
    std::vector<T> copy(values.size);
    transfer(copy.data(), values.data, values.size * sizeof(T));
    return copy;
  }

  template <class T>
  T read(const T* value) {
    T copy{};
    transfer(&copy, value, sizeof copy);
    return copy;
  }

  template <class F>
  void for_each(std::size_t n, F f) {
    if (n == 0) return;
    launch(for_each_index<F>, static_cast<unsigned>((n + 255) / 256), 256, stream_, n, f);
  }

  void sort(array<std::uint64_t> keys, int bits) { radix_sort(memory_, stream_, keys, nullptr, bits); }

  void sort(array<std::uint64_t> keys, array<std::uint32_t> values, int bits) {
    radix_sort(memory_, stream_, keys, values.data, bits);
  }

  template <class T, class Op>
  void scan(array<T> values, Op op) {
    if (values.size == 0) return;
    with_cub_storage(memory_, [&](void* storage, std::size_t& bytes) {
      return cub::DeviceScan::InclusiveScan(storage, bytes, values.data, values.data, op, count(values.size), stream_);
    });
  }

  template <class T, class F, class Op>
  T reduce(std::size_t n, F f, T first, Op op) {
    const auto held = scope();
    const auto result = allocate<T>(*this, 1);
    const auto values = evaluate<T>(n, f);
    with_cub_storage(memory_, [&](void* storage, std::size_t& bytes) {
      return cub::DeviceReduce::Reduce(storage, bytes, values.data, result.data, count(n), op, first, stream_);
    });
    return read(result.data);
  }

  template <class T, class Key, class F, class Op>
  array<T> reduce_runs(std::size_t n, Key key, F f, Op op) {
    if (n == 0) return {};
    const auto runs = allocate<T>(*this, n);
    const auto held = scope();
    const auto found = allocate<int>(*this, 1);
    const auto keys = evaluate<std::uint64_t>(n, key);
    const auto values = evaluate<T>(n, f);
    with_cub_storage(memory_, [&](void* storage, std::size_t& bytes) {
      return cub::DeviceReduce::ReduceByKey(storage, bytes, keys.data, thrust::make_discard_iterator(), values.data,
                                            runs.data, found.data, op, count(n), stream_);
    });
    return {runs.data, static_cast<std::size_t>(read(found.data))};
  }

  /// CUB then works on plain arrays, so that it compiles once for each type and not once for each lambda.
  template <class T, class F>
  array<T> evaluate(std::size_t n, F f) {
    const auto values = allocate<T>(*this, n);
    for_each(n, store<T, F>{values, f});
    return values;
  }

  template <class T, class F>
  struct store {
    array<T> values;
    F f;

    __device__ void operator()(std::size_t i) const { values[i] = f(i); }
  };

 private:
  static int count(std::size_t n) { return static_cast<int>(n); }

  void transfer(void* to, const void* from, std::size_t bytes) {
    if (bytes == 0) return;
    CUTICTOC_CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_));
    CUTICTOC_CHECK(cudaStreamSynchronize(stream_));
  }

  scratch& memory_;
  cudaStream_t stream_;
};

}  // namespace cutictoc::detail
