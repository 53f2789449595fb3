// The functions that the macros expand to. They read the optional arguments, and call the GPU or the CPU writer.
#pragma once

#include <cutictoc/detail/gpu_writer.cuh>
#ifndef __CUDACC_RTC__
#include <cutictoc/detail/cpu_writer.hpp>
#endif

namespace cutictoc::detail {

template <auto Value>
constexpr auto constant = Value;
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
constexpr bool is_no_cursor = false;
template <>
[[maybe_unused]] inline constexpr bool is_no_cursor<cutictoc_cursor> = true;

/// One function for each macro. `extra` holds the values and ties that follow the name.
struct access {
  CUTICTOC_DETAIL_FN static cursor handle([[maybe_unused]] warp_writer& writer) {
    cursor made;
#ifdef __CUDA_ARCH__
    made.writer_ = &writer;
#endif
    return made;
  }

  template <class Word, class... Extra>
  CUTICTOC_DETAIL_FN static void tic(cursor at, Word& timer, Word& clock, Extra... extra) {
    static_assert(!(is_payload<Extra> || ...), "cutictoc::value(v) belongs in the TOC, not in the TIC");
    const start_time now = read_start(at.writer_);
    extras found;
    (found.take(extra, now.clock), ...);
    clock = static_cast<Word>(now.clock);
    timer = static_cast<Word>(now.timer);
  }

  CUTICTOC_DETAIL_FN static void opening(cursor at, region_id region) { note_opening(at.writer_, region); }

  template <u32 Serial, bool IsMark, class... Extra>
  CUTICTOC_DETAIL_FN static void toc(cursor at, region_id region, u64 clock, u64 timer, Extra... extra) {
    extras found;
    (found.take(extra), ...);
    close_pass<Serial % counter_count, IsMark>(at.writer_, region, {clock, timer}, found.value);
  }

  template <u32 Serial, class Cursor, class... Extra>
  CUTICTOC_DETAIL_FN static void lap(Cursor at, region_id region, Extra... extra) {
    static_assert(!is_no_cursor<Cursor>, "TICTOC_LAP needs TICTOC_KERNEL() or TICTOC_USE(cursor) in scope");
    extras found;
    (found.take(extra), ...);
    close_lap<Serial % counter_count>(at.writer_, region, found.value);
  }

  template <class... Extra>
  CUTICTOC_DETAIL_FN static token start(cursor at, region_id region, Extra... extra) {
#ifdef CUTICTOC_OPEN_REGIONS
    opening(at, region);
#endif
    token made;
    made.start_ = read_start(at.writer_);
    extras found;
    (found.take(extra, made.start_.clock), ...);
    made.region_ = region;
    made.value_ = found.value;
    made.live_ = true;
    return made;
  }

  template <u32 Serial, class... Extra>
  CUTICTOC_DETAIL_FN static void end(cursor at, token& open, Extra... extra) {
    if (!open.live_) return;
    open.live_ = false;
    toc<Serial, false>(at, open.region_, open.start_.clock, open.start_.timer, open.value_, extra...);
  }
};

template <u32 Serial>
class scope {
 public:
  CUTICTOC_DETAIL_FN scope(cursor at, token open) : at_(at), open_(open) {}
  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;
  CUTICTOC_DETAIL_FN ~scope() { access::end<Serial>(at_, open_); }

 private:
  cursor at_;
  token open_;
};

}  // namespace cutictoc::detail
