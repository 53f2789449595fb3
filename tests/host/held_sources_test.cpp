// A capture holds the source text of no kernel that has not recorded.
#include "host/profiler/held_sources.hpp"

#include <gmock/gmock.h>

namespace cutictoc::test {
namespace {

using detail::file_info;
using testing::ElementsAre;

file_info module_of(const std::string& path, const std::string& function, const std::string& region) {
  file_info module;
  module.sources = {{path, "text"}};
  module.line_spans = {{function, region, path, 1, 2}};
  return module;
}

std::vector<std::string> paths_in(detail::held_sources& held, file_info info) {
  held.describe(info);
  EXPECT_EQ(info.line_spans.size(), info.sources.size());
  std::vector<std::string> paths(info.sources.size());
  std::transform(info.sources.begin(), info.sources.end(), paths.begin(), [](const auto& each) { return each.path; });
  return paths;
}

TEST(held_sources, appear_once_their_kernel_has_a_site_or_a_total_and_then_stay_in_order) {
  detail::held_sources held;
  held.add(module_of("idle.py", "kernel", "secret"));
  held.add(module_of("totals.py", "product", "load"));
  held.add(module_of("samples.py", "kernel", "load"));
  held.add(module_of("samples.py", "kernel", "load"));
  file_info info;
  EXPECT_THAT(paths_in(held, info), ElementsAre());

  info.regions = {"load"};
  info.sites.emplace_back().function = "kernel";
  EXPECT_THAT(paths_in(held, info), ElementsAre("samples.py"));

  info.totals.emplace_back().kernel = "product<tile=64>";
  info.totals[0].regions.emplace_back();
  EXPECT_THAT(paths_in(held, info), ElementsAre("samples.py", "totals.py"));
  EXPECT_THAT(paths_in(held, {}), ElementsAre("samples.py", "totals.py"));
}

}  // namespace
}  // namespace cutictoc::test
