// Checks samples and metadata that come from outside the library.
#pragma once

#include "host/model/columns.hpp"
#include "host/model/file_info.hpp"

namespace cutictoc::detail {

/// Throws `format_error` unless every index of `rows` is in `info` and every time is finite. Samples from outside the
/// library must pass before they go into a `capture_data`. An unknown iteration must read -1.
void validate(const file_info& info, const columns& rows);

}  // namespace cutictoc::detail
