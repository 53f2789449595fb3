// Holds the totals of a capture against what the model of the probe ran.
#pragma once

#include <gtest/gtest.h>

#include "host/model/totals.hpp"
#include "tests/support/ring_model.hpp"

namespace ring_model {

/// The total of a region over all kernels and roles.
inline cutictoc::region_total total_of(const cutictoc::capture_info& info, const std::string& region) {
  cutictoc::region_total sum;
  for (const cutictoc::kernel_total& kernel : info.totals) {
    for (const cutictoc::region_total& each : kernel.regions) {
      if (info.regions.at(each.region) == region) add_passes(sum, each);
    }
  }
  return sum;
}

/// Holds the device's own sums, in cycles, against the truth. They are exact, and have no other region.
inline void expect_true_sums(const device_totals& totals, const gpu& device) {
  std::map<std::string, total_cell> found;
  for (const auto& [key, sums] : totals) {
    if (!counts_lifetime(key)) add_sums(key, found[device.name_of(total_key::unpack(key).site)], sums);
  }
  EXPECT_EQ(found.size(), device.truth.size());
  for (const auto& [region, truth] : device.truth) {
    const region_sums sums = found[region].region;
    EXPECT_EQ(std::tie(sums.passes, sums.cycles, sums.lanes, sums.longest),
              std::tie(truth.passes, truth.cycles, truth.lanes, truth.longest))
        << region;
  }
}

/// For a device that ran at its nominal rate. Counts are exact, and times as good as the measured rate.
inline void expect_true_totals(const cutictoc::capture_info& info, const gpu& device) {
  for (const auto& [region, truth] : device.truth) {
    SCOPED_TRACE(region);
    const cutictoc::region_total total = total_of(info, region);
    EXPECT_EQ(total.count, truth.passes);
    EXPECT_EQ(total.lanes, truth.lanes);
    const double cycles_a_ns = device.facts.nominal_hz / 1e9;
    EXPECT_NEAR(total.total_ns * cycles_a_ns / static_cast<double>(truth.cycles), 1, 0.01);
    EXPECT_NEAR(total.max_ns * cycles_a_ns / static_cast<double>(truth.longest), 1, 0.02);
  }
}

}  // namespace ring_model
