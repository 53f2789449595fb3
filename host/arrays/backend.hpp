// Decoding, the clock fit and the reduction are written once, as templates over a back end: `host_backend` or
// `gpu_backend`. A back end has these members, and its arrays live on its own side.
//
//   allocate_bytes(n)              uninitialised; valid until the enclosing `scope` ends, or else the back end
//   scope()                        an object that frees, at its end, all that was allocated after it
//   upload(vector), download(array), read(pointer)
//   for_each(n, f)                 f(i) for each i < n, in any order
//   sort(keys, bits)               of 64-bit keys that are all below 2^bits
//   sort(keys, values, bits)       the same, stable, with a 32-bit value each
//   scan(array, op)                inclusive, in place; op is associative
//   reduce(n, f, first, op)        op over `first` and each f(i), which is called once
//   reduce_runs<T>(n, key, f, op)  an array with op over f(i) for each run of equal key(i)
//
// The host overloads a few of the algorithms that are built on these, where one loop in order does the work of several.
// Functions passed in are `CUTICTOC_SHARED` lambdas that capture by value. Sizes stay under 2^31.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cutictoc/detail/site.hpp>

#ifdef __CUDACC__
#define CUTICTOC_SHARED __host__ __device__
#else
#define CUTICTOC_SHARED
#endif

namespace cutictoc::detail {

using i64 = long long;

/// A view of memory that a back end owns.
template <class T>
struct array {
  T* data = nullptr;
  std::size_t size = 0;

  CUTICTOC_SHARED T& operator[](std::size_t i) const { return data[i]; }
};

template <class T, class Backend>
array<T> allocate(Backend& backend, std::size_t n) {
  return {static_cast<T*>(backend.allocate_bytes(n * sizeof(T))), n};
}

struct add {
  template <class T>
  CUTICTOC_SHARED T operator()(const T& a, const T& b) const {
    return a + b;
  }
};

template <class T>
CUTICTOC_SHARED constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
CUTICTOC_SHARED constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

/// Returns the number of bits that `n` needs.
CUTICTOC_SHARED constexpr int bit_width(std::uint64_t n) {
  int bits = 0;
  for (; n != 0; n >>= 1) ++bits;
  return bits;
}

/// Returns the first index in [first, last) for which `before` is false, or `last`. `before` must be true for a prefix
/// of the range and false for the rest.
template <class Before>
CUTICTOC_SHARED std::size_t partition_point(std::size_t first, std::size_t last, Before before) {
  while (first < last) {
    const std::size_t middle = first + (last - first) / 2;
    if (before(middle)) {
      first = middle + 1;
    } else {
      last = middle;
    }
  }
  return first;
}

/// Sets each `result[i]` to op over f(0) to f(i).
template <class Backend, class T, class F, class Op>
void scan_into(Backend& backend, array<T> result, F f, Op op) {
  backend.for_each(result.size, [=] CUTICTOC_SHARED(std::size_t i) { result[i] = f(i); });
  backend.scan(result, op);
}

/// Returns the indices below `n` for which `keep` holds, in order.
template <class Backend, class Keep>
array<std::uint32_t> select(Backend& backend, std::size_t n, Keep keep) {
  if (n == 0) return {};
  const auto count = allocate<std::uint32_t>(backend, n);
  backend.for_each(n, [=] CUTICTOC_SHARED(std::size_t i) { count[i] = keep(i) ? 1 : 0; });
  backend.scan(count, add{});
  const auto kept = allocate<std::uint32_t>(backend, backend.read(&count[n - 1]));
  backend.for_each(n, [=] CUTICTOC_SHARED(std::size_t i) {
    if (count[i] != (i == 0 ? 0 : count[i - 1])) kept[count[i] - 1] = static_cast<std::uint32_t>(i);
  });
  return kept;
}

}  // namespace cutictoc::detail
