// The macros' own writer, with its members in named registers.
#pragma once

#include "kernels/pasted/pieces.cuh"

#ifdef __CUDA_ARCH__

namespace cutictoc::detail {

/// A cursor that lives longer than any one piece, so only `end` runs its destructor.
struct pasted_probe {
  union {
    warp_writer writer;
  };

  /// Begins a cursor.
  __device__ __forceinline__ explicit pasted_probe(const site* kernel) : writer(kernel, true) {
    PUT("drawn", writer.drawn_);
    keep();
    PUT_WIDE("clock", writer.lap_start_);
  }

  /// Begins a cursor that a `batch_writer` takes over, with the next three.
  __device__ __forceinline__ pasted_probe(const site* kernel, reading& began) : writer(kernel, true, &began) {
    PUT("drawn", writer.drawn_);
  }
  [[nodiscard]] __device__ __forceinline__ ring_head head() const { return writer.head_; }
  [[nodiscard]] __device__ __forceinline__ u32 level() const { return key_of(0, writer.cursor_word()).level; }
  [[nodiscard]] __device__ __forceinline__ u32 row_of(u64 site) const { return writer.row_of(site); }

  /// Takes up the cursor of a warp that is drawn.
  __device__ __forceinline__ pasted_probe() : writer() {
    writer.drawn_ = 1;
    GET_WIDE(writer.kernel_, "kernel");
    GET(writer.flags_, "flags");
    GET(writer.head_.next, "next");
    GET(writer.head_.limit, "limit");
    GET(writer.epoch_, "epoch");
  }

  __device__ __forceinline__ ~pasted_probe() {}  // NOLINT(modernize-use-equals-default): the union would delete that.

  __device__ __forceinline__ void keep() const {
    PUT("flags", writer.flags_);
    PUT("next", writer.head_.next);
    PUT("limit", writer.head_.limit);
    PUT("epoch", writer.epoch_);
  }

  /// Records the pass from `start` to the last reading. The pass renames the registers for each region.
  __device__ __forceinline__ void record() {
    pass_counter own{};
    u32 index = 0;
    u64 start = 0;
    const reading end = last_reading();
    GET_WIDE(own.region.where, "site");
    GET(own.recent.sums, "sums");
    GET(own.recent.longest, "longest");
    GET(index, "index");
    GET_WIDE(start, "start");
    writer.record_in(own, index, closed_pass::of(own.region, start, end, {}), high(start), high(end.clock));
    keep();
    PUT("sums", own.recent.sums);
    PUT("longest", own.recent.longest);
  }

  /// Ends a cursor that has used no more than `Counters` counters.
  template <u32 Counters, u32 Index = 0>
  __device__ __forceinline__ void end() {
    pass_counter& each = writer.counters_[Index];
    each = {};
    if constexpr (Index < Counters) {
      asm volatile("mov.b64 %0, cutictoc_site%3; mov.b32 %1, cutictoc_sums%3; mov.b32 %2, cutictoc_longest%3;"
                   : "=l"(each.region.where), "=r"(each.recent.sums), "=r"(each.recent.longest)
                   : "n"(Index));
    }
    if constexpr (Index + 1 < counter_count) {
      end<Counters, Index + 1>();
    } else {
      writer.~warp_writer();
    }
  }
};

}  // namespace cutictoc::detail

#endif
