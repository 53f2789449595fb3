// What stands behind a `summary`: sums, where it shows means and shares, so that two of them can be joined.
#pragma once

#include <cutictoc/summary.hpp>
#include <string>
#include <vector>

#include "host/model/file_info.hpp"
#include "host/model/summary_rows.hpp"
#include "host/stats/measure_table.hpp"

namespace cutictoc::detail {

struct row_data {
  summary_row shown;
  row_totals totals;  ///< Its times are scaled up by the sampling's weight.
  std::vector<histogram_bin> histogram;
};

struct summary_data {
  std::vector<row_data> rows;
  std::vector<summary_row> shown_rows;  ///< Those of `rows`, as one array for `summary::rows`.
  std::vector<device_info> devices;
  std::vector<measure_data> measures;
  std::vector<note> notes;
  std::vector<sampling> samplings;   ///< Those of the captures that had a GPU, each once.
  std::vector<std::string> running;  ///< The `running_sections` of the captures.
  bool streamed = false;
  std::uint64_t captures = 0;
  std::uint64_t launches = 0;
  bool from_histograms = false;

  static const summary_data& of(const summary& source) noexcept { return *source.data_; }
  static summary wrap(summary_data data) { return summary(std::make_shared<const summary_data>(std::move(data))); }
};

summary make_summary(const file_info& info, const summary_rows& rows);

/// All of a summary but its launches and measures.
summary_data summary_of_rows(const file_info& info, const summary_rows& rows);

/// The sums of both, ready for `finish`.
summary_data join_summaries(const summary_data& a, const summary_data& b);

/// Derives what the rows show from their totals, and orders them.
summary finish(summary_data data);

/// Sets the percentiles of `result`, which has its count and extremes, to the middles of their bins.
void estimate_percentiles(statistics& result, const std::vector<histogram_bin>& histogram);

/// Whether its rows alone would mislead: regions were lost, only some warps recorded, or some had not ended.
bool has_caveats(const summary_data& data);

std::string summary_text(const summary& value);

}  // namespace cutictoc::detail
