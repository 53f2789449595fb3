#include <algorithm>
#include <cmath>
#include <cutictoc/summary.hpp>
#include <ostream>
#include <tuple>

#include "host/stats/joined_rows.hpp"
#include "host/stats/reduce.hpp"
#include "host/stats/running_warps_text.hpp"
#include "host/stats/summary_data.hpp"

namespace cutictoc {
namespace detail {
namespace {

/// Returns the middle of the bin that holds the duration of this rank, counted from the shortest.
double duration_at(const std::vector<histogram_bin>& histogram, std::uint64_t rank) {
  auto bin = histogram.begin();
  for (; rank >= bin->count; ++bin) rank -= bin->count;
  const double middle = from_ordered((2 * std::uint64_t{bin->index} + 1) << (histogram_shift - 1));
  return std::isnormal(middle) ? middle : 0;
}

void derive_shown(row_data& row) {
  summary_row& shown = row.shown;
  shown.samples = row.sampled.count;
  shown.bare_count = row.totals.bare;
  shown.unknown_iterations = row.totals.unknown_iterations;
  shown.duration = row.sampled;
  if (row.passes.count != row.sampled.count || row.drawn()) {
    shown.duration.count = row.passes.count;
    shown.duration.sum_ns = row.passes.total_ns;
    shown.duration.mean_ns = row.passes.estimated_total_ns / row.passes.estimated_count;
    shown.duration.max_ns = std::max(row.passes.max_ns, row.sampled.max_ns);
  }
  shown.lanes.reset();
  if (row.passes_with_lanes > 0) {
    shown.lanes = static_cast<double>(row.passes.lanes) / static_cast<double>(row.passes_with_lanes);
  }
  shown.share.reset();
  if (row.totals.lifetime_ns > 0 && !row.passes.is_mark) {
    const double share = row.totals.covered_ns / row.totals.lifetime_ns;
    if (std::isfinite(share)) shown.share = share;
  }
}

}  // namespace

summary finish(summary_data data) {
  for (row_data& row : data.rows) derive_shown(row);
  const auto place = [](const summary_row& row) {
    return std::make_tuple(row.device == cpu_device, row.device, std::string_view(row.role), -row.share.value_or(-1),
                           -row.estimated_total_ns, std::string_view(row.region));
  };
  std::sort(data.rows.begin(), data.rows.end(),
            [&](const row_data& a, const row_data& b) { return place(a.shown) < place(b.shown); });
  std::sort(data.devices.begin(), data.devices.end(), [](const device_info& a, const device_info& b) {
    return std::make_pair(a.id == cpu_device, a.id) < std::make_pair(b.id == cpu_device, b.id);
  });
  for (const row_data& row : data.rows) data.shown_rows.push_back(row.shown);
  return summary_data::wrap(std::move(data));
}

void estimate_percentiles(statistics& result, const std::vector<histogram_bin>& histogram) {
  set_percentiles(result, [&](std::uint64_t rank) {
    return std::clamp(duration_at(histogram, rank), result.min_ns, result.max_ns);
  });
}

summary_data summary_of_rows(const file_info& info, const summary_rows& rows, const std::vector<kernel_total>& totals) {
  summary_data data;
  data.captures = 1;
  data.devices = info.devices;
  data.notes = info.notes;
  data.streamed = info.streamed;
  data.running = running_sections(info);
  const auto is_gpu = [](const device_info& device) { return device.id != cpu_device; };
  if (std::any_of(info.devices.begin(), info.devices.end(), is_gpu)) data.samplings = {info.sampling};
  data.rows = join_samples_and_totals(info, rows, totals);
  return data;
}

void add_draw(std::vector<std::uint32_t>& draws, std::uint32_t one_block_in) {
  const auto place = std::lower_bound(draws.begin(), draws.end(), one_block_in);
  if (one_block_in > 1 && (place == draws.end() || *place != one_block_in)) draws.insert(place, one_block_in);
}

summary make_summary(const file_info& info, const summary_rows& rows) {
  summary_data data = summary_of_rows(info, rows, info.totals);
  data.launches = info.launches.size();
  for (const launch_info& launch : info.launches) add_draw(data.draws, launch.one_block_in);
  measure_table measures;
  for (const measure_info& call : info.measures) measures.add(call);
  data.measures = measures.sums();
  return finish(std::move(data));
}

}  // namespace detail

summary::summary() : data_(std::make_shared<const detail::summary_data>()) {}

summary::summary(std::shared_ptr<const detail::summary_data> data) : data_(std::move(data)) {}

const std::vector<summary_row>& summary::rows() const& noexcept { return data_->shown_rows; }

std::vector<measure_row> summary::measures() const {
  std::vector<measure_row> result;
  result.reserve(data_->measures.size());
  for (const detail::measure_data& sums : data_->measures) result.push_back(sums.means());
  return result;
}

summary& summary::merge(const summary& other) {
  if (data_->captures == 0) {
    data_ = other.data_;
  } else if (other.data_->captures > 0) {
    *this = detail::finish(detail::join_summaries(*data_, *other.data_));
  }
  return *this;
}

double summary::percentile_error() const noexcept { return data_->from_histograms ? detail::histogram_error : 0; }

std::string summary::to_string() const { return detail::summary_text(*this); }

std::ostream& operator<<(std::ostream& out, const summary& value) { return out << value.to_string(); }

}  // namespace cutictoc
