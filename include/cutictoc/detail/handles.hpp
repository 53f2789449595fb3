// The types that users pass to the macros and get from them: values, ties, tokens and cursors.
#pragma once

#include <cutictoc/detail/site.hpp>

namespace cutictoc {
namespace detail {

struct no_more {};

struct payload {
  u32 bits = 0;
  bool given = false;
};

template <class... T>
struct tied {};
template <class T, class... Rest>
struct tied<T, Rest...> {
  T& first;
  tied<Rest...> rest;
};

/// The two clocks at a TIC. On the CPU, `clock` is in nanoseconds.
struct reading {
  u64 clock = 0;
  u64 timer = 0;
};

/// A region that is open.
struct opened {
  reading start;
  u64 tag = 0;  ///< On the GPU an entry's tag, less the end; on the CPU the site's address.
};

class lease;
struct access;

template <class... T>
CUTICTOC_DETAIL_FN bool mention(const T&... /*unused*/) {
  return true;
}

}  // namespace detail

/// A 32-bit payload for a TOC, a mark or a token.
template <class T>
CUTICTOC_DETAIL_FN constexpr detail::payload value(T v) {
  return {static_cast<detail::u32>(v), true};
}

/// Ties a TIC or a TOC to a barrier just before it. Without that the clock is read before the barrier blocks.
CUTICTOC_DETAIL_FN constexpr detail::tied<> tie() { return {}; }

/// At a TIC, work on these variables starts after it. At a TOC, they are ready before it.
template <class T, class... Rest>
CUTICTOC_DETAIL_FN constexpr detail::tied<T, Rest...> tie(T& first, Rest&... rest) {
  return {first, cutictoc::tie(rest...)};
}

/// A region that `TICTOC_START` began and `TICTOC_END` has not ended yet, or nothing.
class token {
#ifdef CUTICTOC_DISABLE
 public:
  CUTICTOC_DETAIL_FN ~token() {}  // NOLINT: not trivial, so that no compiler calls a token unused.
#else
  friend detail::access;
  detail::opened region_;
  detail::payload value_;
  bool live_ = false;
#endif
};

/// Refers to the cursor of a `TICTOC_KERNEL()`, and must not outlive its scope. An empty one takes the bare path.
class cursor {
 public:
  CUTICTOC_DETAIL_FN cursor operator()() const { return *this; }

#ifndef CUTICTOC_DISABLE
 private:
  friend detail::access;
  detail::lease* lease_ = nullptr;  // Stays null on the CPU, so that a __device__ lambda may capture it there.
#endif
};

}  // namespace cutictoc

/// The macros call `cutictoc_cursor()`. That makes an empty cursor, unless a local variable hides this type.
struct cutictoc_cursor : cutictoc::cursor {};
