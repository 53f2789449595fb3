// The data of a `summary`. It keeps the sums behind the means and shares, so that two summaries can be joined.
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
  statistics sampled;  ///< Of the samples alone.
  row_totals totals;   ///< The lifetime and the covered time here are scaled up by the sampling's weight.
  std::vector<histogram_bin> histogram;
  /// All passes that are known: by the capture's totals where those say more than the samples, or else by the samples.
  region_total passes;
  std::uint64_t passes_with_lanes = 0;  ///< Those that `passes.lanes` is summed over.
  bool has_totals = false;              ///< `passes` would be the same had samples been lost.

  /// Returns whether the profiler drew blocks unasked in a launch that ran the region.
  [[nodiscard]] bool drawn() const noexcept { return passes.estimated_count != static_cast<double>(passes.count); }
};

struct summary_data {
  std::vector<row_data> rows;
  std::vector<summary_row> shown_rows;  ///< The `shown` of each row, as one array for `summary::rows`.
  std::vector<device_info> devices;
  std::vector<measure_data> measures;
  std::vector<note> notes;
  std::vector<sampling> samplings;   ///< The distinct samplings of the captures that had a GPU.
  std::vector<std::uint32_t> draws;  ///< The distinct `one_block_in` above 1 of the launches, in rising order.
  std::vector<std::string> running;  ///< The `running_sections` of the captures.
  bool streamed = false;
  std::uint64_t captures = 0;
  std::uint64_t launches = 0;
  bool from_histograms = false;

  static const summary_data& of(const summary& source) noexcept { return *source.data_; }
  static summary wrap(summary_data data) { return summary(std::make_shared<const summary_data>(std::move(data))); }
};

/// Returns the summary of one capture, whose samples have been reduced to `rows`.
summary make_summary(const file_info& info, const summary_rows& rows);

/// Returns the data of a summary, without its launches, draws and measures. The caller adds those, and calls `finish`.
summary_data summary_of_rows(const file_info& info, const summary_rows& rows, const std::vector<kernel_total>& totals);

/// Adds a launch's `one_block_in` to `summary_data::draws`.
void add_draw(std::vector<std::uint32_t>& draws, std::uint32_t one_block_in);

/// Returns the sums of both summaries, ready for `finish`.
summary_data join_summaries(const summary_data& a, const summary_data& b);

/// Derives what each row shows from its sums, and sorts the rows and the devices.
summary finish(summary_data data);

/// Sets the percentiles of `result` to the middles of their bins. The count, minimum and maximum must be set already.
void estimate_percentiles(statistics& result, const std::vector<histogram_bin>& histogram);

/// Returns whether the rows alone would mislead: regions were lost, only some warps recorded, or some warps were still
/// running.
bool has_caveats(const summary_data& data);

std::string summary_text(const summary& value);

}  // namespace cutictoc::detail
