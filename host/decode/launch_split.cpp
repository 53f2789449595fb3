#include "host/decode/launch_split.hpp"

#include <algorithm>
#include <numeric>

namespace cutictoc::detail {

launch_split split_launches(const std::vector<island>& islands, const raw_rings& raw, double step_ns) {
  std::vector<launch_span> spans;
  spans.reserve(islands.size());
  for (const island& each : islands) spans.push_back({each.grid, each.start_ns, each.end_ns});
  launch_owners owners = find_owners(spans, raw, step_ns);

  std::vector<std::size_t> firsts;  // Each launch's first island.
  std::vector<sighting> lowest;
  // Where replays are there only in part, two of them may have no warp in common.
  const bool in_part =
      raw.live || std::any_of(raw.runs.begin(), raw.runs.end(), [](const ring_run& r) { return !r.whole; });
  for (std::size_t i = 0; i < islands.size(); ++i) {
    bool starts = i == 0 || islands[i].grid != islands[i - 1].grid || islands[i].repeats > firsts.back() ||
                  (in_part && shows_replay(lowest.back(), islands[i].lowest, raw.facts.nominal_hz));
    if (!starts) {
      const window* before = owners.of_launch[i - 1];
      const window* now = owners.of_launch[i];
      starts = before != nullptr && now != nullptr && before != now;
    }
    if (starts) {
      firsts.push_back(i);
      lowest.push_back(islands[i].lowest);
    } else {
      lowest.back() = lower_of(lowest.back(), islands[i].lowest);
    }
  }

  std::vector<std::size_t> by_start(firsts.size());
  std::iota(by_start.begin(), by_start.end(), 0);
  std::stable_sort(by_start.begin(), by_start.end(), [&](std::size_t a, std::size_t b) {
    return islands[firsts[a]].start_ns < islands[firsts[b]].start_ns;
  });
  firsts.push_back(islands.size());

  if (by_start.size() != islands.size()) {
    spans.clear();
    for (std::size_t i = 0; i < by_start.size(); ++i)
      spans.push_back({islands[firsts[i]].grid, islands[firsts[i]].start_ns, islands[firsts[i + 1] - 1].end_ns});
    owners = find_owners(spans, raw, step_ns);
  }

  launch_split split;
  split.without_label = owners.without;
  split.launch_of.resize(islands.size());
  for (const std::size_t launch : by_start) {
    for (std::size_t i = firsts[launch]; i < firsts[launch + 1]; ++i)
      split.launch_of[i] = static_cast<u32>(split.measures.size());
    const island& first = islands[firsts[launch]];
    const window* owner = owners.of_launch[launch];
    split.measures.push_back(owner == nullptr ? std::nullopt : std::optional<u32>(owner->measure));
    split.origins.push_back({first.grid, lowest[launch]});
  }
  return split;
}

}  // namespace cutictoc::detail
