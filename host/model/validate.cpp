#include "host/model/validate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cutictoc/errors.hpp>

#include "host/model/by_id.hpp"

namespace cutictoc::detail {
namespace {

/// About 31 years. Sums of a few such times still fit a 64-bit integer.
constexpr double max_time_ns = 1e18;
constexpr std::size_t max_names = 65536;
constexpr std::size_t max_rows = (std::size_t{1} << 31) - 1;

bool is_time(double ns) { return std::abs(ns) <= max_time_ns; }

void require(bool holds, const char* otherwise) {
  if (!holds) throw format_error(std::string("cutictoc: inconsistent metadata: ") + otherwise);
}

class device_set {
 public:
  explicit device_set(const file_info& info) {
    for (const device_info& device : info.devices) {
      require(device.id >= cpu_device && device.id <= INT8_MAX, "a device's id is out of range");
      require(!has(device.id), "two devices have one id");
      known_[device.id - cpu_device] = true;
    }
  }

  [[nodiscard]] bool has(int id) const { return id >= cpu_device && id <= INT8_MAX && known_[id - cpu_device]; }

 private:
  std::array<bool, INT8_MAX + 2> known_{};
};

void validate_ranks(const file_info& info) {
  if (info.ranks.empty()) return;
  const auto out_of_order = [](const rank_info& a, const rank_info& b) {
    return a.rank >= b.rank || a.first_launch > b.first_launch || a.first_measure > b.first_measure;
  };
  require(std::adjacent_find(info.ranks.begin(), info.ranks.end(), out_of_order) == info.ranks.end(),
          "the ranks or their first ids do not rise");
  require((info.launches.empty() || info.launches.front().id >= info.ranks.front().first_launch) &&
              (info.measures.empty() || info.measures.front().id >= info.ranks.front().first_measure),
          "a launch or a measure belongs to no rank");
  for (const launch_info& launch : info.launches) {
    const auto& devices = info.ranks[owner(info.ranks, &rank_info::first_launch, launch.id)].devices;
    require(std::any_of(devices.begin(), devices.end(), [&](const auto& each) { return each.id == launch.device; }),
            "a launch's device is not among its rank's");
  }
}

void validate_info(const file_info& info) {
  require(std::max({info.regions.size(), info.roles.size(), info.sites.size()}) <= max_names,
          "more than 65536 regions, roles or sites");
  require(!info.roles.empty(), "the list of roles is empty");
  for (const site_info& site : info.sites) require(site.region < info.regions.size(), "a site's region is not listed");
  require(ids_rise(info.launches), "the launches' ids do not rise");
  require(ids_rise(info.measures), "the measures' ids do not rise");
  validate_ranks(info);
  for (const launch_info& launch : info.launches) {
    require(is_time(launch.start_ns) && is_time(launch.end_ns), "a launch's time is out of range");
    require(launch.one_block_in > 0, "a launch draws one block in zero");
    for (const role_time& time : launch.roles) require(time.role < info.roles.size(), "a launch's role is not listed");
  }
  require(info.sampling.one_launch_in > 0, "it samples one in zero");
  for (const running_warp& warp : info.running) {
    require(warp.role < info.roles.size(), "a running warp's role is not listed");
    require(!warp.site || *warp.site < info.sites.size(), "a running warp's site is not listed");
  }
  for (const measure_info& measure : info.measures) {
    require(is_time(measure.start_ns) && is_time(measure.end_ns), "a measure's time is out of range");
  }
}

void validate_totals(const file_info& info, const device_set& devices) {
  for (const kernel_total& kernel : info.totals) {
    require(devices.has(kernel.device), "a total's device is not listed");
    require(kernel.role < info.roles.size(), "a total's role is not listed");
    const auto is_own = [&](const rank_info& each) { return each.rank == kernel.rank; };
    require(info.ranks.empty() ? !kernel.rank : std::any_of(info.ranks.begin(), info.ranks.end(), is_own),
            "a total's rank is not listed");
    for (const region_total& total : kernel.regions) {
      require(total.region < info.regions.size(), "a total's region is not listed");
      require(total.count == 0 || total.estimated_count >= 1, "a total has passes, and no estimate of their count");
    }
  }
}

template <class T>
[[noreturn]] void refuse(std::size_t row, const char* column, T value, const char* why) {
  throw format_error(fmt::format("cutictoc: damaged capture: row {} has {} {}, which {}", row, column, value, why));
}

}  // namespace

void validate(const file_info& info, const columns& rows) {
  validate_info(info);
  const device_set devices(info);
  validate_totals(info, devices);
  if (rows.size > max_rows) throw format_error(fmt::format("cutictoc: a capture holds at most {} samples", max_rows));

  constexpr const char* unlisted = "its metadata does not list";
  constexpr const char* no_time = "is not a finite time under 1e18 ns";
  for (std::size_t i = 0; i < rows.size; ++i) {
    if (rows.region[i] >= info.regions.size()) refuse(i, "region", rows.region[i], unlisted);
    if (rows.site[i] >= info.sites.size()) refuse(i, "site", rows.site[i], unlisted);
    if (info.sites[rows.site[i]].region != rows.region[i]) refuse(i, "site", rows.site[i], "is another region's");
    if (rows.role[i] >= info.roles.size()) refuse(i, "role", rows.role[i], unlisted);
    if (!devices.has(rows.device[i])) refuse(i, "device", int{rows.device[i]}, unlisted);
    if ((i == 0 || rows.launch[i] != rows.launch[i - 1]) && find_by_id(info.launches, rows.launch[i]) == nullptr) {
      refuse(i, "launch", rows.launch[i], unlisted);
    }
    if (rows.iteration[i] < unknown_iteration) refuse(i, "iteration", rows.iteration[i], "is negative");
    if (!is_time(rows.start_ns[i])) refuse(i, "start_ns", rows.start_ns[i], no_time);
    if (!is_time(rows.duration_ns[i])) refuse(i, "duration_ns", rows.duration_ns[i], no_time);
  }
}

}  // namespace cutictoc::detail
