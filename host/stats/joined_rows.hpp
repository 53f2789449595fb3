// Makes the rows of a summary from a capture's samples and totals, and decides which of the two each figure comes from.
#pragma once

#include <vector>

#include "host/stats/summary_data.hpp"

namespace cutictoc::detail {

/// Returns a row for each device, role and region that has samples or totals, ready for `finish`.
///
/// A row's passes come from its totals if those cover more than its samples, or are weighted. Its share then does too,
/// as does every share of a device that lost samples, since the launches' lifetimes cover only what was kept. A region
/// that ran in no kernel with a lifetime keeps the share of its samples.
std::vector<row_data> join_samples_and_totals(const file_info& info, const summary_rows& samples,
                                              const std::vector<kernel_total>& totals);

}  // namespace cutictoc::detail
