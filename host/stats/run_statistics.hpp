// The summary of samples that come in parts, in memory that does not grow with their number.
#pragma once

#include <cutictoc/summary.hpp>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "host/model/columns.hpp"
#include "host/stats/duration_accumulator.hpp"
#include "host/stats/nesting_estimate.hpp"
#include "host/stats/summary_data.hpp"

namespace cutictoc::detail {

/// Gives the summary that a capture of all parts would give, except that percentiles come from histograms.
class run_statistics {
 public:
  static constexpr std::size_t max_labels = 1000;
  /// A launch's measure can come in a later part. With more groups than this waiting, the oldest gets no label.
  static constexpr std::size_t max_awaiting_label = 4096;
  static constexpr std::size_t usual_launches = 32768;

  /// To compute shares, the statistics remember which regions each launch ran in earlier parts. A launch may be
  /// forgotten once `remembered_launches` other launches have come since its last part.
  explicit run_statistics(std::size_t remembered_launches = usual_launches);
  run_statistics(const run_statistics&) = delete;
  run_statistics& operator=(const run_statistics&) = delete;

  /// Adds one part. `part` must have the sites of `rows`, what the part adds to each launch and to the totals, and the
  /// new measures.
  void add(const capture_info& part, const columns& rows);

  /// Returns the summary so far. `whole` must have the names, devices, notes, sampling and running warps of the run.
  [[nodiscard]] summary summarize(const file_info& whole) const;

 private:
  struct row_state {
    row_totals counts;
    duration_accumulator durations;
    compensated_sum lifetime_ns;
    compensated_sum covered_ns;
    compensated_sum undrawn_ns;
  };

  /// The launches of one kernel under one label, or under one measure whose label has not come yet.
  struct group_state {
    group_samples sums;                       ///< Without rows.
    std::uint32_t kernel = 0;                 ///< Index into `kernels_`.
    std::map<std::uint32_t, row_state> rows;  ///< By role and region.
    /// Set once this group has been added to another, which then stands for it.
    std::shared_ptr<group_state> joined;
  };

  struct kernel_state {
    std::map<std::string, std::shared_ptr<group_state>> labels;
    bool pooled = false;  ///< It has had too many labels, and all its launches are now under the empty one.
  };

  /// A row that a launch ran. `pending_ns` is the row's time that cannot count until the role's lifetime is known.
  struct row_in_launch {
    std::uint16_t region;
    double pending_ns;
  };

  struct role_in_launch {
    std::uint16_t role;
    double lifetime_ns;
    std::vector<row_in_launch> rows;
  };

  struct launch_state {
    double weight = 1;  ///< The launch's `one_block_in`. The times of its roles are scaled by it.
    std::shared_ptr<group_state> group;
    bool is_new = false;  ///< It has yet to be counted in its group.
    double start_ns = std::numeric_limits<double>::infinity();
    double end_ns = -std::numeric_limits<double>::infinity();
    std::vector<role_in_launch> roles;
  };

  /// Successive samples of one site in one launch, role and device. Samples of other sites may lie between them.
  struct sample_run {
    std::uint64_t key = std::numeric_limits<std::uint64_t>::max();
    launch_state* launch = nullptr;
    row_state* row = nullptr;
    std::uint64_t count = 0;
    std::uint64_t unknown_iterations = 0;
    double ns = 0;
  };

  std::shared_ptr<group_state> new_group(int device, const std::string& kernel);
  std::shared_ptr<group_state> find_group(int device, const std::string& kernel, std::string_view label);
  std::shared_ptr<group_state> first_group(const capture_info& part, const launch_info& launch);
  static group_state& group_of(launch_state& launch);
  static void join(const std::shared_ptr<group_state>& into, group_state& added);
  void give_label(std::uint32_t measure, std::string_view label);
  launch_state& find_launch(std::uint32_t id);
  static role_in_launch& find_role(launch_state& launch, std::uint16_t role);
  void add_launch(const capture_info& part, const launch_info& launch);
  void add_rows(const std::vector<site_info>& sites, const columns& rows);
  static void close(const sample_run& samples, const site_info& site);
  [[nodiscard]] group_samples describe(const group_state& group) const;

  std::size_t remembered_launches_;
  std::map<std::pair<int, std::string>, std::uint32_t> kernel_numbers_;
  std::vector<kernel_state> kernels_;
  std::multimap<std::uint32_t, std::shared_ptr<group_state>> awaiting_label_;  ///< By measure.
  std::unordered_map<std::uint32_t, launch_state> recent_;
  std::unordered_map<std::uint32_t, launch_state> older_;
  std::optional<std::uint32_t> newest_forgotten_;
  std::uint64_t launches_ = 0;
  std::vector<std::uint32_t> draws_;
  std::vector<kernel_total> totals_;
  measure_table measures_{max_labels};
  nesting_estimate nesting_;
};

}  // namespace cutictoc::detail
