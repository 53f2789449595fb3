#include "host/profiler/pending_measures.hpp"

#include <algorithm>

#include "host/model/joined_launches.hpp"

namespace cutictoc::detail {
namespace {

/// Bounds the map, since a call that its GPU never reports, such as one captured into a graph, would stay for ever.
template <class Map>
void keep_the_latest(Map& by_id) {
  while (by_id.size() > std::size_t{1} << 17) by_id.erase(by_id.begin());
}

}  // namespace

void pending_measures::add(measure_info on_cpu, bool with_gpu) {
  const std::lock_guard lock(mutex_);
  const std::uint32_t id = on_cpu.id;
  (with_gpu ? tables_.with_gpu : tables_.without_gpu)[id] = {std::move(on_cpu), added_++};
  keep_the_latest(tables_.with_gpu);
}

std::uint64_t pending_measures::ended_calls() const {
  const std::lock_guard lock(mutex_);
  return added_;
}

void pending_measures::tables::complete_part(capture_info& part, std::uint64_t ended) {
  for (const launch_info& launch : part.launches) {
    if (!launch.measure) continue;
    extent& own =
        extents.try_emplace({*launch.measure, launch.device}, extent{launch.start_ns, launch.end_ns}).first->second;
    own = {std::min(own.start_ns, launch.start_ns), std::max(own.end_ns, launch.end_ns)};
  }
  for (auto each = without_gpu.begin(); each != without_gpu.end();) {
    const bool due = each->second.number < ended;
    if (due) part.measures.push_back(std::move(each->second.on_cpu));
    each = due ? without_gpu.erase(each) : std::next(each);
  }
  for (measure_info& measure : part.measures) {
    auto own_call = with_gpu.extract(measure.id);
    if (own_call && extents.count({measure.id, measure.device}) == 0 && extents.count({measure.id, cpu_device}) != 0)
      measure = std::move(own_call.mapped().on_cpu);
    if (const auto own = extents.extract({measure.id, measure.device}))
      measure.span_ns = own.mapped().end_ns - own.mapped().start_ns;
    extents.erase({measure.id, cpu_device});
  }
  std::sort(part.measures.begin(), part.measures.end(), [](const auto& a, const auto& b) { return a.id < b.id; });
  keep_the_latest(extents);
}

void pending_measures::complete_part(capture_info& part, std::uint64_t ended) {
  const std::lock_guard lock(mutex_);
  tables_.complete_part(part, ended);
}

void pending_measures::complete_capture(capture_info& info, std::uint64_t ended, bool taking) {
  const std::lock_guard lock(mutex_);
  tables copy;
  if (!taking) copy = {tables_.with_gpu, tables_.without_gpu, {}};
  tables& used = taking ? tables_ : copy;
  used.complete_part(info, ended);
  used.with_gpu.clear();
  used.extents.clear();
  drop_absent_measures(info);  // A measure that is still open comes with a later collect.
}

}  // namespace cutictoc::detail
