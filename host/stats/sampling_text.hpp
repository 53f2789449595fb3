// What a summary says of sampling.
#pragma once

#include <cutictoc/capture_info.hpp>
#include <string>
#include <vector>

namespace cutictoc::detail {

/// Which warps recorded, and what that means for the figures. Empty if all did. `rules` are those of the captures that
/// the summary joins, each once.
std::string sampling_section(const std::vector<sampling>& rules);

}  // namespace cutictoc::detail
