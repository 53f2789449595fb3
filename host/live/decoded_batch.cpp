#include "host/live/decoded_batch.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "host/live/batch_split.hpp"

namespace cutictoc::detail {
namespace {

std::vector<running_warp> name_running(const ring_batch& batch, const decoded& found, site_directory& sites) {
  std::map<u32, u32> latest_of_grid;
  for (u32 i = 0; i < found.origins.size(); ++i) latest_of_grid[found.origins[i].grid] = i;
  std::vector<running_warp> all;
  for (const warp_place& place : batch.running) {
    const auto launch = latest_of_grid.find(place.name.grid);
    if (launch == latest_of_grid.end()) continue;
    running_warp& warp = all.emplace_back();
    warp.device = batch.device.id;
    warp.launch = launch->second;
    warp.block = place.name.block;
    warp.warp = static_cast<int>(place.name.warp);
    warp.sm = static_cast<int>(place.sm);
    warp.role = sites.names().add_role(sites.at(place.cursor));
    warp.batched = sites.at(place.cursor).kind == use::batched;
    if (place.site != 0 && !warp.batched)
      warp.site = sites.names().add_site(sites.at(place.site), place.has_value, false).site;
    warp.inside = place.inside;
    const u64 since = warp.batched ? place.start_timer : place.since_timer;
    warp.for_ns = std::max(0.0, static_cast<double>(wrapped(batch.raw.facts.now_timer - since, clock_bits)));
  }
  std::sort(all.begin(), all.end(), [](const running_warp& a, const running_warp& b) {
    return std::tie(a.launch, a.block, a.warp) < std::tie(b.launch, b.block, b.warp);
  });
  return all;
}

}  // namespace

decoded_batch decode_batch(ring_batch batch, catalog& names, const site_directory::reader& read_site,
                           host_backend* scratch) {
  site_directory sites(names, read_site);
  batch.raw.slots = {batch.slots.data(), batch.slots.size()};
  batch.raw.facts.first_launch = 0;
  decoded_batch result{{}, {}, std::move(batch.recounted), std::move(batch.running_grids), batch.shared_gap};
  capture_info& info = result.data.info;
  decoded found =
      decode_on_host(batch.raw, sites, result.data, batch.slots.size() <= 2 * part_slots ? scratch : nullptr);
  info.running = name_running(batch, found, sites);
  account_for(batch.counted, batch.raw.facts, found, sites, batch.device, result.data);
  info.notes.insert(info.notes.end(), batch.notes.begin(), batch.notes.end());
  info.measures = std::move(batch.measures);
  result.origins = std::move(found.origins);
  return result;
}

capture_data decode_alone(ring_batch batch, catalog& names, const site_directory::reader& read_site, u32 first_launch) {
  capture_data data = decode_batch(std::move(batch), names, read_site).data;
  std::vector<u32> ids(data.info.launches.size());
  std::iota(ids.begin(), ids.end(), first_launch);
  rename_launches(data, ids);
  return data;
}

std::vector<decoded_batch> decode_in_parts(ring_batch batch, catalog& names, const site_directory::reader& read_site,
                                           host_backend& scratch, std::size_t most_slots) {
  std::vector<decoded_batch> parts;
  split_batch(std::move(batch), most_slots,
              [&](ring_batch part) { parts.push_back(decode_batch(std::move(part), names, read_site, &scratch)); });
  return parts;
}

void rename_launches(capture_data& data, const std::vector<u32>& ids) {
  const columns& rows = data.samples.view;
  for (std::size_t i = 0; i < rows.size; ++i) rows.launch[i] = ids[rows.launch[i]];
  for (running_warp& warp : data.info.running) warp.launch = ids[warp.launch];
  for (launch_info& launch : data.info.launches) launch.id = ids[launch.id];
  std::sort(data.info.launches.begin(), data.info.launches.end(),
            [](const launch_info& a, const launch_info& b) { return a.id < b.id; });
}

}  // namespace cutictoc::detail
