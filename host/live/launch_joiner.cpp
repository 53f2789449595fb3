#include "host/live/launch_joiner.hpp"

#include <algorithm>
#include <utility>

namespace cutictoc::detail {
namespace {

constexpr std::size_t most_launches = 1024;  // A device runs at most 128 kernels at once.
constexpr std::size_t most_counted_launches = 160;
constexpr std::size_t most_counts = std::size_t{1} << 20;

u64 key_of(u32 block, u32 warp, u32 region) { return (u64{block} << 5 | warp) << 16 | region; }

}  // namespace

/// Adds to each row's iteration its warp's earlier passes. The rows are one launch's, by block and warp.
void launch_joiner::count_on(known_launch& launch, const columns& rows, const capture_info& info, bool remember) {
  std::vector<pass_count> merged;
  std::vector<pass_count> own, before;  // One warp's.
  const bool keeps_all = launch.counts.size() < most_counts;
  auto old = launch.counts.begin();
  for (std::size_t i = 0; i < rows.size;) {
    const u64 warp = key_of(rows.block[i], rows.warp[i], 0);
    for (; old != launch.counts.end() && old->key < warp; ++old) {
      if (keeps_all) merged.push_back(*old);
    }
    before.clear();
    for (; old != launch.counts.end() && old->key >> 16 == warp >> 16; ++old) before.push_back(*old);
    own = before;
    for (; i < rows.size && key_of(rows.block[i], rows.warp[i], 0) == warp; ++i) {
      const u64 key = warp | rows.region[i];
      const auto at = static_cast<std::size_t>(
          std::find_if(own.begin(), own.end(), [&](const pass_count& c) { return c.key == key; }) - own.begin());
      if (at == own.size()) own.push_back({key, 0});
      const i64 earlier = at < before.size() ? before[at].passes : 0;
      const bool unknown = earlier < 0 || rows.iteration[i] < 0 || (launch.shared_gap && info.sites[rows.site[i]].bare);
      rows.iteration[i] = unknown ? unknown_iteration : rows.iteration[i] + earlier;
      own[at].passes = unknown ? unknown_iteration : rows.iteration[i] + 1;
    }
    if (!remember) continue;
    std::sort(own.begin(), own.end(), [](const pass_count& a, const pass_count& b) { return a.key < b.key; });
    merged.insert(merged.end(), own.begin(), own.end());
  }
  if (keeps_all) merged.insert(merged.end(), old, launch.counts.end());
  launch.counts = std::move(merged);
}

/// Whether `next`, which has the grid id of `known`, is another replay of its graph.
bool launch_joiner::is_replay(const known_launch& known, const launch_info& next, const sighting& lowest,
                              const device_info& device) {
  const double gap_ns = next.start_ns - known.end_ns, doubt_ns = 2 * device.timer_step_ns;
  if (!is_replay_gap(gap_ns, doubt_ns)) return false;
  if (next.measure && known.measure && next.measure != known.measure) return true;
  if (shows_replay(known.origin.lowest, lowest, device.nominal_hz)) return true;
  // A read can find only some higher warps of a replay ended. The counts show that they have had their cursor before.
  const auto count = std::partition_point(known.counts.begin(), known.counts.end(),
                                          [&](const pass_count& c) { return c.key >> 16 < lowest.warp; });
  return count != known.counts.end() && count->key >> 16 == lowest.warp && lowest.cursor != 0 &&
         lowest.cursor == known.origin.lowest.cursor && is_replay_gap(gap_ns - doubt_ns, 0);
}

void launch_joiner::join(decoded_batch& batch, u32& next_launch) {
  capture_info& info = batch.data.info;
  for (auto& [grid, launch] : latest_) launch.shared_gap = launch.shared_gap || batch.shared_gap;
  std::map<u32, std::vector<u64>> recounted;
  for (const warp_name& name : batch.recounted) recounted[name.grid].push_back(key_of(name.block, name.warp, 0));
  for (auto& [grid, warps] : recounted) {
    const auto found = latest_.find(grid);
    if (found == latest_.end()) continue;
    std::sort(warps.begin(), warps.end());
    const auto is_recounted = [&all = warps](const pass_count& c) {
      return std::binary_search(all.begin(), all.end(), c.key >> 16 << 16);
    };
    std::vector<pass_count>& counts = found->second.counts;
    counts.erase(std::remove_if(counts.begin(), counts.end(), is_recounted), counts.end());
  }

  std::vector<u32>& running = batch.running_grids;
  std::sort(running.begin(), running.end());
  // Beside those, only the launches that end last can have been running when the batch was read.
  std::vector<double> ends;
  ends.reserve(info.launches.size());
  for (const launch_info& launch : info.launches) ends.push_back(launch.end_ns);
  std::sort(ends.rbegin(), ends.rend());
  const double counted_from = ends.size() > most_counted_launches ? ends[most_counted_launches] : -1e300;

  const columns& rows = batch.data.samples.view;
  std::vector<u32> ids;
  std::size_t first = 0;
  for (launch_info& launch : info.launches) {
    const launch_origin origin = batch.origins[launch.id];
    const auto [at, added] = latest_.try_emplace(origin.grid);
    known_launch& known = at->second;
    if (added || is_replay(known, launch, origin.lowest, info.devices[0])) {
      known = {next_launch++, launch.one_block_in, origin, launch.end_ns, launch.measure, false, {}};
    } else if (std::exchange(known.one_block_in, launch.one_block_in) != launch.one_block_in) {
      known.id = next_launch++;
    }
    known.origin.lowest = lower_of(known.origin.lowest, origin.lowest);
    known.end_ns = std::max(known.end_ns, launch.end_ns);
    launch.measure = known.measure;
    ids.push_back(known.id);

    const auto end = static_cast<std::size_t>(
        std::upper_bound(rows.launch + first, rows.launch + rows.size, launch.id) - rows.launch);
    const bool remember =
        launch.end_ns >= counted_from || std::binary_search(running.begin(), running.end(), origin.grid);
    if (remember || !known.counts.empty() || known.shared_gap)
      count_on(known, slice(rows, first, end - first), info, remember);
    known.shared_gap = known.shared_gap || batch.shared_gap;
    first = end;
  }
  rename_launches(batch.data, ids);
  forget_the_oldest(running);
}

/// Keeps the launches that run or ended last, and the counts of fewer.
void launch_joiner::forget_the_oldest(const std::vector<u32>& running_grids) {
  std::vector<std::pair<double, u32>> by_age;
  for (const auto& [grid, launch] : latest_) {
    if (!std::binary_search(running_grids.begin(), running_grids.end(), grid))
      by_age.emplace_back(-launch.end_ns, grid);
  }
  std::sort(by_age.begin(), by_age.end());
  std::size_t counts = 0;
  for (std::size_t i = 0; i < by_age.size(); ++i) {
    const auto launch = latest_.find(by_age[i].second);
    if (i >= most_counted_launches || counts > most_counts) launch->second.counts = std::vector<pass_count>();
    counts += launch->second.counts.size();
    if (i >= most_launches) latest_.erase(launch);
  }
}

}  // namespace cutictoc::detail
