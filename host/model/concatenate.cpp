#include "host/model/concatenate.hpp"

#include <algorithm>

#include "host/model/joined_devices.hpp"
#include "host/model/totals.hpp"

namespace cutictoc::detail {
namespace {

template <class T>
void append(std::vector<T>& to, std::vector<T>& from) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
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
    add_totals(whole.info.totals, part.info.totals);
  }
  return whole;
}

}  // namespace cutictoc::detail
