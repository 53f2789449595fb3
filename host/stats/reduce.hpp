// Statistics of samples, on either back end. `rows` lie on the back end's side, and all scratch is freed on return.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "host/model/summary_rows.hpp"
#include "host/stats/grouping.hpp"
#include "host/stats/moments.hpp"

namespace cutictoc::detail {

/// Returns the nearest rank, counted from zero, of a percentile given in thousandths. It computes in integers, since
/// 0.1 * 30 exceeds 3 in floating point.
CUTICTOC_SHARED constexpr std::uint64_t percentile_rank(std::uint64_t count, std::uint64_t per_mille) {
  return (count * per_mille + 999) / 1000 - 1;
}

/// Sets each percentile to `at(rank)`. `result.count` must be set, and not zero.
template <class At>
CUTICTOC_SHARED void set_percentiles(statistics& result, At at) {
  result.p10_ns = at(percentile_rank(result.count, 100));
  result.p50_ns = at(percentile_rank(result.count, 500));
  result.p90_ns = at(percentile_rank(result.count, 900));
  result.p99_ns = at(percentile_rank(result.count, 990));
  result.p999_ns = at(percentile_rank(result.count, 999));
}

inline constexpr int histogram_shift = 52 - histogram_bits;

struct sorted_durations {
  const std::uint64_t* ordered;

  CUTICTOC_SHARED double operator()(std::uint64_t rank) const { return from_ordered(ordered[rank]); }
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

/// Returns each group's statistics. Overwrites `sorted.packed` with the durations, as `to_ordered` gives them, sorted
/// within each group.
template <class Backend>
std::vector<statistics> describe_groups(Backend& backend, const columns& rows, const sorted_rows& sorted,
                                        const segments groups) {
  const auto scope = backend.scope();
  const auto ordered = sorted.packed;
  const auto order = sorted.order;
  const double* duration = rows.duration_ns;
  backend.for_each(rows.size, [=] CUTICTOC_SHARED(std::size_t i) { ordered[i] = to_ordered(duration[order[i]]); });
  sort_segments(backend, ordered, groups.of, groups.start);

  const auto result = allocate<statistics>(backend, groups.count());
  backend.for_each(result.size, [=] CUTICTOC_SHARED(std::size_t g) {
    const sorted_durations at{&ordered[groups.start[g]]};
    statistics s;
    s.count = groups.start[g + 1] - groups.start[g];
    s.min_ns = at(0);
    s.max_ns = at(s.count - 1);
    set_percentiles(s, at);
    result[g] = s;
  });
  const auto sums = backend.template reduce_runs<group_sums>(
      rows.size, [=] CUTICTOC_SHARED(std::size_t i) -> std::uint64_t { return groups.of[i]; },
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
    durations = describe_groups(backend, rows, sorted, groups);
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

struct keyed_figure {
  std::uint64_t key;
  double figure;
};

CUTICTOC_SHARED constexpr std::uint64_t launch_and_role(std::uint32_t launch, std::uint16_t role) {
  return (std::uint64_t{launch} << 16) | role;
}

/// Sorts a list for `figure_at`. A last entry sorts after every real one, so a search cannot run off the end.
inline std::vector<keyed_figure> searchable(std::vector<keyed_figure> all) {
  all.push_back({UINT64_MAX, 0});
  std::sort(all.begin(), all.end(), [](const keyed_figure& a, const keyed_figure& b) { return a.key < b.key; });
  return all;
}

/// Returns the lifetimes by `launch_and_role`.
inline std::vector<keyed_figure> list_lifetimes(const capture_info& info) {
  std::vector<keyed_figure> all;
  for (const launch_info& launch : info.launches) {
    for (const role_time& time : launch.roles) all.push_back({launch_and_role(launch.id, time.role), time.lifetime_ns});
  }
  return searchable(std::move(all));
}

/// Returns the `one_block_in` of the launches that drew blocks, by their ids.
inline std::vector<keyed_figure> list_weights(const capture_info& info) {
  std::vector<keyed_figure> all;
  for (const launch_info& launch : info.launches) {
    if (launch.one_block_in > 1) all.push_back({launch.id, static_cast<double>(launch.one_block_in)});
  }
  return searchable(std::move(all));
}

struct key_before {
  array<keyed_figure> all;
  std::uint64_t wanted;

  CUTICTOC_SHARED bool operator()(std::size_t i) const { return all[i].key < wanted; }
};

CUTICTOC_SHARED inline double figure_at(array<keyed_figure> all, std::uint64_t wanted, double otherwise) {
  const keyed_figure found = all[partition_point(0, all.size, key_before{all, wanted})];
  return found.key == wanted ? found.figure : otherwise;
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
  std::uint32_t count;

  CUTICTOC_SHARED group_bin operator+(const group_bin& other) const { return {group, index, count + other.count}; }
};

template <class Backend>
std::vector<group_bin> count_bins(Backend& backend, array<std::uint64_t> ordered, const segments groups) {
  return backend.download(backend.template reduce_runs<group_bin>(
      ordered.size,
      [=] CUTICTOC_SHARED(std::size_t i) -> std::uint64_t {
        return (std::uint64_t{groups.of[i]} << 32) | (ordered[i] >> histogram_shift);
      },
      [=] CUTICTOC_SHARED(std::size_t i) -> group_bin {
        return {groups.of[i], static_cast<std::uint32_t>(ordered[i] >> histogram_shift), 1};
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
  const auto durations = describe_groups(backend, rows, sorted, groups);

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
  for (const group_bin& bin : count_bins(backend, sorted.packed, groups)) {
    result.rows[bin.group].histogram.push_back({bin.index, bin.count});
  }
  return result;
}

}  // namespace cutictoc::detail
