#include "host/trace/lanes.hpp"

#include <algorithm>
#include <functional>
#include <queue>

namespace cutictoc::detail {
namespace {

/// Only these first lanes are searched for a parent, so that the work stays linear however much overlaps.
constexpr std::size_t nesting_lanes = 8;

/// Perfetto drops slices from a depth of 255.
constexpr std::size_t max_depth = 128;

template <class T>
using min_heap = std::priority_queue<T, std::vector<T>, std::greater<>>;

/// Pushes `slice` if it lies in the innermost slice that is still open at its start, or if none is.
bool try_nest(lane& open, const timed_slice& slice) {
  while (!open.empty() && open.back().end <= slice.begin) open.pop_back();
  if (!open.empty() &&
      (open.back().end < slice.end || open.back().family != slice.family || open.size() == max_depth)) {
    return false;
  }
  open.push_back(slice);
  return true;
}

}  // namespace

std::size_t lane_packer::pack(std::vector<timed_slice>& slices, bool nesting) {
  // Of two regions with the same times, the outer one was recorded later.
  const auto before = [](const timed_slice& a, const timed_slice& b) {
    return a.begin != b.begin ? a.begin < b.begin : a.end != b.end ? a.end > b.end : a.index > b.index;
  };
  if (!std::is_sorted(slices.begin(), slices.end(), before)) std::sort(slices.begin(), slices.end(), before);

  open_.resize(nesting_lanes);
  for (lane& open : open_) open.clear();
  const std::size_t stacks = nesting ? nesting_lanes : 0;
  // The lanes that hold one slice at a time. A busy lane is listed with the end of its slice.
  min_heap<std::pair<std::int64_t, std::size_t>> busy;
  min_heap<std::size_t> idle;

  std::size_t used = 0;
  for (const timed_slice& slice : slices) {
    std::size_t chosen = 0;
    while (chosen < stacks && !try_nest(open_[chosen], slice)) ++chosen;
    if (chosen == stacks) {
      for (; !busy.empty() && busy.top().first <= slice.begin; busy.pop()) idle.push(busy.top().second);
      if (idle.empty()) idle.push(used);
      chosen = idle.top();
      idle.pop();
      busy.emplace(slice.end, chosen);
    }
    if (chosen == used) {
      if (++used > lanes_.size()) lanes_.emplace_back();
      lanes_[chosen].clear();
    }
    lanes_[chosen].push_back(slice);
  }
  slices.clear();
  return used;
}

}  // namespace cutictoc::detail
