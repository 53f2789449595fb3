#include "host/stats/sections.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "host/model/launch_groups.hpp"
#include "host/model/totals.hpp"
#include "host/stats/moments.hpp"
#include "host/stats/reduce.hpp"

namespace cutictoc::detail {
namespace {

/// Returns the middle of the bin that holds the duration of this rank, counted from the shortest.
double duration_at(const std::vector<histogram_bin>& histogram, std::uint64_t rank) {
  auto bin = histogram.begin();
  for (; rank >= bin->count; ++bin) rank -= bin->count;
  const double middle = from_ordered((2 * std::uint64_t{bin->index} + 1) << (histogram_shift - 1));
  return std::isnormal(middle) ? middle : 0;
}

std::vector<histogram_bin> join_histograms(const std::vector<histogram_bin>& a, const std::vector<histogram_bin>& b) {
  std::vector<histogram_bin> both(a.size() + b.size());
  std::merge(a.begin(), a.end(), b.begin(), b.end(), both.begin(),
             [](const histogram_bin& x, const histogram_bin& y) { return x.index < y.index; });
  std::vector<histogram_bin> joined;
  for (const histogram_bin& bin : both) {
    if (joined.empty() || joined.back().index != bin.index) joined.push_back({bin.index, 0});
    joined.back().count += bin.count;
  }
  return joined;
}

void join_shapes(std::array<std::uint32_t, 3>& into, const std::array<std::uint32_t, 3>& added) {
  if (into[0] == 0) into = added;
  if (added[0] != 0 && added != into) into.fill(launch_totals::varies);
}

}  // namespace

void estimate_percentiles(statistics& result, const std::vector<histogram_bin>& histogram) {
  std::uint64_t passes = 0;
  for (const histogram_bin& bin : histogram) passes += bin.count;
  set_percentiles(result, passes, [&](std::uint64_t rank) {
    return std::clamp(duration_at(histogram, rank), result.min_ns, result.max_ns);
  });
}

void launch_totals::add_shape(const launch_info& launch) {
  *this += {{}, launch.grid, launch.block, launch.registers, launch.occupancy};
  warps += static_cast<double>(launch.grid[0]) * launch.grid[1] * launch.grid[2] * warps_a_block(launch);
}

launch_totals& launch_totals::operator+=(const launch_totals& other) {
  durations += other.durations;
  join_shapes(grid, other.grid);
  join_shapes(block, other.block);
  registers = std::max(registers, other.registers);
  if (other.occupancy > 0 && (occupancy == 0 || other.occupancy < occupancy)) occupancy = other.occupancy;
  probe_ns += other.probe_ns;
  probed_ns += other.probed_ns;
  warps += other.warps;
  return *this;
}

void join_rows(row_data& into, const row_data& other) {
  if (into.inner_fraction && other.inner_fraction) {
    const double own_ns = into.shown.estimated_total_ns, added_ns = other.shown.estimated_total_ns;
    if (own_ns + added_ns > 0) {
      into.inner_fraction = (*into.inner_fraction * own_ns + *other.inner_fraction * added_ns) / (own_ns + added_ns);
    }
  } else if (other.inner_fraction) {
    into.inner_fraction = other.inner_fraction;
  }
  into.from_histograms = into.from_histograms || other.from_histograms;
  into.totals = add_row_totals{}(into.totals, other.totals);
  add_passes(into.passes, other.passes);
  into.passes_with_lanes += other.passes_with_lanes;
  into.has_totals = into.has_totals && other.has_totals;
  into.shown.estimated_count += other.shown.estimated_count;
  into.shown.estimated_total_ns += other.shown.estimated_total_ns;
  into.histogram = join_histograms(into.histogram, other.histogram);

  statistics& a = into.sampled;
  const statistics& b = other.sampled;
  if (a.count == 0 || b.count == 0) {
    if (a.count == 0) a = b;
    return;
  }
  (moments::of(a) + moments::of(b)).describe(a);
  a.sum_ns += b.sum_ns;
  a.min_ns = std::min(a.min_ns, b.min_ns);
  a.max_ns = std::max(a.max_ns, b.max_ns);
  estimate_percentiles(a, into.histogram);
  into.from_histograms = true;
}

void join_sections(section& into, const section& other) {
  into.launches_lost = into.launches_lost || other.launches_lost;
  into.estimated_ns += other.estimated_ns;
  into.has_gaps = into.has_gaps || other.has_gaps;
  into.launches += other.launches;
  for (const role_lifetime& added : other.lifetimes) {
    auto known = std::find_if(into.lifetimes.begin(), into.lifetimes.end(),
                              [&](const role_lifetime& each) { return each.role == added.role; });
    if (known == into.lifetimes.end()) known = into.lifetimes.insert(known, {added.role, 0});
    known->ns += added.ns;
  }
  std::map<std::pair<std::string, std::string>, std::size_t> index;
  for (const row_data& row : into.rows) index.try_emplace({row.shown.role, row.shown.region}, index.size());
  for (const row_data& row : other.rows) {
    const auto known = index.find({row.shown.role, row.shown.region});
    if (known == index.end()) {
      into.rows.push_back(row);
    } else {
      join_rows(into.rows[known->second], row);
    }
  }
}

std::vector<section> join_alike(std::vector<section> sections) {
  std::set<std::pair<int, std::string>> pooled;
  for (const section& each : sections) {
    if (each.all_labels) pooled.emplace(each.device, each.kernel);
  }
  std::vector<section> joined;
  std::map<std::tuple<int, std::string, std::string, bool>, std::size_t> index;
  const auto add = [&](section added) {
    const auto [place, is_new] =
        index.try_emplace({added.device, added.kernel, added.label, added.kept_only}, joined.size());
    if (is_new) return joined.push_back(std::move(added));
    join_sections(joined[place->second], added);
  };
  for (section& each : sections) {
    if (!each.all_labels && !each.kept_only && pooled.count({each.device, each.kernel}) != 0) {
      section whole = each;
      whole.label.clear();
      whole.all_labels = true;
      add(std::move(whole));
      each.kept_only = true;
    }
    add(std::move(each));
  }
  return joined;
}

}  // namespace cutictoc::detail
