#include "host/model/joined_devices.hpp"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

namespace cutictoc::detail {
namespace {

/// Adds to `names`, which has the form "A or B", each name of `added` that it lacks.
void join_names(std::string& names, std::string_view added) {
  const std::string separator = " or ";
  const auto enclosed = [&](const std::string& text) { return separator + text + separator; };
  while (!added.empty()) {
    const std::string name(added.substr(0, added.find(separator)));
    added.remove_prefix(std::min(added.size(), name.size() + separator.size()));
    const bool known = enclosed(names).find(enclosed(name)) != std::string::npos;
    if (!known) names += names.empty() ? name : separator + name;
  }
}

}  // namespace

void join_devices(device_info& into, const device_info& other) {
  if (into.name != other.name) join_names(into.name, other.name);
  into.sm_count = std::max(into.sm_count, other.sm_count);
  into.compute_capability = std::max(into.compute_capability, other.compute_capability);
  if (other.model == clock_model::nominal) into.model = other.model;
  if (other.measured_hz > 0 && (into.measured_hz <= 0 || other.measured_hz < into.measured_hz)) {
    into.measured_hz = other.measured_hz;
  }
  for (const auto member :
       {&device_info::nominal_hz, &device_info::timer_step_ns, &device_info::fit_error_ns, &device_info::host_error_ns,
        &device_info::empty_region_cycles, &device_info::probe_cycles, &device_info::bare_probe_cycles}) {
    into.*member = std::max(into.*member, other.*member);
  }
  loss_info& losses = into.losses;
  losses.overflowed += other.losses.overflowed;
  losses.no_ring += other.losses.no_ring;
  losses.exact = losses.exact && other.losses.exact;
  losses.needed_bytes = std::max(losses.needed_bytes, other.losses.needed_bytes);
  losses.needed_regions_per_warp = std::max(losses.needed_regions_per_warp, other.losses.needed_regions_per_warp);
}

device_info& add_device(std::vector<device_info>& all, const device_info& added) {
  const auto known = std::find_if(all.begin(), all.end(), [&](const device_info& d) { return d.id == added.id; });
  if (known == all.end()) return all.emplace_back(added);
  join_devices(*known, added);
  return *known;
}

device_info& add_device_by_name(std::vector<device_info>& all, device_info added) {
  const bool is_cpu = added.id == cpu_device;
  int highest = 0;
  bool taken = false;
  for (device_info& known : all) {
    if (known.id == cpu_device ? is_cpu : !is_cpu && known.name == added.name) {
      join_devices(known, added);
      return known;
    }
    highest = std::max(highest, known.id);
    taken = taken || known.id == added.id;
  }
  if (taken) added.id = highest + 1;
  return all.emplace_back(std::move(added));
}

void clock_average::add_part(std::vector<device_info>& all, const device_info& part, std::size_t samples) {
  device_info& whole = add_device(all, part);
  average& clock = by_device_[part.id];
  if (part.measured_hz > 0 && samples > 0) {
    clock.samples_with_rate += samples;
    const double share = static_cast<double>(samples) / static_cast<double>(clock.samples_with_rate);
    clock.mean_hz += (part.measured_hz - clock.mean_hz) * share;
  }
  if (clock.samples_with_rate > 0) whole.measured_hz = clock.mean_hz;
  (part.model == clock_model::nominal ? clock.nominal_samples : clock.measured_samples) += samples;
  if (clock.measured_samples > clock.nominal_samples) whole.model = clock_model::measured;
  if (clock.measured_samples < clock.nominal_samples) whole.model = clock_model::nominal;
}

}  // namespace cutictoc::detail
