// The figures of a capture that fit on a page.
#pragma once

#include <array>
#include <cstdint>
#include <cutictoc/capture_info.hpp>
#include <cutictoc/statistics.hpp>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace cutictoc {
namespace detail {
struct summary_data;
}

/// One region, as the warps of one role ran it in one kernel, under one label, on one device.
struct summary_row {
  std::string region;
  std::string role;
  int device = cpu_device;
  /// The region's fraction of those warps' lifetime, over the launches that ran the region, or over all the kernel's
  /// launches where the share comes from totals. The shares of regions that nest or overlap can add up to more than 1.
  /// Empty for marks, and where no lifetime is known.
  std::optional<double> share;
  /// The count, sum, mean and maximum cover every pass of the recording warps if the capture has totals. The other
  /// figures cover the `samples`, and are zero if there are none.
  statistics duration;
  /// The estimated count and sum of all passes, with those of the blocks and launches that were not drawn.
  double estimated_count = 0;
  double estimated_total_ns = 0;
  std::uint64_t bare_count = 0;          ///< Samples recorded with no cursor in scope.
  std::uint64_t unknown_iterations = 0;  ///< Samples whose iteration is -1.
  std::uint64_t samples = 0;             ///< The passes whose samples were kept.
  std::optional<double> lanes;           ///< The mean number of lanes in a pass. Empty on the CPU, and with no totals.
  /// The full name. Empty for regions that ran under no cursor, if lost samples hide which kernel ran them.
  std::string kernel = {};
  std::string label = {};  ///< Empty if the launches had none, or if the row covers several.
};

struct role_share {
  std::string role;
  double share = 0;  ///< Of the lifetime of the role's warps.
};

/// The launches of one kernel under one label on one device. A kernel with more than 64 labels has one row, with none.
struct kernel_row {
  std::string kernel;  ///< The full name.
  std::string name;    ///< A short name, which differs from those of the summary's other kernels.
  std::string label;
  int device = cpu_device;
  /// Totals do not tell labels apart. So a kernel that lost samples has one row for `all_labels`, whose regions cover
  /// every pass, and then a `kept_only` row for each label, whose regions are in `summary::kept_rows`.
  bool all_labels = false;
  bool kept_only = false;
  std::uint64_t launches = 0;
  bool launches_lost = false;  ///< More launches may have run. The count and the next two times cover those kept.
  double mean_ns = 0;
  double total_ns = 0;
  std::array<std::uint32_t, 3> grid{};  ///< Zero if it is unknown or differs between the launches, as is `block`.
  std::array<std::uint32_t, 3> block{};
  std::uint32_t registers = 0;         ///< Zero if unknown.
  float occupancy = 0;                 ///< The lowest of the launches; zero if unknown.
  std::optional<double> probe_effect;  ///< The estimated slowdown by the probe: 0.1 is 10%.
  std::vector<role_share> no_region;   ///< The time in no region, for each role where it is known.
};

/// The calls of `measure` and `label` that share a label. Times are means.
struct measure_row {
  std::string label;
  bool on_cpu = false;  ///< Calls on the CPU have a row of their own.
  std::uint64_t calls = 0;
  std::uint64_t empty_calls = 0;  ///< The calls that kept no region.
  double elapsed_ns = 0;          ///< From entering the call to leaving it, in its stream or thread.
  /// The next three means cover the calls that have both an event time and a span. If no call has both, the first two
  /// cover the calls that have them.
  std::optional<double> event_ns;
  std::optional<double> span_ns;
  std::optional<double> outside_ns;  ///< Event time less span: launch overhead, host stalls, kernels with no region.
};

/// The figures of one or more captures. A summary is independent of its captures, small, and cheap to copy.
class summary {
 public:
  /// Makes an empty summary, as a start for `merge`.
  summary();

  /// Returns the rows in the order of `kernels`, then by role, then by falling share and total time. No pass counts in
  /// two rows.
  [[nodiscard]] const std::vector<summary_row>& rows() const& noexcept;
  [[nodiscard]] std::vector<summary_row> rows() const&& { return rows(); }

  /// Returns the rows by label of the kernels that lost samples. They cover only the kept samples, which `rows` counts
  /// too.
  [[nodiscard]] std::vector<summary_row> kept_rows() const;

  /// Returns the kernels and labels by device, and then by falling time.
  [[nodiscard]] std::vector<kernel_row> kernels() const;

  /// Returns the measures in the order in which their labels were first used.
  [[nodiscard]] std::vector<measure_row> measures() const;

  /// Adds the summary of another collect or rank. Kernels, regions, roles, labels and devices are matched by name,
  /// so GPUs of one model become one. Percentiles of joined rows come from histograms; all else stays exact.
  summary& merge(const summary& other);

  /// Bounds the relative error of the percentiles: zero, or 1/128 for a stream and where rows have been joined.
  [[nodiscard]] double percentile_error() const noexcept;

  /// Returns lines of plain text, which are the same in every locale.
  [[nodiscard]] std::string to_string() const;

 private:
  friend detail::summary_data;
  explicit summary(std::shared_ptr<const detail::summary_data> data);

  std::shared_ptr<const detail::summary_data> data_;
};

std::ostream& operator<<(std::ostream& out, const summary& value);

}  // namespace cutictoc
