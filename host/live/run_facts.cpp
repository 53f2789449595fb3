#include "host/live/run_facts.hpp"

#include <algorithm>
#include <utility>

#include "host/model/joined_devices.hpp"

namespace cutictoc::detail {
namespace {

template <class T>
void grow(std::vector<T>& known, const std::vector<T>& so_far) {
  for (std::size_t i = known.size(); i < so_far.size(); ++i) known.push_back(so_far[i]);
}

}  // namespace

run_facts::run_facts(file_info process) : whole_(std::move(process)) { whole_.streamed = true; }

void run_facts::fold(file_info& part, std::size_t rows) {
  grow(whole_.regions, part.regions);
  grow(whole_.roles, part.roles);
  grow(whole_.sites, part.sites);
  whole_.value_names = std::move(part.value_names);
  whole_.sampling = std::move(part.sampling);
  for (const device_info& device : part.devices) {
    weigh_clock(add_device(whole_.devices, device), device, static_cast<double>(rows));
  }
  for (const note& remark : part.notes) add_note(remark);

  file_info own = std::exchange(part, whole_);
  part.launches = std::move(own.launches);
  part.measures = std::move(own.measures);
  part.running = std::move(own.running);
}

void run_facts::weigh_clock(device_info& whole, const device_info& part, double rows) {
  clock_weights& weights = weights_[part.id];
  if (part.measured_hz > 0 && rows > 0) {
    weights.with_rate += rows;
    weights.mean_hz += (part.measured_hz - weights.mean_hz) * (rows / weights.with_rate);
  }
  if (weights.with_rate > 0) whole.measured_hz = weights.mean_hz;
  (part.model == clock_model::nominal ? weights.nominal : weights.measured) += rows;
  if (weights.measured > weights.nominal) whole.model = clock_model::measured;
  if (weights.measured < weights.nominal) whole.model = clock_model::nominal;
}

void run_facts::add_note(const note& added) {
  auto& all = whole_.notes;
  const auto has = [&](const note& wanted) {
    return std::any_of(all.begin(), all.end(),
                       [&](const note& n) { return n.code == wanted.code && n.text == wanted.text; });
  };
  if (has(added)) return;
  const std::size_t alike = std::count_if(all.begin(), all.end(), [&](const note& n) { return n.code == added.code; });
  if (alike < max_notes_of_a_code && all.size() < max_notes) return all.push_back(added);
  const note more{"more_notes",
                  "A note tells of one drain of the rings. Later drains gave more like these, which are left out."};
  if (!has(more)) all.push_back(more);
}

}  // namespace cutictoc::detail
