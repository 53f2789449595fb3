// The kernels of one device as text: each one's launches, and the table of its regions.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "host/stats/summary_data.hpp"

namespace cutictoc::detail {

using row_list = std::vector<const row_data*>;

template <class Holds>
bool any_row(const row_list& rows, Holds holds) {
  return std::any_of(rows.begin(), rows.end(), [&](const row_data* row) { return holds(row->shown); });
}

inline bool has_samples(const summary_row& row) { return row.samples > 0; }

inline bool lacks_samples(const summary_row& row) { return row.samples < row.duration.count; }

/// The largest kernels get a table each. If there are too many for a page, the next get a line each, and the rest a
/// sum.
std::string kernels_text(const summary_data& data, int device);

}  // namespace cutictoc::detail
