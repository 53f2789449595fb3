// Figures of launches, in lists that either back end can search.
#pragma once

#include <algorithm>
#include <cutictoc/capture_info.hpp>
#include <utility>
#include <vector>

#include "host/arrays/backend.hpp"

namespace cutictoc::detail {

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

}  // namespace cutictoc::detail
