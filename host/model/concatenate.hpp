// Joins the parts of one collect.
#pragma once

#include "host/model/capture_data.hpp"

namespace cutictoc::detail {

/// The parts come from one profiler, in the order of their launch ids. Its regions, roles and sites are left unset.
capture_data concatenate(std::vector<capture_data> parts);

}  // namespace cutictoc::detail
