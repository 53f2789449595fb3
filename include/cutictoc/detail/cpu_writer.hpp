// Hands the regions of a CPU thread to the live profiler, if there is one.
#pragma once

#include <cutictoc/detail/handles.hpp>
#include <cutictoc/detail/unit.hpp>

#ifndef __CUDA_ARCH__

namespace cutictoc::detail {

/// On the CPU a clock counts nanoseconds.
[[gnu::always_inline]] inline start_time read_start(const warp_writer* /*writer*/) {
  return {live_hooks() != nullptr ? steady_ns() : 0, 0};
}

/// Gives the thread a role, or silences it, until the end of its scope.
class warp_writer {
 public:
  CUTICTOC_DETAIL_FN warp_writer(const site* kernel, bool wanted) : hooks_(live_hooks()) {
    if (hooks_ != nullptr) outer_ = hooks_->enter(kernel, wanted);
  }
  warp_writer(const warp_writer&) = delete;
  warp_writer& operator=(const warp_writer&) = delete;
  CUTICTOC_DETAIL_FN ~warp_writer() {
    if (hooks_ != nullptr) hooks_->leave(outer_);
  }

 private:
  const hooks* hooks_;
  thread_role outer_{};
};

template <u32 Counter, bool IsMark>
[[gnu::always_inline]] inline void close_pass(warp_writer* /*writer*/, region_id region, start_time start,
                                              payload value) {
  if (const hooks* live = live_hooks()) {
    const u64 end = steady_ns();
    live->record(region.where, IsMark ? end : start.clock, end, value.given ? &value.bits : nullptr);
  }
}

template <u32 Counter>
[[gnu::always_inline]] inline void close_lap(warp_writer* /*writer*/, region_id region, payload value) {
  if (const hooks* live = live_hooks()) live->lap(region.where, steady_ns(), value.given ? &value.bits : nullptr);
}

inline void note_opening(warp_writer* /*writer*/, region_id /*region*/) {}

template <class T>
void start_after(u64 /*clock*/, T& x) {
  asm volatile("" : : "r"(&x) : "memory");
}

template <class T>
void wait_for(const T& x) {
  asm volatile("" : : "r"(&x) : "memory");
}

}  // namespace cutictoc::detail

#endif
