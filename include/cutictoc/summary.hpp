// The figures of a capture that fit on a page.
#pragma once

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

/// One region, as the warps of one role ran it on one device.
struct summary_row {
  std::string region;
  std::string role;
  int device = cpu_device;
  /// The region's fraction of those warps' lifetime, over the launches that ran the region, or over the kernels that
  /// ran it where the share comes from totals. The shares of regions that nest or overlap can add up to more than 1.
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

  /// Returns the rows by device, then role, then falling share and total time.
  [[nodiscard]] const std::vector<summary_row>& rows() const& noexcept;
  [[nodiscard]] std::vector<summary_row> rows() const&& { return rows(); }

  /// Returns the measures in the order in which their labels were first used.
  [[nodiscard]] std::vector<measure_row> measures() const;

  /// Adds the summary of another collect or rank. Regions, roles, labels and devices are matched by name, so GPUs of
  /// one model become one. Percentiles of joined rows come from histograms; all else stays exact.
  summary& merge(const summary& other);

  /// Bounds the relative error of the percentiles: zero, or 1/128 for a stream and once `merge` has joined rows.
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
