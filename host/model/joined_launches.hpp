// The launches and measures of several parts, as those of one capture.
#pragma once

#include <cutictoc/capture_info.hpp>

namespace cutictoc::detail {

/// Orders both lists by id. What parts added to one launch becomes one: extents join, and warps and lifetimes add up.
void join_launches(capture_info& info);

/// Empties the `measure` of each launch whose measure `info` lacks. The lists must be in order.
void drop_absent_measures(capture_info& info);

}  // namespace cutictoc::detail
