// A batch is a warp's latest passes, one in the registers of each lane. Adding a pass takes no branch, vote or store.
#pragma once

#include <cutictoc/cutictoc.cuh>

#ifdef __CUDA_ARCH__

namespace cutictoc::detail {

/// One lane's pass. Each clock has 48 bits, as in the rings, so a pass can wait for hours to be recorded.
struct lane_pass {
  u32 end, cycles, timer;  ///< Low halves.
  u32 highs;               ///< 16 more bits of the start, and above them those of the end.
  /// In a free lane, the passes that come before its own. In a taken lane, the low byte counts down from 255, the next
  /// byte is the region's number, and the top half has 16 more bits of the timer.
  u32 turn;

  /// Regions count from 1, and a free lane has 0.
  [[nodiscard]] __device__ __forceinline__ u32 region() const { return turn >> 8 & 255; }

  /// Every lane is offered every pass, and takes the one whose turn it is.
  __device__ __forceinline__ void offer(u32 number, u64 start, reading now) {
    const bool is_own = turn == 0;
    end = is_own ? low(now.clock) : end;
    cycles = is_own ? low(now.clock) - low(start) : cycles;
    timer = is_own ? low(now.timer) : timer;
    highs = is_own ? __byte_perm(high(start), high(now.clock), 0x5410) : highs;
    turn = is_own ? __byte_perm(number * 256 + 255, high(now.timer), 0x5410) : turn - 1;
  }

  [[nodiscard]] __device__ __forceinline__ lane_pass of_lane(u32 lane) const {
    const auto there = [&](u32 word) { return __shfl_sync(~0U, word, static_cast<int>(lane)); };
    return {there(end), there(cycles), there(timer), there(highs), there(turn)};
  }

  /// Whether it began and ended while the clock's high half was `epoch`.
  [[nodiscard]] __device__ __forceinline__ bool lies_in(u32 epoch) const {
    return highs == __byte_perm(epoch, epoch, 0x1010);
  }

  [[nodiscard]] __device__ __forceinline__ reading whole_end() const {
    return {join_halves(end, highs >> 16), join_halves(timer, turn >> 16)};
  }

  [[nodiscard]] __device__ __forceinline__ closed_pass closed(const site* where) const {
    const u64 length = join_halves(end, highs >> 16) - join_halves(end - cycles, highs);
    const u32 high_half = static_cast<u32>(static_cast<int>(high(length) << 16) >> 16);  // It can be negative.
    return {{where, 0}, end, low(whole_end().timer >> timer_shift), join_halves(cycles, high_half), {}, false};
  }
};

}  // namespace cutictoc::detail

#endif
