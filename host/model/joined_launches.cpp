#include "host/model/joined_launches.hpp"

#include <algorithm>

#include "host/model/by_id.hpp"

namespace cutictoc::detail {
namespace {

void join(launch_info& into, const launch_info& added) {
  if (into.kernel.empty()) into.kernel = added.kernel;
  if (!into.measure) into.measure = added.measure;
  into.start_ns = std::min(into.start_ns, added.start_ns);
  into.end_ns = std::max(into.end_ns, added.end_ns);
  into.one_block_in = std::max(into.one_block_in, added.one_block_in);
  if (into.grid[0] == 0) into.grid = added.grid;
  if (into.block[0] == 0) into.block = added.block;
  if (into.registers == 0) into.registers = added.registers;
  if (into.occupancy == 0) into.occupancy = added.occupancy;
  for (const role_time& time : added.roles) {
    auto known =
        std::find_if(into.roles.begin(), into.roles.end(), [&](const role_time& t) { return t.role == time.role; });
    if (known == into.roles.end()) known = into.roles.insert(known, {time.role, 0, 0});
    known->warps += time.warps;
    known->lifetime_ns += time.lifetime_ns;
  }
}

/// A later listing of a measure replaces the earlier one.
void join(measure_info& into, const measure_info& added) { into = added; }

template <class T>
void join_by_id(std::vector<T>& list) {
  if (ids_rise(list)) return;
  std::stable_sort(list.begin(), list.end(), [](const T& a, const T& b) { return a.id < b.id; });
  std::vector<T> joined;
  for (T& each : list) {
    if (joined.empty() || joined.back().id != each.id) {
      joined.push_back(std::move(each));
    } else {
      join(joined.back(), each);
    }
  }
  list = std::move(joined);
}

}  // namespace

void join_launches(capture_info& info) {
  join_by_id(info.launches);
  join_by_id(info.measures);
}

void drop_absent_measures(capture_info& info) {
  for (launch_info& launch : info.launches) {
    if (launch.measure && find_by_id(info.measures, *launch.measure) == nullptr) launch.measure.reset();
  }
}

}  // namespace cutictoc::detail
