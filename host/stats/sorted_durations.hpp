// Each group's durations in rising order, with the number of passes that each sample stands for.
#pragma once

#include "host/arrays/algorithms.hpp"
#include "host/stats/grouping.hpp"
#include "host/stats/launch_figures.hpp"

namespace cutictoc::detail {

struct sorted_durations {
  array<std::uint64_t> ordered;  ///< As `to_ordered` gives them.
  /// The running sum of the samples' weights. It is empty if no launch drew blocks, so that every weight is one.
  array<std::uint64_t> passes_through;

  [[nodiscard]] CUTICTOC_SHARED std::uint64_t passes_before(std::size_t position) const {
    return passes_through.size == 0 || position == 0 ? position : passes_through[position - 1];
  }
};

/// A sample's weight is its launch's `one_block_in`. The result's durations overwrite `sorted.packed`.
template <class Backend>
sorted_durations sort_durations(Backend& backend, const columns& rows, const capture_info& info,
                                const sorted_rows& sorted, const segments groups) {
  const auto ordered = sorted.packed;
  const auto order = sorted.order;
  const double* duration = rows.duration_ns;
  const std::uint32_t* launch = rows.launch;
  backend.for_each(rows.size, [=] CUTICTOC_SHARED(std::size_t i) { ordered[i] = to_ordered(duration[order[i]]); });

  array<std::uint64_t> passes;
  if (const std::vector<keyed_figure> drawn = list_weights(info); drawn.size() > 1) {
    const auto weights = backend.upload(drawn);
    const auto weight = tabulate<u32>(backend, rows.size, [=] CUTICTOC_SHARED(std::size_t i) {
      return static_cast<u32>(figure_at(weights, launch[order[i]], 1));
    });
    const auto places = indices(backend, rows.size);
    // Where each group has one weight, the weights need not follow their durations.
    if (any_of(backend, rows.size,
               [=] CUTICTOC_SHARED(std::size_t i) { return weight[i] != weight[groups.start[groups.of[i]]]; })) {
      sort_by(backend, places, 64, [=] CUTICTOC_SHARED(u32 i) { return ordered[i]; });
      sort_by(backend, places, bit_width(groups.count() - 1), [=] CUTICTOC_SHARED(u32 i) { return groups.of[i]; });
    }
    passes = allocate<std::uint64_t>(backend, rows.size);
    scan_into(
        backend, passes, [=] CUTICTOC_SHARED(std::size_t i) -> std::uint64_t { return weight[places[i]]; }, add{});
  }
  sort_segments(backend, ordered, groups.of, groups.start);
  return {ordered, passes};
}

}  // namespace cutictoc::detail
