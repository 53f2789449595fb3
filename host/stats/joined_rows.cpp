#include "host/stats/joined_rows.hpp"

#include <map>
#include <set>
#include <tuple>

#include "host/model/totals.hpp"

namespace cutictoc::detail {
namespace {

/// What a capture knows of one device, role and region.
struct sources {
  reduced_row samples;
  region_total totals;
  double lifetime_ns = 0;  ///< Of the kernels whose totals have the region.
  double covered_ns = 0;   ///< The region's time in those of them that have a lifetime.
};

using sources_by_row = std::map<std::tuple<int, std::uint16_t, std::uint16_t>, sources>;

sources_by_row gather(const summary_rows& samples, const std::vector<kernel_total>& totals) {
  sources_by_row all;
  for (const reduced_row& row : samples) all[{row.device, row.role, row.region}].samples = row;
  for (const kernel_total& kernel : totals) {
    for (const region_total& total : kernel.regions) {
      if (total.count == 0) continue;
      sources& row = all[{kernel.device, kernel.role, total.region}];
      add_passes(row.totals, total);
      if (kernel.estimated_lifetime_ns <= 0) continue;
      row.lifetime_ns += kernel.estimated_lifetime_ns;
      row.covered_ns += total.estimated_total_ns;
    }
  }
  return all;
}

/// The devices whose launches list less time than their warps lived. Samples were lost there, or a warp held a second
/// cursor, whose lifetime is only in the totals.
std::set<int> devices_with_time_missing(const file_info& info, const std::vector<kernel_total>& totals,
                                        const sources_by_row& rows) {
  std::set<int> ids;
  std::map<int, std::int64_t> unlisted_warps;
  for (const kernel_total& kernel : totals) unlisted_warps[kernel.device] += static_cast<std::int64_t>(kernel.warps);
  for (const launch_info& launch : info.launches) {
    for (const role_time& role : launch.roles) unlisted_warps[launch.device] -= static_cast<std::int64_t>(role.warps);
  }
  for (const auto& [device, warps] : unlisted_warps) {
    if (warps > 0 && device != cpu_device && !info.launches.empty()) ids.insert(device);
  }
  for (const device_info& device : info.devices) {
    if (device.losses.total() > 0) ids.insert(device.id);
  }
  for (const auto& [keys, row] : rows) {
    if (row.totals.count > row.samples.duration.count) ids.insert(std::get<0>(keys));
  }
  return ids;
}

region_total passes_of(const reduced_row& samples) {
  const statistics& s = samples.duration;
  return {samples.region,
          samples.totals.marks == s.count,
          s.count,
          s.sum_ns,
          s.max_ns,
          0,
          static_cast<double>(s.count) + samples.totals.undrawn_count,
          s.sum_ns + samples.totals.undrawn_ns};
}

}  // namespace

std::vector<row_data> join_samples_and_totals(const file_info& info, const summary_rows& samples,
                                              const std::vector<kernel_total>& totals) {
  sources_by_row all = gather(samples, totals);
  const std::set<int> lossy = devices_with_time_missing(info, totals, all);
  std::vector<row_data> rows;
  for (auto& [keys, from] : all) {
    const auto [device, role, region] = keys;
    row_data& row = rows.emplace_back();
    row.shown.region = info.regions[region];
    row.shown.role = info.roles[role];
    row.shown.device = device;
    row.sampled = from.samples.duration;
    row.totals = from.samples.totals;
    row.histogram = std::move(from.samples.histogram);
    row.has_totals = from.totals.count >= row.sampled.count;

    row.passes = from.totals;
    const bool totals_say_more = row.passes.count > row.sampled.count || row.drawn();
    if (!totals_say_more) row.passes = passes_of(from.samples);
    row.passes.lanes = from.totals.lanes;
    row.passes_with_lanes = from.totals.lanes > 0 ? from.totals.count : 0;
    if (from.lifetime_ns > 0 && (totals_say_more || (row.has_totals && lossy.count(device) != 0))) {
      row.totals.lifetime_ns = from.lifetime_ns;
      row.totals.covered_ns = from.covered_ns;
    }

    const double weight = device == cpu_device ? 1 : info.sampling.weight();
    row.shown.estimated_count = weight * row.passes.estimated_count;
    row.shown.estimated_total_ns = weight * row.passes.estimated_total_ns;
    row.totals.lifetime_ns *= weight;
    row.totals.covered_ns *= weight;
  }
  return rows;
}

}  // namespace cutictoc::detail
