// What a summary says of sampling.
#pragma once

#include <string>

#include "host/stats/summary_data.hpp"

namespace cutictoc::detail {

/// Says which warps recorded, and what that means for the figures. Returns nothing if all warps recorded.
std::string sampling_section(const summary_data& data);

}  // namespace cutictoc::detail
