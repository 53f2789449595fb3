// Orders samples by any keys, and durations within each group.
#pragma once

#include <algorithm>
#include <cstring>
#include <cutictoc/capture_info.hpp>
#include <cutictoc/statistics.hpp>
#include <map>
#include <vector>

#include "host/arrays/algorithms.hpp"
#include "host/model/columns.hpp"
#include "host/model/launch_groups.hpp"

namespace cutictoc::detail {

inline constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

/// Returns an integer that sorts as `x` does. `from_ordered` is the inverse.
CUTICTOC_SHARED inline std::uint64_t to_ordered(double x) {
  std::uint64_t bits = 0;
  memcpy(&bits, &x, sizeof bits);
  return (bits & sign_bit) != 0 ? ~bits : bits | sign_bit;
}

CUTICTOC_SHARED inline double from_ordered(std::uint64_t ordered) {
  const std::uint64_t bits = (ordered & sign_bit) != 0 ? ordered & ~sign_bit : ~ordered;
  double x = 0;
  memcpy(&x, &bits, sizeof x);
  return x;
}

struct site_flags {
  bool has_value;
  bool bare;
  bool mark;
};

/// The values of `key::kernel` and `key::label` for one launch.
struct launch_keys {
  std::int64_t id;
  std::int64_t kernel;
  std::int64_t label;
};

struct id_before {
  array<launch_keys> all;
  std::int64_t wanted;

  CUTICTOC_SHARED bool operator()(std::size_t i) const { return all[i].id < wanted; }
};

/// Samples, and what the reduction must know of their sites and launches, on a back end's side.
struct keyed_rows {
  columns rows;
  array<site_flags> sites;
  array<launch_keys> launches;  ///< By rising id.

  [[nodiscard]] CUTICTOC_SHARED launch_keys keys_of(std::int64_t id) const {
    // Ids mostly have no gaps.
    std::size_t i = launches.size == 0 ? 0 : static_cast<std::size_t>(id - launches[0].id);
    if (i >= launches.size || launches[i].id != id) i = partition_point(0, launches.size, id_before{launches, id});
    return i < launches.size && launches[i].id == id ? launches[i] : launch_keys{id, -1, -1};
  }

  [[nodiscard]] CUTICTOC_SHARED std::int64_t at(key column, std::size_t row) const {
    switch (column) {
      case key::region:
        return rows.region[row];
      case key::site:
        return rows.site[row];
      case key::role:
        return rows.role[row];
      case key::launch:
        return rows.launch[row];
      case key::device:
        return rows.device[row];
      case key::sm:
        return rows.sm[row];
      case key::block:
        return rows.block[row];
      case key::warp:
        return rows.warp[row];
      case key::iteration:
        return rows.iteration[row];
      case key::value:
        return sites[rows.site[row]].has_value ? std::int64_t{rows.value[row]} : -1;
      case key::kernel:
        return keys_of(rows.launch[row]).kernel;
      case key::label:
        return keys_of(rows.launch[row]).label;
    }
    return 0;
  }
};

/// Returns whether a launch's kernel or label is among `keys`.
inline bool needs_launches(const std::vector<key>& keys) {
  return std::any_of(keys.begin(), keys.end(), [](key each) { return each == key::kernel || each == key::label; });
}

/// Numbers each kernel and each label by the id of its first launch.
inline std::vector<launch_keys> list_launch_keys(const capture_info& info) {
  std::map<std::string_view, std::int64_t> kernels, labels{{"", -1}};
  std::vector<launch_keys> all;
  all.reserve(info.launches.size());
  for (const launch_info& launch : info.launches) {
    all.push_back({launch.id, kernels.try_emplace(launch.kernel, launch.id).first->second,
                   labels.try_emplace(label_of(info, launch), launch.id).first->second});
  }
  return all;
}

template <class Backend>
keyed_rows with_keys(Backend& backend, const columns& rows, const capture_info& info,
                     const std::vector<launch_keys>& launches) {
  std::vector<site_flags> flags;
  flags.reserve(info.sites.size());
  for (const site_info& site : info.sites) flags.push_back({site.has_value, site.bare, site.kind == site_kind::mark});
  return {rows, backend.upload(flags), launches.empty() ? array<launch_keys>{} : backend.upload(launches)};
}

struct key_range {
  std::int64_t low;
  std::int64_t high;
};

struct join_ranges {
  CUTICTOC_SHARED key_range operator()(const key_range& a, const key_range& b) const {
    return {lesser(a.low, b.low), greater(a.high, b.high)};
  }
};

/// Rows in sorted order. Position `i` holds row `order[i]`. Two positions have the same `packed` value exactly when
/// they agree in all keys.
struct sorted_rows {
  array<std::uint64_t> packed;
  array<std::uint32_t> order;
  /// How many low bits of `packed` hold the last key, unless that key needs more than 32.
  int last_bits = 0;
};

/// Returns each position's run, counted from zero. A run agrees in all but the low `ignored_bits` of `packed`.
template <class Backend>
array<std::uint32_t> number_runs(Backend& backend, array<std::uint64_t> packed, int ignored_bits) {
  return number_changes(backend, packed.size, [=] CUTICTOC_SHARED(std::size_t i) {
    return ((packed[i] ^ packed[i - 1]) >> ignored_bits) != 0;
  });
}

/// Sorts, and replaces each key by its rank among the distinct ones. Returns the bits that the ranks need.
template <class Backend>
int sort_and_rank(Backend& backend, array<std::uint64_t> packed, array<std::uint32_t> order, int bits) {
  const auto scope = backend.scope();
  backend.sort(packed, order, bits);
  const auto run = number_runs(backend, packed, 0);
  backend.for_each(packed.size, [=] CUTICTOC_SHARED(std::size_t i) { packed[i] = run[i]; });
  return bit_width(backend.read(&run[run.size - 1]));
}

/// Sorts the rows stably by `keys`. There must be at least one row. Each key takes only the bits that its range needs,
/// so one short radix sort usually serves for all keys.
template <class Backend>
sorted_rows sort_rows(Backend& backend, const keyed_rows source, const std::vector<key>& keys) {
  const std::size_t n = source.rows.size;
  const auto packed = allocate<std::uint64_t>(backend, n);
  const auto order = allocate<std::uint32_t>(backend, n);
  backend.for_each(n, [=] CUTICTOC_SHARED(std::size_t i) {
    packed[i] = 0;
    order[i] = static_cast<std::uint32_t>(i);
  });

  int used = 0;
  int last_bits = 0;
  for (const key column : keys) {
    const key_range range = backend.reduce(
        n,
        [=] CUTICTOC_SHARED(std::size_t i) -> key_range {
          const std::int64_t value = source.at(column, i);
          return {value, value};
        },
        key_range{INT64_MAX, INT64_MIN}, join_ranges{});
    const auto low = static_cast<std::uint64_t>(range.low);
    last_bits = bit_width(static_cast<std::uint64_t>(range.high) - low);
    // Pieces of 32 bits always fit beside a rank.
    for (int left = last_bits; left > 0;) {
      const int bits = lesser(left, 32);
      left -= bits;
      if (used + bits > 64) used = sort_and_rank(backend, packed, order, used);
      const std::uint64_t mask = (std::uint64_t{1} << bits) - 1;
      backend.for_each(n, [=] CUTICTOC_SHARED(std::size_t i) {
        const std::uint64_t offset = static_cast<std::uint64_t>(source.at(column, order[i])) - low;
        packed[i] = (packed[i] << bits) | ((offset >> left) & mask);
      });
      used += bits;
    }
  }
  if (used > 0) backend.sort(packed, order, used);
  return {packed, order, last_bits};
}

/// Groups of neighbouring positions.
struct segments {
  array<std::uint32_t> of;     ///< Each position's group.
  array<std::uint32_t> start;  ///< Each group's first position, and then the number of positions.

  [[nodiscard]] CUTICTOC_SHARED std::size_t count() const { return start.size - 1; }
};

template <class Backend>
segments find_segments(Backend& backend, array<std::uint64_t> packed, int ignored_bits) {
  const std::size_t n = packed.size;
  const auto of = number_runs(backend, packed, ignored_bits);
  const auto start = allocate<std::uint32_t>(backend, std::size_t{backend.read(&of[n - 1])} + 2);
  backend.for_each(n, [=] CUTICTOC_SHARED(std::size_t i) {
    if (i == 0 || of[i] != of[i - 1]) start[of[i]] = static_cast<std::uint32_t>(i);
    if (i == n - 1) start[start.size - 1] = static_cast<std::uint32_t>(n);
  });
  return {of, start};
}

/// Sorts `values` within each segment, by sorting all values together and then stably by segment. That takes the same
/// time for one segment as for millions. A back end with a better way overloads this function.
template <class Backend>
void sort_segments(Backend& backend, array<std::uint64_t> values, array<std::uint32_t> segment_of,
                   array<std::uint32_t> starts) {
  const std::size_t n = values.size;
  if (starts.size == 2) {
    backend.sort(values, 64);
    return;
  }
  const auto scope = backend.scope();
  const auto carried = allocate<std::uint32_t>(backend, n);
  const auto wide = allocate<std::uint64_t>(backend, n);
  backend.for_each(n, [=] CUTICTOC_SHARED(std::size_t i) { carried[i] = segment_of[i]; });
  backend.sort(values, carried, 64);
  backend.for_each(n, [=] CUTICTOC_SHARED(std::size_t i) {
    wide[i] = carried[i];
    carried[i] = static_cast<std::uint32_t>(i);
  });
  backend.sort(wide, carried, bit_width(starts.size - 2));
  backend.for_each(n, [=] CUTICTOC_SHARED(std::size_t i) { wide[i] = values[carried[i]]; });
  backend.for_each(n, [=] CUTICTOC_SHARED(std::size_t i) { values[i] = wide[i]; });
}

}  // namespace cutictoc::detail
