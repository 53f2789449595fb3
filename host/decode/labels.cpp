#include "host/decode/labels.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace cutictoc::detail {
namespace {

using windows = std::vector<const window*>;

/// A stream passes a measure's last marker within this time of the measure's last kernel.
constexpr i64 marker_lag_ns = 15'000;

bool is_before(u32 grid, u32 other) { return wrapped(grid - other, 32) < 0; }
bool has_id(const window& w, u32 grid) { return grid - w.first_grid < w.last_grid - w.first_grid; }
u32 ids_between_markers(const window& w) { return w.last_grid - w.first_grid - 1; }

/// Kernels that the device launches count down from -1.
bool is_child(u32 grid) { return grid >= 0xE000'0000; }

template <class Key>
std::vector<std::size_t> order_by(std::size_t count, Key key) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return key(a) < key(b); });
  return order;
}

/// Calls `f(launch, windows)` with the windows that each launch overlaps on one axis. `of_launch` and `of_window` give
/// the first and the last place on that axis.
template <class OfLaunch, class OfWindow, class F>
void sweep(const std::vector<launch_span>& launches, const std::vector<window>& all, OfLaunch of_launch,
           OfWindow of_window, F f) {
  const auto waiting = order_by(all.size(), [&](std::size_t w) { return of_window(all[w]).first; });
  auto next = waiting.begin();
  std::multimap<i64, const window*> open;  // By their first place.
  windows met;
  for (const std::size_t i : order_by(launches.size(), [&](std::size_t l) { return of_launch(launches[l]).first; })) {
    const auto [first, last] = of_launch(launches[i]);
    for (; next != waiting.end() && of_window(all[*next]).first <= last; ++next)
      open.emplace_hint(open.end(), of_window(all[*next]).first, &all[*next]);
    met.clear();
    for (auto each = open.begin(); each != open.end() && each->first <= last;) {
      const bool is_past = of_window(*each->second).second < first;
      if (!is_past) met.push_back(each->second);
      each = is_past ? open.erase(each) : std::next(each);
    }
    f(i, met);
  }
}

class owner_search {
 public:
  owner_search(const std::vector<launch_span>& launches, const raw_rings& raw, double step_ns)
      : launches_(launches), raw_(raw), slack_ns_(static_cast<i64>(2 * step_ns)) {
    found_.of_launch.resize(launches.size());
    for (const launch_span& each : launches) ++runs_of_grid_[each.grid];
  }

  launch_owners run() {
    note_made_in_measures();
    sweep_in_time([&](std::size_t i, const windows& met) { note_straddled(launches_[i], met); });
    sweep_in_time([&](std::size_t i, const windows& met) {
      if (!is_child(launches_[i].grid)) place(i, met);
    });
    settle_doubts();
    place_children();
    return std::move(found_);
  }

 private:
  template <class F>
  void sweep_in_time(F f) const {
    const auto span = [](const auto& each) { return std::pair(each.start_ns, each.end_ns); };
    sweep(launches_, raw_.windows, span, span, f);
  }

  [[nodiscard]] bool holds(const window& w, const launch_span& launch) const {
    return w.start_ns <= launch.start_ns + slack_ns_ && launch.end_ns <= w.end_ns + slack_ns_;
  }

  /// Each plain launch takes the next grid id. The nodes of a graph take theirs once, when it is instantiated.
  void note_made_in_measures() {
    const u32 base = raw_.windows.front().first_grid;
    made_in_measure_.resize(launches_.size());
    sweep(
        launches_, raw_.windows,
        [&](const launch_span& each) {
          return std::pair(wrapped(each.grid - base, 32), wrapped(each.grid - base, 32));
        },
        [&](const window& each) {
          const i64 first = wrapped(each.first_grid - base, 32);
          return each.replayed ? std::pair<i64, i64>(INT64_MAX, INT64_MAX)
                               : std::pair(first, first + ids_between_markers(each));
        },
        [&](std::size_t i, const windows& met) {
          made_in_measure_[i] = !met.empty() && runs_of_grid_[launches_[i].grid] == 1;
        });
  }

  /// A kernel that runs while a stream passes a marker is not in that stream, and most likely no replay of it is.
  void note_straddled(const launch_span& launch, const windows& met) {
    for (const window* each : met) {
      const bool overlaps =
          std::min(each->end_ns, launch.end_ns) - std::max(each->start_ns, launch.start_ns) > slack_ns_;
      if (overlaps && !holds(*each, launch)) foreign_.emplace(launch.grid, each->stream);
    }
  }

  void place(std::size_t i, const windows& met) {
    const launch_span& launch = launches_[i];
    const bool repeats = runs_of_grid_[launch.grid] > 1;
    windows by_id, by_time;
    bool is_unsure = false;
    for (const window* each : met) {
      if (!holds(*each, launch)) continue;
      if (has_id(*each, launch.grid) && (each->replayed || !repeats)) {
        by_id.push_back(each);
      } else if (!each->replayed && is_before(launch.grid, each->last_grid) &&
                 foreign_.count({launch.grid, each->stream}) == 0) {
        // It is a graph's node, or else an earlier launch in another stream.
        const bool is_node = repeats || is_before(launch.grid, each->settled_grid);
        const bool is_likely = is_node || (ids_between_markers(*each) == 0 && !made_in_measure_[i]);
        if (is_likely) by_time.push_back(each);
        is_unsure = is_unsure || !is_likely;
      }
    }
    const window*& owner = found_.of_launch[i];
    if (!by_id.empty()) {
      owner = innermost_by_id(by_id);
      found_.without.ambiguous += owner == nullptr ? 1 : 0;
    } else if (!by_time.empty()) {
      owner = innermost_by_time(by_time);
      if (owner == nullptr) doubts_[by_time.back()].push_back({i, by_time});
    } else if (made_in_measure_[i]) {
      ++found_.without.elsewhere;
    } else if (is_unsure) {
      ++found_.without.ambiguous;
    }
  }

  /// Of windows that all have a launch's id, the one whose thread made the launch. Null if that is not known.
  static const window* innermost_by_id(const windows& all) {
    const window* inner = *std::min_element(all.begin(), all.end(), [](const window* a, const window* b) {
      return std::pair(!a->replayed, ids_between_markers(*a)) < std::pair(!b->replayed, ids_between_markers(*b));
    });
    const bool is_sure = inner->alone || std::all_of(all.begin(), all.end(), [&](const window* each) {
                           return each->thread == inner->thread || each->replayed != inner->replayed ||
                                  (ids_between_markers(*inner) == 1 && ids_between_markers(*each) > 1);
                         });
    return is_sure ? inner : nullptr;
  }

  /// The last of `all` to begin, if each of the others is in its stream or was called around it.
  static const window* innermost_by_time(const windows& all) {
    const window* inner = all.back();
    const bool is_sure = std::all_of(all.begin(), all.end(), [&](const window* each) {
      return each == inner || (has_id(*each, inner->first_grid) && has_id(*each, inner->last_grid) &&
                               (each->thread == inner->thread || inner->alone));
    });
    return is_sure ? inner : nullptr;
  }

  /// Graphs in several streams can lie within each other's measures. A measure is still known to be that of the
  /// launches within it if those ran one after another, and only it ended straight after them. That needs them all.
  void settle_doubts() {
    for (const auto& [last_begun, all] : doubts_) {
      const window* owner = raw_.live ? nullptr : only_one_ending_after(all);
      for (const doubt& each : all) found_.of_launch[each.launch] = owner;
      found_.without.ambiguous += owner == nullptr ? all.size() : 0;
    }
  }

  struct doubt {
    std::size_t launch;
    windows candidates;
  };

  /// `all` are by start.
  [[nodiscard]] const window* only_one_ending_after(const std::vector<doubt>& all) const {
    i64 end = INT64_MIN;
    for (const doubt& each : all) {
      if (launches_[each.launch].start_ns < end || each.candidates != all[0].candidates) return nullptr;
      end = launches_[each.launch].end_ns;
    }
    const window* inner = all[0].candidates.back();
    const bool is_sure = std::all_of(all[0].candidates.begin(), all[0].candidates.end(), [&](const window* each) {
      return (each->end_ns - end < marker_lag_ns) == (each == inner);
    });
    return is_sure ? inner : nullptr;
  }

  /// A child ends before its parent's measure does. Its parent is unknown, so no other kernel may have run meanwhile.
  void place_children() {
    if (std::none_of(launches_.begin(), launches_.end(), [](const launch_span& l) { return is_child(l.grid); })) return;
    std::set<const window*> disturbed;
    sweep_in_time([&](std::size_t i, const windows& met) {
      if (is_child(launches_[i].grid)) return;
      const window* owner = found_.of_launch[i];
      for (const window* each : met) {
        const bool is_within = owner != nullptr && (owner == each || has_id(*each, owner->first_grid));
        if (!is_within && launches_[i].end_ns > each->start_ns + slack_ns_) disturbed.insert(each);
      }
    });
    sweep_in_time([&](std::size_t i, windows met) {
      if (!is_child(launches_[i].grid)) return;
      met.erase(std::remove_if(met.begin(), met.end(), [&](const window* w) { return !holds(*w, launches_[i]); }),
                met.end());
      if (met.empty()) return;
      const window* owner = innermost_by_time(met);
      found_.of_launch[i] = disturbed.count(owner) == 0 ? owner : nullptr;
      found_.without.ambiguous += found_.of_launch[i] == nullptr ? 1 : 0;
    });
  }

  const std::vector<launch_span>& launches_;
  const raw_rings& raw_;
  const i64 slack_ns_;
  std::map<u32, u32> runs_of_grid_;
  std::vector<bool> made_in_measure_;
  std::set<std::pair<u32, u64>> foreign_;               // Grids, and streams in which they did not run.
  std::map<const window*, std::vector<doubt>> doubts_;  // By the candidate that began last.
  launch_owners found_;
};

}  // namespace

launch_owners find_owners(const std::vector<launch_span>& launches, const raw_rings& raw, double step_ns) {
  if (raw.windows.empty()) return {std::vector<const window*>(launches.size()), {}};
  return owner_search(launches, raw, step_ns).run();
}

}  // namespace cutictoc::detail
