#include <cutictoc/capture.hpp>

#include "host/base/names.hpp"
#include "host/model/capture_data.hpp"

namespace cutictoc {

std::size_t sample_range::size() const noexcept { return rows_ ? rows_->size() : data_->samples.view.size; }

sample sample_range::operator[](std::size_t index) const {
  const detail::columns& all = data_->samples.view;
  const capture_info& info = data_->info;
  const std::size_t row = rows_ ? (*rows_)[index] : index;
  sample result;
  result.region = info.regions[all.region[row]];
  result.role = info.roles[all.role[row]];
  result.site = all.site[row];
  result.launch = all.launch[row];
  result.device = int{all.device[row]};
  result.sm = all.sm[row];
  result.block = all.block[row];
  result.warp = all.warp[row];
  result.iteration = all.iteration[row];
  result.start_ns = all.start_ns[row];
  result.duration_ns = all.duration_ns[row];
  result.cycles = all.cycles[row];
  if (info.sites[result.site].has_value) result.value = all.value[row];
  return result;
}

capture::capture(std::shared_ptr<const detail::capture_data> data) : data_(std::move(data)) {}

const capture_info& capture::info() const noexcept { return data_->info; }

sample_range capture::samples() const {
  sample_range range;
  range.data_ = data_;
  return range;
}

sample_range capture::samples(std::string_view region) const {
  const std::vector<bool> wanted = detail::match_names("region", info().regions, {std::string(region)});
  const detail::columns& all = data_->samples.view;
  sample_range range = samples();
  auto& rows = range.rows_.emplace();
  for (std::uint32_t row = 0; row < all.size; ++row) {
    if (wanted[all.region[row]]) rows.push_back(row);
  }
  return range;
}

}  // namespace cutictoc
