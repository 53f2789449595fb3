// Joins the totals of several parts, collects or ranks.
#pragma once

#include <cutictoc/capture_info.hpp>
#include <vector>

namespace cutictoc::detail {

/// Adds each of `added` to the entry of `all` with its device, rank, kernel and role, or else appends it.
/// Counts and times add up, and a region's `max_ns` is the greater one. The probe's effect is weighted by lifetime.
void add_totals(std::vector<kernel_total>& all, const std::vector<kernel_total>& added);

/// Adds further passes of the same region. The region is a mark only if all its passes are marks.
void add_passes(region_total& into, const region_total& added);

}  // namespace cutictoc::detail
