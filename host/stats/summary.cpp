#include <algorithm>
#include <cmath>
#include <cutictoc/summary.hpp>
#include <map>
#include <ostream>
#include <tuple>

#include "host/model/kernel_names.hpp"
#include "host/stats/joined_rows.hpp"
#include "host/stats/running_warps_text.hpp"
#include "host/stats/summary_data.hpp"

namespace cutictoc {
namespace detail {
namespace {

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

/// Returns the share of each role's lifetime that no region covers, for the roles where that is known.
std::vector<role_share> time_in_no_region(const section& from) {
  std::vector<role_share> shares;
  const auto is_bare = [](const row_data& row) {
    return row.totals.bare > 0 && row.shown.role.empty() && row.shown.device != cpu_device;
  };
  const auto is_named = [](const role_lifetime& life) { return !life.role.empty(); };
  // A region with no cursor can lack the role of its warp.
  const bool blurred = std::any_of(from.rows.begin(), from.rows.end(), is_bare) &&
                       std::any_of(from.lifetimes.begin(), from.lifetimes.end(), is_named);
  if (from.has_gaps || from.kept_only || blurred) return shares;
  for (const role_lifetime& life : from.lifetimes) {
    double lifetime_ns = life.ns, covered_ns = 0;
    int regions = 0;
    bool nesting_known = true;
    for (const row_data& row : from.rows) {
      if (row.shown.role != life.role || row.passes.is_mark) continue;
      ++regions;
      nesting_known = nesting_known && row.inner_fraction;
      lifetime_ns = std::max(lifetime_ns, row.totals.lifetime_ns);
      covered_ns += row.totals.covered_ns * (1 - row.inner_fraction.value_or(0));
    }
    if (lifetime_ns > 0 && (regions == 1 || (regions > 1 && nesting_known))) {
      shares.push_back({life.role, std::clamp(1 - covered_ns / lifetime_ns, 0.0, 1.0)});
    }
  }
  return shares;
}

kernel_row describe(const section& from, const std::string& short_name) {
  const launch_totals& sums = from.launches;
  const auto shape = [](const std::array<std::uint32_t, 3>& sizes) {
    return sizes[0] == launch_totals::varies ? std::array<std::uint32_t, 3>{} : sizes;
  };
  kernel_row row;
  row.kernel = from.kernel;
  row.name = short_name;
  row.label = from.label;
  row.device = from.device;
  row.all_labels = from.all_labels;
  row.kept_only = from.kept_only;
  row.launches = sums.durations.count;
  row.launches_lost = from.launches_lost;
  row.total_ns = sums.durations.ns;
  row.mean_ns = row.launches > 0 ? row.total_ns / static_cast<double>(row.launches) : 0;
  row.grid = shape(sums.grid);
  row.block = shape(sums.block);
  row.registers = sums.registers;
  row.occupancy = sums.occupancy;
  if (sums.probed_ns > sums.probe_ns) row.probe_effect = sums.probe_ns / (sums.probed_ns - sums.probe_ns);
  row.no_region = time_in_no_region(from);
  return row;
}

/// Puts the longest first. The sections of kept samples follow the exact one of their kernel.
void sort_sections(std::vector<section>& sections) {
  std::map<std::pair<int, std::string>, double> longest;
  for (const section& each : sections) {
    double& ns = longest[{each.device, each.kernel}];
    if (!each.kept_only) ns = std::max(ns, each.estimated_ns);
  }
  const auto place = [&](const section& s) {
    const double ns = s.kept_only ? longest.at({s.device, s.kernel}) : s.estimated_ns;
    return std::make_tuple(s.device == cpu_device, s.device, -ns, std::string_view(s.kernel), s.kept_only,
                           -s.estimated_ns, std::string_view(s.label));
  };
  std::sort(sections.begin(), sections.end(), [&](const section& a, const section& b) { return place(a) < place(b); });
}

}  // namespace

summary finish(summary_data data) {
  data.sections = join_alike(std::move(data.sections));
  sort_sections(data.sections);
  std::vector<std::string> kernels;
  kernels.reserve(data.sections.size());
  for (const section& each : data.sections) kernels.push_back(each.kernel);
  const auto names = short_kernel_names(kernels);
  const auto place = [](const summary_row& row) {
    return std::make_tuple(std::string_view(row.role), -row.share.value_or(-1), -row.estimated_total_ns,
                           std::string_view(row.region));
  };
  for (section& each : data.sections) {
    for (row_data& row : each.rows) {
      row.shown.device = each.device;
      row.shown.kernel = each.kernel;
      row.shown.label = each.label;
      derive_shown(row);
      data.from_histograms = data.from_histograms || row.from_histograms;
    }
    std::sort(each.rows.begin(), each.rows.end(),
              [&](const row_data& a, const row_data& b) { return place(a.shown) < place(b.shown); });
    for (const row_data& row : each.rows) (each.kept_only ? data.kept_rows : data.shown_rows).push_back(row.shown);
    data.kernels.push_back(describe(each, names.at(each.kernel)));
  }
  std::sort(data.devices.begin(), data.devices.end(), [](const device_info& a, const device_info& b) {
    return std::make_pair(a.id == cpu_device, a.id) < std::make_pair(b.id == cpu_device, b.id);
  });
  return summary_data::wrap(std::move(data));
}

summary_data summary_of_groups(const file_info& info, const std::vector<group_samples>& groups,
                               const std::vector<kernel_total>& totals) {
  summary_data data;
  data.captures = 1;
  data.devices = info.devices;
  data.notes = info.notes;
  data.streamed = info.streamed;
  data.running = running_sections(info);
  const auto is_gpu = [](const device_info& device) { return device.id != cpu_device; };
  if (std::any_of(info.devices.begin(), info.devices.end(), is_gpu)) data.samplings = {info.sampling};
  const auto is_timer = [](const site_info& site) { return site.kind == site_kind::timer; };
  data.has_kernels = !std::all_of(info.sites.begin(), info.sites.end(), is_timer) || !totals.empty();
  data.sections = join_samples_and_totals(info, groups, totals);
  return data;
}

void add_draw(std::vector<std::uint32_t>& draws, std::uint32_t one_block_in) {
  const auto place = std::lower_bound(draws.begin(), draws.end(), one_block_in);
  if (one_block_in > 1 && (place == draws.end() || *place != one_block_in)) draws.insert(place, one_block_in);
}

}  // namespace detail

summary::summary() : data_(std::make_shared<const detail::summary_data>()) {}

summary::summary(std::shared_ptr<const detail::summary_data> data) : data_(std::move(data)) {}

const std::vector<summary_row>& summary::rows() const& noexcept { return data_->shown_rows; }

std::vector<summary_row> summary::kept_rows() const { return data_->kept_rows; }

std::vector<kernel_row> summary::kernels() const { return data_->kernels; }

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
