// The sections of a summary: the launches of one kernel under one label on one device, with the rows of their regions.
// A section keeps the sums behind its means and shares, so that two sections can be joined.
#pragma once

#include <array>
#include <cutictoc/summary.hpp>
#include <string>
#include <vector>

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
  bool from_histograms = false;         ///< The percentiles are estimates.
  /// The fraction of the region's time that other regions cover. Empty if no sample tells.
  std::optional<double> inner_fraction;

  /// Returns whether the profiler drew blocks unasked in a launch that ran the region.
  [[nodiscard]] bool drawn() const noexcept { return passes.estimated_count != static_cast<double>(passes.count); }
};

/// What some launches of one kernel add up to.
struct launch_totals {
  time_sum durations;
  /// A value is zero while no launch has stated it, and `varies` once two launches differ.
  static constexpr std::uint32_t varies = UINT32_MAX;
  std::array<std::uint32_t, 3> grid{};
  std::array<std::uint32_t, 3> block{};
  std::uint32_t registers = 0;
  float occupancy = 0;   ///< The lowest.
  double probe_ns = 0;   ///< The time that the probe added,
  double probed_ns = 0;  ///< and the time that it is a part of.
  double warps = 0;      ///< By the grids and blocks that are known.

  /// Takes the launch's grid, block, registers and occupancy.
  void add_shape(const launch_info& launch);
  launch_totals& operator+=(const launch_totals& other);
};

/// The summed lifetime of the warps of one role, scaled up as `row_data::totals` is.
struct role_lifetime {
  std::string role;
  double ns = 0;
};

struct section {
  int device = cpu_device;
  std::string kernel;
  std::string label;
  bool all_labels = false;  ///< See `kernel_row`, for this field and the next two.
  bool kept_only = false;
  bool launches_lost = false;
  /// The launches' time with an estimate for those that were lost. It orders the sections.
  double estimated_ns = 0;
  /// Time with no sample may have been in a region, so the time in no region is unknown.
  bool has_gaps = false;
  launch_totals launches;
  std::vector<role_lifetime> lifetimes;
  std::vector<row_data> rows;
};

/// Adds further passes of the same region and role.
void join_rows(row_data& into, const row_data& other);

/// Adds the launches and the rows of `other`.
void join_sections(section& into, const section& other);

/// Joins the sections that have the same device, kernel, label and kind. If a kernel has a section for all its labels,
/// that section takes in the kernel's other exact sections, and those become `kept_only`.
std::vector<section> join_alike(std::vector<section> sections);

/// Sets the percentiles of `result` to the middles of their bins. The count, minimum and maximum must be set already.
void estimate_percentiles(statistics& result, const std::vector<histogram_bin>& histogram);

}  // namespace cutictoc::detail
