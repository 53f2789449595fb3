// The back end of backend.hpp that runs on the calling thread.
#pragma once

#include <memory>
#include <new>
#include <numeric>
#include <vector>

#include "host/arrays/backend.hpp"
#include "host/base/memory.hpp"

namespace cutictoc::detail {

class host_backend {
 public:
  class scope_guard {
   public:
    explicit scope_guard(host_backend& backend)
        : backend_(backend), kept_(backend.blocks_.size()), used_(backend.used_) {}
    scope_guard(const scope_guard&) = delete;
    scope_guard& operator=(const scope_guard&) = delete;
    ~scope_guard() {
      backend_.blocks_.resize(kept_);
      backend_.used_ = used_;
    }

   private:
    host_backend& backend_;
    std::size_t kept_;
    std::size_t used_;
  };

  [[nodiscard]] scope_guard scope() { return scope_guard(*this); }

  /// Serves later allocations from one block of at least this size, whose pages stay mapped from one scope to the next.
  /// No allocation may be live during the call.
  void reserve(std::size_t bytes);

  void* allocate_bytes(std::size_t bytes);

  template <class T>
  array<T> upload(const std::vector<T>& values) {
    const auto copy = allocate<T>(*this, values.size());
    std::uninitialized_copy(values.begin(), values.end(), copy.data);
    return copy;
  }

  template <class T>
  static std::vector<T> download(array<T> values) {
    return {values.data, values.data + values.size};
  }

  template <class T>
  static T read(const T* value) {
    return *value;
  }

  template <class F>
  static void for_each(std::size_t n, F f) {
    for (std::size_t i = 0; i < n; ++i) f(i);
  }

  void sort(array<std::uint64_t> keys, int bits);
  void sort(array<std::uint64_t> keys, array<std::uint32_t> values, int bits);

  template <class T, class Op>
  static void scan(array<T> values, Op op) {
    std::partial_sum(values.data, values.data + values.size, values.data, op);
  }

  template <class T, class F, class Op>
  static T reduce(std::size_t n, F f, T first, Op op) {
    for (std::size_t i = 0; i < n; ++i) first = op(first, f(i));
    return first;
  }

  template <class T, class Key, class F, class Op>
  array<T> reduce_runs(std::size_t n, Key key, F f, Op op) {
    auto runs = allocate<T>(*this, n);
    runs.size = 0;
    for (std::size_t i = 0; i < n;) {
      const auto current = key(i);
      T total = f(i);
      for (++i; i < n && key(i) == current; ++i) total = op(total, f(i));
      new (&runs[runs.size++]) T(total);
    }
    return trim(runs);
  }

  /// Shrinks the latest allocation to `values`, and frees the rest of it.
  template <class T>
  array<T> trim(array<T> values) {
    trim_bytes(values.data, values.size * sizeof(T));
    return values;
  }

 private:
  void trim_bytes(const void* latest, std::size_t bytes);

  memory_block reserved_;
  std::size_t reserved_bytes_ = 0;
  std::size_t used_ = 0;
  std::vector<memory_block> blocks_;  // The allocations that did not fit in `reserved_`.
};

// Overloads of the algorithms in backend.hpp and algorithms.hpp.

template <class T, class F, class Op>
void scan_into(host_backend& /*backend*/, array<T> result, F f, Op op) {
  if (result.size == 0) return;
  T total = result[0] = f(0);
  for (std::size_t i = 1; i < result.size; ++i) result[i] = total = op(total, f(i));
}

template <class T, class F>
F ready_to_read(host_backend& /*backend*/, std::size_t /*n*/, F f) {
  return f;
}

template <class Keep>
array<std::uint32_t> select(host_backend& backend, std::size_t n, Keep keep) {
  std::uint32_t* const kept = allocate<std::uint32_t>(backend, n).data;
  std::size_t count = 0;
  for (std::size_t i = 0; i < n; ++i) {
    kept[count] = static_cast<std::uint32_t>(i);
    count += keep(i) ? 1 : 0;
  }
  return backend.trim(array<std::uint32_t>{kept, count});
}

template <class F>
void for_each_in_runs(host_backend& /*backend*/, array<std::uint32_t> starts, std::size_t /*n*/, F f) {
  for (std::uint32_t r = 0; r + 1 < starts.size; ++r) {
    for (std::size_t i = starts[r], end = starts[r + 1]; i < end; ++i) f(r, i);
  }
}

template <class Group, class Key>
void count_earlier(host_backend& /*backend*/, array<std::uint32_t> result, Group group, Key key) {
  struct tally {
    std::uint32_t group, count;
  };
  std::vector<tally> of_key;
  for (std::uint32_t i = 0; i < result.size; ++i) {
    const tally own{group(i), 0};
    const std::size_t at = key(i);
    if (at >= of_key.size()) of_key.resize(at + 1, own);
    result[i] = of_key[at].group == own.group ? of_key[at].count : 0;
    of_key[at] = {own.group, result[i] + 1};
  }
}

/// Overloads the one in grouping.hpp: a CPU is quickest on one segment at a time, which stays in its cache.
void sort_segments(host_backend& backend, array<std::uint64_t> values, array<std::uint32_t> segment_of,
                   array<std::uint32_t> starts);

}  // namespace cutictoc::detail
