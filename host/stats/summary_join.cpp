// Joins the summaries of several collects or ranks.
#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <tuple>

#include "host/model/joined_devices.hpp"
#include "host/model/notes.hpp"
#include "host/model/totals.hpp"
#include "host/stats/moments.hpp"
#include "host/stats/reduce.hpp"
#include "host/stats/running_warps_text.hpp"
#include "host/stats/summary_data.hpp"

namespace cutictoc::detail {
namespace {

std::vector<histogram_bin> join_histograms(const std::vector<histogram_bin>& a, const std::vector<histogram_bin>& b) {
  std::vector<histogram_bin> both(a.size() + b.size());
  std::merge(a.begin(), a.end(), b.begin(), b.end(), both.begin(),
             [](const histogram_bin& x, const histogram_bin& y) { return x.index < y.index; });
  std::vector<histogram_bin> joined;
  for (const histogram_bin& bin : both) {
    if (joined.empty() || joined.back().index != bin.index) joined.push_back({bin.index, 0});
    joined.back().count += bin.count;
  }
  return joined;
}

void join_rows(row_data& into, const row_data& other) {
  into.totals = add_row_totals{}(into.totals, other.totals);
  add_passes(into.passes, other.passes);
  into.passes_with_lanes += other.passes_with_lanes;
  into.has_totals = into.has_totals && other.has_totals;
  into.shown.estimated_count += other.shown.estimated_count;
  into.shown.estimated_total_ns += other.shown.estimated_total_ns;
  into.histogram = join_histograms(into.histogram, other.histogram);

  statistics& a = into.sampled;
  const statistics& b = other.sampled;
  if (a.count == 0 || b.count == 0) {
    if (a.count == 0) a = b;
    return;
  }
  (moments::of(a) + moments::of(b)).describe(a);
  a.sum_ns += b.sum_ns;
  a.min_ns = std::min(a.min_ns, b.min_ns);
  a.max_ns = std::max(a.max_ns, b.max_ns);
  estimate_percentiles(a, into.histogram);
}

void add_sampling(std::vector<sampling>& all, const sampling& added) {
  const auto fields = [](const sampling& s) { return std::tie(s.one_block_in, s.one_launch_in, s.blocks, s.warps); };
  if (std::none_of(all.begin(), all.end(), [&](const sampling& known) { return fields(known) == fields(added); })) {
    all.push_back(added);
  }
}

}  // namespace

summary_data join_summaries(const summary_data& a, const summary_data& b) {
  summary_data joined;
  measure_table measures;
  std::map<std::tuple<int, std::string_view, std::string_view>, std::size_t> row_index;
  std::set<note_key> noted;
  for (const summary_data* part : {&a, &b}) {
    joined.captures += part->captures;
    joined.launches += part->launches;
    joined.from_histograms = joined.from_histograms || part->from_histograms;
    joined.streamed = joined.streamed || part->streamed;
    for (const sampling& rule : part->samplings) add_sampling(joined.samplings, rule);
    for (const std::uint32_t draw : part->draws) add_draw(joined.draws, draw);
    const std::size_t room = max_running_sections + 1 - joined.running.size();
    std::copy_n(part->running.begin(), std::min(room, part->running.size()), std::back_inserter(joined.running));
    std::map<int, int> device_ids;
    for (const device_info& device : part->devices)
      device_ids[device.id] = add_device_by_name(joined.devices, device).id;
    for (const row_data& row : part->rows) {
      const int device = device_ids.at(row.shown.device);
      const auto [place, is_new] =
          row_index.try_emplace({device, row.shown.role, row.shown.region}, joined.rows.size());
      if (is_new) {
        joined.rows.emplace_back(row).shown.device = device;
      } else {
        row_data& known = joined.rows[place->second];
        joined.from_histograms = joined.from_histograms || (known.sampled.count > 0 && row.sampled.count > 0);
        join_rows(known, row);
      }
    }
    for (const measure_data& measure : part->measures) measures.add(measure);
    for (const note& remark : part->notes) {
      if (noted.insert(key_of(remark)).second) joined.notes.push_back(remark);
    }
  }
  joined.measures = measures.sums();
  return joined;
}

}  // namespace cutictoc::detail
