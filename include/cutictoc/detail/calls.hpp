// The functions that the macros expand to. They read the optional arguments, and call the GPU or the CPU writer.
#pragma once

#include <cutictoc/detail/gpu_writer.cuh>
#ifndef __CUDACC_RTC__
#include <cutictoc/detail/cpu_writer.hpp>
#endif

namespace cutictoc::detail {

template <bool Value>
constexpr bool constant = Value;
template <class T>
constexpr bool never = false;
template <class T>
constexpr bool is_const = false;
template <class T>
constexpr bool is_const<const T> = true;

/// Reads the extra arguments of a macro. With a `start`, it is one that opens a region.
struct extras {
  payload value;

  template <class... Start>
  CUTICTOC_DETAIL_FN void take(no_more /*unused*/, Start... /*start*/) {}
  template <class... Start>
  CUTICTOC_DETAIL_FN void take(payload given, Start... /*start*/) {
    value = given;
  }
  template <class... Start>
  CUTICTOC_DETAIL_FN void take(tied<> /*unused*/, Start... /*start*/) {}
  template <class T, class... Rest>
  CUTICTOC_DETAIL_FN void take(tied<T, Rest...> variables) {
    wait_for(variables.first);
    take(variables.rest);
  }
  template <class T, class... Rest>
  CUTICTOC_DETAIL_FN void take(tied<T, Rest...> variables, u64 start) {
    static_assert(!is_const<T>, "a variable in cutictoc::tie(...) at the start of a region must not be const");
    if constexpr (!is_const<T>) start_after(start, variables.first);
    take(variables.rest, start);
  }
  template <class T, class... Start>
  CUTICTOC_DETAIL_FN void take(T /*unused*/, Start... /*start*/) {
    static_assert(never<T>, "after the name, write cutictoc::value(v) for a payload or cutictoc::tie(x) for a tie");
  }
};

template <class T>
constexpr bool is_payload = false;
template <>
[[maybe_unused]] inline constexpr bool is_payload<payload> = true;

template <class T>
constexpr bool is_barrier_tie = false;
template <>
[[maybe_unused]] inline constexpr bool is_barrier_tie<tied<>> = true;

template <class... Extra>
CUTICTOC_DETAIL_FN void wait_if_tied_to_barrier() {
  if constexpr ((is_barrier_tie<Extra> || ...)) wait_for_barrier();
}

struct access {
  CUTICTOC_DETAIL_FN static cursor handle([[maybe_unused]] lease& held) {
    cursor made;
#ifdef __CUDA_ARCH__
    made.lease_ = &held;
#endif
    return made;
  }

  template <class Word, class... Extra>
  CUTICTOC_DETAIL_FN static void tic(Word& clock, Word& timer, Extra... extra) {
    static_assert(!(is_payload<Extra> || ...), "cutictoc::value(v) belongs in the TOC, not in the TIC");
    wait_if_tied_to_barrier<Extra...>();
    const reading now = read_clocks();
    extras found;
    (found.take(extra, now.clock), ...);
    clock = static_cast<Word>(now.clock);
    timer = static_cast<Word>(now.timer);
  }

  CUTICTOC_DETAIL_FN static void note_opening(cursor at, const site* where, u64 clock, u64 timer) {
    if (at.lease_ != nullptr) at.lease_->note_opening(open_at(where, {clock, timer}));
  }

  template <u32 Key, class... Extra>
  CUTICTOC_DETAIL_FN static void toc(cursor at, const site* where, u64 clock, u64 timer, Extra... extra) {
    if (at.lease_ != nullptr) at.lease_->count_pass<Key>();
    close(at, open_at(where, {clock, timer}), {}, where, extra...);
  }

  template <u32 Key, class... Extra>
  CUTICTOC_DETAIL_FN static void mark(cursor at, const site* where, Extra... extra) {
    if (at.lease_ != nullptr) {
      at.lease_->count_pass<Key>();
      at.lease_->advance();
    }
    extras found;
    (found.take(extra), ...);
    wait_if_tied_to_barrier<Extra...>();
    const reading now = read_clocks();
    close_on(at.lease_, open_at(where, now), found.value, where);
  }

  template <u32 Key, class... Extra>
  CUTICTOC_DETAIL_FN static token start(cursor at, const site* where, Extra... extra) {
    if (at.lease_ != nullptr) {
      at.lease_->count_pass<Key>();
      at.lease_->count_open_tokens(1);
    }
    wait_if_tied_to_barrier<Extra...>();
    const reading now = read_clocks();
    extras found;
    (found.take(extra, now.clock), ...);
    token made;
    made.region_ = open_at(where, now);
    made.value_ = found.value;
    made.live_ = true;
#if defined(CUTICTOC_OPEN_REGIONS) && defined(__CUDA_ARCH__)
    note_opening(at, where, now.clock, now.timer);
#endif
    return made;
  }

  template <class... Extra>
  CUTICTOC_DETAIL_FN static void end(cursor at, const site* nearby, token& open, Extra... extra) {
    if (!open.live_) return;
    open.live_ = false;
    if (at.lease_ != nullptr) at.lease_->count_open_tokens(-1);
    close(at, open.region_, open.value_, nearby, extra...);
  }

 private:
  template <class... Extra>
  CUTICTOC_DETAIL_FN static void close(cursor at, const opened& region, payload value, const site* nearby,
                                       Extra... extra) {
    if (at.lease_ != nullptr) at.lease_->advance();
    extras found{value};
    (found.take(extra), ...);
    wait_if_tied_to_barrier<Extra...>();
    close_on(at.lease_, region, found.value, nearby);
  }
};

class scope {
 public:
  CUTICTOC_DETAIL_FN scope(cursor at, const site* where, token open) : at_(at), where_(where), open_(open) {}
  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;
  CUTICTOC_DETAIL_FN ~scope() { access::end(at_, where_, open_); }

 private:
  cursor at_;
  const site* where_;
  token open_;
};

}  // namespace cutictoc::detail
