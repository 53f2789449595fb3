// Joins the launches and measures that several parts of a stream have listed.
#pragma once

#include <cutictoc/capture_info.hpp>

namespace cutictoc::detail {

/// Sorts the launches and the measures by id, and joins the entries that share an id. A joined launch runs from the
/// earliest start to the latest end, and its warps and lifetimes add up.
void join_launches(capture_info& info);

/// Clears the `measure` of each launch whose measure is not in `info`. The measures must be sorted by id.
void drop_absent_measures(capture_info& info);

}  // namespace cutictoc::detail
