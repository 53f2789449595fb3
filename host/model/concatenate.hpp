// Joins the parts of one collect.
#pragma once

#include "host/model/capture_data.hpp"

namespace cutictoc::detail {

/// Joins the samples, devices, launches, measures, running warps and notes of `parts`, which must come from one
/// profiler, in the order of their launch ids. The caller sets the result's regions, roles and sites.
capture_data concatenate(std::vector<capture_data> parts);

}  // namespace cutictoc::detail
