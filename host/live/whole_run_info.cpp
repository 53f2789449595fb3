#include "host/live/whole_run_info.hpp"

#include <algorithm>
#include <utility>

#include "host/model/notes.hpp"

namespace cutictoc::detail {
namespace {

template <class T>
void append_new(std::vector<T>& known, const std::vector<T>& so_far) {
  for (std::size_t i = known.size(); i < so_far.size(); ++i) known.push_back(so_far[i]);
}

std::size_t count_passes(const std::vector<kernel_total>& totals) {
  std::size_t passes = 0;
  for (const kernel_total& kernel : totals) {
    for (const region_total& total : kernel.regions) passes += total.count;
  }
  return passes;
}

}  // namespace

whole_run_info::whole_run_info(file_info process) : whole_(std::move(process)) { whole_.streamed = true; }

void whole_run_info::add_part(file_info& part, std::size_t rows) {
  append_new(whole_.regions, part.regions);
  append_new(whole_.roles, part.roles);
  append_new(whole_.sites, part.sites);
  whole_.value_names = std::move(part.value_names);
  whole_.binaries = std::move(part.binaries);
  append_new(whole_.sources, part.sources);
  append_new(whole_.line_spans, part.line_spans);
  whole_.sampling = std::move(part.sampling);
  const std::size_t passes = std::max(rows, count_passes(part.totals));
  for (const device_info& device : part.devices) clocks_.add_part(whole_.devices, device, passes);
  for (const note& remark : part.notes) add_note(remark);

  file_info own = std::exchange(part, whole_);
  part.launches = std::move(own.launches);
  part.measures = std::move(own.measures);
  part.running = std::move(own.running);
  part.totals = std::move(own.totals);
}

void whole_run_info::add_note(const note& added) {
  auto& all = whole_.notes;
  if (has_note(all, added)) return;
  if (count_notes(all, added.code) < max_notes_of_a_code && all.size() < max_notes) return all.push_back(added);
  add_note_once(
      all,
      {"more_notes", "A note tells of one drain of the rings. Later drains gave more like these, which are left out."});
}

}  // namespace cutictoc::detail
