// Turns the sums that warps keep on the device into the totals of a capture.
#pragma once

#include <map>

#include "host/decode/decoded.hpp"

namespace cutictoc::detail {

/// Rows of the device's totals, each summed over its cells, by packed `total_key`. Key 0 is the overflow row.
using device_totals = std::map<u64, total_cell>;

/// Adds `added` to `sums`, which belong to the row with `key`.
void add_sums(u64 key, total_cell& sums, const total_cell& added);

/// What `now` has over `reported`, which then includes it.
device_totals take_increments(const device_totals& now, device_totals& reported);

/// The passes that were meant to leave a sample in a ring.
u64 sampled_passes(const device_totals& totals);

struct named_totals {
  std::vector<kernel_total> kernels;
  bool damaged = false;  ///< Rows with sums that no run can reach are left out.
};

/// `found` gives the clock rate for warps whose own lifetimes are too short to show it.
named_totals name_totals(const device_totals& totals, const raw_facts& facts, const decoded& found,
                         site_directory& sites);

}  // namespace cutictoc::detail
