// What the native module's parts share.
#pragma once

#include <nanobind/nanobind.h>

#include <cutictoc/statistics.hpp>
#include <string>
#include <vector>

namespace cutictoc::detail {

/// Throws `usage_error` for a name that is no key's.
std::vector<key> keys_named(const std::vector<std::string>& names);

void bind_profiler(nanobind::module_& module);

}  // namespace cutictoc::detail
