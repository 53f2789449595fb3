// The one list of the fields of each struct that is written as JSON or shown to Python.
// To add a field, add it to its struct and here. For a capture's metadata, add it to tools/cutictoc/_data/info.py too.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "host/model/file_info.hpp"
#include "host/stats/summary_data.hpp"

namespace cutictoc::detail {

template <class Member>
struct named_field {
  const char* name;
  Member member;  ///< A pointer to the member.
};

/// Converts to any type, so that it can initialise any member of a struct.
template <std::size_t>
struct any_member {
  template <class T>
  operator T() const;
};

/// Whether the struct `T` has at least as many bases and members as there are `Indices`.
template <class T, class Indices, class = void>
inline constexpr bool has_members = false;
template <class T, std::size_t... I>
inline constexpr bool has_members<T, std::index_sequence<I...>, std::void_t<decltype(T{any_member<I>{}...})>> = true;

/// Makes a tuple of the fields of `T`. It does not compile if `T` has a member that is not among them.
template <class T, std::size_t Bases = 0, class... Fields>
constexpr auto all_fields(Fields... fields) {
  constexpr std::size_t count = Bases + sizeof...(fields);
  static_assert(has_members<T, std::make_index_sequence<count>> && !has_members<T, std::make_index_sequence<count + 1>>,
                "the struct's list in host/io/fields.hpp must name each of its members");
  return std::tuple(fields...);
}

/// A tuple with a `named_field` for each member of `T`.
template <class T>
constexpr auto fields_of() {
#define FIELD(name) (named_field<decltype(&T::name)>{#name, &T::name})
  if constexpr (std::is_same_v<T, site_info>) {
    return all_fields<T>(FIELD(region), FIELD(kind), FIELD(bare), FIELD(has_value), FIELD(file), FIELD(line),
                         FIELD(function), FIELD(batched));
  } else if constexpr (std::is_same_v<T, loss_info>) {
    return all_fields<T>(FIELD(overflowed), FIELD(no_ring), FIELD(exact), FIELD(needed_bytes),
                         FIELD(needed_regions_per_warp));
  } else if constexpr (std::is_same_v<T, device_info>) {
    return all_fields<T>(FIELD(id), FIELD(name), FIELD(sm_count), FIELD(model), FIELD(nominal_hz), FIELD(measured_hz),
                         FIELD(timer_step_ns), FIELD(fit_error_ns), FIELD(host_error_ns), FIELD(empty_region_cycles),
                         FIELD(probe_cycles), FIELD(bare_probe_cycles), FIELD(losses), FIELD(compute_capability));
  } else if constexpr (std::is_same_v<T, role_time>) {
    return all_fields<T>(FIELD(role), FIELD(warps), FIELD(lifetime_ns));
  } else if constexpr (std::is_same_v<T, launch_info>) {
    return all_fields<T>(FIELD(id), FIELD(device), FIELD(kernel), FIELD(measure), FIELD(start_ns), FIELD(end_ns),
                         FIELD(roles), FIELD(one_block_in), FIELD(grid), FIELD(block), FIELD(registers),
                         FIELD(occupancy));
  } else if constexpr (std::is_same_v<T, region_total>) {
    return all_fields<T>(FIELD(region), FIELD(is_mark), FIELD(count), FIELD(total_ns), FIELD(max_ns), FIELD(lanes),
                         FIELD(estimated_count), FIELD(estimated_total_ns));
  } else if constexpr (std::is_same_v<T, kernel_total>) {
    return all_fields<T>(FIELD(device), FIELD(rank), FIELD(kernel), FIELD(role), FIELD(warps),
                         FIELD(estimated_lifetime_ns), FIELD(regions));
  } else if constexpr (std::is_same_v<T, measure_info>) {
    return all_fields<T>(FIELD(id), FIELD(label), FIELD(device), FIELD(start_ns), FIELD(end_ns), FIELD(event_ns),
                         FIELD(span_ns));
  } else if constexpr (std::is_same_v<T, note>) {
    return all_fields<T>(FIELD(code), FIELD(text));
  } else if constexpr (std::is_same_v<T, value_name>) {
    return all_fields<T>(FIELD(region), FIELD(value), FIELD(name));
  } else if constexpr (std::is_same_v<T, sampling>) {
    return all_fields<T>(FIELD(one_block_in), FIELD(one_launch_in), FIELD(blocks), FIELD(warps));
  } else if constexpr (std::is_same_v<T, running_warp>) {
    return all_fields<T>(FIELD(device), FIELD(launch), FIELD(block), FIELD(warp), FIELD(sm), FIELD(role), FIELD(site),
                         FIELD(inside), FIELD(for_ns), FIELD(batched));
  } else if constexpr (std::is_same_v<T, rank_info>) {
    return all_fields<T>(FIELD(rank), FIELD(host), FIELD(pid), FIELD(origin_steady_ns), FIELD(origin_unix_ns),
                         FIELD(alignment), FIELD(error_ns), FIELD(first_launch), FIELD(first_measure), FIELD(devices),
                         FIELD(notes));
  } else if constexpr (std::is_same_v<T, binary_info>) {
    return all_fields<T>(FIELD(path), FIELD(bytes), FIELD(modified_ns));
  } else if constexpr (std::is_same_v<T, source_info>) {
    return all_fields<T>(FIELD(path), FIELD(text));
  } else if constexpr (std::is_same_v<T, line_span>) {
    return all_fields<T>(FIELD(function), FIELD(region), FIELD(file), FIELD(first_line), FIELD(last_line));
  } else if constexpr (std::is_same_v<T, capture_info>) {
    return all_fields<T>(FIELD(host), FIELD(pid), FIELD(rank), FIELD(world_size), FIELD(origin_steady_ns),
                         FIELD(origin_unix_ns), FIELD(regions), FIELD(roles), FIELD(sites), FIELD(devices),
                         FIELD(launches), FIELD(measures), FIELD(value_names), FIELD(sampling), FIELD(running),
                         FIELD(notes), FIELD(totals));
  } else if constexpr (std::is_same_v<T, file_info>) {
    return std::tuple_cat(fields_of<capture_info>(),
                          all_fields<T, 1>(FIELD(streamed), FIELD(thinned), FIELD(cut_launches), FIELD(ranks),
                                           FIELD(binaries), FIELD(sources), FIELD(line_spans)));
  } else if constexpr (std::is_same_v<T, statistics>) {
    return all_fields<T>(FIELD(count), FIELD(sum_ns), FIELD(min_ns), FIELD(max_ns), FIELD(mean_ns), FIELD(stddev_ns),
                         FIELD(p10_ns), FIELD(p50_ns), FIELD(p90_ns), FIELD(p99_ns), FIELD(p999_ns));
  } else if constexpr (std::is_same_v<T, summary_row>) {
    return all_fields<T>(FIELD(region), FIELD(role), FIELD(device), FIELD(share), FIELD(duration),
                         FIELD(estimated_count), FIELD(estimated_total_ns), FIELD(bare_count),
                         FIELD(unknown_iterations), FIELD(samples), FIELD(lanes), FIELD(kernel), FIELD(label));
  } else if constexpr (std::is_same_v<T, role_share>) {
    return all_fields<T>(FIELD(role), FIELD(share));
  } else if constexpr (std::is_same_v<T, kernel_row>) {
    return all_fields<T>(FIELD(kernel), FIELD(name), FIELD(label), FIELD(device), FIELD(all_labels), FIELD(kept_only),
                         FIELD(launches), FIELD(launches_lost), FIELD(mean_ns), FIELD(total_ns), FIELD(grid),
                         FIELD(block), FIELD(registers), FIELD(occupancy), FIELD(probe_effect), FIELD(no_region));
  } else if constexpr (std::is_same_v<T, measure_row>) {
    return all_fields<T>(FIELD(label), FIELD(on_cpu), FIELD(calls), FIELD(empty_calls), FIELD(elapsed_ns),
                         FIELD(event_ns), FIELD(span_ns), FIELD(outside_ns));
  } else if constexpr (std::is_same_v<T, row_totals>) {
    return all_fields<T>(FIELD(bare), FIELD(marks), FIELD(unknown_iterations), FIELD(lifetime_ns), FIELD(covered_ns),
                         FIELD(undrawn_count), FIELD(undrawn_ns));
  } else if constexpr (std::is_same_v<T, histogram_bin>) {
    return all_fields<T>(FIELD(index), FIELD(count));
  } else if constexpr (std::is_same_v<T, row_data>) {
    return all_fields<T>(FIELD(shown), FIELD(sampled), FIELD(totals), FIELD(histogram), FIELD(passes),
                         FIELD(passes_with_lanes), FIELD(has_totals), FIELD(from_histograms), FIELD(inner_fraction));
  } else if constexpr (std::is_same_v<T, launch_totals>) {
    return all_fields<T>(FIELD(durations), FIELD(grid), FIELD(block), FIELD(registers), FIELD(occupancy),
                         FIELD(probe_ns), FIELD(probed_ns), FIELD(warps));
  } else if constexpr (std::is_same_v<T, role_lifetime>) {
    return all_fields<T>(FIELD(role), FIELD(ns));
  } else if constexpr (std::is_same_v<T, section>) {
    return all_fields<T>(FIELD(device), FIELD(kernel), FIELD(label), FIELD(all_labels), FIELD(kept_only),
                         FIELD(launches_lost), FIELD(estimated_ns), FIELD(has_gaps), FIELD(launches), FIELD(lifetimes),
                         FIELD(rows));
  } else if constexpr (std::is_same_v<T, time_sum>) {
    return all_fields<T>(FIELD(count), FIELD(ns));
  } else if constexpr (std::is_same_v<T, measure_data>) {
    return all_fields<T>(FIELD(label), FIELD(on_cpu), FIELD(elapsed), FIELD(event), FIELD(span), FIELD(paired_event),
                         FIELD(paired_span));
  } else {
    static_assert(std::is_same_v<T, summary_data>);
    return all_fields<T>(FIELD(sections), FIELD(shown_rows), FIELD(kept_rows), FIELD(kernels), FIELD(has_kernels),
                         FIELD(devices), FIELD(measures), FIELD(notes), FIELD(samplings), FIELD(draws), FIELD(running),
                         FIELD(streamed), FIELD(captures), FIELD(launches), FIELD(from_histograms));
  }
#undef FIELD
}

/// Calls `f(name, pointer_to_member)` for each field of `T`.
template <class T, class F>
void for_each_field(F f) {
  std::apply([&](const auto&... field) { (f(field.name, field.member), ...); }, fields_of<T>());
}

}  // namespace cutictoc::detail
