#include "host/concatenate.hpp"

#include <algorithm>

namespace cutictoc::detail {
namespace {

template <class T>
void append(std::vector<T>& to, std::vector<T>& from) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

void add_device(std::vector<device_info>& all, const device_info& added) {
  const auto known = std::find_if(all.begin(), all.end(), [&](const device_info& d) { return d.id == added.id; });
  if (known == all.end()) return all.push_back(added);
  if (added.model == clock_model::nominal) known->model = added.model;
  if (added.measured_hz != 0) known->measured_hz = added.measured_hz;
  known->fit_error_ns = std::max(known->fit_error_ns, added.fit_error_ns);
  known->host_error_ns = std::max(known->host_error_ns, added.host_error_ns);
  loss_info& losses = known->losses;
  losses.overflowed += added.losses.overflowed;
  losses.no_ring += added.losses.no_ring;
  losses.exact = losses.exact && added.losses.exact;
  losses.needed_bytes = std::max(losses.needed_bytes, added.losses.needed_bytes);
  losses.needed_regions_per_warp = std::max(losses.needed_regions_per_warp, added.losses.needed_regions_per_warp);
}

}  // namespace

capture_data concatenate(std::vector<capture_data> parts) {
  capture_data whole;
  std::size_t rows = 0;
  for (const capture_data& part : parts) rows += part.samples.view.size;
  const auto sole =
      std::find_if(parts.begin(), parts.end(), [&](const capture_data& p) { return p.samples.view.size == rows; });
  if (sole != parts.end()) {
    whole.samples = sole->samples;
    whole.summary = std::move(sole->summary);
    whole.groupings = std::move(sole->groupings);
  } else {
    whole.samples = allocate_samples(rows);
    std::size_t next = 0;
    for (const capture_data& part : parts) {
      copy_rows(part.samples.view, slice(whole.samples.view, next, part.samples.view.size));
      next += part.samples.view.size;
    }
  }
  for (capture_data& part : parts) {
    for (const device_info& device : part.info.devices) add_device(whole.info.devices, device);
    append(whole.info.launches, part.info.launches);
    append(whole.info.measures, part.info.measures);
    append(whole.info.running, part.info.running);
    append(whole.info.notes, part.info.notes);
  }
  return whole;
}

}  // namespace cutictoc::detail
