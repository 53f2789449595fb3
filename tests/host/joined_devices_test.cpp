#include "host/model/joined_devices.hpp"

#include <gtest/gtest.h>

namespace cutictoc::test {
namespace {

device_info gpu(double measured_hz, int id = 0, const char* name = "Test GPU") {
  device_info device;
  device.id = id;
  device.name = name;
  device.model = measured_hz > 0 ? clock_model::measured : clock_model::nominal;
  device.nominal_hz = 2e9;
  device.measured_hz = measured_hz;
  device.losses.overflowed = 1;
  return device;
}

TEST(joined_devices, captures_keep_the_worst_clock_and_add_losses) {
  std::vector<device_info> all;
  for (const double hz : {2e9, 1e9, 0.0, 2e9}) detail::add_device(all, gpu(hz));
  ASSERT_EQ(all.size(), 1U);
  EXPECT_EQ(all[0].measured_hz, 1e9);
  EXPECT_EQ(all[0].model, clock_model::nominal);
  EXPECT_EQ(all[0].losses.overflowed, 4U);
}

TEST(joined_devices, different_models_under_one_id_list_each_name_once_and_keep_every_sm) {
  device_info larger = gpu(2e9, 0, "H100");
  larger.sm_count = 132;
  device_info joined = gpu(2e9, 0, "H100 PCIe");
  for (const device_info& other : {larger, larger, gpu(2e9, 0, "H100 or A100"), gpu(2e9, 0, "")}) {
    detail::join_devices(joined, other);
  }
  EXPECT_EQ(joined.name, "H100 PCIe or H100 or A100");
  EXPECT_EQ(joined.sm_count, 132);
}

TEST(joined_devices, a_short_part_does_not_make_a_stream_look_throttled) {
  std::vector<device_info> all;
  detail::clock_average clocks;
  clocks.add_part(all, gpu(2e9), 999);
  clocks.add_part(all, gpu(1e9), 1);
  clocks.add_part(all, gpu(0), 5);
  ASSERT_EQ(all.size(), 1U);
  EXPECT_DOUBLE_EQ(all[0].measured_hz, 1.999e9);
  EXPECT_EQ(all[0].model, clock_model::measured);
  EXPECT_EQ(all[0].losses.overflowed, 3U);
}

TEST(joined_devices, by_name_one_model_is_one_device_and_ids_stay_unique) {
  std::vector<device_info> all{gpu(2e9)};
  EXPECT_EQ(detail::add_device_by_name(all, gpu(1e9, 3)).id, 0);
  EXPECT_EQ(detail::add_device_by_name(all, gpu(2e9, 0, "Other GPU")).id, 1);
  EXPECT_EQ(detail::add_device_by_name(all, gpu(1e9, cpu_device)).id, cpu_device);
  EXPECT_EQ(all[0].measured_hz, 1e9);
}

}  // namespace
}  // namespace cutictoc::test
