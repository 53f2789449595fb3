// Hands the regions of a CPU thread to the live profiler, if there is one.
#pragma once

#include <cutictoc/detail/handles.hpp>
#include <cutictoc/detail/unit.hpp>

#ifndef __CUDA_ARCH__

namespace cutictoc::detail {

[[gnu::always_inline]] inline reading read_clocks() { return {live_hooks() != nullptr ? steady_ns() : 0, 0}; }

[[gnu::always_inline]] inline opened open_at(const site* where, reading start) {
  return {start, reinterpret_cast<u64>(where)};
}

/// Gives the thread a role, or silences it, until the end of its scope.
class lease {
 public:
  CUTICTOC_DETAIL_FN lease(const site* kernel, bool wanted) : hooks_(live_hooks()) {
    if (hooks_ != nullptr) outer_ = hooks_->enter(kernel, wanted);
  }
  lease(const lease&) = delete;
  lease& operator=(const lease&) = delete;
  CUTICTOC_DETAIL_FN ~lease() {
    if (hooks_ != nullptr) hooks_->leave(outer_);
  }

  template <u32 Key>
  void count_pass() {}
  void count_open_tokens(int /*change*/) {}
  void advance() {}
  void note_opening(const opened& /*region*/) {}

 private:
  const hooks* hooks_;
  thread_role outer_{};
};

[[gnu::always_inline]] inline void close_on(lease* /*held*/, const opened& region, payload value,
                                            const site* /*nearby*/) {
  if (const hooks* live = live_hooks()) {
    const auto* where = reinterpret_cast<const site*>(region.tag);  // NOLINT(performance-no-int-to-ptr)
    live->record(where, region.start.clock, steady_ns(), value.given ? &value.bits : nullptr);
  }
}

template <class T>
void start_after(u64 /*clock*/, T& x) {
  asm volatile("" : : "r"(&x) : "memory");
}

inline void wait_for_barrier() {}

template <class T>
void wait_for(const T& x) {
  asm volatile("" : : "r"(&x) : "memory");
}

}  // namespace cutictoc::detail

#endif
