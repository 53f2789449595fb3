// Says which launches have all their samples. In any other launch, time with no sample may not have been idle.
#pragma once

#include <vector>

#include "host/model/columns.hpp"
#include "host/model/file_info.hpp"

namespace cutictoc::detail {

enum class coverage : std::uint8_t {
  whole,
  some_warps,  ///< Only some warps, or a stretch of time, were recorded or chosen. That part has all its samples.
  gaps,        ///< Any of its samples may be missing.
};

/// Returns one entry for each of `info.launches`.
///
/// Totals do not tell launches apart. So a launch of a kernel that lost samples is whole only if it has exactly its
/// part of the kernel's passes, and another launch has as many.
std::vector<coverage> launch_coverage(const file_info& info, const columns& rows);

}  // namespace cutictoc::detail
