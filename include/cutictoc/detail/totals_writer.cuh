// Finds the cell of the totals that a warp adds to.
#pragma once

#include <cutictoc/detail/instructions.cuh>
#include <cutictoc/detail/unit.hpp>

#ifdef __CUDA_ARCH__

namespace cutictoc::detail {

#ifdef CUTICTOC_TOTALS_ONLY
#define CUTICTOC_DETAIL_SAMPLED false
#else
#define CUTICTOC_DETAIL_SAMPLED true
#endif

/// The key of a site under a cursor, which is given as in `slot_holder::cursor`.
__device__ __forceinline__ total_key key_of(u64 site, u32 cursor) {
  return {site, cursor & ~255U, cursor / 2 % 8, CUTICTOC_DETAIL_SAMPLED};
}

/// The row that has `wanted`, which takes a free one if there is none.
/// The atomics stand outside the loop. After one lane's loop on an atomic, ptxas would not trust the warp to converge
/// again, and would compile the user's kernel without uniform registers.
CUTICTOC_DETAIL_LONG u32 find_row(const total_key& wanted) {
  static_assert(hashed_rows == 1U << (32 - 19));
  const u64 key = wanted.pack();
  u32 row = (low(key) + high(key) * 0x85EBCA6BU) * 0x9E3779B9U >> 19;
  u64 seen = load(element(unit_config.keys, row));
  if (__builtin_expect(seen == key, 1)) return row;
#pragma unroll 1
  while (seen != key && seen != 0 && row < overflow_row - 2) seen = load(element(unit_config.keys, ++row));
  if (seen == 0) seen = set_if_zero(element(unit_config.keys, row), key);
  if (seen != key && seen != 0) seen = set_if_zero(element(unit_config.keys, ++row), key);  // Another key was quicker.
  return seen == key || seen == 0 ? row : overflow_row;
}

__device__ __forceinline__ total_cell& cell_at(u32 index) { return element(unit_config.cells, index); }
__device__ __forceinline__ region_sums& cell_of(u32 row) { return cell_at(cell_index(row, sm_id())).region; }

CUTICTOC_DETAIL_LONG void add_to(region_sums& sums, const region_sums& added) {
  add_to(sums.passes, added.passes);
  add_to(sums.cycles, added.cycles);
  add_to(sums.lanes, added.lanes);
  raise_to(sums.longest, added.longest);
}

}  // namespace cutictoc::detail

#endif
