#include "host/trace/nesting.hpp"

#include <algorithm>
#include <utility>

namespace cutictoc::detail {

std::vector<covered_stretch> covered_stretches(const std::int64_t* begins, const std::int64_t* ends,
                                               std::size_t count) {
  std::vector<covered_stretch> covered;
  // The union of the intervals so far, as separate stretches in order of time.
  std::vector<std::pair<std::int64_t, std::int64_t>> taken;
  for (std::size_t i = 0; i < count; ++i) {
    if (ends[i] <= begins[i]) continue;
    std::int64_t joined_begin = begins[i];
    for (; !taken.empty() && taken.back().second > begins[i]; taken.pop_back()) {
      const auto [begin, end] = taken.back();
      covered.push_back({i, std::max(begin, begins[i]), end});
      joined_begin = std::min(joined_begin, begin);
    }
    taken.emplace_back(joined_begin, ends[i]);
  }
  return covered;
}

}  // namespace cutictoc::detail
