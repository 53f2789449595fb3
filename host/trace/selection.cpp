#include "host/trace/selection.hpp"

#include <algorithm>
#include <cutictoc/errors.hpp>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "host/arrays/host_backend.hpp"
#include "host/base/names.hpp"

namespace cutictoc::detail {
namespace {

/// One of the lists of `trace_options`: an empty one allows everything.
template <class T>
class filter {
 public:
  explicit filter(std::vector<T> allowed) : allowed_(std::move(allowed)) {
    std::sort(allowed_.begin(), allowed_.end());
  }

  bool operator()(T value) const {
    return allowed_.empty() || std::binary_search(allowed_.begin(), allowed_.end(), value);
  }

 private:
  std::vector<T> allowed_;
};

bool touches_window(const trace_options& options, double start_ns, double end_ns) {
  return (!options.from_ns || end_ns >= *options.from_ns) && (!options.to_ns || start_ns <= *options.to_ns);
}

bool has_filters(const trace_options& o) {
  return o.from_ns || o.to_ns || !o.regions.empty() || !o.roles.empty() || !o.launches.empty() || !o.devices.empty() ||
         !o.sms.empty() || !o.blocks.empty() || !o.warps.empty();
}

std::vector<std::uint32_t> matching_rows(const file_info& info, const columns& all, const trace_options& options) {
  const std::vector<bool> regions = match_names("region", info.regions, options.regions);
  const std::vector<bool> roles = match_names("role", info.roles, options.roles);
  const filter launches(options.launches);
  const filter devices(options.devices);
  const filter sms(options.sms);
  const filter blocks(options.blocks);
  const filter warps(options.warps);
  const bool filtered = has_filters(options);

  std::vector<std::uint32_t> rows;
  rows.reserve(all.size);
  for (std::uint32_t i = 0; i < all.size; ++i) {
    if (!filtered || (regions[all.region[i]] && roles[all.role[i]] && launches(all.launch[i]) &&
                      devices(all.device[i]) && sms(all.sm[i]) && blocks(all.block[i]) && warps(all.warp[i]) &&
                      touches_window(options, all.start_ns[i], all.start_ns[i] + all.duration_ns[i]))) {
      rows.push_back(i);
    }
  }
  if (filtered && rows.empty()) throw usage_error("cutictoc: no sample matches the trace's filters");
  return rows;
}

void keep_earliest(selection& chosen, const double* start_ns, std::size_t cap) {
  std::vector<double> starts(chosen.rows.size());
  std::transform(chosen.rows.begin(), chosen.rows.end(), starts.begin(),
                 [&](std::uint32_t row) { return start_ns[row]; });
  const auto cut = starts.begin() + static_cast<std::ptrdiff_t>(cap);
  std::nth_element(starts.begin(), cut, starts.end());
  chosen.cut_ns = *cut;
  chosen.left_out = chosen.rows.size() - cap;

  auto ties = std::count(starts.begin(), cut, chosen.cut_ns);
  std::size_t kept = 0;
  for (const std::uint32_t row : chosen.rows) {
    if (start_ns[row] < chosen.cut_ns || (start_ns[row] == chosen.cut_ns && ties-- > 0)) chosen.rows[kept++] = row;
  }
  chosen.rows.resize(kept);
}

/// Device, SM, block and warp in one word, and the role.
using track_key = std::pair<std::uint64_t, std::uint16_t>;

track_key key_of(const columns& all, std::uint32_t row) {
  const std::uint64_t device = all.device[row] - cpu_device;
  return {device << 56 | std::uint64_t{all.sm[row]} << 40 | std::uint64_t{all.block[row]} << 8 | all.warp[row],
          all.role[row]};
}

}  // namespace

selection select_rows(const file_info& info, const columns& all, const trace_options& options) {
  selection chosen;
  chosen.rows = matching_rows(info, all, options);
  if (options.max_slices != 0 && chosen.rows.size() > options.max_slices) {
    keep_earliest(chosen, all.start_ns, options.max_slices);
  }
  return chosen;
}

chosen_spans select_spans(const capture_info& info, const columns& all, const selection& chosen,
                          const trace_options& options) {
  std::unordered_set<std::uint32_t> shown_launches;
  const std::uint32_t* launch_of = all.launch;
  for (std::size_t i = 0; i < chosen.rows.size(); ++i) {
    const std::uint32_t id = launch_of[chosen.rows[i]];
    if (i == 0 || id != launch_of[chosen.rows[i - 1]]) shown_launches.insert(id);
  }
  chosen_spans spans;
  std::unordered_set<std::uint32_t> shown_measures;
  for (const launch_info& launch : info.launches) {
    if (shown_launches.count(launch.id) == 0) continue;
    if (launch.measure) shown_measures.insert(*launch.measure);
    spans.with_samples.push_back(&launch);
    if (launch.device != cpu_device && launch.end_ns > launch.start_ns) spans.launches.push_back(&launch);
  }
  const filter devices(options.devices);
  for (const measure_info& measure : info.measures) {
    const bool has_samples = shown_measures.count(measure.id) != 0;
    if (!has_samples && (!options.launches.empty() || !devices(measure.device) ||
                         !touches_window(options, measure.start_ns, measure.end_ns))) {
      continue;
    }
    const bool has_room = options.max_slices == 0 || spans.measures.size() < options.max_slices;
    if (has_samples || (has_room && measure.start_ns < chosen.cut_ns)) {
      spans.measures.push_back(&measure);
    } else {
      ++spans.measures_left_out;
    }
  }
  return spans;
}

std::vector<warp_track> group_by_warp(const file_info& info, const columns& all, std::vector<std::uint32_t>& rows) {
  const bool merged = !info.ranks.empty();
  const auto process_of = [&](std::uint32_t row) {
    return static_cast<std::uint32_t>(owner(info.ranks, &rank_info::first_launch, all.launch[row]));
  };
  // A warp's samples mostly follow one another, so whole runs of them are sorted.
  std::vector<std::uint32_t> starts;
  for (std::uint32_t i = 0; i < rows.size(); ++i) {
    if (i == 0 || key_of(all, rows[i]) != key_of(all, rows[i - 1]) ||
        (merged && all.launch[rows[i]] != all.launch[rows[i - 1]])) {
      starts.push_back(i);
    }
  }
  host_backend backend;
  const auto order = allocate<std::uint32_t>(backend, starts.size());
  const auto keys = allocate<std::uint64_t>(backend, order.size);
  starts.push_back(rows.size());
  std::iota(order.data, order.data + order.size, 0);
  for (std::size_t i = 0; i < order.size; ++i) keys[i] = key_of(all, rows[starts[i]]).second;
  backend.sort(keys, order, 16);
  for (std::size_t i = 0; i < order.size; ++i) keys[i] = key_of(all, rows[starts[order[i]]]).first;
  backend.sort(keys, order, 64);
  if (merged) {
    for (std::size_t i = 0; i < order.size; ++i) keys[i] = process_of(rows[starts[order[i]]]);
    backend.sort(keys, order, 32);
    for (std::size_t i = 0; i < order.size; ++i) keys[i] = key_of(all, rows[starts[order[i]]]).first;
  }

  std::vector<warp_track> tracks;
  std::vector<std::uint32_t> grouped;
  grouped.reserve(rows.size());
  for (std::size_t i = 0; i < order.size; ++i) {
    const auto first = rows.begin() + starts[order[i]];
    const auto last = rows.begin() + starts[order[i] + 1];
    const std::uint32_t row = *first;
    const std::uint32_t process = process_of(row);
    if (i == 0 || keys[i] != keys[i - 1] || all.role[row] != tracks.back().role || process != tracks.back().process) {
      tracks.push_back({process, all.device[row], all.sm[row], all.block[row], all.warp[row], all.role[row],
                        static_cast<std::uint32_t>(grouped.size())});
    }
    tracks.back().count += last - first;
    grouped.insert(grouped.end(), first, last);
  }
  rows = std::move(grouped);
  return tracks;
}

}  // namespace cutictoc::detail
