#include "host/model/launch_groups.hpp"

#include <map>
#include <set>
#include <tuple>

#include "host/model/by_id.hpp"

namespace cutictoc::detail {

std::string_view label_of(const capture_info& info, const launch_info& launch) {
  const measure_info* measure = launch.measure ? find_by_id(info.measures, *launch.measure) : nullptr;
  return measure != nullptr ? std::string_view(measure->label) : "";
}

launch_groups group_launches(const capture_info& info) {
  std::map<std::pair<int, std::string_view>, std::set<std::string_view>> labels;
  for (const launch_info& launch : info.launches) {
    auto& known = labels[{launch.device, launch.kernel}];
    if (known.size() <= max_labels_of_a_kernel) known.insert(label_of(info, launch));
  }
  launch_groups result;
  std::map<std::tuple<int, std::string_view, std::string_view>, std::uint32_t> numbers;
  for (const launch_info& launch : info.launches) {
    const bool pooled = labels[{launch.device, launch.kernel}].size() > max_labels_of_a_kernel;
    const launch_group group{launch.device, launch.kernel, pooled ? "" : label_of(info, launch)};
    const auto [place, is_new] = numbers.try_emplace({group.device, group.kernel, group.label}, numbers.size());
    if (is_new) result.groups.push_back(group);
    result.of_launch.push_back(place->second);
  }
  return result;
}

}  // namespace cutictoc::detail
