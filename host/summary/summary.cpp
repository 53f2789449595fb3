#include <algorithm>
#include <cmath>
#include <cutictoc/summary.hpp>
#include <iterator>
#include <map>
#include <ostream>
#include <set>
#include <tuple>

#include "host/summary/running_text.hpp"
#include "host/summary/summary_data.hpp"
#include "kernels/reduce.hpp"

namespace cutictoc {
namespace detail {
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

/// The middle of the bin that holds the duration of this rank.
double duration_at(const std::vector<histogram_bin>& histogram, std::uint64_t rank) {
  auto bin = histogram.begin();
  for (; rank >= bin->count; ++bin) rank -= bin->count;
  const double middle = from_ordered((2 * std::uint64_t{bin->index} + 1) << (histogram_shift - 1));
  return std::isnormal(middle) ? middle : 0;
}

void join_rows(row_data& into, const row_data& other) {
  into.totals = add_totals{}(into.totals, other.totals);
  into.shown.estimated_count += other.shown.estimated_count;
  into.shown.estimated_total_ns += other.shown.estimated_total_ns;
  into.histogram = join_histograms(into.histogram, other.histogram);

  statistics& a = into.shown.duration;
  const statistics& b = other.shown.duration;
  const auto a_count = static_cast<double>(a.count);
  const auto b_count = static_cast<double>(b.count);
  const double count = a_count + b_count;
  const double gap = b.mean_ns - a.mean_ns;
  const double squares = a.stddev_ns * a.stddev_ns * (a_count - 1) + b.stddev_ns * b.stddev_ns * (b_count - 1) +
                         gap * gap * a_count * b_count / count;
  a.count += b.count;
  a.sum_ns += b.sum_ns;
  a.min_ns = std::min(a.min_ns, b.min_ns);
  a.max_ns = std::max(a.max_ns, b.max_ns);
  a.mean_ns += gap * b_count / count;
  a.stddev_ns = std::sqrt(squares / (count - 1));
  estimate_percentiles(a, into.histogram);
}

/// Returns the device's id among `devices`, which is its own unless another model has that.
int add_device(std::vector<device_info>& devices, device_info device) {
  const bool is_cpu = device.id == cpu_device;
  int highest = 0;
  bool taken = false;
  for (device_info& known : devices) {
    if (known.id == cpu_device ? is_cpu : !is_cpu && known.name == device.name) {
      join_devices(known, device);
      return known.id;
    }
    highest = std::max(highest, known.id);
    taken = taken || known.id == device.id;
  }
  if (taken) device.id = highest + 1;
  return devices.emplace_back(std::move(device)).id;
}

void add_sampling(std::vector<sampling>& all, const sampling& added) {
  const auto fields = [](const sampling& s) { return std::tie(s.one_block_in, s.one_launch_in, s.blocks, s.warps); };
  if (std::none_of(all.begin(), all.end(), [&](const sampling& known) { return fields(known) == fields(added); })) {
    all.push_back(added);
  }
}

summary_data join(const summary_data& a, const summary_data& b) {
  summary_data joined;
  measure_table measures;
  std::map<std::tuple<int, std::string_view, std::string_view>, std::size_t> row_index;
  std::set<std::pair<std::string_view, std::string_view>> noted;
  for (const summary_data* part : {&a, &b}) {
    joined.captures += part->captures;
    joined.launches += part->launches;
    joined.from_histograms = joined.from_histograms || part->from_histograms;
    joined.streamed = joined.streamed || part->streamed;
    for (const sampling& rule : part->samplings) add_sampling(joined.samplings, rule);
    const std::size_t room = max_running_sections + 1 - joined.running.size();
    std::copy_n(part->running.begin(), std::min(room, part->running.size()), std::back_inserter(joined.running));
    std::map<int, int> device_ids;
    for (const device_info& device : part->devices) device_ids[device.id] = add_device(joined.devices, device);
    for (const row_data& row : part->rows) {
      const int device = device_ids.at(row.shown.device);
      const auto [place, is_new] =
          row_index.try_emplace({device, row.shown.role, row.shown.region}, joined.rows.size());
      if (is_new) {
        joined.rows.emplace_back(row).shown.device = device;
      } else {
        join_rows(joined.rows[place->second], row);
        joined.from_histograms = true;
      }
    }
    for (const measure_data& measure : part->measures) measures.add(measure);
    for (const note& remark : part->notes) {
      if (noted.emplace(remark.code, remark.text).second) joined.notes.push_back(remark);
    }
  }
  joined.measures = measures.sums();
  return joined;
}

}  // namespace

summary finish(summary_data data) {
  for (row_data& row : data.rows) {
    row.shown.bare_count = row.totals.bare;
    row.shown.unknown_iterations = row.totals.unknown_iterations;
    row.shown.share.reset();
    if (row.totals.lifetime_ns > 0 && row.totals.marks < row.shown.duration.count) {
      const double share = row.totals.covered_ns / row.totals.lifetime_ns;
      if (std::isfinite(share)) row.shown.share = share;
    }
  }
  const auto place = [](const summary_row& row) {
    return std::make_tuple(row.device == cpu_device, row.device, std::string_view(row.role), -row.share.value_or(-1),
                           -row.estimated_total_ns, std::string_view(row.region));
  };
  std::sort(data.rows.begin(), data.rows.end(),
            [&](const row_data& a, const row_data& b) { return place(a.shown) < place(b.shown); });
  std::sort(data.devices.begin(), data.devices.end(), [](const device_info& a, const device_info& b) {
    return std::make_pair(a.id == cpu_device, a.id) < std::make_pair(b.id == cpu_device, b.id);
  });
  for (const row_data& row : data.rows) data.shown_rows.push_back(row.shown);
  return summary_data::wrap(std::move(data));
}

void join_devices(device_info& into, const device_info& other) {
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

void estimate_percentiles(statistics& result, const std::vector<histogram_bin>& histogram) {
  set_percentiles(result, [&](std::uint64_t rank) {
    return std::clamp(duration_at(histogram, rank), result.min_ns, result.max_ns);
  });
}

summary_data summary_of_rows(const file_info& info, const summary_rows& rows) {
  summary_data data;
  data.captures = 1;
  data.devices = info.devices;
  data.notes = info.notes;
  data.streamed = info.streamed;
  data.running = running_sections(info);
  const auto is_gpu = [](const device_info& device) { return device.id != cpu_device; };
  if (std::any_of(info.devices.begin(), info.devices.end(), is_gpu)) data.samplings = {info.sampling};
  for (const reduced_row& reduced : rows) {
    row_data& row = data.rows.emplace_back();
    row.shown.region = info.regions[reduced.region];
    row.shown.role = info.roles[reduced.role];
    row.shown.device = reduced.device;
    row.shown.duration = reduced.duration;
    row.totals = reduced.totals;
    row.histogram = reduced.histogram;
    const double weight = reduced.device == cpu_device ? 1 : info.sampling.weight();
    row.shown.estimated_count = weight * static_cast<double>(reduced.duration.count);
    row.shown.estimated_total_ns = weight * reduced.duration.sum_ns;
    row.totals.lifetime_ns *= weight;
    row.totals.covered_ns *= weight;
  }
  return data;
}

summary make_summary(const file_info& info, const summary_rows& rows) {
  summary_data data = summary_of_rows(info, rows);
  data.launches = info.launches.size();
  measure_table measures;
  for (const measure_info& call : info.measures) measures.add(call);
  data.measures = measures.sums();
  return finish(std::move(data));
}

}  // namespace detail

summary::summary() : data_(std::make_shared<const detail::summary_data>()) {}

summary::summary(std::shared_ptr<const detail::summary_data> data) : data_(std::move(data)) {}

const std::vector<summary_row>& summary::rows() const& noexcept { return data_->shown_rows; }

std::vector<measure_row> summary::measures() const {
  std::vector<measure_row> result;
  result.reserve(data_->measures.size());
  for (const detail::measure_data& sums : data_->measures) result.push_back(sums.means());
  return result;
}

summary& summary::merge(const summary& other) {
  if (data_->captures == 0) {
    data_ = other.data_;
  } else if (other.data_->captures > 0) {
    *this = detail::finish(detail::join(*data_, *other.data_));
  }
  return *this;
}

double summary::percentile_error() const noexcept { return data_->from_histograms ? detail::histogram_error : 0; }

std::string summary::to_string() const { return detail::summary_text(*this); }

std::ostream& operator<<(std::ostream& out, const summary& value) { return out << value.to_string(); }

}  // namespace cutictoc
