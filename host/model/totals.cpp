#include "host/model/totals.hpp"

#include <algorithm>
#include <tuple>

namespace cutictoc::detail {
namespace {

auto identity(const kernel_total& total) { return std::tie(total.device, total.role, total.rank, total.kernel); }

void add_regions(std::vector<region_total>& all, const std::vector<region_total>& added) {
  for (const region_total& each : added) {
    const auto known = std::find_if(all.begin(), all.end(), [&](const auto& r) { return r.region == each.region; });
    if (known == all.end()) {
      all.push_back(each);
    } else {
      add_passes(*known, each);
    }
  }
}

}  // namespace

void add_passes(region_total& into, const region_total& added) {
  // A stream can read a warp's count in one part, and the time of those passes in the next.
  if (added.count != 0) into.is_mark = added.is_mark && (into.is_mark || into.count == 0);
  if (added.count != 0 || added.max_ns > 0)
    into.max_ns = into.count == 0 ? added.max_ns : std::max(into.max_ns, added.max_ns);
  into.count += added.count;
  into.total_ns += added.total_ns;
  into.lanes += added.lanes;
  into.estimated_count += added.estimated_count;
  into.estimated_total_ns += added.estimated_total_ns;
}

void add_totals(std::vector<kernel_total>& all, const std::vector<kernel_total>& added) {
  for (const kernel_total& each : added) {
    auto known = std::find_if(all.begin(), all.end(), [&](const auto& k) { return identity(k) == identity(each); });
    if (known == all.end()) known = all.insert(known, {each.device, each.rank, each.kernel, each.role, 0, 0, {}});
    known->warps += each.warps;
    known->estimated_lifetime_ns += each.estimated_lifetime_ns;
    add_regions(known->regions, each.regions);
  }
}

}  // namespace cutictoc::detail
