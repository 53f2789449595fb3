// The probe in pieces, whose PTX the pass in tools/cutictoc/_ptx pastes into other kernels. None is ever launched.
// The pieces hand the cursor's members to each other in PTX registers with fixed names, which the pass declares.
#define CUTICTOC_ATTACHABLE
#include <cutictoc/cutictoc.cuh>

#ifdef __CUDA_ARCH__

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are variables and parts of strings.
#define GET(variable, name) asm volatile("mov.b32 %0, cutictoc_" name ";" : "=r"(variable))
#define GET_WIDE(variable, name) asm volatile("mov.b64 %0, cutictoc_" name ";" : "=l"(variable))
#define PUT(name, value) asm volatile("mov.b32 cutictoc_" name ", %0;" : : "r"(value))
#define PUT_WIDE(name, value) asm volatile("mov.b64 cutictoc_" name ", %0;" : : "l"(value))
// NOLINTEND(bugprone-macro-parentheses)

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
    u32 index = 0, timer = 0;
    u64 start = 0;
    reading end;
    GET_WIDE(own.region.where, "site");
    GET(own.recent.sums, "sums");
    GET(own.recent.longest, "longest");
    GET(index, "index");
    GET_WIDE(start, "start");
    GET_WIDE(end.clock, "clock");
    GET(timer, "timer");
    end.timer = u64{timer} << timer_shift;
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

// nvcc has ptxas check its output, so each piece declares the registers. The pass drops those declarations.
#define PIECE(name, ...)                                                                                           \
  extern "C" __global__ void name() {                                                                              \
    asm volatile(                                                                                                  \
        ".reg .b32 cutictoc_drawn, cutictoc_flags, cutictoc_next, cutictoc_limit, cutictoc_epoch, cutictoc_index;" \
        ".reg .b32 cutictoc_sums, cutictoc_longest, cutictoc_sums<31>, cutictoc_longest<31>;"                      \
        ".reg .b64 cutictoc_kernel, cutictoc_site, cutictoc_site<31>, cutictoc_start, cutictoc_clock;"             \
        ".reg .b32 cutictoc_timer;");                                                                              \
    __VA_ARGS__;                                                                                                   \
  }

PIECE(piece_begin, const site* kernel = nullptr; GET_WIDE(kernel, "kernel"); const pasted_probe begun(kernel))
PIECE(piece_hold, wait_for_barrier())
PIECE(piece_read_start, PUT_WIDE("clock", read_clock()))
PIECE(piece_read_end, const reading now = read_end(); PUT_WIDE("clock", now.clock);
      PUT("timer", low(now.timer >> timer_shift)))
PIECE(piece_record, pasted_probe().record())
PIECE(piece_end_2, pasted_probe().end<2>())
PIECE(piece_end_8, pasted_probe().end<8>())
PIECE(piece_end_31, pasted_probe().end<counter_count>())

}  // namespace cutictoc::detail

#endif
