// The data of a `summary`. It keeps the sums behind the means and shares, so that two summaries can be joined.
#pragma once

#include <cutictoc/summary.hpp>
#include <string>
#include <vector>

#include "host/model/file_info.hpp"
#include "host/stats/joined_rows.hpp"
#include "host/stats/measure_table.hpp"
#include "host/stats/sections.hpp"

namespace cutictoc::detail {

struct summary_data {
  std::vector<section> sections;
  /// `finish` derives the next three from the sections. `kernels` has one entry for each section.
  std::vector<summary_row> shown_rows;
  std::vector<summary_row> kept_rows;
  std::vector<kernel_row> kernels;
  std::vector<device_info> devices;
  std::vector<measure_data> measures;
  std::vector<note> notes;
  std::vector<sampling> samplings;   ///< The distinct samplings of the captures that had a GPU.
  std::vector<std::uint32_t> draws;  ///< The distinct `one_block_in` above 1 of the launches, in rising order.
  std::vector<std::string> running;  ///< The `running_sections` of the captures.
  bool has_kernels = false;          ///< False for timers, whose launches stand for no kernel.
  bool streamed = false;
  std::uint64_t captures = 0;
  std::uint64_t launches = 0;
  bool from_histograms = false;

  static const summary_data& of(const summary& source) noexcept { return *source.data_; }
  static summary wrap(summary_data data) { return summary(std::make_shared<const summary_data>(std::move(data))); }
};

/// Returns the data of a summary, without its count of launches, its draws and its measures. The caller adds those,
/// and calls `finish`.
summary_data summary_of_groups(const file_info& info, const std::vector<group_samples>& groups,
                               const std::vector<kernel_total>& totals);

/// Adds a launch's `one_block_in` to `summary_data::draws`.
void add_draw(std::vector<std::uint32_t>& draws, std::uint32_t one_block_in);

/// Returns the sums of both summaries, ready for `finish`.
summary_data join_summaries(const summary_data& a, const summary_data& b);

/// Derives what each row shows from its sums, and sorts the sections, their rows and the devices.
summary finish(summary_data data);

/// Returns whether the rows alone would mislead: regions were lost, only some warps recorded, or some warps were still
/// running.
bool has_caveats(const summary_data& data);

std::string summary_text(const summary& value);

}  // namespace cutictoc::detail
