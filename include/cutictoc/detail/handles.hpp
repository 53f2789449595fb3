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

/// A site, and the hash of its name. The compiler can compare two hashes, where it cannot read a site.
struct region_id {
  const site* where;
  u32 name;
};

/// What a TIC read.
struct start_time {
  u64 clock;
  u64 timer;  ///< Read only with no cursor in scope, and zero otherwise.
};

class warp_writer;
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

/// A tie of no variables, which changes nothing.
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
  detail::region_id region_;  // Not initialised, so that it is a constant where the token has one start.
  detail::start_time start_{};
  detail::payload value_;
  bool live_ = false;
#endif
};

/// Refers to the cursor of a `TICTOC_KERNEL()`, and must not outlive its scope. An empty one refers to none.
class cursor {
 public:
  CUTICTOC_DETAIL_FN cursor operator()() const { return *this; }

#ifndef CUTICTOC_DISABLE
 private:
  friend detail::access;
  detail::warp_writer* writer_ = nullptr;  // Stays null on the CPU, so that a __device__ lambda may capture it there.
#endif
};

}  // namespace cutictoc

/// The macros call `cutictoc_cursor()`. That makes an empty cursor, unless a local variable hides this type.
struct cutictoc_cursor : cutictoc::cursor {};
