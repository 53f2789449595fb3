// Makes the sections of a summary from a capture's samples and totals, and decides which of the two each figure comes
// from.
#pragma once

#include <map>
#include <vector>

#include "host/model/file_info.hpp"
#include "host/stats/sections.hpp"

namespace cutictoc::detail {

struct sampled_row {
  reduced_row reduced;
  std::optional<double> inner_fraction;  ///< As in `row_data`.
};

/// What the launches and the samples say of one kernel under one label on one device.
struct group_samples {
  int device = cpu_device;
  std::string kernel;
  std::string label;
  launch_totals launches;
  std::uint64_t warps = 0;
  std::map<std::uint16_t, double> lifetimes_ns;  ///< By role. Each launch counts `one_block_in` times.
  std::vector<sampled_row> rows;
};

/// Returns sections with a row for each role and region that has samples or totals, ready for `finish`.
///
/// A row's passes come from its totals if those cover more than its samples, or are weighted. Its share then does too,
/// as does every share of a device that lost samples, since the launches' lifetimes cover only what was kept. A region
/// that ran in no kernel with a lifetime keeps the share of its samples.
///
/// Totals know no labels, and those of regions with no cursor know no kernel. Where the samples cannot divide them,
/// they get a section of their own, and the samples' rows go to sections that are `kept_only`.
std::vector<section> join_samples_and_totals(const file_info& info, const std::vector<group_samples>& groups,
                                             const std::vector<kernel_total>& totals);

}  // namespace cutictoc::detail
