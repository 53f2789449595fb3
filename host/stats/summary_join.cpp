// Joins the summaries of several collects or ranks.
#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <tuple>

#include "host/model/joined_devices.hpp"
#include "host/model/notes.hpp"
#include "host/stats/running_warps_text.hpp"
#include "host/stats/summary_data.hpp"

namespace cutictoc::detail {
namespace {

void add_sampling(std::vector<sampling>& all, const sampling& added) {
  const auto fields = [](const sampling& s) { return std::tie(s.one_block_in, s.one_launch_in, s.blocks, s.warps); };
  if (std::none_of(all.begin(), all.end(), [&](const sampling& known) { return fields(known) == fields(added); })) {
    all.push_back(added);
  }
}

}  // namespace

summary_data join_summaries(const summary_data& a, const summary_data& b) {
  summary_data joined;
  measure_table measures;
  std::set<note_key> noted;
  for (const summary_data* part : {&a, &b}) {
    joined.captures += part->captures;
    joined.launches += part->launches;
    joined.from_histograms = joined.from_histograms || part->from_histograms;
    joined.has_kernels = joined.has_kernels || part->has_kernels;
    joined.streamed = joined.streamed || part->streamed;
    for (const sampling& rule : part->samplings) add_sampling(joined.samplings, rule);
    for (const std::uint32_t draw : part->draws) add_draw(joined.draws, draw);
    const std::size_t room = max_running_sections + 1 - joined.running.size();
    std::copy_n(part->running.begin(), std::min(room, part->running.size()), std::back_inserter(joined.running));
    std::map<int, int> device_ids;
    for (const device_info& device : part->devices)
      device_ids[device.id] = add_device_by_name(joined.devices, device).id;
    for (const section& each : part->sections) {
      // A launch with no samples need not be of a listed device.
      if (device_ids.count(each.device) != 0) joined.sections.emplace_back(each).device = device_ids.at(each.device);
    }
    for (const measure_data& measure : part->measures) measures.add(measure);
    for (const note& remark : part->notes) {
      if (noted.insert(key_of(remark)).second) joined.notes.push_back(remark);
    }
  }
  joined.measures = measures.sums();
  return joined;
}

}  // namespace cutictoc::detail
