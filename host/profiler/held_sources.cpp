#include "host/profiler/held_sources.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "host/base/lists.hpp"
#include "host/model/kernel_names.hpp"

namespace cutictoc::detail {
namespace {

/// Each function with each of its regions.
std::set<std::pair<std::string, std::string>> recorded_in(const file_info& info) {
  std::set<std::pair<std::string, std::string>> found;
  for (const site_info& site : info.sites) found.emplace(site.function, info.regions.at(site.region));
  for (const kernel_total& kernel : info.totals) {
    const std::string function = plain_kernel_name(kernel.kernel);
    for (const region_total& total : kernel.regions) found.emplace(function, info.regions.at(total.region));
  }
  return found;
}

}  // namespace

void held_sources::add(file_info module) {
  const std::lock_guard lock(mutex_);
  waiting_.push_back(std::move(module));
}

void held_sources::describe(file_info& info) {
  const std::lock_guard lock(mutex_);
  if (!waiting_.empty()) {
    const auto recorded = recorded_in(info);
    const auto has_recorded = [&](const line_span& span) { return recorded.count({span.function, span.region}) != 0; };
    const auto first_shown = std::stable_partition(waiting_.begin(), waiting_.end(), [&](const file_info& module) {
      return std::none_of(module.line_spans.begin(), module.line_spans.end(), has_recorded);
    });
    std::for_each(first_shown, waiting_.end(), [&](file_info& module) {
      add_missing(shown_.sources, std::move(module.sources), [](const auto& s) { return std::tie(s.path, s.text); });
      add_missing(shown_.line_spans, std::move(module.line_spans),
                  [](const auto& s) { return std::tie(s.first_line, s.last_line, s.function, s.region, s.file); });
    });
    waiting_.erase(first_shown, waiting_.end());
  }
  info.sources = shown_.sources;
  info.line_spans = shown_.line_spans;
}

}  // namespace cutictoc::detail
