// Small algorithms that the decoder and the reduction share, on either back end.
#pragma once

#include "host/arrays/backend.hpp"

namespace cutictoc::detail {

struct take_greater {
  template <class T>
  CUTICTOC_SHARED T operator()(const T& a, const T& b) const {
    return greater(a, b);
  }
};

struct take_lesser {
  template <class T>
  CUTICTOC_SHARED T operator()(const T& a, const T& b) const {
    return lesser(a, b);
  }
};

/// The element of a running maximum that starts afresh with each `group`.
struct grouped_time {
  u32 group;
  i64 ns;
};

struct latest_in_group {
  CUTICTOC_SHARED grouped_time operator()(const grouped_time& a, const grouped_time& b) const {
    return {b.group, a.group == b.group ? greater(a.ns, b.ns) : b.ns};
  }
};

/// Returns a new array that holds f(i) for each i below `n`.
template <class T, class Backend, class F>
array<T> tabulate(Backend& backend, std::size_t n, F f) {
  const auto result = allocate<T>(backend, n);
  backend.for_each(n, [=] CUTICTOC_SHARED(std::size_t i) { result[i] = f(i); });
  return result;
}

template <class T>
struct element_of {
  array<T> values;

  CUTICTOC_SHARED T operator()(std::size_t i) const { return values[i]; }
};

/// Returns a function that gives f(i), for a reduction to read once. A GPU computes a costly `f` beforehand, and the
/// host as it is read.
template <class T, class Backend, class F>
element_of<T> ready_to_read(Backend& backend, std::size_t n, F f) {
  return {tabulate<T>(backend, n, f)};
}

template <class Backend>
array<u32> indices(Backend& backend, std::size_t n) {
  return tabulate<u32>(backend, n, [] CUTICTOC_SHARED(std::size_t i) { return static_cast<u32>(i); });
}

template <class Backend, class Holds>
bool any_of(Backend& backend, std::size_t n, Holds holds) {
  return n != 0 &&
         backend.reduce(n, [=] CUTICTOC_SHARED(std::size_t i) -> u32 { return holds(i) ? 1 : 0; }, 0U, add{}) != 0;
}

/// Sorts `order` stably by key(order[i]), which must be below 2^bits.
template <class Backend, class Key>
void sort_by(Backend& backend, array<u32> order, int bits, Key key) {
  if (bits == 0) return;
  const auto scope = backend.scope();
  const auto keys = allocate<std::uint64_t>(backend, order.size);
  backend.for_each(order.size, [=] CUTICTOC_SHARED(std::size_t i) { keys[i] = key(order[i]); });
  backend.sort(keys, order, bits);
}

/// Returns each position's run, counted from zero. `differs(i)` says whether position i starts a new run.
template <class Backend, class Differs>
array<u32> number_changes(Backend& backend, std::size_t n, Differs differs) {
  const auto run = allocate<u32>(backend, n);
  scan_into(backend, run, [=] CUTICTOC_SHARED(std::size_t i) -> u32 { return i > 0 && differs(i) ? 1 : 0; }, add{});
  return run;
}

/// Calls f(r, i) for each i from `starts[r]` up to `starts[r + 1]`. The starts must rise from zero to `n`.
template <class Backend, class F>
void for_each_in_runs(Backend& backend, array<u32> starts, std::size_t n, F f) {
  backend.for_each(n, [=] CUTICTOC_SHARED(std::size_t i) {
    f(static_cast<u32>(partition_point(1, starts.size, [&](std::size_t r) { return starts[r] <= i; }) - 1), i);
  });
}

/// Sets each `result[i]` to the number of earlier positions with the same `group` and 16-bit `key`. The positions of a
/// group must be adjacent.
template <class Backend, class Group, class Key>
void count_earlier(Backend& backend, array<u32> result, Group group, Key key) {
  const auto scope = backend.scope();
  const auto order = indices(backend, result.size);
  sort_by(backend, order, 16, key);
  const auto first = allocate<u32>(backend, result.size);
  scan_into(
      backend, first,
      [=] CUTICTOC_SHARED(std::size_t i) -> u32 {
        const bool starts = i > 0 && (key(order[i]) != key(order[i - 1]) || group(order[i]) != group(order[i - 1]));
        return starts ? static_cast<u32>(i) : 0;
      },
      take_greater{});
  backend.for_each(result.size,
                   [=] CUTICTOC_SHARED(std::size_t i) { result[order[i]] = static_cast<u32>(i) - first[i]; });
}

/// Returns the distinct values of key(i), sorted. It is quickest for few values that recur within a short distance.
template <class Backend, class Key>
array<std::uint64_t> distinct(Backend& backend, std::size_t n, Key key) {
  const auto fresh = select(backend, n, [=] CUTICTOC_SHARED(std::size_t i) {
    const u64 own = key(i);
    for (std::size_t back = 1; back <= 8 && back <= i; ++back) {
      if (key(i - back) == own) return false;
    }
    return true;
  });
  const auto keys =
      tabulate<std::uint64_t>(backend, fresh.size, [=] CUTICTOC_SHARED(std::size_t i) { return key(fresh[i]); });
  backend.sort(keys, 64);
  const auto first =
      select(backend, keys.size, [=] CUTICTOC_SHARED(std::size_t i) { return i == 0 || keys[i] != keys[i - 1]; });
  return tabulate<std::uint64_t>(backend, first.size, [=] CUTICTOC_SHARED(std::size_t i) { return keys[first[i]]; });
}

/// Returns the first position in `sorted` whose value is at least `wanted`.
template <class T>
CUTICTOC_SHARED u32 position_of(array<T> sorted, u64 wanted) {
  return static_cast<u32>(partition_point(0, sorted.size, [&](std::size_t i) { return sorted[i] < wanted; }));
}

}  // namespace cutictoc::detail
