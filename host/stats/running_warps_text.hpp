// Where the warps of a running, hung or crashed kernel are.
#pragma once

#include <string>
#include <vector>

#include "host/model/file_info.hpp"

namespace cutictoc::detail {

/// A summary shows this many, and keeps one more to know that there were more.
inline constexpr std::size_t max_running_sections = 4;

/// A few lines for each device and kernel of `info.running`, however many warps those have.
std::vector<std::string> running_sections(const file_info& info);

}  // namespace cutictoc::detail
