// The totals of one CPU thread in one measure and role, which no ring can lose.
#pragma once

#include <algorithm>
#include <cutictoc/capture_info.hpp>
#include <map>
#include <string>

#include "host/decode/catalog.hpp"
#include "host/model/totals.hpp"

namespace cutictoc::detail {

/// The thread's lifetime runs from its first start to its last end.
class thread_totals {
 public:
  void add(catalog::ids ids, bool is_mark, u64 start_ns, u64 end_ns) {
    if (end_ns_ == 0) first_site_ = ids.site;
    start_ns_ = std::min(start_ns_, start_ns);
    end_ns_ = std::max(end_ns_, end_ns);
    const auto ns = static_cast<double>(end_ns - start_ns);
    region_total& total = regions_.try_emplace(ids.region, region_total{ids.region}).first->second;
    add_passes(total, {ids.region, is_mark, 1, ns, ns, 0, 1, ns});
  }

  /// Returns whether no pass has been added since the last `restart`.
  [[nodiscard]] bool empty() const noexcept { return regions_.empty(); }

  [[nodiscard]] std::uint16_t first_site() const noexcept { return first_site_; }

  /// Returns what has been added since the last `restart`.
  [[nodiscard]] kernel_total as_total(const std::string& kernel, std::uint16_t role) const {
    const auto lifetime_ns = static_cast<double>(end_ns_ - start_ns_ - counted_ns_);
    kernel_total total{cpu_device, std::nullopt, kernel, role, counted_ ? 0U : 1U, lifetime_ns, {}};
    for (const auto& [region, passes] : regions_) total.regions.push_back(passes);
    return total;
  }

  /// Forgets the passes, and remembers how much of the lifetime has been handed out.
  void restart() {
    regions_.clear();
    counted_ns_ = end_ns_ - start_ns_;
    counted_ = true;
  }

 private:
  std::map<std::uint16_t, region_total> regions_;
  u64 start_ns_ = ~u64{0};
  u64 end_ns_ = 0;
  u64 counted_ns_ = 0;
  bool counted_ = false;
  std::uint16_t first_site_ = 0;
};

}  // namespace cutictoc::detail
