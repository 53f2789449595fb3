// What a summary says of sampling.
#pragma once

#include <cutictoc/capture_info.hpp>
#include <string>
#include <vector>

namespace cutictoc::detail {

/// Says which warps recorded, and what that means for the figures. Returns nothing if all warps recorded. `rules` lists
/// the distinct samplings of the summary's captures.
std::string sampling_section(const std::vector<sampling>& rules);

}  // namespace cutictoc::detail
