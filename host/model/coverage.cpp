#include "host/model/coverage.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <tuple>

#include "host/model/by_id.hpp"
#include "host/model/notes.hpp"

namespace cutictoc::detail {
namespace {

struct launch_counts {
  std::uint64_t samples = 0;
  bool has_bare = false;
  std::uint64_t warps = 0;
};

/// One kernel of one device and rank. The kernel with no name counts the passes that ran under no cursor.
struct kernel_counts {
  std::uint64_t passes = 0;
  std::uint64_t warps = 0;
  std::uint64_t samples = 0;
  std::uint64_t widest_launch = 0;
  std::uint64_t even_launches = 0;
  bool has_bare = false;
  bool drawn = false;

  /// Whether the launch has exactly its part of the passes, had all launches been like it.
  [[nodiscard]] bool is_even(const launch_counts& launch) const {
    return passes > 0 && launch.warps > 0 && launch.warps == widest_launch && warps % launch.warps == 0 &&
           launch.samples * (warps / launch.warps) == passes;
  }
};

std::vector<launch_counts> count_samples(const file_info& info, const columns& rows) {
  std::vector<launch_counts> counts(info.launches.size());
  const launch_info* launch = nullptr;
  for (std::size_t i = 0; i < rows.size; ++i) {
    if (launch == nullptr || launch->id != rows.launch[i]) launch = find_by_id(info.launches, rows.launch[i]);
    if (launch == nullptr) continue;
    launch_counts& own = counts[launch - info.launches.data()];
    ++own.samples;
    own.has_bare = own.has_bare || info.sites[rows.site[i]].bare;
  }
  for (std::size_t i = 0; i < counts.size(); ++i) {
    for (const role_time& role : info.launches[i].roles) counts[i].warps += role.warps;
  }
  return counts;
}

bool lost_samples(const std::vector<device_info>& devices, int id) {
  return std::any_of(devices.begin(), devices.end(), [&](const device_info& device) {
    return device.id == id && (device.losses.total() > 0 || !device.losses.exact);
  });
}

bool left_warps_out(const sampling& rule, const launch_info& launch, const launch_counts& counts) {
  const std::uint64_t blocks = std::uint64_t{launch.grid[0]} * launch.grid[1] * launch.grid[2];
  return launch.device != cpu_device && (launch.one_block_in > 1 || rule.one_block_in > 1 || !rule.blocks.empty() ||
                                         !rule.warps.empty() || (counts.warps > 0 && counts.warps < blocks));
}

/// Returns the launches that a filter has cut, that had not ended at a snapshot, or that may have run on when their
/// file was cut.
std::set<std::uint32_t> unfinished_launches(const file_info& info) {
  std::set<std::uint32_t> ids(info.cut_launches.begin(), info.cut_launches.end());
  for (const running_warp& warp : info.running) ids.insert(warp.launch);
  if (count_notes(info.notes, "cut_file") > 0) {
    std::map<int, std::uint32_t> last;
    for (const launch_info& launch : info.launches) last[launch.device] = launch.id;
    for (const auto& [device, id] : last) ids.insert(id);
  }
  return ids;
}

}  // namespace

std::vector<coverage> launch_coverage(const file_info& info, const columns& rows) {
  std::vector<coverage> result(info.launches.size(), coverage::gaps);
  if (info.thinned) return result;
  // A timer keeps its latest intervals, and its launch spans only those.
  const auto is_timer = [](const site_info& site) { return site.kind == site_kind::timer; };
  if (!info.sites.empty() && std::all_of(info.sites.begin(), info.sites.end(), is_timer)) {
    result.assign(result.size(), coverage::whole);
    return result;
  }
  const std::vector<launch_counts> counts = count_samples(info, rows);
  std::map<std::tuple<std::optional<int>, int, std::string_view>, kernel_counts> kernels;
  const auto rank_of = [&](const launch_info& launch) {
    return info.ranks.empty() ? nullptr : &info.ranks[owner(info.ranks, &rank_info::first_launch, launch.id)];
  };
  const auto counts_of = [&](const launch_info& launch, std::string_view kernel) -> kernel_counts& {
    const rank_info* rank = rank_of(launch);
    return kernels[{rank != nullptr ? std::optional(rank->rank) : std::nullopt, launch.device, kernel}];
  };
  for (const kernel_total& total : info.totals) {
    kernel_counts& kernel = kernels[{total.rank, total.device, total.kernel}];
    kernel.warps += total.warps;
    for (const region_total& region : total.regions) kernel.passes += region.count;
  }
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const launch_info& launch = info.launches[i];
    kernel_counts& kernel = counts_of(launch, launch.kernel);
    kernel.samples += counts[i].samples;
    kernel.widest_launch = std::max(kernel.widest_launch, counts[i].warps);
    kernel.has_bare = kernel.has_bare || counts[i].has_bare;
    kernel.drawn = kernel.drawn || launch.one_block_in > 1;
  }
  // The passes that ran under no cursor may be of any kernel with bare samples, so those kernels are judged together.
  for (auto& [key, unnamed] : kernels) {
    if (!std::get<2>(key).empty() || unnamed.passes == 0) continue;
    std::vector<kernel_counts*> sharing;
    std::uint64_t samples = unnamed.samples, passes = unnamed.passes;
    for (auto& [other, kernel] : kernels) {
      const bool same_device = std::get<0>(other) == std::get<0>(key) && std::get<1>(other) == std::get<1>(key);
      if (!same_device || !kernel.has_bare || &kernel == &unnamed) continue;
      sharing.push_back(&kernel);
      samples += kernel.samples;
      passes += kernel.passes;
    }
    for (kernel_counts* kernel : sharing) std::tie(kernel->samples, kernel->passes) = std::tie(samples, passes);
  }
  for (std::size_t i = 0; i < counts.size(); ++i) {
    kernel_counts& kernel = counts_of(info.launches[i], info.launches[i].kernel);
    kernel.even_launches += kernel.is_even(counts[i]) ? 1 : 0;
  }

  const std::set<std::uint32_t> unfinished = unfinished_launches(info);
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const launch_info& launch = info.launches[i];
    const kernel_counts& kernel = counts_of(launch, launch.kernel);
    const rank_info* rank = rank_of(launch);
    // A draw leaves out the first wave's surplus samples, which the totals count.
    bool has_all = kernel.samples >= kernel.passes || kernel.drawn;
    if (lost_samples(rank != nullptr ? rank->devices : info.devices, launch.device)) {
      has_all = !info.totals.empty() && kernel.samples == kernel.passes;
    }
    has_all = has_all || (kernel.even_launches > 1 && kernel.is_even(counts[i]));
    if (!has_all) continue;
    const bool some = left_warps_out(info.sampling, launch, counts[i]) || unfinished.count(launch.id) != 0;
    result[i] = some ? coverage::some_warps : coverage::whole;
  }
  return result;
}

}  // namespace cutictoc::detail
