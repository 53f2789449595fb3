// Where the warps of a running, hung or crashed kernel are.
#pragma once

#include <string>
#include <vector>

#include "host/model/file_info.hpp"

namespace cutictoc::detail {

/// A summary shows this many sections. A merge keeps one more, so that it can say that some are not shown.
inline constexpr std::size_t max_running_sections = 4;

/// Returns one section for each rank, device and kernel of `info.running`. A section has a few lines, however many
/// warps it covers.
std::vector<std::string> running_sections(const file_info& info);

}  // namespace cutictoc::detail
