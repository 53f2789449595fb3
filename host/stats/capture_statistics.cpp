// The members of `capture` that reduce its samples, unless the GPU has done so during the collect.
#include "host/arrays/host_backend.hpp"
#include "host/model/by_id.hpp"
#include "host/model/capture_data.hpp"
#include "host/model/launch_groups.hpp"
#include "host/stats/nesting_estimate.hpp"
#include "host/stats/reduce.hpp"
#include "host/stats/summary_data.hpp"

namespace cutictoc {
namespace detail {
namespace {

constexpr std::uint32_t no_group = UINT32_MAX;

std::uint32_t group_of(const capture_info& info, const launch_groups& groups, std::uint32_t id) {
  const launch_info* launch = find_by_id(info.launches, id);
  return launch != nullptr ? groups.of_launch[launch - info.launches.data()] : no_group;
}

/// Returns today's number for each group of a reduction, or nothing if the launches now fall into other groups.
std::optional<std::map<std::int64_t, std::uint32_t>> renumber(const summary_rows& reduced, const capture_info& info,
                                                              const launch_groups& groups) {
  std::map<std::int64_t, std::uint32_t> numbers{{-1, no_group}};
  std::map<std::uint32_t, std::uint32_t> earlier;
  for (const auto& [id, then] : reduced.groups) {
    const std::uint32_t now = group_of(info, groups, id);
    if (numbers.try_emplace(then, now).first->second != now || earlier.try_emplace(now, then).first->second != then) {
      return std::nullopt;
    }
  }
  return numbers;
}

std::vector<group_samples> sum_launches(const capture_info& info, const launch_groups& groups) {
  std::vector<group_samples> all;
  all.reserve(groups.groups.size());
  for (const launch_group& group : groups.groups) {
    all.push_back({group.device, std::string(group.kernel), std::string(group.label), {}, 0, {}, {}});
  }
  for (std::size_t i = 0; i < info.launches.size(); ++i) {
    const launch_info& launch = info.launches[i];
    group_samples& group = all[groups.of_launch[i]];
    const double ns = launch.end_ns - launch.start_ns;
    group.launches.durations += {1, ns};
    group.launches.add_shape(launch);
    for (const role_time& time : launch.roles) {
      group.warps += time.warps;
      group.lifetimes_ns[time.role] += launch.one_block_in * time.lifetime_ns;
    }
  }
  return all;
}

std::vector<group_samples> samples_by_group(const capture_data& data) {
  const file_info& info = data.info;
  const launch_groups groups = group_launches(info);
  summary_rows reduced = data.summary.value_or(summary_rows());
  auto numbers = data.summary ? renumber(reduced, info, groups) : std::nullopt;
  if (!numbers) {
    host_backend backend;
    reduced = reduce_summary(backend, data.samples.view, info);
    numbers.emplace();
    for (const reduced_row& row : reduced.rows) (*numbers)[row.group] = static_cast<std::uint32_t>(row.group);
  }
  nesting_estimate nesting;
  nesting.add(data.samples.view, [&](std::uint32_t id) { return group_of(info, groups, id); });

  std::vector<group_samples> all = sum_launches(info, groups);
  for (reduced_row& row : reduced.rows) {
    const std::uint32_t number = numbers->at(row.group);
    group_samples owner{row.device, "", "", {}, 0, {}, {}};
    if (number != no_group) owner = {row.device, all[number].kernel, all[number].label, {}, 0, {}, {}};
    // A sample's launch need not be listed, or be of the sample's device.
    auto group = number != no_group && all[number].device == row.device
                     ? all.begin() + number
                     : std::find_if(all.begin(), all.end(), [&](const group_samples& each) {
                         return std::tie(each.device, each.kernel, each.label) ==
                                std::tie(owner.device, owner.kernel, owner.label);
                       });
    if (group == all.end()) group = all.insert(group, owner);
    const auto inner_fraction = nesting.inner_fraction(number, row.role, row.region);
    group->rows.push_back({std::move(row), inner_fraction});
  }
  return all;
}

}  // namespace
}  // namespace detail

summary capture::summary() const {
  const detail::file_info& info = data_->info;
  detail::summary_data data = detail::summary_of_groups(info, detail::samples_by_group(*data_), info.totals);
  data.launches = info.launches.size();
  for (const launch_info& launch : info.launches) detail::add_draw(data.draws, launch.one_block_in);
  detail::measure_table measures;
  for (const measure_info& call : info.measures) measures.add(call);
  data.measures = measures.sums();
  return detail::finish(std::move(data));
}

std::vector<group> capture::statistics(const std::vector<key>& keys) const {
  // A launch can get its label after the GPU has reduced its samples.
  const auto ready = data_->groupings.find(keys);
  if (ready != data_->groupings.end() && !detail::needs_launches(keys)) return ready->second;
  detail::host_backend backend;
  return detail::reduce_groups(backend, data_->samples.view, info(), keys);
}

}  // namespace cutictoc
