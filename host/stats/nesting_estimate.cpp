#include "host/stats/nesting_estimate.hpp"

#include <algorithm>

namespace cutictoc::detail {
namespace {

constexpr std::size_t max_stretches = 64;
constexpr std::size_t max_added = std::size_t{1} << 16;

std::uint32_t role_and_region(std::uint16_t role, std::uint16_t region) { return std::uint32_t{role} << 16 | region; }

}  // namespace

void nesting_estimate::add(const columns& rows, const std::function<std::uint32_t(std::uint32_t)>& kernel_of) {
  std::vector<warp_state*> touched;
  const auto warp_of = [&](std::size_t row) { return std::uint64_t{rows.block[row]} << 8 | rows.warp[row]; };
  for (std::size_t i = 0, end = 0; i < rows.size; i = end) {
    const std::uint32_t launch = rows.launch[i];
    while (end < rows.size && rows.launch[end] == launch) ++end;
    kernel_state& kernel = kernels_[kernel_of(launch)];
    if (kernel.warps == max_warps && launches_.count(launch) == 0) continue;
    auto& warps = launches_[launch];
    for (std::size_t next = i; i < end; i = next) {
      while (next < end && warp_of(next) == warp_of(i)) ++next;
      auto found = warps.find(warp_of(i));
      if (found == warps.end()) {
        if (kernel.warps == max_warps) continue;
        ++kernel.warps;
        found = warps.try_emplace(warp_of(i)).first;
      }
      warp_state& warp = found->second;
      if (warp.added.empty()) touched.push_back(&warp);
      for (; i < next; ++i) {
        if (warp.added.size() == max_added) take_added(warp);
        region_time& region = kernel.regions[role_and_region(rows.role[i], rows.region[i])];
        warp.added.push_back({&region, rows.start_ns[i], rows.start_ns[i] + rows.duration_ns[i], rows.duration_ns[i]});
      }
    }
  }
  for (warp_state* warp : touched) take_added(*warp);
}

void nesting_estimate::take_added(warp_state& warp) {
  std::vector<stretch> added;
  added.swap(warp.added);
  const auto closes_first = [](const stretch& a, const stretch& b) {
    return a.end_ns != b.end_ns ? a.end_ns < b.end_ns : a.start_ns > b.start_ns;
  };
  if (!std::is_sorted(added.begin(), added.end(), closes_first)) std::sort(added.begin(), added.end(), closes_first);
  std::vector<stretch>& open = warp.uncovered;
  std::size_t limit = open.size() + max_stretches;
  for (const stretch& pass : added) {
    pass.region->all_ns += pass.ns;
    if (pass.ns <= 0 || (!open.empty() && pass.end_ns < open.back().end_ns)) continue;
    auto covered = open.end();
    while (covered != open.begin() && std::prev(covered)->end_ns > pass.start_ns) {
      stretch& inner = *--covered;
      const double kept = std::max(0.0, pass.start_ns - inner.start_ns) / (inner.end_ns - inner.start_ns);
      inner.region->inner_ns += inner.ns * (1 - kept);
      inner.ns *= kept;
      inner.end_ns = pass.start_ns;
    }
    open.erase(std::remove_if(covered, open.end(), [](const stretch& each) { return each.ns <= 0; }), open.end());
    if (pass.end_ns > pass.start_ns) open.push_back(pass);
    if (open.size() > limit) {
      join_by_region(open);
      limit = open.size() + max_stretches;
    }
  }
  if (open.size() > max_stretches) join_by_region(open);
}

void nesting_estimate::join_by_region(std::vector<stretch>& stretches) {
  std::vector<stretch> joined;
  for (auto each = stretches.rbegin(); each != stretches.rend(); ++each) {
    const auto same =
        std::find_if(joined.begin(), joined.end(), [&](const stretch& s) { return s.region == each->region; });
    if (same == joined.end()) {
      joined.push_back(*each);
    } else {
      same->start_ns = std::min(same->start_ns, each->start_ns);
      same->ns += each->ns;
    }
  }
  stretches.assign(joined.rbegin(), joined.rend());
}

std::optional<double> nesting_estimate::inner_fraction(std::uint32_t kernel, std::uint16_t role,
                                                       std::uint16_t region) const {
  const auto own = kernels_.find(kernel);
  if (own == kernels_.end()) return std::nullopt;
  const auto found = own->second.regions.find(role_and_region(role, region));
  if (found == own->second.regions.end()) return std::nullopt;
  return found->second.all_ns > 0 ? found->second.inner_ns / found->second.all_ns : 0;
}

}  // namespace cutictoc::detail
