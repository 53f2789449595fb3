// Which samples and spans go into a trace, and on which track.
#pragma once

#include <cutictoc/trace.hpp>
#include <limits>
#include <vector>

#include "host/model/columns.hpp"
#include "host/model/file_info.hpp"

namespace cutictoc::detail {

struct selection {
  std::vector<std::uint32_t> rows;  ///< Rising.
  std::uint64_t left_out = 0;
  double cut_ns = std::numeric_limits<double>::infinity();  ///< The first start among those left out.
};

/// Applies the filters and the cap. Throws `usage_error` for an unknown name, and if filters match nothing.
selection select_rows(const file_info& info, const columns& all, const trace_options& options);

/// The measures and GPU launches that go with the chosen samples.
struct chosen_spans {
  std::vector<const measure_info*> measures;
  std::vector<const launch_info*> launches;
  std::vector<const launch_info*> with_samples;  ///< `launches`, and those of the CPU.
  std::uint64_t measures_left_out = 0;
};

chosen_spans select_spans(const capture_info& info, const columns& all, const selection& chosen,
                          const trace_options& options);

/// The samples of one warp in one role, over all launches that had such a warp.
struct warp_track {
  std::uint32_t process = 0;  ///< Index into `file_info::ranks`, if there are any.
  int device = 0;
  std::uint16_t sm = 0;
  std::uint32_t block = 0;
  std::uint8_t warp = 0;
  std::uint16_t role = 0;
  std::uint32_t first = 0;  ///< Its part of the rows.
  std::uint32_t count = 0;
};

/// Reorders `rows` so that each track's are together. They are by process, device, SM, block, warp and role.
std::vector<warp_track> group_by_warp(const file_info& info, const columns& all, std::vector<std::uint32_t>& rows);

}  // namespace cutictoc::detail
