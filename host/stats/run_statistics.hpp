// The summary of samples that come in parts, in memory that does not grow with their number.
#pragma once

#include <cutictoc/summary.hpp>
#include <limits>
#include <optional>
#include <unordered_map>
#include <vector>

#include "host/model/columns.hpp"
#include "host/stats/duration_accumulator.hpp"
#include "host/stats/summary_data.hpp"

namespace cutictoc::detail {

/// Gives the summary that a capture of all parts would give, except that percentiles come from histograms.
class run_statistics {
 public:
  static constexpr std::size_t max_labels = 1000;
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
    reduced_row identity;  ///< The row's keys, and the counts among its totals.
    duration_accumulator durations;
    compensated_sum lifetime_ns;
    compensated_sum covered_ns;
    compensated_sum undrawn_ns;
  };

  /// A row that a launch ran. `pending_ns` is the row's time that cannot count until the role's lifetime is known.
  struct row_in_launch {
    row_state* row;
    double pending_ns;
  };

  struct role_in_launch {
    std::uint16_t role;
    double lifetime_ns;
    std::vector<row_in_launch> rows;
  };

  struct launch_state {
    double weight = 1;  ///< The launch's `one_block_in`. The times of its roles are scaled by it.
    std::vector<role_in_launch> roles;
  };

  /// Successive samples of one site in one launch, role and device. Samples of other sites may lie between them.
  struct sample_run {
    std::uint64_t key = std::numeric_limits<std::uint64_t>::max();
    row_state* row = nullptr;
    std::uint64_t count = 0;
    std::uint64_t unknown_iterations = 0;
    double ns = 0;
  };

  row_state& find_row(int device, std::uint16_t role, std::uint16_t region);
  launch_state& find_launch(std::uint32_t id);
  static role_in_launch& find_role(launch_state& launch, std::uint16_t role);
  void add_lifetime(role_in_launch& role, double lifetime_ns);
  void add_rows(const std::vector<site_info>& sites, const columns& rows);
  void close(const sample_run& samples, const site_info& site);

  std::size_t remembered_launches_;
  std::unordered_map<std::uint64_t, row_state> rows_;
  std::unordered_map<std::uint32_t, launch_state> recent_;
  std::unordered_map<std::uint32_t, launch_state> older_;
  std::optional<std::uint32_t> newest_forgotten_;
  std::uint64_t launches_ = 0;
  std::vector<std::uint32_t> draws_;
  std::vector<kernel_total> totals_;
  measure_table measures_{max_labels};
};

}  // namespace cutictoc::detail
