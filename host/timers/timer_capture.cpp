#include "host/timers/timer_capture.hpp"

#include <fmt/core.h>

#include <cmath>

#include "host/base/names.hpp"
#include "host/base/text.hpp"
#include "host/model/capture_data.hpp"
#include "host/model/rank.hpp"
#include "host/timers/backend.hpp"

namespace cutictoc::detail {
namespace {

/// Gives each device its launch when it is first seen.
class device_list {
 public:
  explicit device_list(capture_info& info) : info_(info) {}

  device_info& device(int id) {
    for (device_info& each : info_.devices) {
      if (each.id == id) return each;
    }
    return info_.devices.emplace_back(describe_timer_device(id));
  }

  std::uint32_t extend_launch(int id, double start_ns, double end_ns) {
    for (launch_info& launch : info_.launches) {
      if (launch.device != id) continue;
      launch.start_ns = std::min(launch.start_ns, start_ns);
      launch.end_ns = std::max(launch.end_ns, end_ns);
      return launch.id;
    }
    device(id);
    launch_info launch;
    launch.id = static_cast<std::uint32_t>(info_.launches.size());
    launch.device = id;
    launch.kernel = "timers";
    launch.start_ns = start_ns;
    launch.end_ns = end_ns;
    return info_.launches.emplace_back(launch).id;
  }

 private:
  capture_info& info_;
};

}  // namespace

timer_series series_of(std::string_view name, const interval_log& log, int device) {
  timer_series series{std::string(name), device, log.kept(), log.count() - log.kept().size(), 0};
  std::sort(series.intervals.begin(), series.intervals.end(),
            [](const interval& a, const interval& b) { return a.invocation < b.invocation; });
  return series;
}

capture make_timer_capture(const std::vector<timer_series>& timers) {
  std::size_t size = 0;
  std::int64_t origin_ns = timer_now_ns();
  bool queued_starts = false;
  for (const timer_series& timer : timers) {
    size += timer.intervals.size();
    for (const interval& each : timer.intervals) {
      origin_ns = std::min(origin_ns, each.start_ns);
      queued_starts = queued_starts || each.queued_start;
    }
  }

  capture_data data;
  file_info& info = data.info;
  info = describe_process();
  move_origin(info, origin_ns);
  data.samples = allocate_samples(size);
  const columns& rows = data.samples.view;
  for_each_column([&](const char*, auto member) { std::fill_n(rows.*member, size, 0); });

  device_list devices(info);
  std::size_t row = 0;
  for (const timer_series& timer : timers) {
    site_info site;
    site.region = static_cast<std::uint16_t>(info.regions.size());
    site.kind = site_kind::timer;
    info.regions.push_back(timer.name);
    info.sites.push_back(site);
    device_info& device = devices.device(timer.device);
    device.losses.overflowed += timer.overwritten;
    device.host_error_ns = std::max(device.host_error_ns, timer.host_error_ns);

    for (const interval& each : timer.intervals) {
      const auto start_ns = static_cast<double>(each.start_ns - origin_ns);
      rows.region[row] = rows.site[row] = site.region;
      rows.launch[row] = devices.extend_launch(each.device, start_ns, start_ns + each.duration_ns);
      rows.device[row] = each.device;
      rows.block[row] = each.track;
      rows.iteration[row] = each.number;
      rows.start_ns[row] = start_ns;
      rows.duration_ns[row] = each.duration_ns;
      rows.cycles[row] = std::llround(each.duration_ns);
      ++row;
    }
  }
  std::sort(info.devices.begin(), info.devices.end(), [](const auto& a, const auto& b) { return a.id < b.id; });
  if (queued_starts) {
    info.notes.push_back({"queued_starts",
                          "Events and markers measure durations only: such an interval is placed at the earliest "
                          "moment at which the device could have begun it."});
  }
  return capture_data::wrap(std::move(data));
}

std::vector<statistics> statistics_by_timer(const capture& timers) {
  std::vector<statistics> all(timers.info().regions.size());
  for (const group& each : timers.statistics({key::region})) all[each.keys.front()] = each.duration;
  return all;
}

std::string timer_table(const std::vector<timer_series>& timers) {
  if (timers.empty()) return "cutictoc: no data: no timer was started, or the timers were disabled\n";
  const std::vector<statistics> all = statistics_by_timer(make_timer_capture(timers));
  std::vector<std::vector<std::string>> lines{
      {"timer", "count", "total", "mean", "stddev", "min", "p50", "p99", "p99.9", "max"}};
  std::string losses;
  for (std::size_t i = 0; i < timers.size(); ++i) {
    const statistics& s = all[i];
    lines.push_back({printable(timers[i].name), count_text(s.count)});
    for (const double ns : {s.sum_ns, s.mean_ns, s.stddev_ns, s.min_ns, s.p50_ns, s.p99_ns, s.p999_ns, s.max_ns}) {
      lines.back().push_back(s.count == 0 ? "-" : time_text(ns));
    }
    if (timers[i].overwritten == 0) continue;
    losses +=
        fmt::format("  {}: the figures cover the latest {} of {} invocations; `capacity` sets how many are kept\n",
                    printable(timers[i].name), count_text(s.count), count_text(s.count + timers[i].overwritten));
  }
  return table_text(lines) + losses;
}

}  // namespace cutictoc::detail
