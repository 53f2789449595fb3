// A summary on its way to another process that runs the same build. It is no file format.
#pragma once

#include <cutictoc/summary.hpp>
#include <string>
#include <string_view>

namespace cutictoc::detail {

std::string to_bytes(const summary& value);

/// Throws `format_error` if `bytes` are too few or too many.
summary summary_from_bytes(std::string_view bytes);

}  // namespace cutictoc::detail
