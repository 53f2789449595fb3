#include "host/io/batch_metadata.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "host/io/metadata.hpp"

namespace cutictoc::detail {
namespace {

template <class T>
class range {
 public:
  void cover(T first, T last) {
    low_ = std::min(low_, first);
    high_ = std::max(high_, last);
  }

  [[nodiscard]] std::string json() const { return low_ <= high_ ? fmt::format("[{},{}]", low_, high_) : "null"; }

 private:
  T low_ = std::numeric_limits<T>::max();
  T high_ = std::numeric_limits<T>::lowest();
};

/// Returns the ranges of the part's times, launch ids and measure ids. A reader can then skip the batch without
/// touching its rows or parsing its launches.
std::string extent_json(const capture_data& part) {
  range<double> times;
  range<std::uint32_t> launches;
  range<std::uint32_t> measures;
  const columns& rows = part.samples.view;
  for (std::size_t i = 0; i < rows.size; ++i) times.cover(rows.start_ns[i], rows.start_ns[i] + rows.duration_ns[i]);
  for (const launch_info& launch : part.info.launches) {
    launches.cover(launch.id, launch.id);
    if (launch.measure) measures.cover(*launch.measure, *launch.measure);
  }
  for (const measure_info& measure : part.info.measures) measures.cover(measure.id, measure.id);
  return fmt::format(R"({{"ns":{},"launches":{},"measures":{}}})", times.json(), launches.json(), measures.json());
}

}  // namespace

key_values batch_metadata(const file_info& before, const capture_data& part) {
  const file_info& info = part.info;
  std::string changes = changes_json(before, info);
  const bool has_lists = !info.launches.empty() || !info.measures.empty() || !info.totals.empty();
  if (changes == "{}" && part.samples.view.size == 0 && !has_lists) return {};
  key_values result;
  result.emplace_back(metadata_key, std::move(changes));
  result.emplace_back("cutictoc.launches", launches_json(info));
  result.emplace_back("cutictoc.measures", measures_json(info));
  result.emplace_back("cutictoc.totals", totals_json(info));
  result.emplace_back("cutictoc.extent", extent_json(part));
  return result;
}

}  // namespace cutictoc::detail
