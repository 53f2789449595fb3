// Statistics of samples, on either back end. `rows` lie on the back end's side, and all scratch is freed on return.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "host/model/summary_rows.hpp"
#include "host/stats/launch_figures.hpp"
#include "host/stats/moments.hpp"
#include "host/stats/sorted_durations.hpp"

namespace cutictoc::detail {

/// Returns the nearest rank, counted from zero, of a percentile given in thousandths. It computes in integers, since
/// 0.1 * 30 exceeds 3 in floating point.
CUTICTOC_SHARED constexpr std::uint64_t percentile_rank(std::uint64_t count, std::uint64_t per_mille) {
  return count / 1000 * per_mille + (count % 1000 * per_mille + 999) / 1000 - 1;
}

/// Sets each percentile to `at(rank)`, among a number of `passes` that is not zero.
template <class At>
CUTICTOC_SHARED void set_percentiles(statistics& result, std::uint64_t passes, At at) {
  result.p10_ns = at(percentile_rank(passes, 100));
  result.p50_ns = at(percentile_rank(passes, 500));
  result.p90_ns = at(percentile_rank(passes, 900));
  result.p99_ns = at(percentile_rank(passes, 990));
  result.p999_ns = at(percentile_rank(passes, 999));
}

inline constexpr int histogram_shift = 52 - histogram_bits;

/// The passes that one group's sorted durations stand for.
struct group_passes {
  sorted_durations all;
  std::uint32_t first, end;

  [[nodiscard]] CUTICTOC_SHARED std::uint64_t count() const {
    return all.passes_before(end) - all.passes_before(first);
  }

  /// The duration of the pass of this rank.
  CUTICTOC_SHARED double operator()(std::uint64_t rank) const {
    if (all.passes_through.size == 0) return from_ordered(all.ordered[first + rank]);
    const std::uint64_t wanted = all.passes_before(first) + rank + 1;
    const array<std::uint64_t> own{&all.passes_through[first], end - first};
    return from_ordered(all.ordered[first + position_of(own, wanted)]);
  }
};

/// The sums over one group's durations. The count and the centre are left out, since the GPU holds one of these for
/// each sample.
struct group_sums {
  double duration_ns;
  offset_sums about_median;  ///< The median lies within one deviation of the mean, so it makes a good centre.

  CUTICTOC_SHARED group_sums operator+(const group_sums& other) const {
    return {duration_ns + other.duration_ns, about_median + other.about_median};
  }
};

/// Returns each group's statistics. The percentiles are those of the passes that the samples stand for.
template <class Backend>
std::vector<statistics> describe_groups(Backend& backend, const sorted_durations durations, const segments groups) {
  const auto scope = backend.scope();
  const auto ordered = durations.ordered;
  const auto result = allocate<statistics>(backend, groups.count());
  backend.for_each(result.size, [=] CUTICTOC_SHARED(std::size_t g) {
    const group_passes passes{durations, groups.start[g], groups.start[g + 1]};
    statistics s;
    s.count = passes.end - passes.first;
    s.min_ns = from_ordered(ordered[passes.first]);
    s.max_ns = from_ordered(ordered[passes.end - 1]);
    set_percentiles(s, passes.count(), passes);
    result[g] = s;
  });
  const auto sums = backend.template reduce_runs<group_sums>(
      ordered.size, [=] CUTICTOC_SHARED(std::size_t i) -> std::uint64_t { return groups.of[i]; },
      [=] CUTICTOC_SHARED(std::size_t i) -> group_sums {
        const double x = from_ordered(ordered[i]);
        return {x, offset_sums::of(x, result[groups.of[i]].p50_ns)};
      },
      add{});
  backend.for_each(result.size, [=] CUTICTOC_SHARED(std::size_t g) {
    statistics& s = result[g];
    s.sum_ns = sums[g].duration_ns;
    moments{s.count, s.p50_ns, sums[g].about_median}.describe(s);
  });
  return backend.download(result);
}

/// Returns the values of `keys` for the first group, then for the second, and so on.
template <class Backend>
std::vector<std::int64_t> group_keys(Backend& backend, const keyed_rows source, array<std::uint32_t> order,
                                     const segments groups, const std::vector<key>& keys) {
  if (keys.empty()) return {};
  const auto scope = backend.scope();
  const std::size_t width = keys.size();
  const auto values = allocate<std::int64_t>(backend, groups.count() * width);
  for (std::size_t k = 0; k < width; ++k) {
    const key column = keys[k];
    backend.for_each(groups.count(), [=] CUTICTOC_SHARED(std::size_t g) {
      values[g * width + k] = source.at(column, order[groups.start[g]]);
    });
  }
  return backend.download(values);
}

/// Groups the rows by `keys`, for `capture::statistics`.
template <class Backend>
std::vector<group> reduce_groups(Backend& backend, const columns& rows, const capture_info& info,
                                 const std::vector<key>& keys) {
  if (rows.size == 0) return {};
  std::vector<std::int64_t> values;
  std::vector<statistics> durations;
  {
    const auto scope = backend.scope();
    const keyed_rows source =
        with_keys(backend, rows, info, needs_launches(keys) ? list_launch_keys(info) : std::vector<launch_keys>());
    const sorted_rows sorted = sort_rows(backend, source, keys);
    const segments groups = find_segments(backend, sorted.packed, 0);
    values = group_keys(backend, source, sorted.order, groups, keys);
    durations = describe_groups(backend, sort_durations(backend, rows, info, sorted, groups), groups);
  }
  std::vector<group> result;
  result.reserve(durations.size());
  const std::int64_t* next = values.data();
  for (const statistics& duration : durations) {
    result.push_back({std::vector<std::int64_t>(next, next + keys.size()), duration});
    next += keys.size();
  }
  return result;
}

struct add_row_totals {
  CUTICTOC_SHARED row_totals operator()(row_totals a, const row_totals& b) const {
    a.bare += b.bare;
    a.marks += b.marks;
    a.unknown_iterations += b.unknown_iterations;
    a.lifetime_ns += b.lifetime_ns;
    a.covered_ns += b.covered_ns;
    a.undrawn_count += b.undrawn_count;
    a.undrawn_ns += b.undrawn_ns;
    return a;
  }
};

/// The sums of one group in one launch. They are narrower than `row_totals`, since the GPU holds one set for each
/// sample.
struct launch_sums {
  double duration_ns;
  std::uint32_t bare;
  std::uint32_t marks;
  std::uint32_t unknown_iterations;

  CUTICTOC_SHARED launch_sums operator+(const launch_sums& other) const {
    return {duration_ns + other.duration_ns, bare + other.bare, marks + other.marks,
            unknown_iterations + other.unknown_iterations};
  }
};

/// Returns each group's totals. Within a group, `sorted` must order the rows by launch.
template <class Backend>
std::vector<row_totals> total_rows(Backend& backend, const keyed_rows source, const capture_info& info,
                                   const sorted_rows sorted, const segments groups) {
  const auto scope = backend.scope();
  const auto lifetimes = backend.upload(list_lifetimes(info));
  const auto weights = backend.upload(list_weights(info));
  const segments parts = find_segments(backend, sorted.packed, 0);
  const auto part_sums = backend.template reduce_runs<launch_sums>(
      source.rows.size, [=] CUTICTOC_SHARED(std::size_t i) -> std::uint64_t { return parts.of[i]; },
      [=] CUTICTOC_SHARED(std::size_t i) -> launch_sums {
        const std::uint32_t row = sorted.order[i];
        const site_flags site = source.sites[source.rows.site[row]];
        return {source.rows.duration_ns[row], site.bare ? 1U : 0U, site.mark ? 1U : 0U,
                source.rows.iteration[row] == unknown_iteration ? 1U : 0U};
      },
      add{});
  return backend.download(backend.template reduce_runs<row_totals>(
      parts.count(), [=] CUTICTOC_SHARED(std::size_t part) -> std::uint64_t { return groups.of[parts.start[part]]; },
      [=] CUTICTOC_SHARED(std::size_t part) -> row_totals {
        const std::uint32_t row = sorted.order[parts.start[part]];
        const std::uint32_t launch = source.rows.launch[row];
        const double lifetime_ns = figure_at(lifetimes, launch_and_role(launch, source.rows.role[row]), 0);
        const double weight = figure_at(weights, launch, 1);
        const bool known = lifetime_ns > 0;
        const launch_sums sums = part_sums[part];
        return {sums.bare,
                sums.marks,
                sums.unknown_iterations,
                known ? weight * lifetime_ns : 0,
                known ? weight * sums.duration_ns : 0,
                (weight - 1) * (parts.start[part + 1] - parts.start[part]),
                (weight - 1) * sums.duration_ns};
      },
      add_row_totals{}));
}

struct group_bin {
  std::uint32_t group;
  std::uint32_t index;
  std::uint64_t count;

  CUTICTOC_SHARED group_bin operator+(const group_bin& other) const { return {group, index, count + other.count}; }
};

template <class Backend>
std::vector<group_bin> count_bins(Backend& backend, const sorted_durations durations, const segments groups) {
  const auto ordered = durations.ordered;
  return backend.download(backend.template reduce_runs<group_bin>(
      ordered.size,
      [=] CUTICTOC_SHARED(std::size_t i) -> std::uint64_t {
        return (std::uint64_t{groups.of[i]} << 32) | (ordered[i] >> histogram_shift);
      },
      [=] CUTICTOC_SHARED(std::size_t i) -> group_bin {
        return {groups.of[i], static_cast<std::uint32_t>(ordered[i] >> histogram_shift),
                durations.passes_before(i + 1) - durations.passes_before(i)};
      },
      add{}));
}

/// Returns the rows that `capture::summary` is made from. `info` must have its sites, and its launches with their
/// roles and `one_block_in`. Labels are kept apart only if it has its measures too.
template <class Backend>
summary_rows reduce_summary(Backend& backend, const columns& rows, const capture_info& info) {
  if (rows.size == 0) return {};
  const auto scope = backend.scope();
  // Here `key::kernel` stands for a launch's group.
  const launch_groups by_launch = group_launches(info);
  const bool is_one_group = by_launch.groups.size() == 1;
  summary_rows result;
  std::vector<launch_keys> launches;
  for (std::size_t i = 0; i < info.launches.size(); ++i) {
    result.groups.emplace_back(info.launches[i].id, by_launch.of_launch[i]);
    if (!is_one_group) launches.push_back({info.launches[i].id, by_launch.of_launch[i], 0});
  }
  const keyed_rows source = with_keys(backend, rows, info, launches);
  const std::vector<key> row_keys{key::device, key::kernel, key::role, key::region};
  std::vector<key> order{key::device, key::kernel, key::role, key::region, key::launch};
  if (is_one_group) order.erase(order.begin() + 1);
  const sorted_rows sorted = sort_rows(backend, source, order);
  const segments groups = find_segments(backend, sorted.packed, sorted.last_bits);
  const auto keys = group_keys(backend, source, sorted.order, groups, row_keys);
  const auto totals = total_rows(backend, source, info, sorted, groups);
  const sorted_durations by_duration = sort_durations(backend, rows, info, sorted, groups);
  const auto durations = describe_groups(backend, by_duration, groups);

  for (std::size_t g = 0; g < groups.count(); ++g) {
    const std::int64_t* own = &keys[row_keys.size() * g];
    result.rows.push_back({static_cast<int>(own[0]),
                           is_one_group ? 0 : own[1],
                           static_cast<std::uint16_t>(own[2]),
                           static_cast<std::uint16_t>(own[3]),
                           durations[g],
                           totals[g],
                           {}});
  }
  for (const group_bin& bin : count_bins(backend, by_duration, groups)) {
    result.rows[bin.group].histogram.push_back({bin.index, bin.count});
  }
  return result;
}

}  // namespace cutictoc::detail
