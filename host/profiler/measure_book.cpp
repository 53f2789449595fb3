#include "host/profiler/measure_book.hpp"

#include <algorithm>

#include "host/model/joined_launches.hpp"

namespace cutictoc::detail {
namespace {

/// A call that its GPU never reports, such as one captured into a graph, would stay for ever.
template <class Map>
void keep_the_latest(Map& by_id) {
  while (by_id.size() > std::size_t{1} << 17) by_id.erase(by_id.begin());
}

}  // namespace

void measure_book::add(measure_info on_cpu, bool with_gpu) {
  const std::lock_guard lock(mutex_);
  const std::uint32_t id = on_cpu.id;
  (with_gpu ? pages_.with_gpu : pages_.without_gpu)[id] = {std::move(on_cpu), added_++};
  keep_the_latest(pages_.with_gpu);
}

std::uint64_t measure_book::mark() const {
  const std::lock_guard lock(mutex_);
  return added_;
}

void measure_book::pages::settle(capture_info& part, std::uint64_t mark) {
  for (const launch_info& launch : part.launches) {
    if (!launch.measure) continue;
    extent& own =
        extents.try_emplace({*launch.measure, launch.device}, extent{launch.start_ns, launch.end_ns}).first->second;
    own = {std::min(own.start_ns, launch.start_ns), std::max(own.end_ns, launch.end_ns)};
  }
  for (auto each = without_gpu.begin(); each != without_gpu.end();) {
    const bool due = each->second.number < mark;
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

void measure_book::settle(capture_info& part, std::uint64_t mark) {
  const std::lock_guard lock(mutex_);
  pages_.settle(part, mark);
}

void measure_book::settle_all(capture_info& info, std::uint64_t mark, bool taking) {
  const std::lock_guard lock(mutex_);
  pages copy;
  if (!taking) copy = {pages_.with_gpu, pages_.without_gpu, {}};
  pages& used = taking ? pages_ : copy;
  used.settle(info, mark);
  used.with_gpu.clear();
  used.extents.clear();
  drop_absent_measures(info);  // One that is still open comes with a later collect.
}

}  // namespace cutictoc::detail
