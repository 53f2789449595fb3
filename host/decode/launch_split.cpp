#include "host/decode/launch_split.hpp"

#include <algorithm>
#include <numeric>

namespace cutictoc::detail {
namespace {

class window_index {
 public:
  window_index(const std::vector<window>& windows, const std::vector<island>& islands, i64 slack_ns)
      : windows_(windows), slack_ns_(slack_ns) {
    for (const window& each : windows) {
      reach_.push_back(std::max(each.end_ns, reach_.empty() ? each.end_ns : reach_.back()));
      const auto next = std::partition_point(islands.begin(), islands.end(),
                                             [&](const island& i) { return i.grid <= each.first_grid; });
      of_graph_.push_back(each.replayed || next == islands.end() || !launched(each, next->grid));
    }
  }

  /// The innermost window that holds a moment and launched `grid`. A graph's nodes keep the ids they were given long
  /// before, so failing that, it is the innermost one that launched nothing else.
  [[nodiscard]] const window* owner(u32 grid, i64 ns, bool only_graphs) const {
    const window* graph = nullptr;
    std::size_t i =
        partition_point(0, windows_.size(), [&](std::size_t w) { return windows_[w].start_ns <= ns + slack_ns_; });
    for (; i > 0 && reach_[i - 1] >= ns - slack_ns_; --i) {
      const window& each = windows_[i - 1];
      if (each.end_ns < ns - slack_ns_) continue;
      if (!of_graph_[i - 1] && launched(each, grid)) return only_graphs ? nullptr : &each;
      if (of_graph_[i - 1] && graph == nullptr) graph = &each;
    }
    return graph;
  }

 private:
  static bool launched(const window& w, u32 grid) { return grid - w.first_grid < w.last_grid - w.first_grid; }

  const std::vector<window>& windows_;
  i64 slack_ns_;
  std::vector<i64> reach_;  // The latest end so far.
  std::vector<bool> of_graph_;
};

}  // namespace

launch_split split_launches(const std::vector<island>& islands, const raw_rings& raw, double step_ns) {
  const window_index index(raw.windows, islands, step_ns > 64 ? 0 : 32);
  const auto graph_of = [&](const island& i) { return index.owner(i.grid, i.start_ns / 2 + i.end_ns / 2, true); };

  std::vector<std::size_t> firsts;  // Each launch's first island.
  std::vector<sighting> lowest;
  // Where replays are there only in part, two of them may have no warp in common.
  const bool in_part =
      raw.live || std::any_of(raw.runs.begin(), raw.runs.end(), [](const ring_run& r) { return !r.whole; });
  for (std::size_t i = 0; i < islands.size(); ++i) {
    bool starts = i == 0 || islands[i].grid != islands[i - 1].grid || islands[i].repeats > firsts.back() ||
                  (in_part && shows_replay(lowest.back(), islands[i].lowest, raw.facts.nominal_hz));
    if (!starts) {
      const window* before = graph_of(islands[i - 1]);
      const window* now = graph_of(islands[i]);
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

  launch_split split;
  split.launch_of.resize(islands.size());
  for (const std::size_t launch : by_start) {
    for (std::size_t i = firsts[launch]; i < firsts[launch + 1]; ++i)
      split.launch_of[i] = static_cast<u32>(split.measures.size());
    const island& first = islands[firsts[launch]];
    const window* owner = index.owner(first.grid, first.start_ns / 2 + first.end_ns / 2, false);
    split.measures.push_back(owner == nullptr ? std::nullopt : std::optional<u32>(owner->measure));
    split.origins.push_back({first.grid, lowest[launch]});
  }
  return split;
}

}  // namespace cutictoc::detail
