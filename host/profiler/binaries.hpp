// Notes which files hold the instrumented code, so that a report can read their SASS later.
#pragma once

#include <vector>

#include "host/model/file_info.hpp"

namespace cutictoc::detail {

/// Returns the executable and the libraries of this process that include the device header.
std::vector<binary_info> instrumented_binaries();

}  // namespace cutictoc::detail
